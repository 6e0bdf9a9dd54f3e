//! The records of what happened to an ask: history entries for people, and events for programs.
//! The only text of people's or agents' in either is the note on a vote.

use serde::{Deserialize, Serialize};

use crate::ask::is_default;
use crate::{Actor, Status, Timestamp, Via};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub what: EntryKind,
    pub actor: Option<Actor>,
    pub via: Option<Via>,
    /// The index of the delivery where it happened.
    pub delivery: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Requested,
    Delivered,
    DeliveryFailed {
        error: String,
    },
    Drafted,
    Voted {
        option: usize,
        #[serde(default, skip_serializing_if = "is_default")]
        note: Option<String>,
    },
    /// A vote was dropped, because the voter may no longer answer.
    VoteRevoked,
    Reminded,
    /// The ask took an escalation step. The deliveries from `first_delivery` on were added by this
    /// step or a later one.
    Escalated {
        first_delivery: usize,
    },
    Refused {
        reason: String,
    },
    Settled(Status),
    Collected,
    Commented,
    /// An answer or a dismissal is held. The entry does not say which, because agents read it.
    Held,
    Undone,
    /// What was held never took effect, though its writer did not undo it.
    Discarded,
    /// The ask was handed over. The deliveries from `first_delivery` on were added by this or later.
    Assigned {
        to: Vec<String>,
        first_delivery: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Requested,
    Delivered,
    Resolved,
    Commented,
    Voted,
    /// The ask was escalated or handed over, or an answer was held or undone.
    Changed,
}

impl EntryKind {
    /// The event that is committed with such an entry.
    pub fn event(&self) -> Option<EventKind> {
        Some(match self {
            Self::Requested => EventKind::Requested,
            Self::Delivered => EventKind::Delivered,
            Self::Settled(_) => EventKind::Resolved,
            Self::Commented => EventKind::Commented,
            Self::Voted { .. } => EventKind::Voted,
            Self::Escalated { .. }
            | Self::Assigned { .. }
            | Self::Held
            | Self::Undone
            | Self::Discarded => EventKind::Changed,
            Self::DeliveryFailed { .. }
            | Self::Drafted
            | Self::VoteRevoked
            | Self::Reminded
            | Self::Refused { .. }
            | Self::Collected => return None,
        })
    }
}

impl EventKind {
    pub const ALL: [Self; 6] = [
        Self::Requested,
        Self::Delivered,
        Self::Resolved,
        Self::Commented,
        Self::Voted,
        Self::Changed,
    ];

    /// Whether streams and webhooks get it without asking for all types.
    pub fn is_basic(self) -> bool {
        matches!(self, Self::Requested | Self::Delivered | Self::Resolved)
    }

    /// The event's name in event streams and webhooks.
    pub fn name(self) -> &'static str {
        match self {
            Self::Requested => "ask.requested",
            Self::Delivered => "ask.delivered",
            Self::Resolved => "ask.resolved",
            Self::Commented => "ask.commented",
            Self::Voted => "ask.voted",
            Self::Changed => "ask.changed",
        }
    }
}
