//! The file through which a running bridge tells local clients where it is.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::POLL;

const FILE: &str = "bridge.json";

/// What a running bridge says about itself. It counts only while that bridge holds the file's
/// lock, so a token is never sent to whatever took its port after a crash.
#[derive(Debug, Serialize, Deserialize)]
pub struct Presence {
    pub pid: u32,
    pub url: String,
    /// This is false if the bridge started with no configuration file.
    pub is_configured: bool,
}

/// Returns the presence of the bridge that serves this data folder now, if there is one.
pub fn read(data_dir: &Path) -> Option<Presence> {
    let mut file = File::open(data_dir.join(FILE)).ok()?;
    let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    let mut text = String::new();
    file.read_to_string(&mut text).ok().filter(|_| is_held)?;
    serde_json::from_str(&text).ok()
}

/// The port of the last bridge that served this data folder, if that had no configuration.
pub fn last_unconfigured_port(data_dir: &Path) -> Option<u16> {
    let last: Presence = serde_json::from_slice(&std::fs::read(data_dir.join(FILE)).ok()?).ok()?;
    let port = last.url.rsplit(':').next()?.parse().ok();
    port.filter(|_| !last.is_configured)
}

/// Announces that this process serves the data folder, for as long as the returned file is open.
/// Nodes that use PostgreSQL can share a folder, and only the first of them is announced.
pub fn announce(
    data_dir: &Path,
    url: String,
    is_configured: bool,
    is_alone: bool,
) -> io::Result<Option<File>> {
    let mut file = OpenOptions::new()
        .create(true)
        .append(true)
        .open(data_dir.join(FILE))?;
    // A client holds the lock for a moment when it looks.
    let give_up = Instant::now() + Duration::from_millis(500);
    while let Err(error) = file.try_lock() {
        match error {
            TryLockError::Error(error) => return Err(error),
            _ if is_alone || Instant::now() < give_up => std::thread::sleep(POLL),
            _ => {
                tracing::warn!(
                    "another node uses this data folder, and local commands reach that one"
                );
                return Ok(None);
            }
        }
    }
    file.set_len(0)?;
    let pid = std::process::id();
    file.write_all(&serde_json::to_vec(&Presence {
        pid,
        url,
        is_configured,
    })?)?;
    Ok(Some(file))
}
