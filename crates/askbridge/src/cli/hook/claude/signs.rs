//! What Claude Code shows in its files and variables, and reports in no event.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use askbridge_agents::hook::claude::transcript::{Row, Title};
use askbridge_agents::hook::claude::{Call, WAKE_LIMIT};
use serde_json::Value;
use tokio::time::sleep;

use crate::cli::hook::marker::POLL_EVERY;
use crate::files;

pub struct Transcript(Option<PathBuf>);

impl Transcript {
    pub fn at(path: Option<&str>) -> Self {
        Self(path.map(PathBuf::from))
    }

    pub fn title(&self) -> Option<String> {
        let mut title = Title::default();
        for line in self.open()?.split(b'\n').map_while(Result::ok) {
            title.note(&line);
        }
        title.best()
    }

    /// Waits until the call begins to run, which shows that the terminal allowed it.
    pub fn call_starts(&self, call: Arc<Call>) -> impl Future<Output = ()> + use<> {
        let mut reader = self.open();
        // An earlier call may have had the same input.
        reader.take_if(|reader| reader.seek(SeekFrom::End(0)).is_err());
        until_row(reader, move |row| row.starts(&call))
    }

    /// Waits until another prompt follows the one with this id.
    pub fn goes_on_from(&self, prompt: Option<String>) -> impl Future<Output = ()> + use<> {
        let mut is_reached = false;
        until_row(self.open(), move |row| {
            let Some(of_row) = row.prompt() else {
                return false;
            };
            let is_same = Some(of_row) == prompt.as_deref();
            is_reached |= is_same;
            is_reached && !is_same
        })
    }

    fn open(&self) -> Option<BufReader<File>> {
        File::open(self.0.as_ref()?).ok().map(BufReader::new)
    }
}

/// Whether a person can answer in the terminal, as nobody can under `claude -p`.
pub fn is_attended() -> bool {
    std::env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_none_or(|value| value != "0")
}

/// How many turns in a row a hook may begin. Claude Code keeps a later reply until somebody types.
pub fn wake_limit() -> usize {
    match std::env::var(WAKE_LIMIT).ok().and_then(|n| n.parse().ok()) {
        Some(0) => usize::MAX,
        limit => limit.unwrap_or(8),
    }
}

/// Waits until Claude Code's record of its own state says that no dialog is open.
pub async fn dialog_closes() {
    while status().is_none_or(|status| status == "waiting") {
        sleep(POLL_EVERY).await;
    }
}

fn status() -> Option<Value> {
    let folder = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let folder = folder.or_else(|| Some(files::home().ok()?.join(".claude")))?;
    let process: u32 = std::env::var("CLAUDE_PID").ok()?.parse().ok()?;
    let record = fs::read(folder.join(format!("sessions/{process}.json"))).ok()?;
    let mut record: Value = serde_json::from_slice(&record).ok()?;
    Some(record.get_mut("status")?.take())
}

/// Follows the file until a row is the wanted one. With no file, it never returns.
async fn until_row(reader: Option<BufReader<File>>, mut is_wanted: impl FnMut(&Row) -> bool) {
    let mut line = Vec::new();
    if let Some(mut reader) = reader {
        while reader.read_until(b'\n', &mut line).is_ok() {
            if !line.ends_with(b"\n") {
                sleep(POLL_EVERY).await;
            } else if is_wanted(&Row::read(&std::mem::take(&mut line))) {
                return;
            }
        }
    }
    std::future::pending().await
}
