//! sled itself: opening it, and making what it holds durable.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::blocks::Blocks;
use super::disk::{self, sync_path};
use super::layer::{Change, Layer};
use crate::StoreError;
use crate::json::{decode, encode};

/// Small, since blocks have a cache of their own.
const CACHE_BYTES: u64 = 4 * 1024 * 1024;
/// Under this key, in the tree of that name, is the last journal file that the blocks hold whole.
const FOLDED: &str = "folded";
const ROWS_MOVED_AT_ONCE: usize = 4096;
/// With less free, the last of the disk is left to the journal, which survives running out.
const ROOM: u64 = 16 * 1024 * 1024;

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
        backing.pack_loose_rows()?;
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

    /// Call it only after [`Self::fold`]: sled's log does not keep it behind the blob files.
    pub fn mark_folded(&self, journal: u64) -> Result<(), StoreError> {
        self.folded.insert(FOLDED, encode(&journal)?.as_bytes())?;
        Ok(self.sync()?)
    }

    /// sled's own flush stops short of the disk on Linux, and never covers its blob files.
    fn sync(&self) -> io::Result<()> {
        self.db.flush()?;
        // Or this thread would hold on to dozens of sled's spent buffers, of 512 KiB each.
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

    /// Format 1 gave each row a key of its own, in sled's default tree. A move that is cut short
    /// goes on at the next start.
    fn pack_loose_rows(&self) -> Result<(), StoreError> {
        loop {
            let (mut layer, mut moved) = (Layer::default(), sled::Batch::default());
            for row in self.db.iter().take(ROWS_MOVED_AT_ONCE) {
                let (key, value) = row?;
                let name = String::from_utf8_lossy(&key).into_owned();
                layer.set(name, Change::to(Some(value)));
                moved.remove(key);
            }
            if layer.is_empty() {
                return Ok(());
            }
            if !self.fold(&layer)? {
                return Err(StoreError::Full);
            }
            self.db.apply_batch(moved)?;
        }
    }
}

/// sled does not survive a full disk gracefully.
pub fn has_room(folder: &Path) -> bool {
    disk::free_bytes(folder).is_none_or(|free| free >= ROOM)
}

/// sled's threads keep its own lock for a moment after the database is dropped.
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
