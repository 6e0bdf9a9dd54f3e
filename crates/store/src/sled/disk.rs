//! The data folder: its lock, its format version and its free space.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::backing::{self, Backing};
use super::damage::HOW_TO_RESTORE;
use super::journal::{self, Journal};
use super::table::Table;
use crate::StoreError;

/// The version of the folder.
const FORMAT: u32 = 3;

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

/// What a data folder holds when it is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// A store of format 2, or one whose `format` file is not written yet.
    Older,
    Current,
}

pub struct Disk {
    folder: PathBuf,
    /// The folder's lock, which is held for as long as the store lives.
    _lock: File,
}

impl Disk {
    pub fn lock(folder: &Path) -> Result<Self, OpenError> {
        let failed = |error: io::Error| OpenError::io(folder, &error);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .map_err(failed)?;
        read_format(folder)?;
        let lock = File::create(folder.join("lock")).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::InUse(folder.to_owned()),
            TryLockError::Error(error) => failed(error),
        })?;
        Ok(Self {
            folder: folder.to_owned(),
            _lock: lock,
        })
    }

    /// Opens the store, creating or upgrading it if need be. The `format` file is written last, so
    /// a folder that has one must have everything else.
    pub fn open(&self) -> Result<(Table, Journal), OpenError> {
        let found = match read_format(&self.folder)? {
            Some(FORMAT) => Found::Current,
            None if !journal::exists(&self.journal()) => Found::Nothing,
            _ => Found::Older,
        };
        let open = || {
            let (path, journal) = (self.folder.join("sled"), self.journal());
            if found == Found::Nothing {
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(&journal)?;
            }
            let backing = Backing::open(&path, found)?;
            let (journal, recent) = Journal::open(&journal, backing.folded()?, found)?;
            sync_path(&path)?;
            sync_path(&self.folder)?;
            if found != Found::Current {
                write_format(&self.folder)?;
            }
            Ok((Table::new(backing, recent), journal))
        };
        open().map_err(|error| match error {
            StoreError::Unavailable(reason) => OpenError::Other(self.folder.clone(), reason),
            _ => OpenError::Full(self.folder.clone()),
        })
    }

    /// Puts the closed database of another data folder in place of this one's.
    pub fn adopt(&self, other: &Path) -> io::Result<()> {
        let (ours, theirs) = (self.folder.join("sled"), other.join("sled"));
        backing::wait_until_unlocked(&ours);
        backing::wait_until_unlocked(&theirs);
        // A crash between the renames then leaves a new folder, and not one that has lost its store.
        fs::remove_file(self.folder.join("format"))?;
        sync_path(&self.folder)?;
        fs::rename(&ours, other.join("replaced"))?;
        fs::rename(theirs, ours)?;
        write_format(&self.folder)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The journal's folder. It is inside sled's folder, so that an import replaces the two
    /// together.
    pub fn journal(&self) -> PathBuf {
        self.folder.join("sled/journal")
    }
}

/// The free bytes on the folder's disk, or `None` if the file system does not say.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let stats = rustix::fs::statvfs(folder).ok()?;
    (stats.f_blocks > 0).then(|| stats.f_bavail.saturating_mul(stats.f_frsize))
}

/// The folder's format, if it has one. One that this release cannot read is an error.
fn read_format(folder: &Path) -> Result<Option<u32>, OpenError> {
    let text = match fs::read(folder.join("format")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| OpenError::io(folder, &error))?,
    };
    let reason = match String::from_utf8_lossy(&text).trim().parse() {
        Ok(format @ 2..=FORMAT) => return Ok(Some(format)),
        Ok(newer) if newer > FORMAT => return Err(OpenError::Newer(folder.to_owned(), newer)),
        Ok(1) => "it has format 1, which only development builds wrote: move it away, or set \
                  another `data_dir`. The data was not touched"
            .to_owned(),
        _ => format!("its `format` file is damaged. {HOW_TO_RESTORE}"),
    };
    Err(OpenError::Other(folder.to_owned(), reason))
}

fn write_format(folder: &Path) -> io::Result<()> {
    replace_file(folder, "format", format!("{FORMAT}\n").as_bytes())
}

/// Writes a file durably. A crash leaves either the old file or the new one.
pub fn replace_file(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    let draft = folder.join(format!("{name}.new"));
    let mut file = File::create(&draft)?;
    file.write_all(content)?;
    file.sync_all()?;
    fs::rename(draft, folder.join(name))?;
    sync_path(folder)
}

pub fn sync_path(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn is_full(error: &io::Error) -> bool {
    // sled rebuilds an error from its text when it passes between threads.
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge
    ) || error.to_string().contains("No space left")
}

impl OpenError {
    pub(super) fn io(folder: &Path, error: &io::Error) -> Self {
        if is_full(error) {
            Self::Full(folder.to_owned())
        } else {
            Self::Other(folder.to_owned(), error.to_string())
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        if is_full(&error) {
            Self::Full
        } else {
            Self::Unavailable(error.to_string())
        }
    }
}
