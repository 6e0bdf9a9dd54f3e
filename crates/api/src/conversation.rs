//! Comments and hand-overs on the wire.

use askbridge_core::{Ask, Comment, NewAttachment, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::fields::{Fields, Findings};
use crate::{FileView, Mistake, attachments, request};

#[derive(Clone, Debug, Default)]
pub struct NewComment {
    pub text: String,
    pub attachments: Vec<NewAttachment>,
}

/// Something said about an ask. It is no answer, and grants nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Comment")]
pub struct CommentView {
    pub from: Author,
    pub person: Option<String>,
    /// The chat account that it came from, if it came from chat.
    pub account: Option<String>,
    pub name: String,
    pub text: String,
    pub attachments: Vec<FileView>,
    #[schemars(extend("format" = "date-time"))]
    pub at: String,
    /// Whether it is from a direct chat or replies to one, so that no other chat gets it.
    pub private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Person,
    Agent,
}

impl CommentView {
    pub fn new(ask: &Ask, comment: &Comment) -> Self {
        let by = comment.by.as_ref();
        Self {
            from: by.map_or(Author::Agent, |_| Author::Person),
            person: by.and_then(|actor| actor.person.clone()),
            account: by.and_then(|actor| Some(actor.account.as_ref()?.to_string())),
            name: by.map_or(&ask.agent, |actor| &actor.name).clone(),
            text: comment.text.clone(),
            attachments: FileView::all(&ask.id, &comment.files),
            at: comment.at.to_string(),
            private: !comment.private_to.is_empty(),
        }
    }
}

pub fn read_comment(body: &Value) -> Result<NewComment, Vec<Mistake>> {
    read_strictly(body, r#"{"text": "…"}"#, |fields, findings| {
        let text = fields.text(&["text"], limits::COMMENT, findings);
        let attachments = attachments::read_all(fields, findings);
        if text.is_none() && attachments.is_empty() && findings.mistakes.is_empty() {
            findings.mistake("/text", "is missing; give the comment");
        }
        NewComment {
            text: text.unwrap_or_default(),
            attachments,
        }
    })
}

pub fn read_assignees(body: &Value) -> Result<Vec<String>, Vec<Mistake>> {
    read_strictly(body, r#"{"to": ["bo"]}"#, |fields, findings| {
        let to = request::responders(fields, findings);
        if to.is_empty() && findings.mistakes.is_empty() {
            findings.mistake("/to", "is missing; list the people to hand over to");
        }
        to
    })
}

/// Reads a body whose reply has no `warnings`, so that an unknown key must be a mistake.
pub(crate) fn read_strictly<T>(
    body: &Value,
    example: &str,
    read: impl FnOnce(&mut Fields<'_>, &mut Findings) -> T,
) -> Result<T, Vec<Mistake>> {
    let Some(object) = body.as_object() else {
        return Err(vec![Mistake::new(
            "",
            format!("the body must be like {example}"),
        )]);
    };
    let (mut fields, mut findings) = (Fields::new(object, ""), Findings::default());
    let read = read(&mut fields, &mut findings);
    for pointer in fields.unread() {
        findings.mistake(&pointer, format!("is unknown; the body is like {example}"));
    }
    findings.into_result(read)
}
