//! An ask, from request to outcome.

use std::collections::VecDeque;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Actor, Answer, AskId, Attachment, Code, Delivery, NewAttachment, Policy, Question, Responder,
    Timestamp,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub id: AskId,
    pub code: Code,
    pub agent: String,
    pub binding: String,
    pub request: Request,
    /// A digest of the request as it was sent, when it came with an idempotency key.
    pub fingerprint: Option<String>,
    pub policy: Policy,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub deliveries: Vec<Delivery>,
    /// The votes so far, one for each person. Once it is answered, only those that agreed.
    pub responses: Vec<Response>,
    /// Set once, and never changed.
    pub outcome: Option<Outcome>,
    pub collected_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chase: Chase,
}

/// How far an ask has been reminded and escalated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chase {
    pub reminders: usize,
    pub reminded_at: Option<Timestamp>,
    pub steps_taken: usize,
    pub escalated_at: Option<Timestamp>,
    /// The deliveries of each step that is still to come.
    pub reserve: VecDeque<Vec<Delivery>>,
}

/// What an agent asked, normalised and within the limits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// One to five.
    pub questions: Vec<Question>,
    /// Markdown.
    pub details: Option<String>,
    pub binding: Option<String>,
    pub context: Option<String>,
    pub source: Option<String>,
    pub supersede: bool,
    /// `None` leaves it to the binding.
    pub timeout: Option<Timeout>,
    pub on_timeout: OnTimeout,
    pub metadata: serde_json::Map<String, Value>,
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attendance: Attendance,
    /// `None` leaves it to the binding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quorum: Option<usize>,
    /// The only ones of the binding's responders who may answer, as it spells them. Empty for all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: Vec<String>,
    /// These become `attachments` when the ask is accepted. The serialised name is fixed, because
    /// stored digests of requests cover it.
    #[serde(rename = "enclosures", default, skip_serializing_if = "is_default")]
    pub new_attachments: Vec<NewAttachment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
}

/// What the agent does until the outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attendance {
    #[default]
    Waiting,
    /// It chose to carry on, and will fetch the answer later.
    Deferred,
    /// It is never kept waiting.
    Unattended,
    /// It is never kept waiting, and policy chooses for it at once.
    TakesDefault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timeout {
    After(Duration),
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnTimeout {
    #[default]
    NoAnswer,
    Recommended,
}

/// One person's finished answers, one for each question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    pub actor: Actor,
    pub via: Via,
    pub answers: Vec<Answer>,
    /// For a typed reply, the platform's time stamp.
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Button,
    Form,
    Text,
    Inbox,
    Api,
    /// The admin of a bridge with no configuration, whom any program of that OS user could play.
    Local,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub at: Timestamp,
    pub dismissed_by: Option<Actor>,
    /// What the person gave for dismissing it.
    pub reason: Option<String>,
    pub superseded_by: Option<AskId>,
    /// A compact JWS, for an answer that can serve as evidence.
    #[serde(default, skip_serializing_if = "is_default")]
    pub receipt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Answered,
    Defaulted,
    Expired,
    Dismissed,
    Cancelled,
    Superseded,
    Undeliverable,
}

impl Ask {
    pub fn questions(&self) -> &[Question] {
        &self.request.questions
    }

    pub fn status(&self) -> Status {
        self.outcome
            .as_ref()
            .map_or(Status::Pending, |outcome| outcome.status)
    }

    pub fn is_open(&self) -> bool {
        self.outcome.is_none()
    }

    pub fn is_overdue(&self, at: Timestamp) -> bool {
        self.expires_at.is_some_and(|deadline| at >= deadline)
    }

    /// The responses that settled the ask. Empty unless it is `answered`.
    pub fn answered_by(&self) -> &[Response] {
        match self.status() {
            Status::Answered => &self.responses,
            _ => &[],
        }
    }

    /// Empty unless the ask is `answered`. Any one person's note may be a condition, so the
    /// answer of a quorum holds them all.
    pub fn answers(&self) -> Vec<Answer> {
        let responses = self.answered_by();
        let mut answers = responses
            .first()
            .map_or(Vec::new(), |first| first.answers.clone());
        if let ([answer], [_, _, ..]) = (&mut answers[..], responses) {
            let signed = |r: &Response| Some(format!("{}: {}", r.actor.shown_name(), r.note()?));
            let notes: Vec<String> = responses.iter().filter_map(signed).collect();
            answer.notes = (!notes.is_empty()).then(|| notes.join("\n"));
        }
        answers
    }

    /// Whether it was answered, and not by the admin whom any local program could play.
    pub fn is_evidence(&self) -> bool {
        let responses = self.answered_by();
        !responses.is_empty() && responses.iter().all(|response| response.via != Via::Local)
    }

    /// Those whom its frozen policy permits by now.
    pub fn responders(&self) -> impl Iterator<Item = &Responder> {
        let to = &self.request.to;
        let is_meant =
            |responder: &&Responder| to.is_empty() || to.contains(&responder.to_string());
        let escalated = self.policy.escalated_to(self.chase.steps_taken);
        self.policy
            .responders
            .iter()
            .filter(is_meant)
            .chain(escalated)
    }

    pub fn votes_for(&self, option: usize) -> impl Iterator<Item = &Response> {
        self.responses
            .iter()
            .filter(move |response| response.option() == Some(option))
    }

    pub fn has_voted(&self, actor: &Actor) -> bool {
        self.responses
            .iter()
            .any(|response| response.actor.is(actor))
    }

    /// Empty unless the ask is `defaulted`.
    pub fn defaults(&self) -> Vec<Answer> {
        match self.status() {
            Status::Defaulted => self
                .questions()
                .iter()
                .map(Question::default_answer)
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Response {
    /// What it votes for, under a quorum.
    pub fn option(&self) -> Option<usize> {
        self.answers.first()?.selected.first().copied()
    }

    /// The note on a vote.
    pub fn note(&self) -> Option<&str> {
        self.answers.first()?.notes.as_deref()
    }
}

/// Keeps what most asks never use out of their records.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Outcome {
    pub fn new(status: Status, at: Timestamp) -> Self {
        Self {
            status,
            at,
            dismissed_by: None,
            reason: None,
            superseded_by: None,
            receipt: None,
        }
    }
}

impl Status {
    pub const ALL: [Self; 8] = [
        Self::Pending,
        Self::Answered,
        Self::Defaulted,
        Self::Expired,
        Self::Dismissed,
        Self::Cancelled,
        Self::Superseded,
        Self::Undeliverable,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Answered => "answered",
            Self::Defaulted => "defaulted",
            Self::Expired => "expired",
            Self::Dismissed => "dismissed",
            Self::Cancelled => "cancelled",
            Self::Superseded => "superseded",
            Self::Undeliverable => "undeliverable",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }
}
