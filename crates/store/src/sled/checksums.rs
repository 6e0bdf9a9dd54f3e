//! The proof that sled has recovered every block as it was last written. This is part of the format.
//!
//! At a start, sled replays what it wrote since the previous start, and skips in silence whatever
//! it cannot read there. So each block written since then has a checksum, and a [`Mark`] holds their
//! total. Older blocks need none, because sled knows where they lie and reports damage to them when
//! they are read. The check therefore covers no more than sled's own replay does.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sled::{Batch, IVec, Tree};

use super::damage::damaged;
use crate::StoreError;
use crate::json::{decode, encode};

/// These keys share the blocks' tree, so that one batch covers both. They sort after every block.
const MARK: &[u8] = &[0xff, 0];
const CHECKSUMS: &[u8] = &[0xff, 1];
const REMOVALS_IN_A_BATCH: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub struct Mark {
    /// The number of the last journal file that is wholly in the blocks. It shares a value with the
    /// total, so that it cannot outlive the loss of the batches before it.
    pub folded: u64,
    total: u32,
}

impl Mark {
    pub fn read(tree: &Tree) -> Result<Self, StoreError> {
        Self::find(tree)?.ok_or_else(|| damaged("sled has lost its latest writes"))
    }

    pub fn find(tree: &Tree) -> Result<Option<Self>, StoreError> {
        tree.get(MARK)?.map(|mark| decode(&mark)).transpose()
    }

    /// Writes the mark and `batch`, both or neither.
    pub fn write(&self, tree: &Tree, mut batch: Batch) -> Result<(), StoreError> {
        batch.insert(MARK, encode(self)?.as_bytes());
        Ok(tree.apply_batch(batch)?)
    }
}

/// Writes packed blocks by their bounds, with their checksums, all at once. `None` removes a block.
pub fn write(tree: &Tree, blocks: Vec<(IVec, Option<Vec<u8>>)>) -> Result<(), StoreError> {
    let (mut mark, mut batch) = (Mark::read(tree)?, Batch::default());
    for (bound, packed) in blocks {
        let key = [CHECKSUMS, &bound].concat();
        let old = tree.get(&key)?.map_or(Ok(0), |old| decode(&old))?;
        let new = checksum(&bound, packed.as_deref());
        mark.total = mark.total.wrapping_sub(old).wrapping_add(new);
        batch.insert(key, encode(&new)?.as_bytes());
        match packed {
            Some(packed) => batch.insert(bound, packed),
            None => batch.remove(bound),
        }
    }
    mark.write(tree, batch)
}

pub fn verify(tree: &Tree) -> Result<(), StoreError> {
    let lost = || damaged("sled has lost some of its writes");
    let mut total = 0u32;
    for entry in tree.scan_prefix(CHECKSUMS) {
        let (key, expected) = entry?;
        let (bound, expected) = (&key[CHECKSUMS.len()..], decode(&expected)?);
        if checksum(bound, tree.get(bound)?.as_deref()) != expected {
            return Err(lost());
        }
        total = total.wrapping_add(expected);
    }
    if total == Mark::read(tree)?.total {
        Ok(())
    } else {
        Err(lost())
    }
}

/// Removes the checksums, so that the next start need not check those blocks again. Call it only
/// after [`verify`], and before any block is written.
pub fn forget(
    tree: &Tree,
    mut may_go_on: impl FnMut() -> Result<bool, StoreError>,
) -> Result<(), StoreError> {
    loop {
        let entries = tree.scan_prefix(CHECKSUMS).take(REMOVALS_IN_A_BATCH);
        let entries: Vec<_> = entries.try_collect()?;
        if entries.is_empty() || !may_go_on()? {
            return Ok(());
        }
        let (mut mark, mut batch) = (Mark::read(tree)?, Batch::default());
        for (key, checksum) in entries {
            mark.total = mark.total.wrapping_sub(decode(&checksum)?);
            batch.remove(key);
        }
        mark.write(tree, batch)?;
    }
}

fn checksum(bound: &[u8], packed: Option<&[u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(bound);
    hasher.update(packed.unwrap_or_default());
    hasher.finalize()
}
