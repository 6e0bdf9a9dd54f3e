//! The ask as callers see it.

use std::ops::Not;

use askbridge_core::{
    Actor, Answer, Ask, AskId, AskKind, Attachment, Attendance, Choice, Delivery, DeliveryState,
    Effect, OnTimeout, Question, Response, Status, Timestamp, ValueRule, ValueType, Via,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::CommentView;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Ask")]
pub struct AskView {
    pub id: String,
    pub code: String,
    pub status: Status,
    #[serde(default)]
    pub kind: AskKind,
    pub agent: String,
    pub binding: String,
    pub context: Option<String>,
    pub source: Option<String>,
    pub details: Option<String>,
    pub questions: Vec<QuestionView>,
    #[serde(default)]
    pub attachments: Vec<AttachmentView>,
    /// The only responders whom it was directed to. Empty for all.
    #[serde(default)]
    pub to: Vec<String>,
    /// How many people must give the same selection.
    #[serde(default)]
    pub quorum: usize,
    /// Those that have not settled it. They are no answer.
    #[serde(default)]
    pub votes: Vec<VoteView>,
    /// Once it is answered, the votes of those who chose another option.
    #[serde(default)]
    pub dissent: Vec<VoteView>,
    /// A compact JWS, for an ask that permitted people answered.
    pub receipt: Option<String>,
    /// Empty unless the status is `answered`.
    pub answers: Vec<AnswerView>,
    pub answered_by: Vec<ResponderView>,
    /// What policy chose. Empty unless the status is `defaulted`.
    pub defaults: Vec<AnswerView>,
    pub dismissed_by: Option<ResponderView>,
    /// The admin who cancelled it, if its agent did not.
    pub cancelled_by: Option<ResponderView>,
    /// What the agent says became of the prompt that the ask stands for.
    pub effect: Option<Effect>,
    /// Oldest first. They are no answer.
    #[serde(default)]
    pub comments: Vec<CommentView>,
    #[serde(default)]
    pub allow_comments: bool,
    #[serde(default)]
    pub allow_files: bool,
    /// Those whom it has been handed over to.
    #[serde(default)]
    pub assigned: Vec<String>,
    /// While an answer is held for its writer to undo, when the hold ends.
    #[schemars(extend("format" = "date-time"))]
    pub held_until: Option<String>,
    /// While its cards are delayed, when they will be posted.
    #[schemars(extend("format" = "date-time"))]
    pub delayed_until: Option<String>,
    /// What the person gave for dismissing it. For an `expired` ask, the bridge's own words on why
    /// the silence may not have been people's choice.
    pub reason: Option<String>,
    pub superseded_by: Option<String>,
    pub deliveries: Vec<DeliveryView>,
    pub warnings: Vec<String>,
    pub metadata: Map<String, Value>,
    pub on_timeout: OnTimeout,
    pub timeout_seconds: u64,
    /// Made by an `unattended` agent's `ask_user`, which never waits for it.
    #[serde(default)]
    pub unattended: bool,
    /// Made by `ask_owner`.
    #[serde(default)]
    pub deferred: bool,
    #[schemars(extend("format" = "date-time"))]
    pub created_at: String,
    #[schemars(extend("format" = "date-time"))]
    pub expires_at: Option<String>,
    #[schemars(extend("format" = "date-time"))]
    pub resolved_at: Option<String>,
    #[schemars(extend("format" = "date-time"))]
    pub collected_at: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AskList {
    pub asks: Vec<AskView>,
    pub next_cursor: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Question")]
pub struct QuestionView {
    pub id: String,
    pub header: Option<String>,
    pub question: String,
    pub options: Vec<OptionView>,
    pub multi_select: bool,
    pub allow_other: bool,
    /// Text for a person to accept or correct.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<String>,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub value_type: Option<ValueType>,
    /// A number, or a date as `YYYY-MM-DD`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Choice")]
pub struct OptionView {
    pub label: String,
    pub description: Option<String>,
    pub preview: Option<String>,
    pub recommended: bool,
    /// Whether a note may go with this option.
    #[serde(default = "allows_note")]
    pub allow_note: bool,
}

/// A receipt may have been signed before options had `allow_note`.
fn allows_note() -> bool {
    true
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Answer")]
pub struct AnswerView {
    pub id: String,
    pub question: String,
    /// The agent's exact labels, in option order.
    pub selected: Vec<String>,
    pub text: Option<String>,
    pub notes: Option<String>,
    /// For a question with a `type`: a number, or a date as `YYYY-MM-DD`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// For a question with a `proposal`: whether `text` differs from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<FileView>,
}

/// A file that came with an answer or a comment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "File")]
pub struct FileView {
    pub name: String,
    pub media_type: String,
    /// In bytes.
    pub size: usize,
    pub sha256: String,
    /// A path on the bridge, for those who may read the ask.
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Responder")]
pub struct ResponderView {
    pub person: Option<String>,
    pub account: Option<String>,
    pub name: String,
    pub via: Option<Via>,
    /// Under a quorum, this person's own note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
    /// Present if it came through a relay that lacks `trusted = true`. It then grants nothing.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub untrusted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Vote")]
pub struct VoteView {
    #[serde(flatten)]
    pub by: ResponderView,
    /// The label.
    pub option: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Attachment")]
pub struct AttachmentView {
    pub name: String,
    pub media_type: String,
    /// In bytes.
    pub size: usize,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Upload")]
pub struct UploadView {
    /// For a request's `attachments`.
    pub id: String,
    #[serde(flatten)]
    pub attachment: AttachmentView,
    #[schemars(extend("format" = "date-time"))]
    pub expires_at: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Delivery")]
pub struct DeliveryView {
    pub connection: String,
    pub chat: String,
    pub thread: Option<String>,
    pub state: DeliveryState,
    pub error: Option<String>,
}

impl From<&Ask> for AskView {
    fn from(ask: &Ask) -> Self {
        let outcome = ask.outcome.as_ref();
        let answers = |answers: &[Answer]| {
            let pairs = ask.questions().iter().zip(answers);
            pairs.map(|(q, a)| AnswerView::new(&ask.id, q, a)).collect()
        };
        let responder = |response: &Response| ResponderView {
            notes: response
                .note()
                .filter(|_| ask.policy.quorum > 1)
                .map(String::from),
            untrusted: response.untrusted,
            ..ResponderView::new(&response.actor, Some(response.via))
        };
        let vote = |response: &Response| {
            let option = ask.questions().first()?.options.get(response.option()?)?;
            Some(VoteView {
                by: responder(response),
                option: option.label.clone(),
            })
        };
        let votes = ask
            .responses
            .iter()
            .filter(|_| ask.status() != Status::Answered);
        let delayed = ask.delayed.iter().flat_map(|delayed| &delayed.deliveries);
        let time = |at: Option<Timestamp>| at.map(|at| at.to_string());
        let timeout = ask.expires_at.map(|at| at.since(ask.created_at));
        Self {
            id: ask.id.to_string(),
            code: ask.code.as_str().to_owned(),
            status: ask.status(),
            kind: ask.request.kind,
            agent: ask.agent.clone(),
            binding: ask.binding.clone(),
            context: ask.request.context.clone(),
            source: ask.request.source.clone(),
            details: ask.request.details.clone(),
            questions: ask.questions().iter().map(QuestionView::from).collect(),
            attachments: ask
                .request
                .attachments
                .iter()
                .map(AttachmentView::from)
                .collect(),
            to: ask.request.to.clone(),
            quorum: ask.policy.quorum,
            votes: votes.filter_map(vote).collect(),
            dissent: ask.dissent.iter().filter_map(vote).collect(),
            receipt: outcome.and_then(|outcome| outcome.receipt.clone()),
            answers: answers(&ask.answers()),
            answered_by: ask.answered_by().iter().map(responder).collect(),
            defaults: answers(&ask.defaults()),
            dismissed_by: outcome
                .and_then(|outcome| outcome.dismissed_by.as_ref())
                .map(|actor| ResponderView::new(actor, None)),
            effect: ask.effect,
            cancelled_by: outcome
                .and_then(|outcome| outcome.cancelled_by.as_ref())
                .map(|actor| ResponderView::new(actor, None)),
            comments: ask
                .comments
                .iter()
                .map(|comment| CommentView::new(ask, comment))
                .collect(),
            allow_comments: ask.request.allow_comments,
            allow_files: ask.request.allow_files,
            assigned: ask.assigned.iter().map(ToString::to_string).collect(),
            held_until: time(ask.held.as_ref().map(|held| held.until)),
            delayed_until: time(
                ask.delayed
                    .as_ref()
                    .filter(|_| ask.is_open())
                    .map(|delayed| delayed.until),
            ),
            reason: outcome.and_then(|outcome| outcome.reason.clone()),
            superseded_by: outcome.and_then(|o| Some(o.superseded_by.as_ref()?.to_string())),
            deliveries: ask
                .deliveries
                .iter()
                .chain(delayed)
                .map(DeliveryView::from)
                .collect(),
            warnings: ask.request.warnings.clone(),
            metadata: ask.request.metadata.clone(),
            on_timeout: ask.request.on_timeout,
            timeout_seconds: timeout.map_or(0, |timeout| timeout.as_secs_f64().ceil() as u64),
            unattended: matches!(
                ask.request.attendance,
                Attendance::Unattended | Attendance::TakesDefault
            ),
            deferred: ask.request.attendance == Attendance::Deferred,
            created_at: ask.created_at.to_string(),
            expires_at: time(ask.expires_at),
            resolved_at: time(outcome.map(|outcome| outcome.at)),
            collected_at: time(ask.collected_at),
        }
    }
}

impl From<&Question> for QuestionView {
    fn from(question: &Question) -> Self {
        let option = |option: &Choice| OptionView {
            label: option.label.clone(),
            description: option.description.clone(),
            preview: option.preview.clone(),
            recommended: option.recommended,
            allow_note: !option.refuses_note,
        };
        Self {
            id: question.id.clone(),
            header: question.header.clone(),
            question: question.text.clone(),
            options: question.options.iter().map(option).collect(),
            multi_select: question.multi_select,
            allow_other: question.allow_other,
            proposal: question.proposal.clone(),
            value_type: question.value.as_ref().map(|rule| rule.kind),
            min: question.value.as_ref().and_then(|rule| rule.min.clone()),
            max: question.value.as_ref().and_then(|rule| rule.max.clone()),
        }
    }
}

/// Lets clients read typed replies by the same rules as the bridge.
impl From<&QuestionView> for Question {
    fn from(view: &QuestionView) -> Self {
        let option = |option: &OptionView| Choice {
            label: option.label.clone(),
            description: option.description.clone(),
            preview: option.preview.clone(),
            recommended: option.recommended,
            refuses_note: !option.allow_note,
        };
        Self {
            id: view.id.clone(),
            header: view.header.clone(),
            text: view.question.clone(),
            options: view.options.iter().map(option).collect(),
            multi_select: view.multi_select,
            allow_other: view.allow_other,
            proposal: view.proposal.clone(),
            value: view.value_type.map(|kind| ValueRule {
                kind,
                min: view.min.clone(),
                max: view.max.clone(),
            }),
        }
    }
}

impl AnswerView {
    pub fn new(ask: &AskId, question: &Question, answer: &Answer) -> Self {
        Self {
            id: question.id.clone(),
            question: question.text.clone(),
            selected: question
                .labels(answer)
                .into_iter()
                .map(String::from)
                .collect(),
            text: answer.text.clone(),
            notes: answer.notes.clone(),
            value: answer.value.clone(),
            edited: question
                .proposal
                .as_ref()
                .map(|_| answer.text != question.proposal),
            attachments: FileView::all(ask, &answer.files),
        }
    }
}

impl FileView {
    pub fn all(ask: &AskId, files: &[Attachment]) -> Vec<Self> {
        let view = |file: &Attachment| Self {
            name: file.name.clone(),
            media_type: file.media_type.clone(),
            size: file.size,
            sha256: file.sha256.clone(),
            url: format!("/v1/asks/{ask}/files/{}", file.sha256),
        };
        files.iter().map(view).collect()
    }
}

impl ResponderView {
    fn new(actor: &Actor, via: Option<Via>) -> Self {
        Self {
            person: actor.person.clone(),
            account: actor.account.as_ref().map(ToString::to_string),
            name: actor.name.clone(),
            via,
            notes: None,
            untrusted: false,
        }
    }
}

impl From<&Attachment> for AttachmentView {
    fn from(attachment: &Attachment) -> Self {
        Self {
            name: attachment.name.clone(),
            media_type: attachment.media_type.clone(),
            size: attachment.size,
            sha256: attachment.sha256.clone(),
        }
    }
}

impl From<&Delivery> for DeliveryView {
    fn from(delivery: &Delivery) -> Self {
        let destination = &delivery.destination;
        Self {
            connection: destination.connection.clone(),
            chat: destination.chat.clone(),
            thread: destination.thread.clone(),
            state: delivery.state,
            error: delivery.error.clone(),
        }
    }
}
