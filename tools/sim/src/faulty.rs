//! One process's view of the store: slow, failing, and silent once that process has crashed.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{
    Ask, AskId, Entry, EntryKind, EventKind, Overdue, Place, ReadUpTo, Timestamp,
};
use askbridge_store::{
    Alias, Batch, Cursor, DueJobs, Event, JobChange, Key, Lane, Query, Record, Store, StoreError,
    Stored, TakenJob, Task, Wakeup,
};
use async_trait::async_trait;
use tokio::sync::broadcast;

use crate::node::Life;
use crate::{MemoryStore, Planted};

pub struct FaultyStore {
    pub disk: Arc<MemoryStore>,
    pub life: Life,
}

impl FaultyStore {
    /// A call may fail before it happens, or happen and then report a time-out.
    async fn call<T>(
        &self,
        name: &str,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let world = &self.life.world;
        let fail = async |how: &str| {
            world.note(format!("store: {name} {how}"));
            self.life.pause(300).await;
            Err(StoreError::Unavailable(how.to_owned()))
        };
        self.lag().await;
        if world.now() < world.machine().store_down_until {
            return Err(StoreError::Unavailable("down".to_owned()));
        }
        if world.strikes() && world.below(3) == 0 {
            return fail("failed").await;
        }
        let result = call.await;
        self.lag().await;
        if world.strikes() && world.below(3) == 0 {
            fail("happened, and then timed out").await
        } else {
            result
        }
    }

    /// Most calls take no time, which keeps a seed cheap.
    async fn lag(&self) {
        if self.life.over.is_cancelled() || self.life.world.below(4) == 0 {
            self.life.pause(8).await;
        }
    }

    async fn write(&self, mut batch: Batch) -> Result<(), StoreError> {
        let world = &self.life.world;
        let resolves = batch.events.iter().any(|e| e.kind == EventKind::Resolved);
        if world.now() < world.machine().disk_full_until {
            return Err(StoreError::Unavailable("the disk is full".to_owned()));
        }
        match world.setting.planted {
            Some(Planted::IgnoreVersions) => {
                for (record, version) in batch.records.iter_mut().filter(|(_, v)| v.is_some()) {
                    *version = self
                        .disk
                        .load(&record.key())
                        .await?
                        .map(|stored| stored.version);
                }
            }
            Some(Planted::LeaveCardsOpen) if resolves => batch.jobs.retain(
                |job| !matches!(job, JobChange::Put(job) if matches!(job.task, Task::Sync { .. })),
            ),
            Some(Planted::ForgetInputs) => batch
                .records
                .retain(|(r, _)| !matches!(r, Record::Input(_))),
            _ => {}
        }
        let entries = batch.history.clone();
        self.disk.commit(batch).await?;
        for (ask, entry) in entries {
            let now = world.now();
            let mut ledger = world.ledger();
            let open = ledger.open.entry(ask.clone());
            let open = open.or_insert(now..Timestamp::MAX);
            if matches!(entry.what, EntryKind::Settled(_)) {
                open.end = now;
            }
            ledger
                .entries
                .entry(ask.clone())
                .or_default()
                .push((now, entry.clone()));
            drop(ledger);
            let (who, card) = (entry.actor.map(|actor| actor.name), entry.delivery);
            world.note(format!("{ask}: {:?} by {who:?} on {card:?}", entry.what));
        }
        Ok(())
    }

    /// Plants the bugs that change an ask as it is loaded.
    fn misremember(&self, ask: &mut Ask) {
        let comments = ask.comments.iter_mut();
        match self.life.world.setting.planted {
            Some(Planted::HoldFor30Seconds) => self.show_as_read(ask),
            Some(Planted::ForgetCommentKeys) => {
                comments.for_each(|comment| comment.idempotency = None)
            }
            Some(Planted::ShareDirectComments) => {
                comments.for_each(|comment| comment.private_to.clear())
            }
            Some(Planted::ForgetHolds) => drop(
                ask.held
                    .take_if(|held| held.until - ask.policy.undo < self.life.began_at),
            ),
            Some(Planted::ReleaseUnread) => {
                let now = self.life.world.clock();
                if let Some(held) = ask.held.as_mut().filter(|held| held.until <= now) {
                    held.overdue = Some(Overdue {
                        was_running: true,
                        tried: Duration::from_secs(86_400),
                        counted_at: now,
                    });
                }
            }
            Some(Planted::ForgetDownloads) if ask.overdue.is_some() => ask.downloading.clear(),
            _ => {}
        }
    }

