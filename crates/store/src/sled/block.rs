//! A run of neighbouring rows, compressed into one of sled's values. This is part of the format.

use sled::IVec;

use super::rows::{self, Row};
use crate::StoreError;

/// A block of more bytes than this is divided. Sixteen such blocks, which make one of sled's pages,
/// seldom spill into a blob file.
const MOST_BYTES: usize = 12 * 1024;
const MOST_ROWS: usize = 96;
/// The most rows in a block whose keys are digests. Each new row there rewrites a different block,
/// so those blocks are kept small.
const MOST_SCATTERED_ROWS: usize = 16;

pub struct Block {
    /// The block's key in sled. The block holds the rows after the previous block's bound, up to
    /// and including this key.
    pub bound: IVec,
    bytes: Vec<u8>,
    /// The offset in `bytes` at which each row starts.
    starts: Vec<u32>,
}

impl Block {
    pub fn new(bound: IVec, rows: &[Row<'_>]) -> Self {
        let mut bytes = Vec::with_capacity(rows.iter().map(|row| 8 + size(row)).sum());
        let write = |row: &Row<'_>| {
            let start = bytes.len() as u32;
            rows::write(&mut bytes, *row);
            start
        };
        let starts = rows.iter().map(write).collect();
        Self {
            bound,
            bytes,
            starts,
        }
    }

    pub fn unpack(bound: IVec, packed: &[u8]) -> Result<Self, StoreError> {
        let damaged = || super::damage::damaged("a block of rows cannot be read");
        let bytes = lz4_flex::decompress_size_prepended(packed).map_err(|_| damaged())?;
        let (mut rest, mut starts) = (&bytes[..], Vec::with_capacity(MOST_SCATTERED_ROWS));
        while !rest.is_empty() {
            starts.push((bytes.len() - rest.len()) as u32);
            rows::take(&mut rest).ok_or_else(damaged)?;
        }
        Ok(Self {
            bound,
            bytes,
            starts,
        })
    }

    pub fn pack(&self) -> Vec<u8> {
        lz4_flex::compress_prepend_size(&self.bytes)
    }

    /// Roughly how many bytes the block takes in a cache.
    pub fn weight(&self) -> usize {
        320 + self.bytes.len() + 4 * self.starts.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.starts.iter().map(|start| self.row_at(*start))
    }

    /// The first row whose key is not below `key`.
    pub fn at_or_after(&self, key: &[u8]) -> Option<Row<'_>> {
        self.starts
            .get(self.count_below(key))
            .map(|start| self.row_at(*start))
    }

    pub fn before(&self, key: &[u8]) -> Option<Row<'_>> {
        let last = self.count_below(key).checked_sub(1)?;
        Some(self.row_at(self.starts[last]))
    }

    fn count_below(&self, key: &[u8]) -> usize {
        self.starts
            .partition_point(|start| self.row_at(*start).0 < key)
    }

    fn row_at(&self, start: u32) -> Row<'_> {
        rows::take(&mut &self.bytes[start as usize..]).unwrap_or_default()
    }
}

/// Divides rows evenly into as few runs as will each make a block.
pub fn divide<'r, 'a>(rows: &'r [Row<'a>]) -> Vec<&'r [Row<'a>]> {
    let share = |row: &Row<'_>| {
        let most_rows = if super::keys::is_scattered(row.0) {
            MOST_SCATTERED_ROWS
        } else {
            MOST_ROWS
        };
        size(row).max(MOST_BYTES / most_rows)
    };
    let whole: usize = rows.iter().map(share).sum();
    let each = whole.div_ceil(whole.div_ceil(MOST_BYTES).max(1));
    let mut so_far = 0;
    let stays_together = |row: &Row<'_>, _: &Row<'_>| {
        let before = so_far / each;
        so_far += share(row);
        so_far / each == before
    };
    rows.chunk_by(stays_together).collect()
}

fn size((key, value): &Row<'_>) -> usize {
    key.len() + value.map_or(0, <[u8]>::len)
}
