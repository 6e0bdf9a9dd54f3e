//! An ask at one destination: its card, and the draft on it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ask::is_default;
use crate::{Actor, Answer, Destination, Field, Place, Stamp, StandingReaction, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub destination: Destination,
    /// Where the card is, in the ids that input from that chat carries.
    pub place: Place,
    pub state: DeliveryState,
    /// The latest failure. It is cleared when a call succeeds.
    pub error: Option<String>,
    /// Whether the card is numbered text, with no buttons.
    pub numbered: bool,
    /// Whether the card is shown without markup, because the platform refused the markup.
    pub plain: bool,
    /// Whether a post may have happened without being recorded.
    pub unsure: bool,
    /// The number of times that the card has moved to another question, or been posted again as
    /// numbered text.
    pub turn: u32,
    /// The latest turn that the card has shown, and when it first showed it.
    pub appeared: Option<Appeared>,
    pub messages: Vec<CardMessage>,
    pub draft: Option<Draft>,
    /// Prompts that were asked for and not yet posted.
    pub wanted_prompts: Vec<Prompt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wanted_nudges: Vec<Nudge>,
    /// The users and groups that the card notifies when it is first posted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mentions: Vec<Mention>,
    /// The indexes of the attachments that the platform refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused_files: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub threading: Threading,
    /// The person who had this card sent to their direct chat, which is no destination of the binding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requested_by: Option<Actor>,
    /// Since when the binding has no longer posted here. Nothing more of the ask goes to such a chat,
    /// and its card only closes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub withheld_since: Option<Timestamp>,
    /// Whether a post may have left a copy of the card on a platform where none can be searched for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_have_copy: bool,
    /// Whether people could see the card before it was recorded, so that its replies must be read
    /// from history.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs_reading: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub read: Option<ReadUpTo>,
    /// How many milliseconds the platform's clock was ahead of the bridge's when the card was posted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clock_offset: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub menu: Menu,
    /// The comments, and the files of comments, that the platform refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: Vec<Role>,
    /// The name of the person whose hand-over this card was posted for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handed_over_by: Option<String>,
    /// Why the escalation step that added this delivery was taken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub escalated: Option<EscalationCause>,
    /// Whether someone wants the card posted again, because it has scrolled out of sight.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wants_copy: bool,
    /// Whether its chat left the binding before anything was posted, and another chat took its place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_replaced: bool,
    /// How many of its emoji the bot has put under the latest main message.
    #[serde(default, skip_serializing_if = "is_default")]
    pub offered: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reactions: Vec<StandingReaction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EscalationCause {
    /// The ask stayed open for this long.
    Unanswered(Duration),
    /// Every earlier delivery failed.
    Undelivered,
}

/// Which of its rarer controls a card shows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Menu {
    #[default]
    Closed,
    Open,
    /// Those to hand over to, each as an index among the frozen policy's responders, and a name.
    People(Vec<(usize, String)>),
}

/// Everything that people did on a card before `until` has been recorded, if the platform kept it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadUpTo {
    pub until: Timestamp,
    /// Whether the bridge could hear the chat at the deadline. If not, a press may have been lost.
    pub was_heard: bool,
    /// Whether the platform refused to give the chat's history, so that a reply may have been missed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_refused: bool,
}

/// Whether a card is posted under an earlier card of the same context.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threading {
    #[default]
    Alone,
    /// The card is to follow an earlier card, if there is one by the time it is posted.
    Wanted,
    /// The card is in the thread of this message, or quotes it.
    Under(String),
}

/// A reminder, an escalation or a hand-over, posted under a card to notify people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nudge {
    pub occasion: Occasion,
    pub mentions: Vec<Mention>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub handover: Option<Handover>,
}

/// The names of who handed an ask over, and to whom.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    pub by: String,
    pub to: String,
}

/// The reason for a nudge. Each kind is numbered upward from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Reminder(usize),
    Escalation(usize),
    Handover(usize),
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
    /// The earliest time, by the bridge's clock, at which anyone could have seen the turn.
    pub not_before: Timestamp,
}

