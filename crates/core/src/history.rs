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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Requested,
    Delivered,
    Resolved,
}

impl EventKind {
    /// The event's name in event streams and webhooks.
    pub fn name(self) -> &'static str {
        match self {
            Self::Requested => "ask.requested",
            Self::Delivered => "ask.delivered",
            Self::Resolved => "ask.resolved",
        }
    }
}
