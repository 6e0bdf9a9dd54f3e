//! Claude Code's hook events.

mod call;
pub mod transcript;

use askbridge_api::repair_surrogates;
use serde_json::{Value, json};

pub use call::Call;

use super::{BadEvent, digest};
use crate::Unsupported;
use crate::form::Form;
use crate::object::Object;

pub(crate) const QUESTION_TOOL: &str = "AskUserQuestion";
const PLAN_TOOL: &str = "ExitPlanMode";
/// The variable that says how many turns in a row hooks may begin. 0 means any number.
pub const WAKE_LIMIT: &str = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP";

pub struct Event {
    pub session: String,
    pub folder: Option<String>,
    pub transcript: Option<String>,
    /// The name of the main conversation or of the subagent, which is safe in a file name. The name
    /// of each of its calls starts with it.
    pub thread: String,
    pub is_subagent: bool,
    pub kind: Kind,
}

pub enum Kind {
    /// A question, a plan, or a request to use a tool.
    Call(Box<Call>),
    Elicitation {
        server: String,
        form: Result<Form, Unsupported>,
    },
    /// The call with this name has run.
    Ran(String),
    /// The terminal has shown a dialog for some seconds. This says what it waits for.
    Dialog(&'static str),
    /// This holds the prompt that begins it.
    TurnBegan(Option<String>),
    TurnEnded(Option<Closing>),
    /// An error of the model's API ended the turn.
    TurnFailed,
    /// The terminal has left the conversation, as with `/clear` or `/resume`.
    SessionEnded,
    Ignored,
}

/// The end of a turn after which the agent waits for its user.
pub struct Closing {
    pub message: String,
    /// Claude Code's id for the user's prompt that began the turn.
    pub prompt: Option<String>,
    /// Whether a hook began the turn.
    pub was_woken: bool,
}

impl Event {
    pub fn read(json: &[u8]) -> Result<Self, BadEvent> {
        let event = Object::parse(&repair_surrogates(json)).ok_or(BadEvent::NotAnObject)?;
        let text = |key| event.text(key).ok_or(BadEvent::Lacks(key));
        let session = event.text("session_id").unwrap_or_default();
        let agent = event.text("agent_id");
        let thread = thread_name(&session, agent.as_deref());
        let call = || Call::read(&event, &thread).map(Box::new);
        let kind = match text("hook_event_name")?.as_str() {
            "PermissionRequest" => Kind::Call(call()?),
            // `PreToolUse` also fires for calls that need no permission, so only questions are
            // taken from it.
            "PreToolUse" if text("tool_name")? == QUESTION_TOOL => Kind::Call(call()?),
            "PostToolUse" | "PostToolUseFailure" => Kind::Ran(call()?.name),
            "UserPromptSubmit" => Kind::TurnBegan(event.text("prompt")),
            "Stop" => Kind::TurnEnded(closing(&event)),
            "SubagentStop" => Kind::TurnEnded(None),
            "SessionEnd" => Kind::SessionEnded,
            "StopFailure" => Kind::TurnFailed,
            "Notification" => match event.text("notification_type").as_deref() {
                Some("permission_prompt") => Kind::Dialog("a permission"),
                Some("elicitation_dialog") => Kind::Dialog("an MCP server's form"),
                Some("elicitation_url_dialog") => Kind::Dialog("a sign-in to an MCP server"),
                _ => Kind::Ignored,
            },
            "Elicitation" => Kind::Elicitation {
                server: text("mcp_server_name")?,
                form: Form::read(&event, "requested_schema"),
            },
            _ => Kind::Ignored,
        };
        Ok(Self {
            folder: event.text("cwd"),
            transcript: event.text("transcript_path"),
            is_subagent: agent.is_some(),
            session,
            thread,
            kind,
        })
    }
}

/// See [`Event::thread`].
pub fn thread_name(session: &str, subagent: Option<&str>) -> String {
    digest(&json!([session, subagent]))
}

/// What the hook prints for an MCP `ElicitResult`.
pub fn elicitation_output(result: &Value) -> Value {
    output("Elicitation", result)
}

/// Returns `None` while a subagent works on, since its result starts another turn.
fn closing(event: &Object) -> Option<Closing> {
    let tasks: Vec<Value> = event.get("background_tasks").unwrap_or_default();
    let is_working = |task: &Value| task["type"] == "subagent" && task["status"] == "running";
    (!tasks.iter().any(is_working)).then(|| Closing {
        message: event.text("last_assistant_message").unwrap_or_default(),
        prompt: event.text("prompt_id"),
        was_woken: event.get("stop_hook_active") == Some(true),
    })
}

fn output(event: &str, fields: &impl serde::Serialize) -> Value {
    let mut output = json!({"hookSpecificOutput": fields});
    output["hookSpecificOutput"]["hookEventName"] = event.into();
    output
}
