//! How a waiting hook learns from a later run of the hook that its prompt is over.
//!
//! The later run writes why into the waiting one's file. That needs no network, so it holds up no
//! tool call.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use askbridge_core::Effect;
use etcetera::BaseStrategy;
use serde_json::json;

use super::Ending;
use crate::{config, files};

/// How often a hook looks at a file for a sign that its prompt is over.
pub const POLL_EVERY: Duration = Duration::from_millis(100);
/// How long the markers of conversations that have ended stay on disk.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// A file that is empty while the prompt waits. It is removed when this is dropped.
pub struct Marker(PathBuf);

impl Marker {
    /// Creates the marker of the prompt `name`, which must be safe in a file name. Returns `None` if
    /// it cannot be created, and the prompt can then still be answered.
    pub fn watch(name: &str, ending: &Ending) -> Option<Self> {
        let path = create(&format!("{name}-{}", std::process::id()))?;
        let (mut file, ending) = (File::open(&path).ok()?, ending.clone());
        tokio::spawn(async move {
            let mut written = Vec::new();
            while ending.effect().is_none() && file.read_to_end(&mut written).is_ok() {
                let mut effects = serde_json::Deserializer::from_slice(&written).into_iter();
                match effects.next() {
                    Some(Ok(effect)) => ending.end(effect),
                    _ => tokio::time::sleep(POLL_EVERY).await,
                }
            }
        });
        Some(Self(path))
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.0));
    }
}

/// Ends each prompt whose name starts like this.
pub fn end_all(start: &str, effect: Effect) {
    for path in starting(start) {
        // The waiting hook holds the file open, so it can still read this once the name is gone.
        if let Ok(mut file) = File::options().append(true).open(&path) {
            drop(file.write_all(json!(effect).to_string().as_bytes()));
        }
        drop(fs::remove_file(path));
    }
}

/// Whether a prompt whose name starts like this is waiting.
pub fn is_waiting(start: &str) -> bool {
    count(start) > 0
}

pub fn count(start: &str) -> usize {
    starting(start).count()
}

/// Leaves a marker that outlasts this process, until [`end_all`] ends it.
pub fn leave(name: &str) {
    let age = |path: &PathBuf| fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
    for forgotten in starting("").filter(|path| age(path) > Some(KEPT_FOR)) {
        drop(fs::remove_file(forgotten));
    }
    create(name);
}

fn create(name: &str) -> Option<PathBuf> {
    let folder = folder()?;
    files::create_private_folder(&folder).ok()?;
    let path = folder.join(name);
    File::create(&path).ok()?;
    Some(path)
}

fn starting(start: &str) -> impl Iterator<Item = PathBuf> {
    let entries = folder().and_then(|folder| fs::read_dir(folder).ok());
    let entries = entries.into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path())
}

fn folder() -> Option<PathBuf> {
    let folders = config::folders().ok()?;
    Some(folders.cache_dir().join("askbridge/prompts"))
}
