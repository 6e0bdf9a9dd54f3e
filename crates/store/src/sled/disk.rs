//! The data folder: its lock, its format version, its free space, and making writes durable.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::table::Table;
use crate::FORMAT;

const CACHE_BYTES: u64 = 16 * 1024 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "another askbridge is using the data folder {0}: stop it with `askbridge stop`, \
         or give this one its own `data_dir`"
    )]
    InUse(PathBuf),
    #[error(
        "the data in {0} has format {1}, and this askbridge reads formats up to {FORMAT}: \
         upgrade askbridge. The data was not touched"
    )]
    Newer(PathBuf, u32),
    #[error("the disk that holds the data folder {0} is full: free some space there")]
    Full(PathBuf),
    #[error("cannot open the data folder {0}: {1}")]
    Other(PathBuf, String),
}

pub struct Disk {
    folder: PathBuf,
    /// Held for as long as the store lives.
    _lock: File,
    log: Option<File>,
    synced_blobs: HashSet<PathBuf>,
}

impl Disk {
    pub fn lock(folder: &Path) -> Result<Self, OpenError> {
        let failed = |error: io::Error| OpenError::io(folder, &error);
        (DirBuilder::new().recursive(true).mode(0o700).create(folder)).map_err(failed)?;
        let format = match fs::read_to_string(folder.join("format")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found.map_err(failed)?.trim().to_owned()),
        };
        match format.as_deref().map(str::parse::<u32>) {
            None | Some(Ok(FORMAT)) => {}
            Some(Ok(newer)) if newer > FORMAT => {
                return Err(OpenError::Newer(folder.to_owned(), newer));
            }
            Some(_) => {
                let reason = "its `format` file is damaged: restore the folder from a backup";
                return Err(OpenError::Other(folder.to_owned(), reason.to_owned()));
            }
        }
        let lock = File::create(folder.join("lock")).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::InUse(folder.to_owned()),
            TryLockError::Error(error) => failed(error),
        })?;
        if format.is_none() {
            write_format(folder).map_err(failed)?;
        }
        Ok(Self {
            folder: folder.to_owned(),
            _lock: lock,
            log: None,
            synced_blobs: HashSet::new(),
        })
    }

    pub fn open(&mut self) -> Result<Table, OpenError> {
        let folder = self.folder.clone();
        let path = folder.join("sled");
        let failed = |error: io::Error| OpenError::io(&folder, &error);
        (DirBuilder::new().recursive(true).mode(0o700).create(&path)).map_err(failed)?;
        wait_until_unlocked(&path.join("db"));
        let config = sled::Config::new().path(&path).cache_capacity(CACHE_BYTES);
        let db = (config.flush_every_ms(None).open()).map_err(|error| failed(error.into()))?;
        self.log = Some(File::open(path.join("db")).map_err(failed)?);
        let table = Table::new(db).map_err(|e| OpenError::Other(folder.clone(), e.to_string()))?;
        // What a killed process wrote may be only in the page cache, and is about to be shown.
        self.sync(&table).map_err(failed)?;
        for synced in [&path.join("conf"), &path, &folder] {
            sync_path(synced).map_err(failed)?;
        }
        Ok(table)
    }

    /// Puts the closed database of another data folder in place of this one's.
    pub fn adopt(&self, other: &Path) -> io::Result<()> {
        let (ours, theirs) = (self.folder.join("sled"), other.join("sled"));
        [&ours, &theirs]
            .iter()
            .for_each(|path| wait_until_unlocked(&path.join("db")));
        fs::rename(&ours, other.join("replaced"))?;
        fs::rename(theirs, ours)?;
        sync_path(&self.folder)
    }

    /// sled's own flush stops short of the disk on Linux, and never covers its blob files.
    pub fn sync(&mut self, table: &Table) -> io::Result<()> {
        table.flush()?;
        let folder = self.folder.join("sled/blobs");
        let blobs: HashSet<PathBuf> = fs::read_dir(&folder)?
            .map(|entry| entry.map(|entry| entry.path()))
            .collect::<io::Result<_>>()?;
        let fresh: Vec<&PathBuf> = blobs.difference(&self.synced_blobs).collect();
        for blob in &fresh {
            match sync_path(blob) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                synced => synced?,
            }
        }
        if !fresh.is_empty() {
            sync_path(&folder)?;
        }
        self.synced_blobs = blobs;
        self.log.as_ref().map_or(Ok(()), File::sync_data)
    }

    /// `None` where the file system does not say.
    pub fn free_bytes(&self) -> Option<u64> {
        let stats = rustix::fs::statvfs(&self.folder).ok()?;
        (stats.f_blocks > 0).then(|| stats.f_bavail.saturating_mul(stats.f_frsize))
    }
}

/// sled's threads keep its own lock for a moment after the database is dropped.
fn wait_until_unlocked(log: &Path) {
    for _ in 0..200 {
        match File::open(log).map(|file| file.try_lock()) {
            Ok(Err(TryLockError::WouldBlock)) => {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            _ => return,
        }
    }
}

fn write_format(folder: &Path) -> io::Result<()> {
    let draft = folder.join("format.new");
    let mut file = File::create(&draft)?;
    writeln!(file, "{FORMAT}")?;
    file.sync_all()?;
    fs::rename(draft, folder.join("format"))
}

fn sync_path(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub fn is_full(error: &io::Error) -> bool {
    // sled rebuilds an error from its text when it passes between threads.
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge
    ) || error.to_string().contains("No space left")
}

impl OpenError {
    pub(super) fn io(folder: &Path, error: &io::Error) -> Self {
        match is_full(error) {
            true => Self::Full(folder.to_owned()),
            false => Self::Other(folder.to_owned(), error.to_string()),
        }
    }
}
