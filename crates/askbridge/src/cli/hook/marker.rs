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

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// An empty file, removed when this is dropped.
pub struct Marker(PathBuf);

impl Marker {
    /// Cancels `over` when the file goes. With no file, the prompt can still be answered.
    pub fn watch(prompt: &str, over: CancellationToken) -> Option<Self> {
        let folder = folder()?;
        files::create_private_folder(&folder).ok()?;
        let path = folder.join(format!("{prompt}-{}", std::process::id()));
        File::create(&path).ok()?;
        let marker = Self(path.clone());
        tokio::spawn(async move {
            while path.exists() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            over.cancel();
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
