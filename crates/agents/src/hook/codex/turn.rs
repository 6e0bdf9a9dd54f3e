//! How a turn on Codex's app server ended, and how the next one is started.

use askbridge_api::AskView;
use askbridge_core::{Status, Via};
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

/// What may be said of a decision in the user's own voice, which is the only way to tell Codex's
/// model why something was refused. Words get that voice only from a person who may grant.
pub fn as_users_message(decision: &Decision, ask: &AskView) -> Option<Decision> {
    let may_grant = match ask.status {
        // A comment does not say how it came, so the model reads it as a tool's result.
        Status::Pending => {
            return Some(Decision::Deny(format!(
                "This is neither allowed nor refused yet, because somebody in chat has a question \
                 first. Read it with askbridge's `get_answers` tool, with the id {}, and explain \
                 with its `reply` tool. Then propose this again, changed if need be.",
                ask.id
            )));
        }
        Status::Dismissed => ask
            .dismissed_by
            .as_ref()
            .is_some_and(|by| !by.untrusted && !matches!(by.via, None | Some(Via::Local))),
        _ => ask.can_grant(),
    };
    may_grant.then(|| decision.clone())
}

/// The parameters of the `turn/start` that carries out what `ask` decided on the last turn of
/// `thread`. A dismissal starts no turn.
pub fn next_turn(thread: &Value, decision: &Decision, ask: &AskView) -> Option<Value> {
    let decision = as_users_message(decision, ask).filter(|_| ask.status != Status::Dismissed)?;
    let saying = |text: &str| {
        let input = json!([{"type": "text", "text": text}]);
        json!({"threadId": thread["id"], "input": input})
    };
    match &decision {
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
