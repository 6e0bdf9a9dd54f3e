//! The export file, which is the same for every back end: JSON Lines, with a header first and
//! last a checksum of all that came before.

mod open_asks;
mod reader;
mod writer;

use askbridge_core::{AskId, Entry, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{DatabaseError, Event, FORMAT, Job, OpenError, Record, StoreError};
pub use open_asks::OpenAsks;
pub use reader::Reader;
pub use writer::{Writer, stream};

/// One line between the header and the trailer.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Item {
    Record(Record),
    /// An alias, by the name that it is filed under, which is all that a store knows of it.
    Alias {
        name: String,
        ask: AskId,
    },
    History {
        ask: AskId,
        entry: Entry,
    },
    Event {
        number: u64,
        event: Event,
    },
    Job(Job),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Frame {
    AskbridgeExport {
        format: u32,
        #[serde(default)]
        created_at: Timestamp,
        /// No cursor that was given out is past this.
        #[serde(default)]
        last_event: u64,
        /// The number of the last event that was purged.
        #[serde(default)]
        last_purged: u64,
    },
    End {
        lines: u64,
        sha256: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("this is not a file that `askbridge export` wrote")]
    Foreign,
    #[error(
        "the file has format {0}, and this askbridge reads formats up to {FORMAT}: upgrade askbridge"
    )]
    Newer(u32),
    #[error("the file is cut short after line {0}: use a whole one")]
    Truncated(u64),
    #[error("line {0} of the file is damaged: use another copy")]
    Damaged(u64),
    #[error("the file does not match its checksum, so it was changed or damaged: use another copy")]
    Altered,
    #[error(
        "the file holds open asks: add `--open-asks keep` if you are moving a bridge that has been \
         stopped since the export, or `--open-asks cancel` if you are restoring a backup, whose \
         open asks may have been settled since"
    )]
    OpenAsks,
    #[error("cannot read the file: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("{0} already holds asks: import into an empty one")]
    NotEmpty(String),
    #[error("a bridge is using the database: stop every node first")]
    NodesRunning,
    #[error("{0} holds no askbridge data: check the configuration")]
    NoData(String),
    #[error("the export was read too slowly: write it to a file first")]
    TooSlow,
    #[error(transparent)]
    Folder(#[from] OpenError),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(transparent)]
    Store(#[from] StoreError),
}
