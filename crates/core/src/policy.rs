//! The rules of a binding, which each ask keeps a frozen copy of.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Account, Actor, Destination, Language, QuietHours, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub responders: Vec<Responder>,
    pub claim: ClaimMode,
    /// Whether people may answer from outside chat. If not, only chat accounts may answer.
    pub inbox: bool,
    /// How many different people must give the same selection.
    pub quorum: usize,
    pub language: Language,
    /// The responders whom the first card notifies.
    pub mention: Vec<Responder>,
    pub remind_every: Option<Duration>,
    /// The escalation steps, in the order of their delays.
    pub escalate: Vec<Escalation>,
    pub quiet_hours: Option<QuietHours>,
    /// Whether an agent's asks of one context go under the first one's card.
    pub thread_by_context: bool,
    /// How long an answer from chat or the inbox is held, so that its writer can undo it.
    #[serde(skip_serializing_if = "Duration::is_zero")]
    pub undo: Duration,
    /// How long an ask is open before its cards are posted.
    #[serde(skip_serializing_if = "Duration::is_zero")]
    pub delay: Duration,
}

/// More destinations and responders, for an ask that has stayed open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Escalation {
    /// The delay before this step, counted from when the ask was made or its delay ended.
    pub after: Duration,
    pub to: Vec<Destination>,
    pub responders: Vec<Responder>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Responder {
    /// Any person acting on the card in its chat.
    Anyone,
    Person(String),
    Account(Account),
    Group(Group),
}

/// A Slack user group or a Discord role.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Group {
    pub connection: String,
    /// The group's id, with its kind as a prefix: `group:S012` or `role:123`.
    pub id: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimMode {
    #[default]
    Careful,
    All,
    Off,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            responders: Vec::new(),
            claim: ClaimMode::Careful,
            inbox: true,
            quorum: 1,
            language: Language::English,
            mention: Vec::new(),
            remind_every: None,
            escalate: Vec::new(),
            quiet_hours: None,
            thread_by_context: false,
            undo: Duration::ZERO,
            delay: Duration::ZERO,
        }
    }
}

impl Policy {
    /// The responders that the first `steps` escalation steps add.
    pub fn escalated_to(&self, steps: usize) -> impl Iterator<Item = &Responder> {
        self.escalate
            .iter()
            .take(steps)
            .flat_map(|step| &step.responders)
    }

    /// The responders, including those of every escalation step.
    pub fn all_responders(&self) -> impl Iterator<Item = &Responder> {
        self.responders.iter().chain(self.escalated_to(usize::MAX))
    }

    /// Whether the policy names this person, at any step.
    pub fn lists(&self, person: &str) -> bool {
        self.all_responders().any(|r| r.is_person(person))
    }

    /// When the quiet hours end, if `at` is within them.
    pub fn quiet_until(&self, at: Timestamp) -> Option<Timestamp> {
        self.quiet_hours.as_ref()?.until(at)
    }
}

impl Responder {
    pub fn is_person(&self, person: &str) -> bool {
        matches!(self, Self::Person(id) if id == person)
    }

    pub fn covers(&self, actor: &Actor) -> bool {
        match self {
            Self::Anyone => actor.account.is_some(),
            Self::Person(id) => actor.person.as_ref() == Some(id),
            Self::Account(account) => actor.account.as_ref() == Some(account),
            Self::Group(group) => actor.groups.contains(group),
        }
    }
}

/// Writes the responder as the configuration spells it.
impl fmt::Display for Responder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anyone => f.write_str("anyone"),
            Self::Person(id) => f.write_str(id),
            Self::Account(account) => account.fmt(f),
            Self::Group(Group { connection, id }) => write!(f, "{connection}:{id}"),
        }
    }
}
