//! sled itself: opening it, and making what it holds durable.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::blocks::Blocks;
use super::disk::{self, sync_path};
use super::layer::Layer;
use crate::StoreError;
use crate::json::{decode, encode};

/// The size of sled's cache, in bytes. It is small because blocks have a cache of their own.
const CACHE_BYTES: u64 = 4 * 1024 * 1024;
/// The name of the tree, and of its key, that holds the number of the last journal file that is
/// wholly in the blocks.
const FOLDED: &str = "folded";
/// The free bytes that a checkpoint needs. The last of the disk is left to the journal, which
/// survives running out.
const CHECKPOINT_RESERVE: u64 = 16 * 1024 * 1024;

pub struct Backing {
    pub blocks: Blocks,
    db: sled::Db,
    folded: sled::Tree,
    path: PathBuf,
    log: File,
    synced_blobs: Mutex<HashSet<PathBuf>>,
}

impl Backing {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        wait_until_unlocked(path);
        let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES);
        let db = config.flush_every_ms(None).open()?;
        let backing = Self {
            blocks: Blocks::open(&db)?,
            folded: db.open_tree(FOLDED)?,
            db,
            path: path.to_owned(),
            log: File::open(path.join("db"))?,
            synced_blobs: Mutex::default(),
        };
        // What a killed process wrote may be only in the page cache, and is about to be relied on.
        backing.sync()?;
        sync_path(&path.join("conf"))?;
        Ok(backing)
    }

    pub fn folded(&self) -> Result<u64, StoreError> {
        self.folded
            .get(FOLDED)?
            .map_or(Ok(0), |number| decode(&number))
    }

    /// Writes `layer` into the blocks durably, and says whether the disk had room for all of it.
    pub fn fold(&self, layer: &Layer) -> Result<bool, StoreError> {
        // sled reuses the space of what it has replaced, without waiting for the disk.
        let may_go_on = || Ok(self.sync().map(|()| has_room(&self.path))?);
        let is_whole = self.blocks.fold(layer, may_go_on)?;
        self.sync()?;
        Ok(is_whole)
    }

    /// Records that the blocks hold this journal file whole. Call it only after [`Self::fold`],
    /// because sled's log could otherwise reach the disk before the blob files do.
    pub fn mark_folded(&self, journal: u64) -> Result<(), StoreError> {
        self.folded.insert(FOLDED, encode(&journal)?.as_bytes())?;
        Ok(self.sync()?)
    }

    /// Makes everything in sled durable. sled's own flush stops short of the disk on Linux, and
    /// never covers its blob files.
    fn sync(&self) -> io::Result<()> {
        self.db.flush()?;
        // Without this, the thread would keep dozens of sled's used buffers, of 512 KiB each.
        sled::pin().flush();
        let folder = self.path.join("blobs");
        let blobs: HashSet<PathBuf> = fs::read_dir(&folder)?
            .map(|entry| entry.map(|entry| entry.path()))
            .collect::<io::Result<_>>()?;
        let mut synced = self
            .synced_blobs
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let fresh: Vec<&PathBuf> = blobs.difference(&synced).collect();
        for blob in &fresh {
            match sync_path(blob) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                synced => synced?,
            }
        }
        if !fresh.is_empty() {
            sync_path(&folder)?;
        }
        *synced = blobs;
        self.log.sync_data()
    }
}

/// Whether the disk has room for a checkpoint. sled does not survive a full disk gracefully.
pub fn has_room(folder: &Path) -> bool {
    disk::free_bytes(folder).is_none_or(|free| free >= CHECKPOINT_RESERVE)
}

/// Waits for sled's own lock, which its threads keep for a moment after the database is dropped.
pub fn wait_until_unlocked(path: &Path) {
    for _ in 0..200 {
        match File::open(path.join("db")).map(|file| file.try_lock()) {
            Ok(Err(TryLockError::WouldBlock)) => std::thread::sleep(Duration::from_millis(10)),
            _ => return,
        }
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        io::Error::from(error).into()
    }
}
