//! The table as it was at one moment, read a page at a time while writes go on.
//!
//! While a snapshot exists, each write first saves the rows that it replaces.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use sled::IVec;

use super::table::Table;
use crate::backup::BackupError;

const PAGE: usize = 256;
/// A snapshot that needs more memory than this is given up, since writers never wait.
const MOST_KEPT_BYTES: usize = 64 * 1024 * 1024;

pub struct Snapshot(Arc<Mutex<Replaced>>);

/// The snapshots of one table. They end with it.
#[derive(Default)]
pub struct Snapshots(Vec<Weak<Mutex<Replaced>>>);

#[derive(Default)]
struct Replaced {
    /// The old value of each changed row, or `None` if the row did not exist.
    rows: BTreeMap<String, Option<IVec>>,
    bytes: usize,
}

pub struct Page {
    /// The rows, by the part of each key that follows the prefix.
    pub rows: BTreeMap<String, IVec>,
    /// The key after which the next page starts, if there may be one.
    pub next: Option<String>,
}

impl Snapshots {
    pub fn take(&mut self) -> Snapshot {
        let replaced = Arc::default();
        self.0.push(Arc::downgrade(&replaced));
        Snapshot(replaced)
    }

    pub fn are_taken(&self) -> bool {
        !self.0.is_empty()
    }

    /// Saves a row's old value in every snapshot. Call it before the row changes.
    pub fn keep(&mut self, key: &str, old: Option<IVec>) {
        self.0.retain(|snapshot| {
            let Some(snapshot) = snapshot.upgrade() else {
                return false;
            };
            let mut replaced = lock(&snapshot);
            if !replaced.rows.contains_key(key) {
                replaced.bytes += 64 + key.len() + old.as_ref().map_or(0, |old| old.len());
                replaced.rows.insert(key.to_owned(), old.clone());
            }
            replaced.bytes <= MOST_KEPT_BYTES
        });
    }
}

impl Snapshot {
    pub fn bytes(&self, table: &Table, key: &str) -> Result<Option<IVec>, BackupError> {
        match self.replaced(table)?.rows.get(key) {
            Some(old) => Ok(old.clone()),
            None => Ok(table.bytes(key)?),
        }
    }

    /// Reads one page of the rows whose keys start with `prefix`, and whose remainder sorts after
    /// `after`.
    pub fn page(&self, table: &Table, prefix: &str, after: &str) -> Result<Page, BackupError> {
        let replaced = self.replaced(table)?;
        let current = table.scan(prefix, after, None).take(PAGE);
        let mut rows = current.collect::<Result<BTreeMap<_, _>, _>>()?;
        let next = rows
            .keys()
            .next_back()
            .filter(|_| rows.len() == PAGE)
            .cloned();
        let last = format!("{prefix}{}", next.as_deref().unwrap_or(super::keys::LAST));
        let range = (
            Bound::Excluded(format!("{prefix}{after}")),
            Bound::Included(last),
        );
        for (key, old) in replaced.rows.range(range) {
            let rest = key[prefix.len()..].to_owned();
            match old {
                Some(old) => rows.insert(rest, old.clone()),
                None => rows.remove(&rest),
            };
        }
        Ok(Page { rows, next })
    }

    fn replaced(&self, table: &Table) -> Result<MutexGuard<'_, Replaced>, BackupError> {
        let ours = Arc::downgrade(&self.0);
        if table.snapshots.0.iter().any(|kept| kept.ptr_eq(&ours)) {
            Ok(lock(&self.0))
        } else {
            Err(BackupError::TooSlow)
        }
    }
}

fn lock(replaced: &Mutex<Replaced>) -> MutexGuard<'_, Replaced> {
    replaced.lock().unwrap_or_else(PoisonError::into_inner)
}
