//! What happened to an ask: entries for people, events for programs. Neither holds any text.

use serde::{Deserialize, Serialize};

use crate::{Actor, Status, Timestamp, Via};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub what: Happening,
    pub actor: Option<Actor>,
    pub via: Option<Via>,
    /// The index of the delivery where it happened.
    pub delivery: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Requested,
    Delivered,
    DeliveryFailed {
        error: String,
    },
    Drafted,
    Voted {
        option: usize,
    },
    /// Its actor may no longer answer.
    VoteRevoked,
    Reminded,
    /// The deliveries from this index on came with it, or later.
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
    /// As event streams and webhooks give it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Requested => "ask.requested",
            Self::Delivered => "ask.delivered",
            Self::Resolved => "ask.resolved",
        }
    }
}
