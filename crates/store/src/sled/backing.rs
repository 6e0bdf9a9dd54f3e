//! sled itself: opening it, and making what it holds durable.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::blocks::Blocks;
use super::checksums::{self, Mark};
use super::damage::{self, damaged};
use super::disk::{self, Found, sync_path};
use super::layer::Layer;
use crate::StoreError;
use crate::json::decode;

/// The size of sled's cache, in bytes. It is small because blocks have a cache of their own.
const CACHE_BYTES: u64 = 4 * 1024 * 1024;
/// The name of the tree, and of its key, in which format 2 kept [`Mark::folded`].
const FOLDED: &str = "folded";
/// The free bytes that a checkpoint needs. The last of the disk is left to the journal, which
/// survives running out.
const CHECKPOINT_RESERVE: u64 = 16 * 1024 * 1024;

pub struct Backing {
    pub blocks: Blocks,
    db: sled::Db,
    tree: sled::Tree,
    path: PathBuf,
    log: File,
    synced_blobs: Mutex<HashSet<PathBuf>>,
}

impl Backing {
    pub fn open(path: &Path, found: Found) -> Result<Self, StoreError> {
        if found != Found::Nothing && !path.join("db").exists() {
            return Err(damaged("the file sled/db is missing"));
        }
        wait_until_unlocked(path);
        let log = prepare_files(path)?;
        damage::reading(|| {
            let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES);
            let db = config.flush_every_ms(None).open()?;
            let tree = db.open_tree("blocks")?;
            let backing = Self {
                blocks: Blocks::open(tree.clone(), found)?,
                db,
                tree,
                path: path.to_owned(),
                log,
                synced_blobs: Mutex::default(),
            };
            if found != Found::Current {
                backing.add_mark()?;
            }
            checksums::verify(&backing.tree)?;
            checksums::forget(&backing.tree, backing.between_batches())?;
            // What a killed process wrote may be only in the page cache, and is about to be relied
            // on.
            backing.sync()?;
            sync_path(&path.join("conf"))?;
            Ok(backing)
        })
    }

    /// Gives a new store its mark, or brings one of format 2 up to date. It can be repeated.
    fn add_mark(&self) -> Result<(), StoreError> {
        let folded = self.db.open_tree(FOLDED)?.get(FOLDED)?;
        let folded = folded.map_or(Ok(0), |number| decode(&number))?;
        let mut mark = Mark::find(&self.tree)?.unwrap_or_default();
        mark.folded = mark.folded.max(folded);
        mark.write(&self.tree, sled::Batch::default())
    }

    pub fn folded(&self) -> Result<u64, StoreError> {
        Ok(Mark::read(&self.tree)?.folded)
    }

    /// Writes `layer` into the blocks durably, and says whether the disk had room for all of it.
    pub fn fold(&self, layer: &Layer) -> Result<bool, StoreError> {
        let mut between_batches = self.between_batches();
        let is_whole = self.blocks.fold(layer, &mut between_batches)?;
        between_batches()?;
        Ok(is_whole)
    }

    /// Records that the blocks hold this journal file whole. Call it only after [`Self::fold`],
    /// because sled's log could otherwise reach the disk before the blob files do.
    pub fn mark_folded(&self, journal: u64) -> Result<(), StoreError> {
        let mut mark = Mark::read(&self.tree)?;
        mark.folded = journal;
        mark.write(&self.tree, sled::Batch::default())?;
        Ok(self.sync()?)
    }

    /// Returns the step that syncs one batch and says whether the disk has room for the next.
    ///
    /// sled reuses the space of what it has replaced, and unlinks its blob files, only once every
    /// thread has let go of its pin. So a pin is held from before a batch until after its sync.
    fn between_batches(&self) -> impl FnMut() -> Result<bool, StoreError> {
        let mut pin = None;
        move || {
            self.sync()?;
            drop(pin.take());
            // Without this, the thread would keep dozens of sled's used buffers, of 512 KiB each.
            sled::pin().flush();
            pin = Some(sled::pin());
            Ok(has_room(&self.path))
        }
    }

    /// Makes everything in sled durable. sled's own flush stops short of the disk on Linux, and
    /// never covers its blob files.
    fn sync(&self) -> io::Result<()> {
        self.db.flush()?;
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

/// Readies sled's folder, and opens its log.
fn prepare_files(path: &Path) -> io::Result<File> {
    // sled takes a snapshot that it never finished writing for a corrupt one (spacejam/sled#1527).
    for entry in fs::read_dir(path)? {
        let file = entry?.path();
        if file.extension().is_some_and(|end| end == "generating") {
            fs::remove_file(file)?;
        }
    }
    fs::create_dir_all(path.join("blobs"))?;
    let mut options = File::options();
    let log = options.append(true).create(true).open(path.join("db"))?;
    #[cfg(target_os = "linux")]
    for file in [&log, &File::open(path.join("blobs"))?] {
        // sled's recovery expects each write to be on disk before the next begins. This attribute
        // makes it so, and new blob files inherit it. Not every file system has it.
        use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};
        ioctl_getflags(file)
            .and_then(|flags| ioctl_setflags(file, flags | IFlags::SYNC))
            .ok();
    }
    Ok(log)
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
