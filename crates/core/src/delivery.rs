//! An ask at one destination: its card, and the draft on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ask::is_default;
use crate::{Actor, Answer, Destination, Field, Place, Stamp, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub destination: Destination,
    /// Where the card is, as input from there names it.
    pub place: Place,
    pub state: DeliveryState,
    /// The latest failure, until a call succeeds.
    pub error: Option<String>,
    /// Shown as numbered text.
    pub numbered: bool,
    /// Shown without markup, because the platform refused it.
    pub plain: bool,
    /// A post may have happened without being recorded.
    pub unsure: bool,
    /// Counts each change of the question on show.
    pub turn: u32,
    /// When the card came to show the latest turn that it has shown.
    pub appeared: Option<Appeared>,
    pub messages: Vec<CardMessage>,
    pub draft: Option<Draft>,
    /// Prompts that were asked for and not yet posted.
    pub wanted_prompts: Vec<Prompt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wanted_nudges: Vec<Nudge>,
    /// Whom the card notifies when it is first posted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mentions: Vec<Mention>,
    /// The attachments that the platform would not take.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused_files: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub threading: Threading,
}

/// Where a card stands among those of its context.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threading {
    #[default]
    Alone,
    /// It is to follow an earlier card, if there is one by the time it is posted.
    Wanted,
    /// In the thread of this message, or quoting it.
    Under(String),
}

/// A message under a card that calls people to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nudge {
    pub occasion: Occasion,
    pub mentions: Vec<Mention>,
}

/// Each is numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Reminder(usize),
    Escalation(usize),
}

/// A user or a group on a card's platform.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mention {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    Queued,
    Sent,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Appeared {
    pub turn: u32,
    pub stamp: Stamp,
    /// By the bridge's clock, nobody saw it before this.
    pub not_before: Timestamp,
}

/// One message of a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CardMessage {
    pub id: String,
    /// Differs from the card's place for a question that follows a reply into a thread.
    pub place: Place,
    pub role: Role,
    pub stamp: Stamp,
    /// A digest of what it shows, or `None` if that is not known.
    pub shows: Option<u64>,
    /// It was deleted, or can no longer be edited.
    pub gone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Shows a question, and the controls if there are any.
    Main {
        turn: u32,
        question: usize,
    },
    /// What did not fit into the main message.
    Part,
    /// The attachment with this index.
    File(usize),
    Prompt(Prompt),
    Nudge(Occasion),
    /// The outcome, where the main message cannot show it.
    Closing,
}

/// A message that asks one person to type, on a platform without forms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    pub actor: Actor,
    pub field: Field,
    pub question: usize,
}

/// One person's unfinished answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub owner: Actor,
    /// One for each question.
    pub answers: Vec<Answer>,
    /// The question on show.
    pub question: usize,
    /// The thread of the owner's last typed reply, where the next question belongs.
    pub thread: Option<String>,
}

impl Delivery {
    pub fn new(destination: Destination, place: Place, numbered: bool) -> Self {
        Self {
            destination,
            place,
            state: DeliveryState::Queued,
            error: None,
            numbered,
            plain: false,
            unsure: false,
            turn: 0,
            appeared: None,
            messages: Vec::new(),
            draft: None,
            wanted_prompts: Vec::new(),
            wanted_nudges: Vec::new(),
            mentions: Vec::new(),
            refused_files: Vec::new(),
            threading: Threading::Alone,
        }
    }

    pub fn wants_a_thread(&self) -> bool {
        self.threading == Threading::Wanted && self.messages.is_empty()
    }

    /// The index of the question on show.
    pub fn question(&self) -> usize {
        self.draft.as_ref().map_or(0, |draft| draft.question)
    }

    /// The draft's answer to the question on show.
    pub fn unfinished(&self) -> Option<&Answer> {
        let draft = self.draft.as_ref()?;
        draft.answers.get(draft.question)
    }

    pub fn message(&self, id: &str) -> Option<&CardMessage> {
        self.messages.iter().find(|message| message.id == id)
    }

    pub fn mains(&self) -> impl DoubleEndedIterator<Item = &CardMessage> {
        self.messages
            .iter()
            .filter(|message| matches!(message.role, Role::Main { .. }))
    }

    /// Whether a main message shows the current question. With buttons they all do; as numbered
    /// text each turn has its own.
    pub fn is_current(&self, message: &CardMessage) -> bool {
        matches!(message.role, Role::Main { turn, .. } if !self.numbered || turn == self.turn)
    }

    /// Whether the card was there when a message was sent.
    pub fn predates(&self, stamp: &Stamp) -> bool {
        self.mains().any(|main| !stamp.precedes(&main.stamp))
    }
}
