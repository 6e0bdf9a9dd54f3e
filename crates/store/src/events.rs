//! Telling whether a cursor belongs to this store's event log.
//!
//! Each start numbers its events from the time in microseconds. A restored copy therefore never
//! gives out the numbers that its original gave out after the copy was made, and a cursor belongs
//! to the log only if its very event does.

use std::time::SystemTime;

/// Why a reader that resumes from a cursor cannot be sent exactly the events that followed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// Some of those events have been purged.
    Purged,
    /// The log never held the cursor's event. It is from another store, or from after the backup
    /// that this one was restored from.
    Unknown,
}

impl Gap {
    /// The gap after event `number`. `is_kept` says whether the log holds that event.
    pub(crate) fn at(number: u64, last_purged: u64, is_kept: bool) -> Option<Self> {
        if number < last_purged {
            Some(Self::Purged)
        } else {
            (number > last_purged && !is_kept).then_some(Self::Unknown)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Purged => "purged",
            Self::Unknown => "unknown",
        }
    }
}

/// A number above every one given out so far, since no store gives out one in each microsecond.
pub fn number_floor() -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.as_micros() as u64
}
