//! A store in memory, with no thread of its own. It passes the store suite.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use askbridge_core::{Ask, AskId, DeliveryState, Entry, Place, Timestamp};
use askbridge_store::{
    Alias, Batch, Cursor, DueJobs, Event, Job, JobChange, Key, Lane, Query, Record, Store,
    StoreError, Stored, TakenJob, Task, Version, Wakeup,
};
use async_trait::async_trait;
use tokio::sync::broadcast;

use crate::world::lock;

pub struct MemoryStore {
    state: Mutex<State>,
    wakeups: broadcast::Sender<Wakeup>,
}

#[derive(Default)]
struct State {
    records: HashMap<Key, Stored<Record>>,
    aliases: HashMap<Alias, AskId>,
    history: Vec<(AskId, Entry)>,
    events: BTreeMap<String, Event>,
    jobs: BTreeMap<String, Row>,
    /// The leases by job name. A lease stays in force when its job is put again or removed.
    leases: HashMap<String, Lease>,
    counter: u64,
}

struct Row {
    job: Job,
    attempts: u32,
    number: u64,
}

struct Lease {
    until: Timestamp,
    ticket: u64,
    /// The job's number when it was taken.
    number: u64,
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self {
            state: Mutex::default(),
            wakeups: broadcast::channel(256).0,
        }
    }
}

impl MemoryStore {
    pub(crate) fn tasks(&self) -> Vec<Task> {
        lock(&self.state)
            .jobs
            .values()
            .map(|row| row.job.task.clone())
            .collect()
    }

    /// Ends every lease, as a restart of the process does.
    pub(crate) fn lapse_leases(&self) {
        lock(&self.state)
            .leases
            .values_mut()
            .for_each(|lease| lease.until = Timestamp::EPOCH);
    }
}

impl State {
    fn next(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn asks(&self) -> impl Iterator<Item = (Version, &Ask)> {
        self.records
            .values()
            .filter_map(|stored| match &stored.value {
                Record::Ask(ask) => Some((stored.version, &**ask)),
                _ => None,
            })
    }

    fn check(&self, batch: &Batch) -> Result<(), StoreError> {
        for (alias, id) in &batch.aliases {
            if alias.is_unique() && self.aliases.get(alias).is_some_and(|holder| holder != id) {
                return Err(StoreError::AliasTaken(alias.clone()));
            }
        }
        let written = batch
            .records
            .iter()
            .map(|(record, version)| (record.key(), *version));
        let removed = batch
            .removed
            .iter()
            .map(|(id, version)| (Key::Ask(id.clone()), Some(*version)));
        if written
            .chain(removed)
            .any(|(key, version)| self.records.get(&key).map(|s| s.version) != version)
        {
            return Err(StoreError::Conflict);
        }
        let Some((agent, most)) = &batch.max_open else {
            return Ok(());
        };
        let mut asks: HashMap<&AskId, &Ask> = self.asks().map(|(_, ask)| (&ask.id, ask)).collect();
        for (record, _) in &batch.records {
            if let Record::Ask(ask) = record {
                asks.insert(&ask.id, ask);
            }
        }
        let open = asks
            .values()
            .filter(|ask| ask.is_open() && ask.agent == *agent);
        (open.count() as u64 <= *most)
            .then_some(())
            .ok_or(StoreError::TooManyOpen)
    }

    fn apply(&mut self, batch: Batch) {
        for (id, _) in &batch.removed {
            self.records.retain(
                |key, _| !matches!(key, Key::Ask(ask) | Key::Content { ask, .. } if ask == id),
            );
            self.aliases.retain(|_, ask| ask != id);
            self.history.retain(|(ask, _)| ask != id);
            self.jobs.retain(|_, row| row.job.task.ask() != Some(id));
        }
        for (value, _) in batch.records {
            let version = Version(self.next());
            self.records.insert(value.key(), Stored { version, value });
        }
        self.aliases.extend(batch.aliases);
        self.history.extend(batch.history);
        for event in batch.events {
            let cursor = format!("{:016x}", self.next());
            self.events.insert(cursor, event);
        }
        for change in batch.jobs {
            let (attempts, number) = (0, self.next());
            match change {
                JobChange::Put(job) => self.jobs.insert(
                    job.task.name(),
                    Row {
                        job,
                        attempts,
                        number,
                    },
                ),
                JobChange::Remove(task) => self.jobs.remove(&task.name()),
            };
        }
    }
}

fn owned((version, ask): (Version, &Ask)) -> Stored<Ask> {
    let value = ask.clone();
    Stored { version, value }
}

#[async_trait]
impl Store for MemoryStore {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let (mut state, wakeups) = (lock(&self.state), batch.wakeups());
        state.check(&batch)?;
        state.apply(batch);
        wakeups
            .into_iter()
            .for_each(|wakeup| drop(self.wakeups.send(wakeup)));
        Ok(())
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored<Record>>, StoreError> {
        Ok(lock(&self.state).records.get(key).cloned())
    }

