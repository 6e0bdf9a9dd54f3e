//! Moving what the journal holds into the blocks, on a thread of its own.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use super::Shared;
use super::backing::has_room;
use super::disk::Disk;
use super::journal::{self, Journal};
use crate::StoreError;

/// The journal's size at which a checkpoint is due. It limits what a start replays, and the memory
/// that recent changes take.
const JOURNAL_BYTES: u64 = 8 * 1024 * 1024;
/// The journal's age at which a checkpoint is due, so that a quiet bridge does not keep deleted
/// data for weeks.
const JOURNAL_AGE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Checkpoints(Option<JoinHandle<Result<(), StoreError>>>);

impl Checkpoints {
    /// Starts a checkpoint if one is due. If the previous checkpoint has fallen far behind, this
    /// waits for it.
    pub fn start_if_due(
        &mut self,
        shared: &Arc<Shared>,
        disk: &Disk,
        journal: &mut Journal,
    ) -> Result<(), StoreError> {
        let is_running = self.0.as_ref().is_some_and(|last| !last.is_finished());
        if is_running && journal.bytes() < 2 * JOURNAL_BYTES {
            return Ok(());
        }
        self.finish()?;
        let is_due = journal.bytes() >= JOURNAL_BYTES || journal.age() >= JOURNAL_AGE;
        if is_due && has_room(disk.folder()) {
            self.start(shared, disk, journal)
        } else {
            Ok(())
        }
    }

    pub fn start(
        &mut self,
        shared: &Arc<Shared>,
        disk: &Disk,
        journal: &mut Journal,
    ) -> Result<(), StoreError> {
        // If the previous checkpoint ran out of room, its layer is still there, and is folded
        // again.
        if shared.with_table(|table| table.folding.is_empty())? {
            journal.rotate()?;
            shared.with_table(|table| table.freeze())?;
        }
        let (layer, backing) =
            shared.with_table(|table| (Arc::clone(&table.folding), Arc::clone(&table.backing)))?;
        let (shared, folder, through) = (Arc::clone(shared), disk.journal(), journal.closed());
        let run = move || {
            if backing.fold(&layer)? {
                backing.mark_folded(through)?;
                shared.with_table(|table| table.folding = Arc::default())?;
                journal::remove_through(&folder, through)?;
            }
            Ok(())
        };
        let thread = std::thread::Builder::new().name("checkpoint".to_owned());
        self.0 = Some(thread.spawn(run)?);
        Ok(())
    }

    /// Waits for the running checkpoint, if there is one.
    pub fn finish(&mut self) -> Result<(), StoreError> {
        let broke = |_| Err(StoreError::Unavailable("a checkpoint broke off".to_owned()));
        self.0
            .take()
            .map_or(Ok(()), |last| last.join().unwrap_or_else(broke))
    }
}
