//! What the adapter keeps in the store between runs.

use std::collections::BTreeMap;

use askbridge_core::Timestamp;
use ruma_common::{OwnedUserId, UserId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Note {
    /// The account that the rest belongs to.
    user: String,
    /// The sync token. All that came before it is recorded.
    pub since: Option<String>,
    /// For each room that the bot is in, the homeserver's time from which it has heard everything.
    pub rooms: BTreeMap<String, Timestamp>,
    /// The invitations that wait, oldest first. The homeserver reports each only once.
    pub invites: Vec<Invite>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Invite {
    pub room: String,
    pub from: OwnedUserId,
    pub direct: bool,
}

impl Note {
    /// Reads what was stored, and starts afresh if that is another account's.
    pub fn read(stored: Option<&str>, me: &UserId) -> Self {
        let note: Option<Self> = stored.and_then(|text| serde_json::from_str(text).ok());
        let note = note.filter(|note| note.user == me.as_str());
        note.unwrap_or_else(|| Self {
            user: me.to_string(),
            ..Self::default()
        })
    }

    pub fn write(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}
