//! Codex's hook events, and the messages of its shared app server.

mod request;
mod turn;

use serde_json::{Value, json};

pub use request::{Reply, Request, Wanted};
pub use turn::{Outcome, as_users_message, next_turn};

use super::event::{Event, Kind, parse, required, text};
use super::{Action, BadEvent, Decision, Permission, digest};

pub(crate) const QUESTION_TOOL: &str = "request_user_input";

/// Returns the event, and the path of its conversation's transcript.
pub fn read(json: &[u8]) -> Result<(Event, Option<String>), BadEvent> {
    let event = parse(json)?;
    let kind = match required(&event, "hook_event_name")?.as_str() {
        "UserPromptSubmit" if event["agent_id"].is_null() => {
            Kind::TurnBegan(text(&event, "prompt").unwrap_or_default())
        }
        "PermissionRequest" => {
            let permission = permission(&event)?;
            Kind::Dialog {
                subject: permission.subject(),
                permission: Some(Box::new(permission)),
                call: call_name(&event),
            }
        }
        "PreToolUse" if required(&event, "tool_name")?.ends_with(QUESTION_TOOL) => Kind::Dialog {
            subject: "an answer to a question".to_owned(),
            permission: None,
            call: call_name(&event),
        },
        "PostToolUse" => Kind::Ran(call_name(&event)),
        "Stop" => Kind::TurnEnded(text(&event, "last_assistant_message")),
        "SessionEnd" => Kind::SessionEnded,
        _ => Kind::Ignored,
    };
    let read = Event {
        session: required(&event, "session_id")?,
        folder: text(&event, "cwd"),
        kind,
    };
    Ok((read, text(&event, "transcript_path")))
}

/// What the hook prints to give Codex the decision.
pub fn output(decision: &Decision) -> Option<Value> {
    let decision = match decision {
        Decision::Allow => json!({"behavior": "allow"}),
        Decision::Deny(message) => json!({"behavior": "deny", "message": message}),
        Decision::Continue(message) => {
            return Some(json!({"decision": "block", "reason": message}));
        }
        _ => return None,
    };
    let output = json!({"hookEventName": "PermissionRequest", "decision": decision});
    Some(json!({"hookSpecificOutput": output}))
}

/// Whether the transcript that starts with this line is of `codex exec`, which has no terminal.
pub fn is_headless(first_line: &str) -> bool {
    parse(first_line.as_bytes()).is_ok_and(|line| line["payload"]["source"] == "exec")
}

fn permission(event: &Value) -> Result<Permission, BadEvent> {
    let tool = required(event, "tool_name")?;
    let input = &event["tool_input"];
    let arguments = input.as_object().ok_or(BadEvent::Lacks("tool_input"))?;
    let (mut arguments, mut folder) = (arguments.clone(), text(event, "cwd"));
    let action = match (tool.as_str(), text(input, "command")) {
        ("Bash", Some(command)) => {
            // The event has the conversation's folder, and the command may run in another.
            folder = None;
            Action::Run { command }
        }
        ("apply_patch", Some(diff)) => Action::Edit {
            paths: patched_paths(&diff),
            diff,
        },
        _ => Action::Use { tool },
    };
    if !matches!(action, Action::Use { .. }) {
        arguments.remove("command");
    }
    Ok(Permission {
        arguments,
        ..Permission::to(action, folder)
    })
}

fn patched_paths(patch: &str) -> Vec<String> {
    const HEADINGS: [&str; 4] = ["Add File:", "Update File:", "Delete File:", "Move to:"];
    let path = |line: &str| {
        let line = line.trim().strip_prefix("*** ")?;
        let path = HEADINGS.iter().find_map(|start| line.strip_prefix(start))?;
        Some(path.trim().to_owned())
    };
    patch.lines().filter_map(path).collect()
}

/// Only a request for permission has a command's `description`, so that is no part of the name.
fn call_name(event: &Value) -> String {
    let input = &event["tool_input"];
    let substance = input.get("command").unwrap_or(input);
    digest(&json!([event["tool_name"], substance]))
}
