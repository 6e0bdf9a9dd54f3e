//! A model on Anthropic's API that follows a script for each conversation.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use askbridge_testkit::{eventually, serve};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

/// In a call's input, these stand for the session's plan file and for the last ask that the model
/// was told of.
pub const PLAN_FILE: &str = "{plan file}";
pub const LAST_ASK: &str = "{last ask}";

#[derive(Clone)]
pub enum Step {
    Call(&'static str, Value),
    Say(&'static str),
}

pub struct Model {
    pub url: String,
    conversations: Conversations,
    _serving: AbortOnDropHandle<()>,
}

/// Each conversation, by its first prompt.
type Conversations = Arc<Mutex<BTreeMap<&'static str, Conversation>>>;

struct Conversation {
    steps: Vec<Step>,
    /// The messages of its latest request, as JSON without the backslashes.
    heard: String,
}

impl Model {
    pub async fn start() -> Self {
        let conversations = Conversations::default();
        let router = Router::new().route("/v1/messages", post(messages));
        let router = router.with_state(conversations.clone());
        let (url, _serving) = serve(|_| router).await;
        Self {
            url,
            conversations,
            _serving,
        }
    }

    pub fn script(&self, prompt: &'static str, steps: Vec<Step>) {
        let heard = String::new();
        lock(&self.conversations).insert(prompt, Conversation { steps, heard });
    }

    pub fn heard(&self, prompt: &str) -> String {
        lock(&self.conversations)[prompt].heard.clone()
    }

    /// Waits until the conversation that began with `prompt` holds `text`.
    pub async fn hears(&self, prompt: &str, text: &str) {
        let has_heard = || self.heard(prompt).contains(text).then_some(());
        eventually(&format!("{prompt:?} hears {text:?}"), has_heard).await;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Requests without tools are Claude Code's own chores, such as naming the conversation.
fn next_step(conversations: &Conversations, request: &Value) -> Option<Step> {
    request["tools"].get(0)?;
    let messages = request["messages"].as_array()?;
    let first = messages.first()?.to_string();
    let mut conversations = lock(conversations);
    let mut known = conversations.iter_mut();
    let (_, conversation) = known.find(|(prompt, _)| first.contains(**prompt))?;
    conversation.heard = request["messages"].to_string().replace('\\', "");
    let taken = messages.iter().filter(|m| m["role"] == "assistant").count();
    conversation.steps.get(taken).cloned()
}

fn fill_in(input: &Value, request: &Value) -> String {
    let told = request["messages"].to_string();
    let mut words = told.split(|c: char| !c.is_ascii_alphanumeric() && !"/._-".contains(c));
    let is_plan = |word: &&str| word.contains("/plans/");
    let plan = words.clone().find(is_plan).unwrap_or_default();
    let ask = words.rfind(|word| word.starts_with("ask_0"));
    let input = input.to_string();
    let input = input.replace(PLAN_FILE, plan.trim_end_matches('.'));
    input.replace(LAST_ASK, ask.unwrap_or_default().trim_end_matches('.'))
}

async fn messages(
    State(conversations): State<Conversations>,
    Json(request): Json<Value>,
) -> impl IntoResponse {
    let id = rand::random::<u64>();
    let (block, delta, stop) = match next_step(&conversations, &request).unwrap_or(Step::Say("")) {
        Step::Call(tool, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": fill_in(&input, &request)}),
            "tool_use",
        ),
        Step::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": if text.is_empty() { "Done." } else { text }}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "usage": usage,
    });
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let frame = |event: &Value| {
        let name = event["type"].as_str().unwrap_or_default();
        format!("event: {name}\ndata: {event}\n\n")
    };
    let body: String = events.iter().map(frame).collect();
    ([(CONTENT_TYPE, "text/event-stream")], body)
}
