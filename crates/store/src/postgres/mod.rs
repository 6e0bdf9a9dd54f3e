//! The store that several nodes share.
//!
//! Every call is one statement, so a node that is paused or cut off never holds a lock.

mod backup;
mod database;
mod jobs;
mod leases;
mod node;
mod pool;
mod pooler;
mod read;
mod schema;
mod tls;
mod url;
mod write;

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, AskId, Entry, Place, Timestamp};
use async_trait::async_trait;
use tokio::sync::broadcast;
use tokio::task::JoinHandle;

use crate::{
    Alias, Batch, Cursor, DueJobs, Event, Gap, Key, Lane, Peers, Query, Record, Store, StoreError,
    Stored, TakenJob, Wakeup,
};
pub use database::{Database, DatabaseError};
use node::Node;
use pool::Pool;

pub struct PostgresStore {
    pool: Pool,
    node: Arc<Node>,
    heartbeat: JoinHandle<()>,
}

impl PostgresStore {
    /// Creates or upgrades the tables if need be, and joins the nodes that use them.
    pub async fn open(database: &Database) -> Result<Self, DatabaseError> {
        let tls = database.tls()?;
        schema::migrate(&mut database.connect().await?).await?;
        let (node, heartbeat) = Node::join(database).await?;
        Ok(Self {
            pool: Pool::new(database, tls, Arc::clone(&node)),
            node,
            heartbeat,
        })
    }

    /// The database's time, which is the same on every node.
    pub fn now(&self) -> Timestamp {
        self.node.now()
    }

    /// Hands this node's leases and jobs to the others at once, without waiting for them to expire.
    pub async fn leave(&self) -> Result<(), StoreError> {
        self.heartbeat.abort();
        let sql = "
            WITH gone AS (DELETE FROM nodes WHERE id = $1),
                 ended AS (DELETE FROM leases WHERE node = $1)
            SELECT pg_notify('askbridge', $2)";
        let wakeup = self.node.payload(&Wakeup::Everything);
        self.pool
            .run(sql, &[&self.node.id, &wakeup])
            .await
            .map(drop)
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        self.heartbeat.abort();
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        write::commit(self, &batch).await
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored<Record>>, StoreError> {
        read::load(&self.pool, key).await
    }

    async fn find(&self, alias: &Alias) -> Result<Option<AskId>, StoreError> {
        read::find(&self.pool, alias).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Stored<Ask>>, StoreError> {
        read::list(&self.pool, query).await
    }

    async fn list_at(
        &self,
        connection: &str,
        place: &Place,
        settled_since: Timestamp,
        limit: usize,
    ) -> Result<Vec<Stored<Ask>>, StoreError> {
        read::list_at(&self.pool, connection, place, settled_since, limit).await
    }

    async fn history(&self, ask: &AskId) -> Result<Vec<Entry>, StoreError> {
        read::history(&self.pool, ask).await
    }

    async fn events(
        &self,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Vec<(Cursor, Event)>, StoreError> {
        read::events(&self.pool, after, limit).await
    }

    async fn latest_cursor(&self) -> Result<Cursor, StoreError> {
        let sql =
            "SELECT greatest(number, (SELECT max(number) FROM events)) FROM last_purged_event";
        self.pool.number(sql, &[]).await.map(Cursor::at)
    }

    async fn gap(&self, cursor: &Cursor) -> Result<Option<Gap>, StoreError> {
        read::gap(&self.pool, cursor).await
    }

    async fn lanes(&self) -> Result<Vec<Lane>, StoreError> {
        jobs::lanes(self).await
    }

    async fn take_jobs(
        &self,
        lane: &Lane,
        now: Timestamp,
        lease: Duration,
        limit: usize,
    ) -> Result<DueJobs, StoreError> {
        jobs::take_jobs(self, lane, now, lease, limit).await
    }

    async fn release(&self, job: &TakenJob, retry_at: Option<Timestamp>) -> Result<(), StoreError> {
        jobs::release(self, job, retry_at).await
    }

    /// The lease was part of the job's row.
    async fn forget(&self, _job: &TakenJob) -> Result<(), StoreError> {
        Ok(())
    }

    async fn abandon(&self, job: &TakenJob) {
        jobs::abandon(self, job).await;
    }

    async fn purge(&self, now: Timestamp, limit: usize) -> Result<usize, StoreError> {
        write::purge(&self.pool, now, limit).await
    }

    async fn purge_events(&self, before: Timestamp, limit: usize) -> Result<usize, StoreError> {
        write::purge_events(&self.pool, before, limit).await
    }

    async fn open_count(&self) -> Result<u64, StoreError> {
        let sql = "SELECT count(*) FROM records WHERE status = 'pending'";
        self.pool.number(sql, &[]).await
    }

    fn wakeups(&self) -> broadcast::Receiver<Wakeup> {
        self.node.wakeups.subscribe()
    }

    fn peers(&self) -> Option<&dyn Peers> {
        Some(self)
    }
}

fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
