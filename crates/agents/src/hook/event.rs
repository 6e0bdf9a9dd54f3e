//! The hook events of clients that show nothing while a hook runs: Gemini CLI, Cursor, and Codex
//! without its shared server.

use askbridge_api::repair_surrogates;
use serde_json::{Value, json};

use super::{BadEvent, Permission, digest};

pub struct Event {
    pub session: String,
    pub folder: Option<String>,
    pub kind: Kind,
}

pub enum Kind {
    /// The user sent this prompt.
    TurnBegan(String),
    /// The terminal is about to show a dialog.
    Dialog {
        /// What it waits for, in a few words that hold no secret.
        subject: String,
        /// The request, if the hook may decide it.
        permission: Option<Box<Permission>>,
        /// The name that [`Kind::Ran`] will have, which is safe in a file name.
        call: String,
    },
    /// The call with this name has run, so its dialog is over.
    Ran(String),
    /// The agent wrote this message, which may turn out to be its last.
    Said(String),
    /// The agent waits for its next task. It holds the last message, if the event has it.
    TurnEnded(Option<String>),
    TurnFailed,
    /// The user stopped the turn.
    TurnAborted,
    SessionEnded,
    Ignored,
}

impl Event {
    /// A name for the conversation that is safe in a file name.
    pub fn name(&self) -> String {
        digest(&json!(self.session))
    }
}

/// Reads a client's event, which must be a JSON object.
pub(super) fn parse(json: &[u8]) -> Result<Value, BadEvent> {
    let event = serde_json::from_slice(&repair_surrogates(json)).ok();
    event.filter(Value::is_object).ok_or(BadEvent::NotAnObject)
}

pub(super) fn text(object: &Value, key: &str) -> Option<String> {
    object[key].as_str().map(str::to_owned)
}

pub(super) fn required(object: &Value, key: &'static str) -> Result<String, BadEvent> {
    text(object, key).ok_or(BadEvent::Lacks(key))
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