    async fn find(&self, alias: &Alias) -> Result<Option<AskId>, StoreError> {
        Ok(lock(&self.state).aliases.get(alias).cloned())
    }

    async fn list(&self, query: &Query) -> Result<Vec<Stored<Ask>>, StoreError> {
        let state = lock(&self.state);
        let is_wanted = |(_, ask): &(Version, &Ask)| {
            query.agent.iter().all(|agent| *agent == ask.agent)
                && query.bindings.iter().all(|all| all.contains(&ask.binding))
                && (query.context.is_none() || query.context == ask.request.context)
                && query
                    .status
                    .map_or(!ask.is_notification(), |status| status == ask.status())
                && query
                    .after
                    .iter()
                    .all(|id| *id != ask.id && (*id < ask.id) == query.oldest_first)
        };
        let mut asks: Vec<_> = state.asks().filter(is_wanted).collect();
        asks.sort_by_key(|(_, ask)| &ask.id);
        if !query.oldest_first {
            asks.reverse();
        }
        Ok(asks.into_iter().take(query.limit).map(owned).collect())
    }

    async fn list_at(
        &self,
        connection: &str,
        place: &Place,
        settled_since: Timestamp,
        limit: usize,
    ) -> Result<Vec<Stored<Ask>>, StoreError> {
        let state = lock(&self.state);
        let is_here = |(_, ask): &(Version, &Ask)| {
            ask.deliveries.iter().any(|d| {
                let is_due = ask.is_open() && d.state == DeliveryState::Queued;
                d.destination.connection == connection
                    && d.place == *place
                    && (is_due || d.mains().next().is_some())
            }) && ask
                .outcome
                .iter()
                .all(|outcome| outcome.at >= settled_since)
        };
        let mut asks: Vec<_> = state.asks().filter(is_here).collect();
        asks.sort_by_key(|(_, ask)| (ask.outcome.as_ref().map(|outcome| outcome.at), &ask.id));
        let (open, settled): (Vec<_>, Vec<_>) =
            asks.into_iter().partition(|(_, ask)| ask.is_open());
        let found = open
            .into_iter()
            .take(limit)
            .chain(settled.into_iter().rev().take(limit));
        Ok(found.map(owned).collect())
    }

    async fn history(&self, ask: &AskId) -> Result<Vec<Entry>, StoreError> {
        let state = lock(&self.state);
        let own = state.history.iter().filter(|(id, _)| id == ask);
        Ok(own.map(|(_, entry)| entry.clone()).collect())
    }

