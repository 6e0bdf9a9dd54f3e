//! Gemini CLI's hook events. Its hooks can see a dialog open, but cannot answer it.

use serde_json::{Value, json};

use super::event::{Event, Kind, parse, required, text};
use super::{Action, BadEvent, Decision, Permission};

pub fn read(json: &[u8]) -> Result<Event, BadEvent> {
    let event = parse(json)?;
    let kind = match required(&event, "hook_event_name")?.as_str() {
        "BeforeAgent" => Kind::TurnBegan(text(&event, "prompt").unwrap_or_default()),
        // The event does not name the call. Gemini CLI shows one dialog at a time.
        "Notification" if event["notification_type"] == "ToolPermission" => Kind::Dialog {
            subject: subject(&event["details"], text(&event, "cwd")),
            permission: None,
            call: String::new(),
        },
        "AfterTool" => Kind::Ran(String::new()),
        "AfterAgent" => Kind::TurnEnded(text(&event, "prompt_response")),
        "SessionEnd" => Kind::SessionEnded,
        _ => Kind::Ignored,
    };
    Ok(Event {
        session: required(&event, "session_id")?,
        folder: text(&event, "cwd"),
        kind,
    })
}

/// What the hook prints to give Gemini CLI the decision.
pub fn output(decision: &Decision) -> Option<Value> {
    match decision {
        Decision::Continue(message) => Some(json!({"decision": "block", "reason": message})),
        _ => None,
    }
}

/// Whether Gemini CLI's command line asks for one run with no terminal.
pub fn is_headless(command_line: &str) -> bool {
    let mut flags = command_line.split([' ', '=', '\n']);
    flags.any(|flag| ["-p", "--prompt", "--acp"].contains(&flag))
}

fn subject(details: &Value, folder: Option<String>) -> String {
    let field = |key| text(details, key).unwrap_or_default();
    let action = match field("type").as_str() {
        "exec" => Action::Run {
            command: field("command"),
        },
        "edit" => Action::Edit {
            paths: vec![field("filePath")],
            diff: field("fileDiff"),
        },
        "mcp" => Action::Use {
            tool: format!("{}.{}", field("serverName"), field("toolName")),
        },
        "ask_user" => return "an answer to a question".to_owned(),
        "exit_plan_mode" => return "approval of a plan".to_owned(),
        _ => return "a permission".to_owned(),
    };
    Permission::to(action, folder).subject()
}
