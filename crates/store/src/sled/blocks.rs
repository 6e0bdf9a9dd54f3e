//! The rows that have left the journal, packed into blocks in sled.
//!
//! sled keeps about a kilobyte of memory for each of its pages, and a page holds 8 to 16 values.
//! With a value for each row, a million asks would take gigabytes.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};

use itertools::{EitherOrBoth, Itertools};
use sled::IVec;

use super::block::{self, Block};
use super::cache::Cache;
use super::checksums;
use super::damage::{self, damaged};
use super::disk::Found;
use super::layer::{Layer, Row, Span};
use super::rows;
use crate::StoreError;

const CACHE_BYTES: usize = 16 * 1024 * 1024;
/// The last block's bound. It sorts after every UTF-8 key.
const END: &[u8] = &[0xff];
/// How many blocks are written together. sled makes two blocking writes around every batch, and
/// holds its readers up during one.
const BLOCKS_IN_A_BATCH: usize = 48;

pub struct Blocks {
    tree: sled::Tree,
    /// The cached blocks by their bounds. Each comes with the lowest key that it is known to cover.
    cache: Mutex<Cache<IVec, (IVec, Arc<Block>)>>,
    /// Keeps a block that is being replaced from coming back into the cache.
    replacing: RwLock<()>,
    /// The first damage that a read has met.
    damage: OnceLock<StoreError>,
}

impl Blocks {
    pub fn open(tree: sled::Tree, found: Found) -> Result<Self, StoreError> {
        if !tree.contains_key(END)? {
            if found != Found::Nothing {
                return Err(no_last_block());
            }
            tree.insert(END, Block::new(END.into(), &[]).pack())?;
        }
        Ok(Self {
            tree,
            cache: Mutex::new(Cache::new(CACHE_BYTES)),
            replacing: RwLock::default(),
            damage: OnceLock::new(),
        })
    }

    /// Fails if a read has met damage since the store was opened.
    pub fn health(&self) -> Result<(), StoreError> {
        self.damage.get().cloned().map_or(Ok(()), Err)
    }

    pub fn get(&self, key: &str) -> Result<Option<IVec>, StoreError> {
        let block = self.holding(key.as_bytes())?;
        let row = block.at_or_after(key.as_bytes());
        Ok(
            row.and_then(|(found, value)| {
                value.filter(|_| found == key.as_bytes()).map(IVec::from)
            }),
        )
    }

