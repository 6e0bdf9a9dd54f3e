//! The part of a stand-in that is the same on every platform: what people see, what the bot
//! asked for, and the faults that a test has arranged.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Chat;

#[derive(Default)]
pub struct World {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    messages: Vec<Shown>,
    deleted: Vec<String>,
    forms: Vec<OpenForm>,
    requests: Vec<Request>,
    emitted: Vec<Value>,
    rules: Vec<Rule>,
    violations: Vec<String>,
}

/// Something the bot showed: a message, or a toast or ephemeral message for one user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    /// The message's id, which is unique in the whole stand-in.
    pub id: String,
    /// `thread` is also set in a thread that starts at a message, to that message's id.
    pub chat: Chat,
    /// The text as a person sees it, after the platform has parsed the markup.
    pub text: String,
    pub controls: Vec<Control>,
    /// The one user who sees it. Set for a direct message too.
    pub private_to: Option<String>,
    /// User ids, `group:ID`, `role:ID` or words such as `everyone`, that its mentions notify.
    pub notified: Vec<String>,
    /// It was posted with the platform's flag for no sound. Slack has none.
    pub silent: bool,
    /// The addresses in it that can be clicked.
    pub links: Vec<String>,
    pub file: Option<ShownFile>,
    /// Whether the platform would unfurl a link in it.
    pub previews: bool,
    /// Whether it opens the reader's reply box.
    pub prompt: bool,
    pub reply_to: Option<String>,
    pub edits: u32,
    /// The platform's own JSON for it.
    pub raw: Value,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShownFile {
    pub name: String,
    pub content: Vec<u8>,
}

/// The content is left out, since it can be megabytes.
impl fmt::Debug for ShownFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({} bytes)", self.name, self.content.len())
    }
}

/// A button, or one option of a select.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Control {
    pub label: String,
    pub payload: String,
    /// An option's value. Pressing an option of a multi-select toggles it.
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OpenForm {
    pub user: String,
    pub chat: Chat,
    pub title: String,
    pub initial: Option<String>,
    /// Whatever the stand-in needs in order to submit it.
    pub raw: Value,
}

/// One HTTP request from the bot.
#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    pub call: Call,
    pub chat: Option<String>,
    /// The API method, or the verb and path, with no token in it.
    pub method: String,
    pub body: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// The request that makes a message appear, with or without a file.
    Post,
    Edit,
    /// Starting a long poll or a socket.
    Listen,
    History,
    /// Answering a press: a toast, an ephemeral message or a form.
    Feedback,
    /// Asking who is in a group, or has a role.
    Lookup,
    /// Fetching the bytes of a person's file.
    Download,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    RateLimit(Duration),
    /// A 503, with nothing done.
    Down,
    /// Does what was asked, then drops the connection.
    DropAfter,
    /// Waits, then does what was asked.
    Delay(Duration),
    /// The bot was blocked, or is not in the channel.
    Blocked,
    Unauthorised,
    /// Refuses a message that has markup, and takes one in the platform's simplest form.
    RefuseMarkup,
    RefuseControls,
    /// The bot may post text, but no file.
    RefuseFiles,
    /// Another bot process has taken the connection over.
    Conflict,
    /// Sends a download on to this port of the loopback address.
    Redirect(u16),
}

/// Which requests meet a fault. `None` matches all.
#[derive(Clone, Debug)]
pub struct Rule {
    pub fault: Fault,
    pub call: Option<Call>,
    pub chat: Option<String>,
    pub times: Option<u32>,
}

impl Rule {
    pub fn new(fault: Fault) -> Self {
        Self {
            fault,
            call: None,
            chat: None,
            times: None,
        }
    }

    pub fn on(mut self, call: Call) -> Self {
        self.call = Some(call);
        self
    }

    pub fn in_chat(mut self, chat: &Chat) -> Self {
        self.chat = Some(chat.id.clone());
        self
    }

    pub fn times(mut self, times: u32) -> Self {
        self.times = Some(times);
        self
    }
}

impl Shown {
    /// The control whose label starts with `label`.
    pub fn control(&self, label: &str) -> Option<&Control> {
        self.controls.iter().find(|c| c.label.starts_with(label))
    }
}

/// These methods are for tests.
impl World {
    pub fn messages(&self) -> Vec<Shown> {
        self.state().messages.clone()
    }

    /// The newest message that `wanted` accepts.
    pub fn find(&self, wanted: impl Fn(&Shown) -> bool) -> Option<Shown> {
        let state = self.state();
        state.messages.iter().rfind(|shown| wanted(shown)).cloned()
    }

    pub fn message(&self, id: &str) -> Option<Shown> {
        self.find(|shown| shown.id == id)
    }

    /// The newest form that was opened for `user` and not yet taken.
    pub fn take_form(&self, user: &str) -> Option<OpenForm> {
        let mut state = self.state();
        let index = state.forms.iter().rposition(|form| form.user == user)?;
        Some(state.forms.remove(index))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// Both sides of the conversation, for the outside judges.
    pub fn recording(&self) -> Value {
        let state = self.state();
        let requests = state
            .requests
            .iter()
            .map(|request| json!({"method": request.method, "body": request.body}));
        json!({"requests": requests.collect::<Vec<_>>(), "emitted": state.emitted})
    }

    /// Requests that broke the platform's rules, or that the stand-in does not know.
    pub fn violations(&self) -> Vec<String> {
        self.state().violations.clone()
    }

    pub fn arrange(&self, rule: Rule) {
        self.state().rules.push(rule);
    }

    /// Ends every fault.
    pub fn heal(&self) {
        self.state().rules.clear();
    }

    /// Deletes one of the bot's messages, as a person might.
    pub fn delete(&self, id: &str) {
        let mut state = self.state();
        state.messages.retain(|shown| shown.id != id);
        state.deleted.push(id.to_owned());
    }
}

/// These methods are for stand-ins.
impl World {
    /// Records a request, and returns the fault that it meets.
    pub fn receive(
        &self,
        call: Call,
        chat: Option<&str>,
        method: &str,
        body: &Value,
    ) -> Option<Fault> {
        let mut state = self.state();
        state.requests.push(Request {
            at: Instant::now(),
            call,
            chat: chat.map(str::to_owned),
            method: method.to_owned(),
            body: body.clone(),
        });
        let rule = state.rules.iter_mut().find(|rule| {
            rule.times != Some(0)
                && rule.call.is_none_or(|wanted| wanted == call)
                && rule.chat.as_deref().is_none_or(|id| Some(id) == chat)
        })?;
        rule.times = rule.times.map(|left| left - 1);
        Some(rule.fault)
    }

    /// Adds a message, or replaces the one with its id and counts an edit.
    pub fn show(&self, mut shown: Shown) {
        let mut state = self.state();
        match state.messages.iter_mut().rfind(|old| old.id == shown.id) {
            Some(old) => {
                shown.edits = old.edits + 1;
                *old = shown;
            }
            None => state.messages.push(shown),
        }
    }

    /// The ids of the messages that a test has deleted.
    pub fn deleted(&self) -> Vec<String> {
        self.state().deleted.clone()
    }

    /// Records an update, event or envelope that the stand-in sent to the bot.
    pub fn emit(&self, event: &Value) {
        self.state().emitted.push(event.clone());
    }

    pub fn open_form(&self, form: OpenForm) {
        self.state().forms.push(form);
    }

    pub fn violation(&self, what: impl Into<String>) {
        self.state().violations.push(what.into());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
