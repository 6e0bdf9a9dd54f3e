//! An ask, from request to outcome.

use std::collections::VecDeque;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Actor, Answer, AskId, Attachment, Code, Comment, Delivery, DeliveryState, Held, NewAttachment,
    Policy, Question, Responder, Stamp, Timestamp,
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
    /// The id that the agent chose for the ask. It is unique among that agent's asks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub client_id: Option<String>,
    pub policy: Policy,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub deliveries: Vec<Delivery>,
    /// The votes so far, one for each person. Once the ask is answered, only the votes that agreed
    /// are here.
    pub responses: Vec<Response>,
    /// How the ask ended. It is set once, and never changed.
    pub outcome: Option<Outcome>,
    pub collected_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chase: ReminderState,
    /// Once the ask is answered, the votes of those who chose another option.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dissent: Vec<Response>,
    /// The votes that stopped counting, each with the time at which it did. One counts again if its
    /// voter is soon put back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revoked_votes: Vec<(Timestamp, Response)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusals: Refusals,
    /// Set when the deadline has passed, while the ask waits for its chats to be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overdue: Option<Overdue>,
    /// The comments, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub comments: Vec<Comment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub held: Option<Held>,
    /// The people whose held answers never took effect, though they did not undo them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub discarded: Vec<Actor>,
    /// The responders whom the ask was handed over to, once for each time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub assigned: Vec<Responder>,
    /// The deliveries to direct chats that the request's `to` left out. A hand-over may need them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spare: Vec<Delivery>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub delayed: Option<Delayed>,
    /// The messages about this ask whose files are being fetched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub downloading: Vec<AwaitedFiles>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub effect: Option<Effect>,
}

/// A message that is decided once its files have been fetched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AwaitedFiles {
    pub message: String,
    /// Who can undo it. It is `None` for a comment, which an undo leaves alone.
    pub answer_by: Option<Actor>,
    #[serde(default)]
    pub stamp: Option<Stamp>,
}

impl AwaitedFiles {
    pub fn is_answer_by(&self, actor: &Actor) -> bool {
        self.answer_by.as_ref().is_some_and(|by| by.is(actor))
    }
}

/// What became of the prompt that an ask stands for, as its agent reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The agent acted on the outcome.
    Applied,
    /// The agent's own terminal was answered first.
    AnsweredInTerminal,
    /// The prompt was refused in the terminal, or the agent stopped.
    ClosedInTerminal,
    /// The prompt still waits, but only in the terminal.
    LeftToTerminal,
    /// The agent took a person's comment in place of an answer, and may ask again.
    AskedBack,
    /// The agent went on without an answer.
    NotApplied,
}

/// The cards that are posted only if the ask is still open at `until`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delayed {
    pub until: Timestamp,
    pub deliveries: Vec<Delivery>,
}

/// What an ask remembers of the replies that it did not take.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusals {
    /// Whether a responder had a reply refused. They may have meant "no", so no default is taken.
    pub any: bool,
    /// The people who have had their one hint about a message that looked like chatter.
    pub hinted: Vec<Actor>,
    /// Whether an answer was held, and then undone or discarded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undone: bool,
    /// Each person's latest undo in chat, whether or not it found anything to take back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undos: Vec<(Actor, Stamp)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overdue {
    /// Whether the bridge was running at the deadline.
    pub was_running: bool,
    /// How long the bridge has tried to read the ask's chats, as of `counted_at`.
    pub tried: Duration,
    pub counted_at: Timestamp,
}

/// How far an ask has been reminded and escalated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReminderState {
    pub reminders: usize,
    pub reminded_at: Option<Timestamp>,
    pub steps_taken: usize,
    pub escalated_at: Option<Timestamp>,
    /// The deliveries of each step that is still to come.
    pub reserve: VecDeque<Vec<Delivery>>,
    /// When the ask's delay ended. Reminders and escalation count from then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub began_at: Option<Timestamp>,
}