    /// Reads the rows of `span`. Each step looks up the next key afresh, so blocks may be divided
    /// during a scan.
    pub fn scan<'a>(&'a self, span: &Span) -> impl Iterator<Item = Row> + use<'a> {
        let (mut low, mut high) = (
            span.low.clone().into_bytes(),
            span.high.clone().into_bytes(),
        );
        let (backward, mut block) = (span.backward, None);
        low.push(0);
        std::iter::from_fn(move || {
            let found = if backward {
                self.last_between(&low, &high, &mut block)
            } else {
                self.first_between(&low, &high, &mut block)
            };
            match &found {
                Ok(Some((key, _))) if backward => high = key.clone().into_bytes(),
                Ok(Some((key, _))) => low = [key.as_bytes(), &[0]].concat(),
                _ => high.clear(),
            }
            found.transpose()
        })
    }

    /// Writes `layer` into the blocks for as long as `may_go_on` allows, and returns whether all of
    /// it was written. Rows can be read meanwhile. Only one thread at a time may call it.
    pub fn fold(
        &self,
        layer: &Layer,
        mut may_go_on: impl FnMut() -> Result<bool, StoreError>,
    ) -> Result<bool, StoreError> {
        let changes = layer.iter().map(|(key, value)| (key.as_bytes(), value));
        let mut changes = changes.peekable();
        while changes.peek().is_some() {
            if !may_go_on()? {
                return Ok(false);
            }
            let mut batch = Rewrite::default();
            while let Some((key, _)) = changes.peek().filter(|_| !batch.is_full()) {
                let old = self.holding(key)?;
                let within = changes.peeking_take_while(|(key, _)| **key <= *old.bound);
                batch.add(&old, within.take(Rewrite::MOST_CHANGES).collect());
            }
            self.replace(batch)?;
        }
        Ok(true)
    }

    fn replace(&self, rewrite: Rewrite) -> Result<(), StoreError> {
        let _alone = self.replacing.write();
        checksums::write(&self.tree, rewrite.packed)?;
        let mut cache = self.cache();
        for block in rewrite.replacements {
            cache.remove(&block.bound);
            let first = block.rows().next().map(|(key, _)| IVec::from(key));
            if let Some(first) = first {
                let (bound, weight) = (block.bound.clone(), block.weight());
                cache.insert(bound, (first, Arc::new(block)), weight);
            }
        }
        Ok(())
    }

    /// Finds the first row from `low` up to, but not including, `high`. `block` remembers where the
    /// previous row was found.
    fn first_between(
        &self,
        low: &[u8],
        high: &[u8],
        block: &mut Option<Arc<Block>>,
    ) -> Result<Option<(String, IVec)>, StoreError> {
        if low >= high {
            return Ok(None);
        }
        loop {
            let next = match block {
                None => self.holding(low)?,
                Some(block) => match block.at_or_after(low) {
                    Some(row) => return Ok((row.0 < high).then(|| owned(row))),
                    None if *block.bound >= *high => return Ok(None),
                    None => self.holding(&[&block.bound, &[0][..]].concat())?,
                },
            };
            *block = Some(next);
        }
    }

    fn last_between(
        &self,
        low: &[u8],
        high: &[u8],
        block: &mut Option<Arc<Block>>,
    ) -> Result<Option<(String, IVec)>, StoreError> {
        if low >= high {
            return Ok(None);
        }
        if block
            .as_ref()
            .and_then(|block| block.before(high))
            .is_none()
        {
            // No block is divided between the two lookups, so no row can slip between them.
            let _steady = self.replacing.read();
            let (holding, previous) = (self.tree.range(high..), self.tree.range(low..high).rev());
            let mut candidates = holding.take(1).chain(previous);
            *block = None;
            while let Some(found) = self.read_next(&mut candidates)? {
                if found.before(high).is_some() {
                    *block = Some(Arc::new(found));
                    break;
                }
            }
        }
        let row = block.as_ref().and_then(|block| block.before(high));
        Ok(row.filter(|(key, _)| *key >= low).map(owned))
    }

    /// The block where `key` is, or would be.
    fn holding(&self, key: &[u8]) -> Result<Arc<Block>, StoreError> {
        let covers = |_: &IVec, (from, _): &(IVec, Arc<Block>)| **from <= *key;
        if let Some((_, block)) = self.cache().find(key, covers) {
            return Ok(block);
        }
        let _steady = self.replacing.read();
        let block = self.read_next(&mut self.tree.range(key..=END))?;
        let block = Arc::new(block.ok_or_else(no_last_block)?);
        let bound = block.bound.clone();
        let from = block.rows().next().map_or(key, |(first, _)| first.min(key));
        self.cache()
            .insert(bound, (from.into(), Arc::clone(&block)), block.weight());
        Ok(block)
    }

    fn read_next(
        &self,
        stored: &mut impl Iterator<Item = sled::Result<(IVec, IVec)>>,
    ) -> Result<Option<Block>, StoreError> {
        let unpack = |(bound, packed): (IVec, IVec)| Block::unpack(bound, &packed);
        let block = damage::reading(|| stored.next().transpose()?.map(unpack).transpose());
        block.inspect_err(|error| {
            if damage::is_damage(error) && self.damage.set(error.clone()).is_ok() {
                tracing::error!(%error, "a read failed");
            }
        })
    }

    fn cache(&self) -> MutexGuard<'_, Cache<IVec, (IVec, Arc<Block>)>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// New blocks that take the place of old ones, all at once.
#[derive(Default)]
struct Rewrite {
    /// The packed blocks by their bounds. `None` removes a block.
    packed: Vec<(IVec, Option<Vec<u8>>)>,
    /// The block that now has each old block's bound. An empty one has been removed from sled.
    replacements: Vec<Block>,
    written: usize,
}

impl Rewrite {
    /// The most changes to one block in one batch. This limits the batch's size.
    const MOST_CHANGES: usize = 256;

    fn is_full(&self) -> bool {
        self.written >= BLOCKS_IN_A_BATCH
    }

    fn add<'a>(&mut self, old: &'a Block, changes: Vec<rows::Row<'a>>) {
        // The block may have further changes, which must start from this batch's result, so the
        // batch ends here.
        if changes.len() == Self::MOST_CHANGES {
            self.written += BLOCKS_IN_A_BATCH;
        }
        let merged = changes
            .into_iter()
            .merge_join_by(old.rows(), |new, old| new.0.cmp(old.0));
        let rows: Vec<rows::Row<'a>> = merged
            .map(EitherOrBoth::into_left)
            .filter(|(_, value)| value.is_some())
            .collect();
        let mut runs = block::divide(&rows);
        let last = Block::new(old.bound.clone(), runs.pop().unwrap_or_default());
        self.written += runs.len() + 1;
        for run in runs {
            let block = Block::new(run[run.len() - 1].0.into(), run);
            self.packed.push((block.bound.clone(), Some(block.pack())));
        }
        let is_kept = !rows.is_empty() || last.bound == END;
        self.packed
            .push((last.bound.clone(), is_kept.then(|| last.pack())));
        self.replacements.push(last);
    }
}

fn no_last_block() -> StoreError {
    damaged("the last block of rows is missing")
}

fn owned((key, value): rows::Row<'_>) -> (String, IVec) {
    let key = String::from_utf8_lossy(key).into_owned();
    (key, value.unwrap_or_default().into())
}
