//! A model that makes one tool call and records its result, on Anthropic's and OpenAI's APIs.

use std::sync::{Arc, OnceLock};

use askbridge_testkit::serve;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

const CALL: &str = "toolu_scripted";

pub struct Model {
    pub url: String,
    script: Arc<Script>,
    _serving: AbortOnDropHandle<()>,
}

struct Script {
    /// An MCP tool is `mcp__SERVER__TOOL`.
    tool: &'static str,
    input: Value,
    result: OnceLock<String>,
}

impl Model {
    pub async fn calling(tool: &'static str, input: Value) -> Self {
        let result = OnceLock::new();
        let script = Arc::new(Script {
            tool,
            input,
            result,
        });
        let router = Router::new()
            .route("/v1/messages", post(messages))
            .route("/v1/responses", post(responses))
            .with_state(script.clone());
        let (url, _serving) = serve(|_| router).await;
        Self {
            url,
            script,
            _serving,
        }
    }

    /// What the agent told the model of its call, as JSON without the backslashes.
    pub fn result(&self) -> Option<String> {
        Some(self.script.result.get()?.replace('\\', ""))
    }
}

impl Script {
    /// Requests without tools are the agent's own chores, such as naming the conversation.
    fn is_to_call(&self, request: &Value, result: Option<&Value>) -> bool {
        if let Some(result) = result {
            self.result.get_or_init(|| result.to_string());
        }
        self.result.get().is_none() && items(&request["tools"]).next().is_some()
    }
}

async fn messages(State(script): State<Arc<Script>>, Json(request): Json<Value>) -> Response {
    let mut blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
    let result = blocks.find(|block| block["tool_use_id"] == CALL);
    let (block, delta, stop) = if script.is_to_call(&request, result) {
        (
            json!({"type": "tool_use", "id": CALL, "name": script.tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": script.input.to_string()}),
            "tool_use",
        )
    } else {
        (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "Done."}),
            "end_turn",
        )
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{}", rand::random::<u64>()), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "usage": usage,
    });
    stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

async fn responses(State(script): State<Arc<Script>>, Json(request): Json<Value>) -> Response {
    let result = items(&request["input"]).find(|item| item["type"] == "function_call_output");
    let (namespace, name) = script.tool.rsplit_once("__").unwrap_or_default();
    let item = if script.is_to_call(&request, result) {
        json!({
            "type": "function_call", "call_id": CALL, "namespace": namespace, "name": name,
            "arguments": script.input.to_string(),
        })
    } else {
        json!({
            "type": "message", "role": "assistant",
            "content": [{"type": "output_text", "text": "Done."}],
        })
    };
    let response = json!({"id": format!("resp_{}", rand::random::<u64>())});
    stream(&[
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ])
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn stream(events: &[Value]) -> Response {
    let frame = |event: &Value| {
        let name = event["type"].as_str().unwrap_or_default();
        format!("event: {name}\ndata: {event}\n\n")
    };
    let body: String = events.iter().map(frame).collect();
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
