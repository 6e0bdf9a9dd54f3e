//! What a coding agent waits for, how that becomes an ask, and what the outcome decides.
//!
//! Each client has a module that reads its events and writes its replies. The rest knows no client.

mod action;
pub mod claude;
pub mod codex;
pub mod cursor;
pub mod event;
pub mod gemini;
mod long_text;
mod masking;
pub mod opencode;
mod permission;
mod plan;
mod questions;

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_api::{AskView, Author, CommentView, ResponderView};
use askbridge_core::text::{excerpt, one_line, quoted};
use askbridge_core::{Status, secrets};
use serde_json::{Value, json};

pub use action::Action;
pub use permission::Permission;
pub use questions::Answered;

use crate::Unsupported;
use long_text::LongText;

/// The deadline of a hook's ask. `install` lets the hook run a little longer.
pub const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

/// What a client waits for.
#[derive(Clone, Debug)]
pub enum Prompt {
    Permission(Permission),
    /// A list of questions, in any shape that a request's `questions` may have.
    Questions(Value),
    /// A plan to approve, in Markdown.
    Plan(String),
    /// The same, for a client that has only one way to carry a plan out.
    PlanWithoutModes(String),
    /// The last message of a turn, which a reply continues.
    FollowUp(String),
}

/// What the client is to do. Every text in it is for the model, with people's words quoted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    /// Allow it, and apply the permission's `rule` until the session ends.
    AllowForSession,
    ApprovePlan {
        accepts_edits: bool,
    },
    /// One for each question, in order.
    Answers(Vec<Answered>),
    /// Refuse the call with this message. A dismissal and a question asked back also come as this.
    Deny(String),
    /// Start another turn with this message.
    Continue(String),
}

#[derive(Debug, thiserror::Error)]
pub enum BadEvent {
    #[error("standard input is not a JSON object; `askbridge hook` is for a coding agent to run")]
    NotAnObject,
    #[error("the hook's input lacks `{0}`; pass on the client's JSON unchanged")]
    Lacks(&'static str),
}

impl Prompt {
    /// The body of the ask, with its secrets masked.
    pub fn request(&self) -> Result<Value, Unsupported> {
        let mut request = match self {
            Self::Permission(permission) => permission.request()?,
            Self::Questions(list) => questions::request(list)?,
            Self::Plan(plan) => plan::request(plan, plan::MODES)?,
            Self::PlanWithoutModes(plan) => plan::request(plan, &[plan::APPROVE])?,
            Self::FollowUp(message) => return follow_up(message),
        };
        request["allow_comments"] = true.into();
        Ok(request)
    }

    /// What `ask` decides, given the request that made it. An open ask decides something only if a
    /// person has asked back. `None` leaves the prompt to the terminal.
    pub fn decide(&self, request: &Value, ask: &AskView) -> Option<Decision> {
        match (self, ask.status) {
            (Self::FollowUp(_), Status::Answered) => continuation(ask),
            (Self::FollowUp(_), _) => None,
            (Self::Permission(permission), Status::Answered) => permission.decide(request, ask),
            (Self::Questions(list), Status::Answered) => questions::decide(list, ask),
            (Self::Plan(_) | Self::PlanWithoutModes(_), Status::Answered) => {
                plan::decide(request, ask)
            }
            (_, Status::Dismissed) => Some(Decision::Deny(format!(
                "{} dismissed this without answering{}",
                ResponderView::cite(ask.dismissed_by.as_slice()),
                sentence_end(ask.reason.as_deref())
            ))),
            (_, Status::Pending) => asked_back(ask),
            _ => None,
        }
    }

    /// What is wanted, in a few words that hold no secret.
    pub fn subject(&self) -> String {
        match self {
            Self::Permission(permission) => permission.subject(),
            Self::Questions(_) => "an answer to a question".to_owned(),
            Self::Plan(_) | Self::PlanWithoutModes(_) => "approval of a plan".to_owned(),
            Self::FollowUp(_) => "its next task".to_owned(),
        }
    }
}

/// A short name for a value, which is safe in a file name.
pub fn digest(value: &Value) -> String {
    sha256(value.to_string())[..24].to_owned()
}

/// The start of a text on one line. It is masked first, since a secret that is cut may not be found.
pub fn glimpse(text: &str, limit: usize) -> String {
    let masked = secrets::mask(text);
    excerpt(&one_line(masked.as_deref().unwrap_or(text).trim()), limit)
}

fn follow_up(message: &str) -> Result<Value, Unsupported> {
    let request = json!({"question": "What next?", "kind": "follow_up"});
    LongText::markdown(message, "message.md").add_to(request)
}

/// A reply steers the agent as its own user would, so only one that may grant counts.
fn continuation(ask: &AskView) -> Option<Decision> {
    let text = ask.answers.first()?.text.as_deref()?;
    ask.can_grant().then(|| {
        Decision::Continue(format!(
            "The user set up askbridge to carry on this conversation from chat. {} read your last \
             message there, and replied: {}\nCarry on with that as your next task.",
            ResponderView::cite(&ask.answered_by),
            quoted(text)
        ))
    })
}

fn asked_back(ask: &AskView) -> Option<Decision> {
    let said = |comment: &CommentView| {
        let name = match &comment.person {
            Some(_) => comment.name.clone(),
            None => quoted(&comment.name),
        };
        format!("{name} asks first: {}", quoted(&comment.text))
    };
    let comments = ask.comments.iter().filter(|c| c.from == Author::Person);
    let said: Vec<String> = comments.map(said).collect();
    (!said.is_empty()).then(|| {
        Decision::Deny(format!(
            "This is neither allowed nor refused yet. {}\nThey are in chat and cannot see the \
             terminal. Send your explanation with askbridge's `reply` tool, with the id {}. Then \
             make this call again, changed if need be, and they will be asked again.",
            said.join("\n"),
            ask.id
        ))
    })
}

/// Ends a sentence, with a person's words quoted so that they cannot pass for ours.
fn sentence_end(words: Option<&str>) -> String {
    words.map_or(".".to_owned(), |words| format!(": {}", quoted(words)))
}