/// What an agent asked, normalised and within the limits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The questions, of which there are one to five.
    pub questions: Vec<Question>,
    /// Background to the questions, in Markdown.
    pub details: Option<String>,
    pub binding: Option<String>,
    pub context: Option<String>,
    pub source: Option<String>,
    pub supersede: bool,
    /// How long the ask stays open, or `None` to use the binding's timeout.
    pub timeout: Option<Timeout>,
    pub on_timeout: OnTimeout,
    pub metadata: serde_json::Map<String, Value>,
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attendance: Attendance,
    /// How many people must agree, or `None` to use the binding's quorum.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quorum: Option<usize>,
    /// The responders who may answer, spelled as in the binding. If it is empty, all of the
    /// binding's responders may.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: Vec<String>,
    /// These become `attachments` when the ask is accepted. The serialised name is fixed, because
    /// stored digests of requests cover it.
    #[serde(rename = "enclosures", default, skip_serializing_if = "is_default")]
    pub new_attachments: Vec<NewAttachment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: AskKind,
    /// Whether the agent will read and answer comments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_comments: bool,
    /// Whether people may send files with their answers and comments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_files: bool,
    /// Whether a chat that refuses an attachment gets no card.
    #[serde(default, skip_serializing_if = "is_default")]
    pub require_attachments: bool,
    /// How long an answer is held, if that is longer than the binding holds it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undo: Option<Duration>,
    /// How long cards wait, or `None` to use the binding's delay.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delay: Option<Duration>,
    /// Whether a notification is posted with no sound.
    #[serde(default, skip_serializing_if = "is_default")]
    pub silent: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AskKind {
    #[default]
    Question,
    /// The answer decides whether an action may run.
    Permission,
    /// An agent's closing message, which a reply may continue.
    FollowUp,
    /// A notification is stored and posted as an ask that has its outcome from the start. Callers
    /// never see one as an ask.
    #[schemars(skip)]
    Notification,
}

/// What the agent does until the outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attendance {
    #[default]
    Waiting,
    /// The agent chose to carry on, and will fetch the answer later.
    Deferred,
    /// The agent is never kept waiting.
    Unattended,
    /// The agent is never kept waiting, and the ask takes its default answer at once.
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
    /// When the person answered. For a typed reply, this is the platform's time stamp.
    pub at: Timestamp,
    /// Whether it came through a connection that is not trusted to say who wrote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untrusted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Button,
    Form,
    Text,
    Inbox,
    Api,
    /// The admin of a bridge with no configuration. Any program of the same OS user could act as
    /// that admin.
    Local,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub at: Timestamp,
    pub dismissed_by: Option<Actor>,
    /// The reason that the person gave for dismissing the ask, or the words for `expiry`.
    pub reason: Option<String>,
    pub superseded_by: Option<AskId>,
    /// The signed receipt, as a compact JWS, if the answer can serve as evidence.
    #[serde(default, skip_serializing_if = "is_default")]
    pub receipt: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expiry: Option<ExpiryCause>,
    /// The admin who cancelled the ask, if its agent did not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancelled_by: Option<Actor>,
}

/// Why the silence at a deadline may not have been the responders' choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpiryCause {
    /// A chat with a card could not be read up to the deadline.
    Unread,
    /// At the deadline, the bridge was not running or could not hear a chat.
    Offline,
    /// A responder had a reply refused.
    Refused,
    /// A responder commented, and gave no answer.
    Commented,
    /// A responder's answer was held, and never sent.
    Undone,
    /// A responder began to answer, and did not finish.
    Unfinished,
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
    /// A notification that has yet to be posted somewhere. This and the next are no status of an ask.
    #[schemars(skip)]
    Notifying,
    #[schemars(skip)]
    Notified,
}

impl Ask {
    pub fn questions(&self) -> &[Question] {
        &self.request.questions
    }

    pub fn status(&self) -> Status {
        let is_queued = |delivery: &Delivery| delivery.state == DeliveryState::Queued;
        match self.outcome.as_ref().map(|outcome| outcome.status) {
            None => Status::Pending,
            Some(Status::Notified) if self.deliveries.iter().any(is_queued) => Status::Notifying,
            Some(status) => status,
        }
    }

    /// Whether a wait ends now, for a caller who has seen this many comments and wants to hear of more.
    pub fn has_news(&self, comments: Option<usize>) -> bool {
        !self.is_open() || comments.is_some_and(|seen| self.comments.len() > seen)
    }

    /// Whether it asks to permit something that its question alone does not show.
    pub fn permits_more_than_its_question(&self) -> bool {
        let request = &self.request;
        request.kind == AskKind::Permission
            && (request.details.is_some() || !request.attachments.is_empty())
    }

    pub fn is_notification(&self) -> bool {
        self.request.kind == AskKind::Notification
    }

    /// Whether it is something that people are expected to answer, unlike a follow-up or a notification.
    pub fn expects_answer(&self) -> bool {
        matches!(self.request.kind, AskKind::Question | AskKind::Permission)
    }

    /// Whether a card that has not been posted is still to be.
    pub fn wants_cards(&self) -> bool {
        self.is_open() || self.is_notification()
    }

