//! The embedded store.
//!
//! One thread writes, in groups that share one sync of a journal. Readers see a group once that is
//! done, and never wait for the disk. A checkpoint later moves the journal's rows into sled.
//!
//! Rows lie in layers, and the upper one wins: a transaction, its group, the table's recent
//! changes, those that a checkpoint is folding, and the blocks in sled.

mod backing;
mod block;
mod blocks;
mod cache;
mod checkpoint;
mod checksums;
mod damage;
mod disk;
mod export;
mod group;
mod import;
mod jobs;
mod journal;
mod keys;
mod layer;
mod read;
mod remove;
mod rows;
mod snapshot;
mod space;
mod table;
#[cfg(test)]
mod tests;
mod write;
mod writer;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use askbridge_core::{Ask, AskId, Entry, Place, Timestamp};
use async_trait::async_trait;
use tokio::sync::{RwLock, broadcast, oneshot};

use crate::{
    Alias, Batch, Cursor, DueJobs, Event, Gap, Key, Lane, Query, Record, Store, StoreError, Stored,
    TakenJob, Wakeup,
};
use disk::Disk;
pub use disk::OpenError;
use jobs::Leases;
use table::Table;
use write::Prepared;
use writer::{Operation, WriteRequest, Writer};

pub struct SledStore {
    shared: Arc<Shared>,
    requests: Option<mpsc::Sender<WriteRequest>>,
    writer: Option<JoinHandle<()>>,
}

struct Shared {
    /// The table. After a failed write, this holds the error until the database has been opened
    /// again.
    table: RwLock<Result<Table, StoreError>>,
    leases: Leases,
    wakeups: broadcast::Sender<Wakeup>,
}

impl SledStore {
    /// Opens the store in `folder`, creating it if need be, and locks it against other processes.
    pub fn open(folder: &Path) -> Result<Self, OpenError> {
        let disk = Disk::lock(folder)?;
        let (table, journal) = disk.open()?;
        let unreadable = |error: StoreError| OpenError::Other(folder.to_owned(), error.to_string());
        let shared = Arc::new(Shared {
            leases: Leases::new(table.sequence().map_err(unreadable)?),
            table: RwLock::new(Ok(table)),
            wakeups: broadcast::channel(4096).0,
        });
        let (requests, receiver) = mpsc::channel();
        let writer = Writer::new(Arc::clone(&shared), disk, journal);
        let writer = std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || writer.run(&receiver))
            .map_err(|error| OpenError::io(folder, &error))?;
        Ok(Self {
            shared,
            requests: Some(requests),
            writer: Some(writer),
        })
    }

    /// Whether a store was ever opened in `folder`.
    pub fn exists(folder: &Path) -> bool {
        folder.join("format").exists() || folder.join("sled").exists()
    }

    /// Records that the process is stopping cleanly, so that the next start takes no damage for a
    /// torn write. Dropping the store does the same.
    pub async fn stop(&self) {
        drop(self.write(Operation::Stop).await);
    }

    async fn read<T>(
        &self,
        read: impl FnOnce(&Table) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let table = self.shared.table.read().await;
        read(table.as_ref().map_err(StoreError::clone)?)
    }

    async fn write(&self, operation: Operation) -> Result<usize, StoreError> {
        let stopped = || StoreError::Unavailable("its writer has stopped".to_owned());
        let (reply, result) = oneshot::channel();
        let requests = self.requests.as_ref().ok_or_else(stopped)?;
        requests
            .send(WriteRequest { operation, reply })
            .map_err(|_| stopped())?;
        result.await.map_err(|_| stopped())?
    }
}

impl Shared {
    /// Locks the table for writing. This blocks, so only the store's own threads may call it.
    fn with_table<T>(&self, change: impl FnOnce(&mut Table) -> T) -> Result<T, StoreError> {
        let mut table = self.table.blocking_write();
        Ok(change(table.as_mut().map_err(|error| error.clone())?))
    }
}

/// Waits for the writer, so that the folder is unlocked when this returns.
impl Drop for SledStore {
    fn drop(&mut self) {
        self.requests = None;
        if let Some(writer) = self.writer.take() {
            drop(writer.join());
        }
    }
}

#[async_trait]
impl Store for SledStore {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let prepared = Prepared::new(batch)?;
        self.write(Operation::Commit(Box::new(prepared)))
            .await
            .map(drop)
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored<Record>>, StoreError> {
        let name = keys::record(key);
        self.read(|table| read::load(table, &name)).await
    }

    async fn find(&self, alias: &Alias) -> Result<Option<AskId>, StoreError> {
        let key = keys::alias(alias);
        self.read(|table| table.get(&key)).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Stored<Ask>>, StoreError> {
        self.read(|table| read::list(table, query)).await
    }

    async fn list_at(
        &self,
        connection: &str,
        place: &Place,
        settled_since: Timestamp,
        limit: usize,
    ) -> Result<Vec<Stored<Ask>>, StoreError> {
        self.read(|table| read::list_at(table, connection, place, settled_since, limit))
            .await
    }

    async fn history(&self, ask: &AskId) -> Result<Vec<Entry>, StoreError> {
        self.read(|table| read::history(table, ask)).await
    }

    async fn events(
        &self,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Vec<(Cursor, Event)>, StoreError> {
        self.read(|table| read::events(table, after, limit)).await
    }

    async fn latest_cursor(&self) -> Result<Cursor, StoreError> {
        self.read(read::latest_cursor).await
    }

    async fn gap(&self, cursor: &Cursor) -> Result<Option<Gap>, StoreError> {
        self.read(|table| read::gap(table, cursor)).await
    }

    async fn probe(&self) -> Result<(), StoreError> {
        self.read(|table| table.backing.blocks.health()).await?;
        self.write(Operation::Probe).await.map(drop)
    }

    async fn lanes(&self) -> Result<Vec<Lane>, StoreError> {
        self.read(jobs::lanes).await
    }

    async fn take_jobs(
        &self,
        lane: &Lane,
        now: Timestamp,
        lease: Duration,
        limit: usize,
    ) -> Result<DueJobs, StoreError> {
        let take = |table: &Table| self.shared.leases.take_jobs(table, lane, now, lease, limit);
        self.read(take).await
    }

    async fn release(&self, job: &TakenJob, retry_at: Option<Timestamp>) -> Result<(), StoreError> {
        // A timer is often removed by the commit that records its work, which leaves nothing to sync.
        let end_if_gone = |table: &Table| self.shared.leases.end_if_gone(table, job);
        if self.read(end_if_gone).await == Ok(true) {
            return Ok(());
        }
        let operation = Operation::Release(Box::new(job.clone()), retry_at);
        self.write(operation).await.map(drop)
    }

    async fn forget(&self, job: &TakenJob) -> Result<(), StoreError> {
        self.shared.leases.end(job);
        Ok(())
    }

    async fn abandon(&self, job: &TakenJob) {
        self.shared.leases.lapse(job);
    }

    async fn purge(&self, now: Timestamp, limit: usize) -> Result<usize, StoreError> {
        self.write(Operation::Purge { now, limit }).await
    }

    async fn purge_events(&self, before: Timestamp, limit: usize) -> Result<usize, StoreError> {
        self.write(Operation::PurgeEvents { before, limit }).await
    }

    async fn open_count(&self) -> Result<u64, StoreError> {
        self.read(read::open_count).await
    }

    fn wakeups(&self) -> broadcast::Receiver<Wakeup> {
        self.shared.wakeups.subscribe()
    }
}
