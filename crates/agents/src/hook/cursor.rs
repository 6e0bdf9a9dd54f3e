//! Cursor's hook events, as its documentation gives them. It has no event for a dialog.

use serde_json::{Value, json};

use super::event::{Event, Kind, parse, required, text};
use super::{BadEvent, Decision};

pub fn read(json: &[u8]) -> Result<Event, BadEvent> {
    let event = parse(json)?;
    let kind = match required(&event, "hook_event_name")?.as_str() {
        "beforeSubmitPrompt" => Kind::TurnBegan(text(&event, "prompt").unwrap_or_default()),
        "afterAgentResponse" => Kind::Said(required(&event, "text")?),
        "stop" => match required(&event, "status")?.as_str() {
            "completed" => Kind::TurnEnded(None),
            "error" => Kind::TurnFailed,
            _ => Kind::TurnAborted,
        },
        "sessionEnd" => Kind::SessionEnded,
        _ => Kind::Ignored,
    };
    Ok(Event {
        session: required(&event, "conversation_id")?,
        folder: event["workspace_roots"][0].as_str().map(str::to_owned),
        kind,
    })
}

/// What the hook prints to give Cursor the decision.
pub fn output(decision: &Decision) -> Option<Value> {
    match decision {
        Decision::Continue(message) => Some(json!({"followup_message": message})),
        _ => None,
    }
}