    /// When the agent first commented, if it has.
    pub fn agent_commented_at(&self) -> Option<Timestamp> {
        let first = self.comments.iter().find(|comment| comment.by.is_none());
        first.map(|comment| comment.at)
    }

    /// The files of the votes, the answers and the comments, which the ask's readers may download.
    pub fn files(&self) -> impl Iterator<Item = &Attachment> {
        let answers = self
            .responses
            .iter()
            .chain(&self.dissent)
            .flat_map(|r| &r.answers);
        let of_comments = self.comments.iter().flat_map(|comment| &comment.files);
        answers.flat_map(|answer| &answer.files).chain(of_comments)
    }

    /// Those files, and the ones that may yet join them from a draft, a hold or a revoked vote.
    pub fn kept_files(&self) -> impl Iterator<Item = &Attachment> {
        let drafts = self.deliveries.iter().filter_map(|d| d.draft.as_ref());
        let revoked = self.revoked_votes.iter().map(|(_, vote)| vote);
        let responses = revoked.chain(self.held.as_ref().and_then(Held::response));
        let answers = drafts
            .flat_map(|d| &d.answers)
            .chain(responses.flat_map(|r| &r.answers));
        answers.flat_map(|answer| &answer.files).chain(self.files())
    }

    pub fn is_open(&self) -> bool {
        self.outcome.is_none()
    }

    /// The key that orders asks by their deadlines, and then by age.
    pub fn urgency(&self) -> (Timestamp, &AskId) {
        (self.expires_at.unwrap_or(Timestamp::MAX), &self.id)
    }

    pub fn is_overdue(&self, at: Timestamp) -> bool {
        self.expires_at.is_some_and(|deadline| at >= deadline)
    }

    /// The responses that settled the ask. There are none unless it is `answered`.
    pub fn answered_by(&self) -> &[Response] {
        match self.status() {
            Status::Answered => &self.responses,
            _ => &[],
        }
    }

    /// The final answers. There are none unless the ask is `answered`. A quorum's answer holds
    /// every voter's note, because any one of them may be a condition.
    pub fn answers(&self) -> Vec<Answer> {
        let responses = self.answered_by();
        let mut answers = responses
            .first()
            .map_or(Vec::new(), |first| first.answers.clone());
        if let ([answer], [_, _, ..]) = (&mut answers[..], responses) {
            let signed = |r: &Response| Some(format!("{}: {}", r.actor.shown_name(), r.note()?));
            let notes: Vec<String> = responses.iter().filter_map(signed).collect();
            answer.notes = (!notes.is_empty()).then(|| notes.join("\n"));
            let votes = responses.iter().flat_map(|response| &response.answers);
            answer.files = votes.flat_map(|vote| vote.files.clone()).collect();
        }
        answers
    }

    /// Whether the ask was answered, and surely by people: not by the local admin, as whom any local
    /// program could act, and not through an untrusted connection.
    pub fn is_evidence(&self) -> bool {
        let responses = self.answered_by();
        let is_sure = |response: &Response| response.via != Via::Local && !response.untrusted;
        !responses.is_empty() && responses.iter().all(is_sure)
    }

    /// The responders whom the ask's frozen policy permits, including those that escalation and
    /// hand-overs have added so far. One may come twice.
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
            .chain(&self.assigned)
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

    /// The default answers that the ask took. There are none unless it is `defaulted`.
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
    /// The option that this response votes for, under a quorum.
    pub fn option(&self) -> Option<usize> {
        self.answers.first()?.selected.first().copied()
    }

    /// The note on a vote.
    pub fn note(&self) -> Option<&str> {
        self.answers.first()?.notes.as_deref()
    }
}

impl Overdue {
    /// How often the time spent trying is counted. A longer gap between two counts was downtime, or a
    /// time without the store, in which nothing was tried.
    pub(crate) const COUNT_EVERY: Duration = Duration::from_secs(30);

    pub(crate) fn new(was_running: bool, now: Timestamp) -> Self {
        Self {
            was_running,
            tried: Duration::ZERO,
            counted_at: now,
        }
    }

    pub(crate) fn count(&mut self, now: Timestamp) {
        self.tried += now.since(self.counted_at).min(Self::COUNT_EVERY);
        self.counted_at = now;
    }
}

/// Whether a field has its default value. Such fields are left out, to keep records small.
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
            expiry: None,
            cancelled_by: None,
        }
    }
}

impl Status {
    /// Every status that an ask can have.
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
            Self::Notifying => "notifying",
            Self::Notified => "notified",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }
}
