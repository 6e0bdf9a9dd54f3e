//! How a turn on Codex's app server ended, and how the next one is started.

use serde_json::{Value, json};

use crate::hook::Decision;
use crate::hook::event::{items, text};

/// What Codex's own dialog sends when a plan is approved.
const IMPLEMENT: &str = "Implement the plan.";

pub enum Outcome {
    /// The terminal offers to implement this plan.
    Plan(String),
    /// The agent waits for its next task, after this message.
    Done(String),
    Failed,
    Interrupted,
}

impl Outcome {
    /// Returns `None` for a turn whose end is not yet recorded.
    pub fn of(turn: &Value) -> Option<Self> {
        turn["completedAt"].as_u64()?;
        let last = |kind: &str| {
            let item = items(&turn["items"]).filter(|item| item["type"] == kind);
            text(item.last()?, "text")
        };
        Some(match (turn["status"].as_str()?, last("plan")) {
            ("completed", Some(plan)) => Self::Plan(plan),
            ("completed", None) => Self::Done(last("agentMessage").unwrap_or_default()),
            ("failed", _) => Self::Failed,
            _ => Self::Interrupted,
        })
    }
}

/// The parameters of the `turn/start` that carries out a decision on the last turn of `thread`.
pub fn next_turn(thread: &Value, decision: &Decision) -> Option<Value> {
    let saying = |text: &str| {
        let input = json!([{"type": "text", "text": text}]);
        json!({"threadId": thread["id"], "input": input})
    };
    match decision {
        Decision::Continue(message) | Decision::Deny(message) => Some(saying(message)),
        Decision::ApprovePlan { .. } => {
            let mut params = saying(IMPLEMENT);
            let (model, effort) = (&thread["model"], &thread["reasoningEffort"]);
            let settings = json!({"model": model, "reasoning_effort": effort});
            params["collaborationMode"] = json!({"mode": "default", "settings": settings});
            Some(params)
        }
        _ => None,
    }
}
