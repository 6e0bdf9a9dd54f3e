//! What one run of the hook keeps for a later one, because the later event lacks it.

use std::fs::{self, File};
use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::{config, files};

/// A private file about one conversation. If it cannot be kept, a card only says less.
pub struct Note(Option<PathBuf>);

impl Note {
    /// `conversation` must be safe in a file name.
    pub fn new(conversation: &str, topic: &str) -> Self {
        let folders = config::folders().ok();
        let name = format!("askbridge/conversations/{conversation}.{topic}");
        Self(folders.map(|folders| folders.cache_dir().join(name)))
    }

    pub fn read(&self) -> Option<String> {
        fs::read_to_string(self.0.as_ref()?).ok()
    }

    pub fn write(&self, text: &str) {
        if let Some(path) = self.prepared() {
            drop(fs::write(path, text));
        }
    }

    pub fn remove(&self) {
        drop(self.0.as_ref().map(fs::remove_file));
    }

    /// Returns a file that is locked until it is dropped, unless another process holds the lock.
    pub fn lock(&self) -> Option<File> {
        let file = File::create(self.prepared()?).ok()?;
        file.try_lock().ok().map(|()| file)
    }

    fn prepared(&self) -> Option<&PathBuf> {
        let path = self.0.as_ref()?;
        files::create_private_folder(path.parent()?).ok()?;
        Some(path)
    }
}
