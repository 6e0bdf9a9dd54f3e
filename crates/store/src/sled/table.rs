//! One ordered table of text keys and JSON values, on sled.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::snapshot::Snapshots;
use super::{disk, keys};
use crate::StoreError;
use crate::json::{decode, encode};

pub struct Table {
    db: sled::Db,
    /// Changes that sled does not have yet. Scans would miss them.
    staged: BTreeMap<String, Option<sled::IVec>>,
    /// The keys that the latest group has changed, which may not be durable yet.
    group: Option<BTreeSet<String>>,
    /// The last number given to a history entry, an event or a job.
    sequence: u64,
    pub snapshots: Snapshots,
}

/// Changes to a table that land together. Reads through it see them.
pub struct Transaction<'a> {
    table: &'a mut Table,
    changes: BTreeMap<String, Option<Vec<u8>>>,
}

pub type Row = Result<(String, sled::IVec), StoreError>;

impl Table {
    pub fn new(db: sled::Db) -> Result<Self, StoreError> {
        let mut table = Self {
            db,
            sequence: 0,
            snapshots: Snapshots::default(),
            staged: BTreeMap::new(),
            group: None,
        };
        table.sequence = table.get(keys::SEQUENCE)?.unwrap_or(0);
        Ok(table)
    }

    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Makes every later number higher than this one.
    pub fn skip_to(&mut self, sequence: u64) -> Result<(), StoreError> {
        self.sequence = sequence;
        let mut change = self.begin();
        change.next_number()?;
        change.apply()
    }

    pub fn bytes(&self, key: &str) -> Result<Option<sled::IVec>, StoreError> {
        match self.staged.get(key) {
            Some(staged) => Ok(staged.clone()),
            None => Ok(self.db.get(key)?),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.bytes(key)?.map(|bytes| decode(&bytes)).transpose()
    }

    /// The rows whose keys start with `prefix` and go on, exclusively, between `from` and `to`.
    /// Each comes with the rest of its key.
    pub fn scan(
        &self,
        prefix: &str,
        from: &str,
        to: Option<&str>,
    ) -> impl DoubleEndedIterator<Item = Row> + use<> {
        debug_assert!(self.staged.is_empty(), "call write_staged before a scan");
        let low = format!("{prefix}{from}");
        let high = format!("{prefix}{}", to.unwrap_or(keys::LAST));
        let length = prefix.len();
        let range = (Bound::Excluded(low), Bound::Excluded(high));
        self.db.range::<String, _>(range).map(move |row| {
            let (key, value) = row?;
            let rest = key.get(length..).unwrap_or_default();
            Ok((String::from_utf8_lossy(rest).into_owned(), value))
        })
    }

    /// From here on, transactions wait for [`Self::write_staged`]. Call it only when everything so
    /// far is durable.
    pub fn begin_group(&mut self) {
        self.group = Some(BTreeSet::new());
    }

    /// sled makes two blocking writes around every batch, so a group's transactions share one.
    pub fn write_staged(&mut self) -> Result<(), StoreError> {
        if self.staged.is_empty() {
            return Ok(());
        }
        let mut batch = sled::Batch::default();
        for (key, value) in std::mem::take(&mut self.staged) {
            self.snapshots.keep(&self.db, &key)?;
            match value {
                Some(value) => batch.insert(key.as_bytes(), value),
                None => batch.remove(key.as_bytes()),
            }
            if let Some(group) = &mut self.group {
                group.insert(key);
            }
        }
        Ok(self.db.apply_batch(batch)?)
    }

    /// Whether the latest group may have changed a key that starts with `prefix`.
    pub fn group_changed(&self, prefix: &str) -> bool {
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let first = (self.group.as_ref()).and_then(|keys| keys.range::<str, _>(from).next());
        !self.staged.is_empty() || first.is_some_and(|key| key.starts_with(prefix))
    }

    pub fn begin(&mut self) -> Transaction<'_> {
        Transaction {
            table: self,
            changes: BTreeMap::new(),
        }
    }

    pub fn flush(&self) -> io::Result<()> {
        self.db.flush().map(drop).map_err(io::Error::from)
    }
}

impl Transaction<'_> {
    /// The table as it was before this transaction.
    pub fn before(&self) -> &Table {
        self.table
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        match self.changes.get(key) {
            Some(changed) => changed.as_deref().map(decode).transpose(),
            None => self.table.get(key),
        }
    }

    pub fn put(&mut self, key: String, value: &impl Serialize) -> Result<(), StoreError> {
        self.put_bytes(key, encode(value)?.into_bytes());
        Ok(())
    }

    pub fn put_bytes(&mut self, key: String, value: Vec<u8>) {
        self.changes.insert(key, Some(value));
    }

    pub fn remove(&mut self, key: String) {
        self.changes.insert(key, None);
    }

    pub fn next_number(&mut self) -> Result<u64, StoreError> {
        self.table.sequence += 1;
        let number = self.table.sequence;
        self.put(keys::SEQUENCE.to_owned(), &number)?;
        Ok(number)
    }

    pub fn apply(self) -> Result<(), StoreError> {
        let changes = self.changes.into_iter();
        (self.table.staged).extend(changes.map(|(key, value)| (key, value.map(Into::into))));
        match self.table.group {
            Some(_) => Ok(()),
            None => self.table.write_staged(),
        }
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        io::Error::from(error).into()
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match disk::is_full(&error) {
            true => Self::Full,
            false => Self::Unavailable(error.to_string()),
        }
    }
}
