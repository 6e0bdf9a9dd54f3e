//! Telling damage from other failures, and saying how to recover from it.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::StoreError;

pub const HOW_TO_RESTORE: &str = "Move the data folder away, and run `askbridge import \
    --open-asks cancel < FILE` with an export. If you have only a copy of the folder, first put it \
    in place and run `askbridge export > FILE`. Do not start the bridge on the copy, which would \
    reopen the asks that were settled after it was made";

pub fn damaged(what: &str) -> StoreError {
    StoreError::Unavailable(format!("its data is damaged: {what}. {HOW_TO_RESTORE}"))
}

pub fn is_damage(error: &StoreError) -> bool {
    matches!(error, StoreError::Unavailable(reason) if reason.ends_with(HOW_TO_RESTORE))
}

/// Runs a read of sled's files. sled meets some damage with a panic.
pub fn reading<T>(read: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(unreadable()))
}

fn unreadable() -> StoreError {
    damaged("sled cannot read its files")
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        let is_cut_short = |error: &io::Error| error.kind() == ErrorKind::UnexpectedEof;
        match error {
            sled::Error::Io(error) if !is_cut_short(&error) => error.into(),
            _ => unreadable(),
        }
    }
}
