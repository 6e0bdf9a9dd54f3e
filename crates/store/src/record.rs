//! The kinds of record, and the names they are found by.
//!
//! Records are stored as their JSON. `tests/format-1.json` pins that JSON: a change that cannot
//! read it needs a migration. A release that adds a field or a kind needs a new [`FORMAT`], because
//! an older one would drop what it does not know.

use std::time::Duration;

use askbridge_core::{
    Account, Ask, AskId, Attachment, Code, EventKind, Place, Presence, Timestamp,
};
use serde::{Deserialize, Serialize};

/// The version of the records, and so of PostgreSQL's tables and of an export. A data folder has its own.
pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Ask(#[serde(deserialize_with = "crate::client_id::deserialize")] Box<Ask>),
    /// A guard holds no data. Writing it puts in order the changes that concern all the asks of one
    /// context.
    Guard {
        agent: String,
        context: String,
    },
    Connection(ConnectionRecord),
    Input(InputRecord),
    Pairing(PairingRecord),
    SignIn(SignIn),
    Grants(Vec<Grant>),
    Upload(Upload),
    /// An attachment's content, which is removed with its ask.
    Content(Content),
    Keys(Vec<SigningKey>),
    Presence(Presence),
    /// The code of a purged ask, which cards in chats may still show.
    SpentCode {
        code: Code,
        keep_until: Timestamp,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Ask(AskId),
    Guard { agent: String, context: String },
    Connection(String),
    Input { connection: String, id: String },
    Pairing(String),
    SignIn(String),
    Grants,
    Upload(String),
    Content { ask: AskId, index: usize },
    Keys,
    Presence,
    SpentCode(Code),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConnectionRecord {
    pub name: String,
    /// Everything that people sent before this has been read.
    pub heard_until: Option<Timestamp>,
    /// When the chats were last told that presses may have been missed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub told_of_gap_at: Option<Timestamp>,
    /// State that the adapter keeps between runs. Only the adapter reads it.
    pub note: Option<String>,
    /// The hashes of the latest pairing codes, where the bot joins a chat only while one is waiting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairings: Vec<String>,
}

/// A press or message that has been dealt with, so that a repeat gets the same verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputRecord {
    pub connection: String,
    pub id: String,
    pub told: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_as: Option<TakenAs>,
    pub keep_until: Timestamp,
}

/// What a press did that was taken, and that its presser was told about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TakenAs {
    Tick,
    /// A vote, or text for the draft.
    Progress,
}

/// A pairing code, known only by its hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairingRecord {
    pub hash: String,
    pub expires_at: Timestamp,
    /// Who used the code, once somebody has.
    pub paired: Option<Paired>,
}

/// Who sent a pairing code, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paired {
    pub account: Account,
    /// The display name that the user chose.
    pub name: Option<String>,
    pub place: Place,
    pub direct: bool,
}

/// A one-time link to the inbox, or the session of a browser that has used one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignIn {
    /// The digest of the link's or the session's secret.
    pub digest: String,
    pub person: String,
    pub proof: Proof,
    pub keep_until: Timestamp,
    /// The id of its [`Grant`]. A sign-in that was made by 0.1.0 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
}

/// What the links and sessions of one person and one proof have in common. It is removed when the
/// proof is no longer theirs, which ends them for good.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub person: String,
    pub proof: Proof,
}

/// The token or account that proved who the person is. A sign-in ends when this is no longer
/// theirs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// The token's SHA-256, in hex.
    Token(String),
    Account(Account),
}

/// A file that an agent has sent ahead of the ask that will name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upload {
    pub id: String,
    pub agent: String,
    pub attachment: Attachment,
    /// Whether secrets in the file were masked.
    pub was_masked: bool,
    pub base64: String,
    pub keep_until: Timestamp,
}

/// The content of one of an ask's attachments. Content that has been emptied is purged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub ask: AskId,
    pub index: usize,
    pub base64: String,
}

/// An Ed25519 key for receipts. Only the latest keeps its secret half.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SigningKey {
    pub public: [u8; 32],
    pub secret: Option<[u8; 32]>,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stored<T> {
    pub version: Version,
    pub value: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u64);

/// Another name for an ask.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Alias {
    Code(Code),
    Idempotency {
        agent: String,
        key: String,
    },
    /// The id that an agent chose for its ask.
    ClientId {
        agent: String,
        id: String,
    },
    /// A digest of what was asked, and in which context.
    Request {
        agent: String,
        digest: String,
    },
    Message {
        connection: String,
        chat: String,
        id: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub kind: EventKind,
    pub ask: AskId,
    pub at: Timestamp,
}

/// A place in the event log. It stays valid when the store is exported and imported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(pub String);

impl Record {
    pub fn key(&self) -> Key {
        match self {
            Self::Ask(ask) => Key::Ask(ask.id.clone()),
            Self::Guard { agent, context } => Key::Guard {
                agent: agent.clone(),
                context: context.clone(),
            },
            Self::Connection(connection) => Key::Connection(connection.name.clone()),
            Self::Input(input) => Key::Input {
                connection: input.connection.clone(),
                id: input.id.clone(),
            },
            Self::Pairing(pairing) => Key::Pairing(pairing.hash.clone()),
            Self::SignIn(sign_in) => Key::SignIn(sign_in.digest.clone()),
            Self::Upload(upload) => Key::Upload(upload.id.clone()),
            Self::Content(content) => Key::Content {
                ask: content.ask.clone(),
                index: content.index,
            },
            Self::Grants(_) => Key::Grants,
            Self::Keys(_) => Key::Keys,
            Self::Presence(_) => Key::Presence,
            Self::SpentCode { code, .. } => Key::SpentCode(code.clone()),
        }
    }

    /// The time after which [`crate::Store::purge`] may remove the record.
    pub fn keep_until(&self) -> Option<Timestamp> {
        match self {
            Self::Input(input) => Some(input.keep_until),
            // The extra time lets the admin's command read a code that was used at the last moment.
            Self::Pairing(pairing) => Some(pairing.expires_at + Duration::from_secs(600)),
            Self::SignIn(sign_in) => Some(sign_in.keep_until),
            Self::Content(content) if content.base64.is_empty() => Some(Timestamp::EPOCH),
            Self::Upload(upload) => Some(upload.keep_until),
            Self::SpentCode { keep_until, .. } => Some(*keep_until),
            _ => None,
        }
    }
}

impl Alias {
    /// Whether the alias stays with its first ask. The other kinds move to the latest ask, because
    /// message ids start again when a connection gets a new bot, and a request can be made again.
    pub fn is_unique(&self) -> bool {
        !matches!(self, Self::Message { .. } | Self::Request { .. })
    }
}

impl Cursor {
    pub(crate) fn at(number: u64) -> Self {
        Self(crate::names::number(number))
    }

    pub(crate) fn number(&self) -> Option<u64> {
        u64::from_str_radix(&self.0, 16).ok()
    }
}

impl Stored<Record> {
    pub fn into_ask(self) -> Option<Stored<Ask>> {
        let version = self.version;
        match self.value {
            Record::Ask(ask) => Some(Stored {
                version,
                value: *ask,
            }),
            _ => None,
        }
    }
}