    fn show_as_read(&self, ask: &mut Ask) {
        let (Some(overdue), Some(until)) = (&mut ask.overdue, ask.expires_at) else {
            return;
        };
        if self.life.world.clock() >= until.max(self.life.began_at) + Duration::from_secs(30) {
            overdue.was_running = true;
            for delivery in &mut ask.deliveries {
                delivery.needs_reading = false;
                delivery.read = Some(ReadUpTo {
                    until,
                    was_heard: true,
                    was_refused: false,
                });
            }
        }
    }
}

#[async_trait]
impl Store for FaultyStore {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        if self.life.world.has(Planted::AcknowledgeEarly) && batch.max_open.is_some() {
            let (disk, life) = (Arc::clone(&self.disk), self.life.clone());
            tokio::spawn(async move {
                life.pause(500).await;
                disk.commit(batch).await
            });
            return Ok(());
        }
        self.call("a commit", self.write(batch)).await
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored<Record>>, StoreError> {
        let mut stored = self.call("a load", self.disk.load(key)).await?;
        if let Some(Record::Ask(ask)) = stored.as_mut().map(|stored| &mut stored.value) {
            self.misremember(ask);
        }
        Ok(stored)
    }

    async fn find(&self, alias: &Alias) -> Result<Option<AskId>, StoreError> {
        self.call("a look-up", self.disk.find(alias)).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Stored<Ask>>, StoreError> {
        self.call("a list", self.disk.list(query)).await
    }

    async fn list_at(
        &self,
        connection: &str,
        place: &Place,
        settled_since: Timestamp,
        limit: usize,
    ) -> Result<Vec<Stored<Ask>>, StoreError> {
        self.call(
            "a list",
            self.disk.list_at(connection, place, settled_since, limit),
        )
        .await
    }

    async fn history(&self, ask: &AskId) -> Result<Vec<Entry>, StoreError> {
        self.call("a history", self.disk.history(ask)).await
    }

    async fn events(
        &self,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Vec<(Cursor, Event)>, StoreError> {
        self.call("a read of events", self.disk.events(after, limit))
            .await
    }

    async fn latest_cursor(&self) -> Result<Cursor, StoreError> {
        self.call("a read of events", self.disk.latest_cursor())
            .await
    }

    async fn lanes(&self) -> Result<Vec<Lane>, StoreError> {
        self.call("a list of lanes", self.disk.lanes()).await
    }

    async fn take_jobs(
        &self,
        lane: &Lane,
        now: Timestamp,
        lease: Duration,
        limit: usize,
    ) -> Result<DueJobs, StoreError> {
        let mut due_jobs = self
            .call(
                "a take of jobs",
                self.disk.take_jobs(lane, now, lease, limit),
            )
            .await?;
        if self.life.world.has(Planted::ForgetInterruptions) {
            due_jobs
                .jobs
                .iter_mut()
                .for_each(|job| job.interrupted = false);
        }
        Ok(due_jobs)
    }

    async fn release(&self, job: &TakenJob, retry_at: Option<Timestamp>) -> Result<(), StoreError> {
        self.call("a release", self.disk.release(job, retry_at))
            .await
    }

    async fn abandon(&self, job: &TakenJob) {
        self.life.pause(3).await;
        self.disk.abandon(job).await;
    }

    async fn purge(&self, now: Timestamp, limit: usize) -> Result<usize, StoreError> {
        self.call("a purge", self.disk.purge(now, limit)).await
    }

    async fn purge_events(&self, before: Timestamp, limit: usize) -> Result<usize, StoreError> {
        self.call("a purge", self.disk.purge_events(before, limit))
            .await
    }

    async fn open_count(&self) -> Result<u64, StoreError> {
        self.call("a count", self.disk.open_count()).await
    }

    fn wakeups(&self) -> broadcast::Receiver<Wakeup> {
        self.disk.wakeups()
    }
}
