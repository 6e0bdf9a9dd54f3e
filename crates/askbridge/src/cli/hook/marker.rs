//! How a waiting hook learns that the terminal answered first.
//!
//! Claude Code leaves it running then, but runs the hook again after the call and after the turn.
//! That run removes the waiting one's file, which needs no network, so no tool call is held up.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;
use tokio_util::sync::CancellationToken;

use crate::{config, files};

const POLL_EVERY: Duration = Duration::from_millis(200);

/// An empty file, removed when this is dropped.
pub struct Marker(PathBuf);

impl Marker {
    /// Creates the marker, and cancels `abandoned` when it is removed. Returns `None` if it cannot
    /// be created, and the prompt can then still be answered.
    pub fn watch(prompt: &str, abandoned: CancellationToken) -> Option<Self> {
        let folder = folder()?;
        files::create_private_folder(&folder).ok()?;
        let path = folder.join(format!("{prompt}-{}", std::process::id()));
        File::create(&path).ok()?;
        let marker = Self(path.clone());
        tokio::spawn(async move {
            while path.exists() {
                tokio::time::sleep(POLL_EVERY).await;
            }
            abandoned.cancel();
        });
        Some(marker)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.0));
    }
}

/// Ends the wait of each prompt whose name starts like this.
pub fn remove_all(start: &str) {
    let entries = folder().and_then(|folder| fs::read_dir(folder).ok());
    for entry in entries.into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(start) {
            drop(fs::remove_file(entry.path()));
        }
    }
}

fn folder() -> Option<PathBuf> {
    let folders = config::folders().ok()?;
    Some(folders.cache_dir().join("askbridge/prompts"))
}
