//! A model that takes given steps in order, on OpenAI's, Anthropic's and Google's APIs.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use askbridge_testkit::{eventually, serve};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone)]
pub enum Step {
    /// For Codex, a tool in a namespace is `NAMESPACE__TOOL`.
    Call(&'static str, Value),
    Say(&'static str),
}

pub struct Model {
    pub url: String,
    script: Script,
    _serving: AbortOnDropHandle<()>,
}

#[derive(Clone, Default)]
struct Script(Arc<Mutex<Progress>>);

#[derive(Default)]
struct Progress {
    steps: VecDeque<Step>,
    /// Each request of a conversation, as JSON without the backslashes.
    heard: Vec<String>,
}

impl Model {
    pub async fn start() -> Self {
        let script = Script::default();
        let router = Router::new()
            .route("/v1/responses", post(openai))
            .route("/v1/messages", post(anthropic))
            .route("/v1beta/models/{method}", post(google))
            .with_state(script.clone());
        let (url, _serving) = serve(|_| router).await;
        Self {
            url,
            script,
            _serving,
        }
    }

    pub fn will(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.progress().steps.extend(steps);
    }

    /// Waits for a request that holds `text`, and returns the first.
    pub async fn hears(&self, text: &str) -> String {
        let find = || {
            let progress = self.script.progress();
            progress.heard.iter().find(|r| r.contains(text)).cloned()
        };
        eventually(&format!("the model hears {text:?}"), find).await
    }
}

impl Script {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().expect("no holder has panicked")
    }

    /// Requests without tools are the agent's own chores, such as naming the conversation.
    fn next(&self, request: &Value) -> Step {
        if request["tools"].get(0).is_none() {
            return Step::Say("A title");
        }
        let mut progress = self.progress();
        progress.heard.push(request.to_string().replace('\\', ""));
        progress
            .steps
            .pop_front()
            .unwrap_or(Step::Say("Nothing more."))
    }
}

async fn openai(State(script): State<Script>, Json(request): Json<Value>) -> Response {
    let item = match script.next(&request) {
        Step::Call(tool, input) => {
            let split = tool.rsplit_once("__");
            json!({
                "type": "function_call", "call_id": id(), "arguments": input.to_string(),
                "namespace": split.map(|(namespace, _)| namespace),
                "name": split.map_or(tool, |(_, name)| name),
            })
        }
        Step::Say(text) => json!({
            "type": "message", "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }),
    };
    let response = json!({"id": id()});
    stream(&[
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ])
}

async fn anthropic(State(script): State<Script>, Json(request): Json<Value>) -> Response {
    let (block, delta, stop) = match script.next(&request) {
        Step::Call(tool, input) => (
            json!({"type": "tool_use", "id": id(), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        Step::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": id(), "role": "assistant", "content": [], "usage": usage});
    stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

async fn google(State(script): State<Script>, Json(request): Json<Value>) -> Response {
    let part = match script.next(&request) {
        Step::Call(tool, input) => json!({"functionCall": {"name": tool, "args": input}}),
        Step::Say(text) => json!({"text": text}),
    };
    let content = json!({"role": "model", "parts": [part]});
    let reply = json!({"candidates": [{"content": content, "finishReason": "STOP"}]});
    // Gemini CLI streams a conversation, and not its chores.
    if request["tools"].is_null() {
        return Json(reply).into_response();
    }
    stream(&[reply])
}

fn id() -> String {
    format!("id_{}", rand::random::<u64>())
}

fn stream(events: &[Value]) -> Response {
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let body: String = events.iter().map(frame).collect();
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