/// One message of a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CardMessage {
    pub id: String,
    /// Where the message is. It differs from the card's place when a question follows a reply into
    /// a thread.
    pub place: Place,
    pub role: Role,
    pub stamp: Stamp,
    /// A digest of what it shows, or `None` if that is not known.
    pub shows: Option<u64>,
    /// Whether the message was deleted, or can no longer be edited.
    pub gone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The message that shows a question, and the controls if there are any.
    Main {
        turn: u32,
        question: usize,
    },
    /// A message with content that did not fit into the main message.
    Part,
    /// The attachment with this index.
    File(usize),
    Prompt(Prompt),
    Nudge(Occasion),
    /// A reminder of several asks. It is recorded with each, and stands for none of them.
    SharedReminder,
    /// One of the messages that show the ask's comment with this index.
    Comment {
        index: usize,
        part: usize,
    },
    CommentFile {
        index: usize,
        file: usize,
    },
    /// A message that gives the outcome, when the main message cannot show it.
    Closing,
}

/// A message that asks one person to type, on a platform without forms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    pub actor: Actor,
    pub field: Field,
    pub question: usize,
    /// Whether its text has been given, or a newer prompt has replaced it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_spent: bool,
}

/// One person's unfinished answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub owner: Actor,
    /// One answer for each question.
    pub answers: Vec<Answer>,
    /// The index of the current question.
    pub question: usize,
    /// The thread of the owner's last typed reply, where the next question belongs.
    pub thread: Option<String>,
    /// The options of the current question that the owner has ticked or cleared. Bit `n` is option `n`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub touched: u32,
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
            requested_by: None,
            withheld_since: None,
            may_have_copy: false,
            needs_reading: false,
            read: None,
            clock_offset: 0,
            menu: Menu::Closed,
            skipped: Vec::new(),
            handed_over_by: None,
            escalated: None,
            wants_copy: false,
            is_replaced: false,
            offered: 0,
            reactions: Vec::new(),
        }
    }

    /// Whether people may have a card here to answer.
    pub fn may_have_card(&self) -> bool {
        self.may_have_copy || self.mains().next().is_some()
    }

    /// Whether its chat has left the binding before any card was recorded there.
    pub fn needs_replacing(&self) -> bool {
        self.withheld_since.is_some()
            && self.requested_by.is_none()
            && self.mains().next().is_none()
            && !self.is_replaced
    }

    /// The time on the bridge's clock at which the platform's clock showed `at`.
    pub fn bridge_time(&self, at: Timestamp) -> Timestamp {
        Timestamp::from_millis(at.millis().saturating_sub(self.clock_offset))
    }

    /// The time on the platform's clock at which the bridge's clock showed `at`.
    pub fn platform_time(&self, at: Timestamp) -> Timestamp {
        Timestamp::from_millis(at.millis().saturating_add(self.clock_offset))
    }

    pub fn wants_a_thread(&self) -> bool {
        self.threading == Threading::Wanted && self.messages.is_empty()
    }

    /// The index of the question that the card currently shows.
    pub fn question(&self) -> usize {
        self.draft.as_ref().map_or(0, |draft| draft.question)
    }

    /// The draft's answer to the current question.
    pub fn unfinished(&self) -> Option<&Answer> {
        let draft = self.draft.as_ref()?;
        draft.answers.get(draft.question)
    }

    /// The messages that the card's own job posts. A shared reminder can join them at any time, so it
    /// must play no part in finding a post that is in doubt.
    pub fn own_messages(&self) -> impl DoubleEndedIterator<Item = &CardMessage> {
        let messages = self.messages.iter();
        messages.filter(|message| message.role != Role::SharedReminder)
    }

    pub fn message(&self, id: &str) -> Option<&CardMessage> {
        self.messages.iter().find(|message| message.id == id)
    }

    /// What this person's latest prompt asks for, while it waits for its text.
    pub fn awaited_field(&self, actor: &Actor) -> Option<Field> {
        let latest = self
            .messages
            .iter()
            .rev()
            .find_map(|message| match &message.role {
                Role::Prompt(prompt) if prompt.actor.is(actor) => Some(prompt),
                _ => None,
            })?;
        (!latest.is_spent && latest.question == self.question()).then_some(latest.field)
    }

    pub fn mains(&self) -> impl DoubleEndedIterator<Item = &CardMessage> {
        self.messages
            .iter()
            .filter(|message| matches!(message.role, Role::Main { .. }))
    }

    /// Whether a main message shows the current question. With buttons, every main message does.
    /// With numbered text, each turn has a message of its own.
    pub fn is_current(&self, message: &CardMessage) -> bool {
        matches!(message.role, Role::Main { turn, .. } if !self.numbered || turn == self.turn)
    }

    /// Whether the card had been posted when a message with this stamp was sent.
    pub fn predates(&self, stamp: &Stamp) -> bool {
        self.mains().any(|main| !stamp.precedes(&main.stamp))
    }
}