    async fn events(
        &self,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Vec<(Cursor, Event)>, StoreError> {
        let state = lock(&self.state);
        let later = state
            .events
            .iter()
            .filter(|(cursor, _)| after.is_none_or(|after| after.0 < **cursor));
        Ok(later
            .take(limit)
            .map(|(cursor, event)| (Cursor(cursor.clone()), event.clone()))
            .collect())
    }

    async fn latest_cursor(&self) -> Result<Cursor, StoreError> {
        Ok(Cursor(format!("{:016x}", lock(&self.state).counter)))
    }

    async fn lanes(&self) -> Result<Vec<Lane>, StoreError> {
        let mut lanes = Vec::new();
        for row in lock(&self.state).jobs.values() {
            if !lanes.contains(&row.job.lane) {
                lanes.push(row.job.lane.clone());
            }
        }
        Ok(lanes)
    }

    async fn take_jobs(
        &self,
        lane: &Lane,
        now: Timestamp,
        lease: Duration,
        limit: usize,
    ) -> Result<DueJobs, StoreError> {
        let State {
            jobs,
            leases,
            counter,
            ..
        } = &mut *lock(&self.state);
        let mut rows: Vec<_> = jobs
            .iter()
            .filter(|(_, row)| row.job.lane == *lane)
            .collect();
        rows.sort_by_key(|(_, row)| (Reverse(row.job.priority), row.job.due, row.number));
        let mut due_jobs = DueJobs::default();
        for (name, row) in rows {
            let free_at = leases
                .get(name)
                .map_or(row.job.due, |lease| lease.until.max(row.job.due));
            if free_at > now || due_jobs.jobs.len() == limit {
                due_jobs.next_at = Some(due_jobs.next_at.map_or(free_at, |at| at.min(free_at)));
                due_jobs.awaits_lease |= leases.get(name).is_some_and(|lease| lease.until > now);
                continue;
            }
            *counter += 1;
            let (until, ticket, number) = (now + lease, *counter, row.number);
            due_jobs.jobs.push(TakenJob {
                job: row.job.clone(),
                attempts: row.attempts,
                interrupted: leases
                    .insert(
                        name.clone(),
                        Lease {
                            until,
                            ticket,
                            number,
                        },
                    )
                    .is_some(),
                ticket,
            });
        }
        Ok(due_jobs)
    }

    async fn release(&self, job: &TakenJob, retry_at: Option<Timestamp>) -> Result<(), StoreError> {
        let (mut state, name) = (lock(&self.state), job.job.task.name());
        if state
            .leases
            .get(&name)
            .is_none_or(|lease| lease.ticket != job.ticket)
        {
            return Ok(());
        }
        let number = state.leases.remove(&name).map(|lease| lease.number);
        match (
            state
                .jobs
                .get_mut(&name)
                .filter(|row| Some(row.number) == number),
            retry_at,
        ) {
            (Some(row), Some(at)) => (row.job.due, row.attempts) = (at, row.attempts + 1),
            (Some(_), None) => drop(state.jobs.remove(&name)),
            (None, _) => {}
        }
        Ok(())
    }

    async fn abandon(&self, job: &TakenJob) {
        let mut state = lock(&self.state);
        let lease = state.leases.get_mut(&job.job.task.name());
        if let Some(lease) = lease.filter(|lease| lease.ticket == job.ticket) {
            lease.until = Timestamp::EPOCH;
        }
    }

    async fn purge(&self, now: Timestamp, limit: usize) -> Result<usize, StoreError> {
        let records = &mut lock(&self.state).records;
        let lapsed =
            records.extract_if(|_, stored| stored.value.keep_until().is_some_and(|at| at < now));
        Ok(lapsed.take(limit).count())
    }

    async fn purge_events(&self, before: Timestamp, limit: usize) -> Result<usize, StoreError> {
        let events = &mut lock(&self.state).events;
        let old = events
            .values()
            .take(limit)
            .take_while(|event| event.at < before)
            .count();
        (0..old).for_each(|_| drop(events.pop_first()));
        Ok(old)
    }

    async fn open_count(&self) -> Result<u64, StoreError> {
        Ok(lock(&self.state)
            .asks()
            .filter(|(_, ask)| ask.is_open())
            .count() as u64)
    }

    fn wakeups(&self) -> broadcast::Receiver<Wakeup> {
        self.wakeups.subscribe()
    }
}
