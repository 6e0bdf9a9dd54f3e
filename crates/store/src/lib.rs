//! The store trait, its sled and PostgreSQL back ends, and backups.
//!
//! A store keeps records and enforces constraints. It decides nothing.

pub mod backup;
mod client_id;
mod events;
mod job;
mod json;
mod names;
mod postgres;
mod record;
mod sled;

use std::time::Duration;

use askbridge_core::{Ask, AskId, Entry, Place, Status, Timestamp};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;

pub use events::Gap;
pub use job::{
    Download, DueJobs, DueReminder, Job, JobChange, Lane, Notice, Priority, SharedReminder,
    TakenJob, Task,
};
pub use postgres::{Database, DatabaseError, PostgresStore};
pub use record::{
    Alias, ConnectionRecord, Content, Cursor, Event, FORMAT, Grant, InputRecord, Key, Paired,
    PairingRecord, Proof, Record, SignIn, SigningKey, Stored, TakenAs, Upload, Version,
};
pub use sled::{OpenError, SledStore};

/// Durable storage for asks, events and jobs. No reader sees a write before it is durable.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Writes all of the batch or none of it, and returns once it is durable.
    /// After [`StoreError::Unavailable`], it may still have been written.
    async fn commit(&self, batch: Batch) -> Result<(), StoreError>;

    async fn load(&self, key: &Key) -> Result<Option<Stored<Record>>, StoreError>;

    async fn find(&self, alias: &Alias) -> Result<Option<AskId>, StoreError>;

    async fn list(&self, query: &Query) -> Result<Vec<Stored<Ask>>, StoreError>;

    /// Asks with a card at one place: up to `limit` open ones, oldest first, and then up to
    /// `limit` that settled at `settled_since` or later, latest first. An open ask's card counts
    /// before its post is recorded, since people may see it by then.
    async fn list_at(
        &self,
        connection: &str,
        place: &Place,
        settled_since: Timestamp,
        limit: usize,
    ) -> Result<Vec<Stored<Ask>>, StoreError>;

    async fn history(&self, ask: &AskId) -> Result<Vec<Entry>, StoreError>;

    /// Reads the events after a cursor. No event will ever appear between two that were returned.
    async fn events(
        &self,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Vec<(Cursor, Event)>, StoreError>;

    /// The cursor that lies after every event so far.
    async fn latest_cursor(&self) -> Result<Cursor, StoreError>;

    /// Says why events are missing after a cursor, if any are. A store that keeps no record of that
    /// reports none.
    async fn gap(&self, _cursor: &Cursor) -> Result<Option<Gap>, StoreError> {
        Ok(None)
    }

    /// Fails if the store cannot be read, or knows that it could not take a new ask.
    async fn probe(&self) -> Result<(), StoreError> {
        self.events(None, 1).await.map(drop)
    }

    /// Every lane that holds a job.
    async fn lanes(&self) -> Result<Vec<Lane>, StoreError>;

    /// Leases up to `limit` of a lane's jobs that are due at `now`, highest priority first and then
    /// earliest first.
    async fn take_jobs(
        &self,
        lane: &Lane,
        now: Timestamp,
        lease: Duration,
        limit: usize,
    ) -> Result<DueJobs, StoreError>;

    /// Ends a lease and removes the job. With `retry_at`, the job is kept instead, with its
    /// priority, and is due again at that time. A job that was put again since it was taken stays
    /// as it was put.
    async fn release(&self, job: &TakenJob, retry_at: Option<Timestamp>) -> Result<(), StoreError>;

    /// Ends the lease of a job that its run's own commit has removed.
    async fn forget(&self, job: &TakenJob) -> Result<(), StoreError> {
        self.release(job, None).await
    }

    /// Gives a job up after a run that could not be recorded, so that it is marked `interrupted`
    /// when it is next taken. If this fails too, the lease's end has the same effect.
    async fn abandon(&self, job: &TakenJob);

    /// Removes up to `limit` records whose time to be kept has passed, and says how many.
    async fn purge(&self, now: Timestamp, limit: usize) -> Result<usize, StoreError>;

    /// Removes up to `limit` events from the start of the log, stopping at the first that happened
    /// at `before` or later, and says how many. Every cursor stays valid.
    async fn purge_events(&self, before: Timestamp, limit: usize) -> Result<usize, StoreError>;

    /// How many asks are open.
    async fn open_count(&self) -> Result<u64, StoreError>;

    /// Subscribes to the wakeups that say what a commit has changed. A wakeup may be lost.
    fn wakeups(&self) -> broadcast::Receiver<Wakeup>;

    /// The other nodes on this store. `None` if one process owns it, and so holds every lease.
    fn peers(&self) -> Option<&dyn Peers> {
        None
    }
}

