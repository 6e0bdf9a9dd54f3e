//! Changes that are not durable yet, and so are seen only by the changes after them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sled::IVec;

use super::keys;
use super::layer::{Layer, RowChange, Span};
use super::table::{self, Table};
use crate::StoreError;
use crate::json::{decode, encode};

/// The transactions that are made durable by one sync.
pub struct Group<'t> {
    table: &'t Table,
    changes: Layer,
    sequence: u64,
}

/// Changes that land together, or not at all. Reads through the transaction already see them.
pub struct Transaction<'g, 't> {
    group: &'g mut Group<'t>,
    changes: Layer,
}

impl<'t> Group<'t> {
    pub fn new(table: &'t Table) -> Result<Self, StoreError> {
        Ok(Self {
            table,
            changes: Layer::default(),
            sequence: table.sequence()?,
        })
    }

    /// Makes every later number higher than this one.
    pub fn skip_to(&mut self, sequence: u64) {
        self.sequence = self.sequence.max(sequence);
    }

    pub fn begin(&mut self) -> Transaction<'_, 't> {
        Transaction {
            group: self,
            changes: Layer::default(),
        }
    }

    pub fn finish(mut self) -> Result<Layer, StoreError> {
        if self.sequence != self.table.sequence()? {
            let sequence = RowChange::to(Some(encode(&self.sequence)?.as_bytes().into()));
            self.changes.set(keys::SEQUENCE.to_owned(), sequence);
        }
        Ok(self.changes)
    }
}

impl Transaction<'_, '_> {
    pub fn bytes(&self, key: &str) -> Result<Option<IVec>, StoreError> {
        match self
            .changes
            .get(key)
            .or_else(|| self.group.changes.get(key))
        {
            Some(changed) => Ok(changed),
            None => self.group.table.bytes(key),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.bytes(key)?.map(|bytes| decode(&bytes)).transpose()
    }

    /// The first `limit` rows of [`Table::scan`].
    pub fn scan(
        &self,
        prefix: &str,
        to: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, IVec)>, StoreError> {
        let span = Span::new(prefix, "", to);
        let grouped = self.group.changes.over(&span, self.group.table.rows(&span));
        let rows = table::strip_prefix(prefix, self.changes.over(&span, grouped));
        rows.take(limit).collect()
    }

    pub fn put(&mut self, key: String, value: &impl Serialize) -> Result<(), StoreError> {
        self.put_bytes(key, encode(value)?.as_bytes());
        Ok(())
    }

    pub fn put_bytes(&mut self, key: String, value: &[u8]) {
        self.changes.set(key, RowChange::to(Some(value.into())));
    }

    /// Adds a row that is known not to exist. If it is removed before the next checkpoint, it
    /// leaves nothing for scans to step over.
    pub fn add(&mut self, key: String, value: &[u8]) {
        debug_assert!(!matches!(self.bytes(&key), Ok(Some(_))), "{key} exists");
        let (value, is_new) = (Some(value.into()), true);
        self.changes.set(key, RowChange { value, is_new });
    }

    pub fn remove(&mut self, key: String) {
        self.changes.set(key, RowChange::to(None));
    }

    pub fn next_number(&mut self) -> u64 {
        self.group.sequence = self.group.sequence.max(self.group.table.number_floor) + 1;
        self.group.sequence
    }

    pub fn apply(self) {
        if self.group.changes.is_empty() {
            self.group.changes = self.changes
        } else {
            self.group.changes.absorb(self.changes)
        }
    }
}
