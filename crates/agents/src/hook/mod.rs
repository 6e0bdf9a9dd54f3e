//! Claude Code's hook events: which become asks, and what an outcome tells Claude Code.

mod permission;
mod questions;

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_api::{AskView, ResponderView, repair_surrogates};
use askbridge_core::Status;
use askbridge_core::text::quoted;
use serde_json::{Value, json};

use crate::Unsupported;
use crate::form::Form;
use crate::object::Object;

/// The deadline of a hook's ask. `install` lets the hook run a little longer.
pub const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);
pub(crate) const QUESTION_TOOL: &str = "AskUserQuestion";

pub struct Event {
    pub session: String,
    pub folder: Option<String>,
    pub kind: Kind,
}

pub enum Kind {
    Tool(ToolPrompt),
    Elicitation {
        server: String,
        form: Result<Form, Unsupported>,
    },
    /// The prompts whose names start with this need no answer any more.
    Ended(String),
    Ignored,
}

/// A question, or a request to use a tool.
pub struct ToolPrompt {
    /// The prompt's name, which is safe in a file name. It starts with the [`Kind::Ended`] prefix of
    /// the same call, and with that of its turn.
    pub name: String,
    /// Whether the terminal shows the prompt while the hook runs.
    pub is_shown: bool,
    tool: String,
    input: Value,
    folder: Option<String>,
}

enum Decision {
    /// The tool may run. This holds its new input, if that changes.
    Allow(Option<Value>),
    Deny(String),
}

#[derive(Debug, thiserror::Error)]
pub enum BadEvent {
    #[error("standard input is not a JSON object; `askbridge hook` is for Claude Code to run")]
    NotAnObject,
    #[error("the hook's input lacks `{0}`; pass on Claude Code's JSON unchanged")]
    Lacks(&'static str),
}

impl Event {
    pub fn read(json: &[u8]) -> Result<Self, BadEvent> {
        let event = Object::parse(&repair_surrogates(json)).ok_or(BadEvent::NotAnObject)?;
        let text = |key| event.text(key).ok_or(BadEvent::Lacks(key));
        let name = text("hook_event_name")?;
        let session = event.text("session_id").unwrap_or_default();
        let turn = digest(&json!([session, event.text("agent_id")]));
        let call = || {
            let tool = text("tool_name")?;
            let input = event.get::<Value>("tool_input").filter(Value::is_object);
            let input = input.ok_or(BadEvent::Lacks("tool_input"))?;
            // Once it is answered, the question tool's input holds the answers too.
            let asked = input.get("questions").filter(|_| tool == QUESTION_TOOL);
            let call = digest(&json!([tool, asked.unwrap_or(&input)]));
            Ok(ToolPrompt {
                name: format!("{turn}-{call}"),
                is_shown: name == "PermissionRequest",
                folder: event.text("cwd"),
                tool,
                input,
            })
        };
        let kind = match name.as_str() {
            "PermissionRequest" => Kind::Tool(call()?),
            // `PreToolUse` also fires for calls that need no permission, so only questions are
            // taken from it.
            "PreToolUse" if text("tool_name")? == QUESTION_TOOL => Kind::Tool(call()?),
            "PostToolUse" | "PostToolUseFailure" => Kind::Ended(call()?.name),
            "Stop" | "SubagentStop" => Kind::Ended(turn),
            "Elicitation" => Kind::Elicitation {
                server: text("mcp_server_name")?,
                form: Form::read(&event, "requested_schema"),
            },
            _ => Kind::Ignored,
        };
        Ok(Self {
            session,
            folder: event.text("cwd"),
            kind,
        })
    }
}

impl ToolPrompt {
    /// The body of the ask. `source` is needed because it takes room on the card too.
    pub fn request(&self, source: &str) -> Result<Value, Unsupported> {
        match self.tool.as_str() {
            QUESTION_TOOL => questions::request(&self.input),
            tool => permission::request(tool, &self.input, self.folder.as_deref(), source),
        }
    }

    /// What the hook prints, given what it asked. `None` leaves the prompt to the terminal.
    pub fn output(&self, request: &Value, ask: &AskView) -> Option<Value> {
        let decision = match (ask.status, self.tool.as_str()) {
            (Status::Answered, QUESTION_TOOL) => questions::decide(&self.input, ask)?,
            (Status::Answered, _) => permission::decide(request, ask)?,
            (Status::Dismissed, _) => Decision::Deny(format!(
                "{} dismissed this without answering{}",
                ResponderView::cite(ask.dismissed_by.as_slice()),
                sentence_end(ask.reason.as_deref())
            )),
            _ => return None,
        };
        let (behavior, input, message) = match decision {
            Decision::Allow(input) => ("allow", input, None),
            Decision::Deny(message) => ("deny", None, Some(message)),
        };
        let fields = Object::default().with("updatedInput", input);
        Some(if self.is_shown {
            let decision = fields.with("behavior", behavior).with("message", message);
            output(
                "PermissionRequest",
                &Object::default().with("decision", decision),
            )
        } else {
            output(
                "PreToolUse",
                &fields
                    .with("permissionDecision", behavior)
                    .with("permissionDecisionReason", message),
            )
        })
    }
}

/// What the hook prints for an MCP `ElicitResult`.
pub fn elicitation_output(result: &Value) -> Value {
    output("Elicitation", result)
}

fn output(event: &str, fields: &impl serde::Serialize) -> Value {
    let mut output = json!({"hookSpecificOutput": fields});
    output["hookSpecificOutput"]["hookEventName"] = event.into();
    output
}

fn digest(value: &Value) -> String {
    sha256(value.to_string())[..24].to_owned()
}

/// Ends a sentence, with a person's words quoted so that they cannot pass for ours.
fn sentence_end(words: Option<&str>) -> String {
    words.map_or(".".to_owned(), |words| format!(": {}", quoted(words)))
}
