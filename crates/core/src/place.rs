//! Where and when chat messages happen.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Where a binding sends its asks, as the admin wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Destination {
    pub connection: String,
    pub chat: String,
    pub thread: Option<String>,
    /// Whether cards have buttons, or reactions in their place. If not, they are only numbered text.
    pub buttons: bool,
}

/// A chat and perhaps a thread in it, in the platform's own ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub chat: String,
    pub thread: Option<String>,
}

impl Destination {
    /// Whether both are the same place, whatever form cards take there.
    pub fn is_at(&self, other: &Self) -> bool {
        (&self.connection, &self.chat, &self.thread)
            == (&other.connection, &other.chat, &other.thread)
    }
}

impl Place {
    pub fn chat(chat: impl Into<String>) -> Self {
        Self {
            chat: chat.into(),
            thread: None,
        }
    }
}

/// When a message was sent, according to the platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub at: Timestamp,
    /// Whether the platform gives whole seconds only.
    pub coarse: bool,
    /// The message's rank in its chat, which orders messages within one second.
    pub order: Option<u64>,
}

impl Stamp {
    pub fn exact(at: Timestamp) -> Self {
        Self {
            at,
            coarse: false,
            order: None,
        }
    }

    /// Whether this message was certainly sent before `other`.
    pub fn precedes(&self, other: &Stamp) -> bool {
        match (self.order, other.order) {
            (Some(mine), Some(theirs)) if self.at == other.at => mine < theirs,
            _ => self.latest() < other.at,
        }
    }

    /// The last instant at which the message can have been sent.
    pub fn latest(&self) -> Timestamp {
        self.at + Duration::from_millis(if self.coarse { 999 } else { 0 })
    }
}
