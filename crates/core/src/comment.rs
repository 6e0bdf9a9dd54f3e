//! What is said about an ask. A comment never settles it, and grants nothing.

use serde::{Deserialize, Serialize};

use crate::ask::is_default;
use crate::{Actor, Attachment, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// The person who wrote it, or `None` if the ask's agent did.
    pub by: Option<Actor>,
    pub text: String,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotency: Option<Idempotency>,
    /// The delivery in whose chat it was typed, where it need not be posted again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub typed_at: Option<usize>,
    /// The only deliveries that may show it, for a comment from a direct chat and the reply to one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub private_to: Vec<usize>,
}

/// What lets a repeated request be told from a new one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Idempotency {
    pub key: String,
    /// A digest of the request as it was sent.
    pub fingerprint: String,
}

impl Comment {
    /// Whether the comment is to be posted under this delivery's card.
    pub fn is_due_at(&self, delivery: usize) -> bool {
        self.typed_at != Some(delivery)
            && (self.private_to.is_empty() || self.private_to.contains(&delivery))
    }
}