/// The leases through which the nodes that share a store divide their work.
#[async_trait]
pub trait Peers: Send + Sync {
    /// Takes or renews a lease for `term`, and leaves `note` on it, unless another node holds it.
    async fn hold(&self, lease: &str, note: &str, term: Duration) -> Result<Holder, StoreError>;

    /// Whether any node holds a lease.
    async fn is_held(&self, lease: &str) -> Result<bool, StoreError>;

    /// The ticket of the latest job that some node is running in this lane.
    async fn running(&self, lane: &Lane) -> Result<Option<u64>, StoreError>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    ThisNode,
    Another { note: String },
}

#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The records to write. Each comes with the version that it replaces, or `None` if it must be
    /// new.
    pub records: Vec<(Record, Option<Version>)>,
    pub aliases: Vec<(Alias, AskId)>,
    pub history: Vec<(AskId, Entry)>,
    pub events: Vec<Event>,
    pub jobs: Vec<JobChange>,
    /// The asks to remove with their history, aliases, jobs and contents, each with the version
    /// that it must have. Their events stay in the log. Nothing else in the batch may concern them.
    pub removed: Vec<(AskId, Version)>,
    /// Refuses the batch if it would leave this agent with more open asks than this.
    pub max_open: Option<(String, u64)>,
}

/// Asks that match every filter given, in the order of their ids.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub agent: Option<String>,
    /// An ask matches if its binding is any of these.
    pub bindings: Option<Vec<String>>,
    pub context: Option<String>,
    /// With `None`, any status of an ask matches. A notification matches only its own status.
    pub status: Option<Status>,
    pub oldest_first: bool,
    /// The last id of the previous page.
    pub after: Option<AskId>,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wakeup {
    Ask(AskId),
    /// An ask has changed in a way that ends nobody's wait, as when its card is posted.
    Progress(AskId),
    Lane(Lane),
    /// A job in the timers' lane falls due at this time.
    Timer(Timestamp),
    /// Wakeups were missed, or another node has left work behind.
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    #[error("a record changed meanwhile")]
    Conflict,
    #[error("an alias is in use")]
    AliasTaken(Alias),
    #[error("the agent has too many open asks")]
    TooManyOpen,
    #[error("the disk that holds the data folder is full: free some space there")]
    Full,
    /// The reason never holds a record's content.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
            && self.aliases.is_empty()
            && self.history.is_empty()
            && self.events.is_empty()
            && self.jobs.is_empty()
            && self.removed.is_empty()
    }

    /// The wakeups that a store sends once the batch is durable.
    pub fn wakeups(&self) -> Vec<Wakeup> {
        let asks = self.records.iter().filter_map(|(record, _)| match record {
            Record::Ask(ask) if ask.has_news(Some(0)) => Some(Wakeup::Ask(ask.id.clone())),
            Record::Ask(ask) => Some(Wakeup::Progress(ask.id.clone())),
            _ => None,
        });
        let lanes = self.jobs.iter().filter_map(|change| match change {
            JobChange::Put(job) if job.lane == Lane::Timers => Some(Wakeup::Timer(job.due)),
            JobChange::Put(job) => Some(Wakeup::Lane(job.lane.clone())),
            JobChange::Remove(_) => None,
        });
        let removed = self.removed.iter().map(|(id, _)| Wakeup::Ask(id.clone()));
        // tokio first runs the task that was woken last, so a waiting agent is told before the
        // cards are updated.
        lanes.chain(asks).chain(removed).collect()
    }
}
