//! One ordered table of text keys and JSON values. It holds only what is durable.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use sled::IVec;

use super::backing::Backing;
use super::cache::Cache;
use super::keys;
use super::layer::{Layer, Row, Span};
use super::snapshot::Snapshots;
use crate::json::decode;
use crate::{Record, StoreError, Stored, events};

/// The size of the cached records' JSON, in bytes.
const DECODED_BYTES: usize = 1024 * 1024;

pub struct Table {
    /// The changes that the journal has recorded since its last rotation.
    recent: Layer,
    /// The changes from before that rotation, until a checkpoint has put them into the blocks.
    pub folding: Arc<Layer>,
    pub backing: Arc<Backing>,
    /// A cache of records as they were last written, by name. It changes together with the rows.
    decoded: Mutex<Cache<String, Arc<Stored<Record>>>>,
    pub snapshots: Snapshots,
    /// The numbers that are given out from now on are above this one.
    pub number_floor: u64,
}

impl Table {
    pub fn new(backing: Backing, recent: Layer) -> Self {
        Self {
            recent,
            folding: Arc::default(),
            backing: Arc::new(backing),
            decoded: Mutex::new(Cache::new(DECODED_BYTES)),
            snapshots: Snapshots::default(),
            number_floor: events::number_floor(),
        }
    }

    /// The last number given to a history entry, an event or a job.
    pub fn sequence(&self) -> Result<u64, StoreError> {
        Ok(self.get(keys::SEQUENCE)?.unwrap_or(0))
    }

    /// The number of the last event that was purged, or zero.
    pub fn last_purged(&self) -> Result<u64, StoreError> {
        Ok(self.get(keys::LAST_PURGED)?.unwrap_or(0))
    }

    pub fn bytes(&self, key: &str) -> Result<Option<IVec>, StoreError> {
        match self.recent.get(key).or_else(|| self.folding.get(key)) {
            Some(changed) => Ok(changed),
            None => self.backing.blocks.get(key),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.bytes(key)?.map(|bytes| decode(&bytes)).transpose()
    }

    /// Reads the rows whose keys start with `prefix`, and whose remainder lies strictly between
    /// `from` and `to`. The keys are returned without the prefix.
    pub fn scan<'a>(
        &'a self,
        prefix: &str,
        from: &str,
        to: Option<&str>,
    ) -> impl Iterator<Item = Row> + use<'a> {
        strip_prefix(prefix, self.rows(&Span::new(prefix, from, to)))
    }

    /// Reads the same rows as [`Self::scan`], from the last to the first.
    pub fn scan_back<'a>(
        &'a self,
        prefix: &str,
        from: &str,
        to: Option<&str>,
    ) -> impl Iterator<Item = Row> + use<'a> {
        let span = Span {
            backward: true,
            ..Span::new(prefix, from, to)
        };
        strip_prefix(prefix, self.rows(&span))
    }

    pub fn rows<'a>(&'a self, span: &Span) -> impl Iterator<Item = Row> + use<'a> {
        let packed = self.backing.blocks.scan(span);
        self.recent.over(span, self.folding.over(span, packed))
    }

    /// Lets readers see changes that the journal has made durable.
    pub fn absorb(&mut self, changes: Layer) -> Result<(), StoreError> {
        if self.snapshots.are_taken() {
            for (key, _) in changes.iter() {
                let old = self.bytes(key)?;
                self.snapshots.keep(key, old);
            }
        }
        self.recent.absorb(changes);
        Ok(())
    }

    /// Sets the recent changes aside for a checkpoint. The previous checkpoint must have ended.
    pub fn freeze(&mut self) {
        self.folding = Arc::new(std::mem::take(&mut self.recent));
    }

    pub fn decoded(&self) -> MutexGuard<'_, Cache<String, Arc<Stored<Record>>>> {
        self.decoded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn strip_prefix<R: Iterator<Item = Row>>(
    prefix: &str,
    rows: R,
) -> impl Iterator<Item = Row> + use<R> {
    let length = prefix.len();
    rows.map(move |row| {
        let (mut key, value) = row?;
        key.drain(..length);
        Ok((key, value))
    })
}
