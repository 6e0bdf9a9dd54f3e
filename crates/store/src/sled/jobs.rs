//! Jobs on disk, and their leases in memory: one process owns the store, so a lease ends with it.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use askbridge_core::Timestamp;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::group::Transaction;
use super::keys;
use super::table::Table;
use crate::json::{decode, encode};
use crate::{DueJobs, Job, JobChange, Lane, Priority, StoreError, TakenJob};

#[derive(Serialize, Deserialize)]
pub struct JobRow {
    pub job: Job,
    attempts: u32,
    /// The sequence number of the job's latest put, which tells a release whether the job was put
    /// again.
    number: u64,
    /// The sequence number of the job's latest release, or of its first put if it was never
    /// released.
    unreleased_since: u64,
}

pub struct Leases {
    /// The sequence number when the store was opened. An earlier process may have begun any job
    /// whose `unreleased_since` is no higher.
    opened_at: u64,
    state: Mutex<LeaseState>,
}

#[derive(Default)]
struct LeaseState {
    held: HashMap<String, Lease>,
    tickets: u64,
}

struct Lease {
    until: Timestamp,
    ticket: u64,
    /// The job's number when it was taken.
    number: u64,
}

impl Leases {
    pub fn new(opened_at: u64) -> Self {
        Self {
            opened_at,
            state: Mutex::default(),
        }
    }

    pub fn take_jobs(
        &self,
        table: &Table,
        lane: &Lane,
        now: Timestamp,
        lease: Duration,
        limit: usize,
    ) -> Result<DueJobs, StoreError> {
        let mut state = self.state();
        let mut due_jobs = DueJobs::default();
        for priority in Priority::HIGHEST_FIRST {
            for row in table.scan(&keys::queue(lane, priority), "", None) {
                let (order, key) = row?;
                let (due, key): (Timestamp, String) = (keys::parse_time(&order), decode(&key)?);
                let leased_until = state.held.get(&key).map(|lease| lease.until);
                let free_at = due.max(leased_until.unwrap_or(due));
                if free_at > now || due_jobs.jobs.len() == limit {
                    due_jobs.next_at = Some(due_jobs.next_at.map_or(free_at, |at| at.min(free_at)));
                    due_jobs.awaits_lease |= leased_until.is_some_and(|until| until > now);
                    if leased_until.is_none() {
                        break;
                    }
                } else if let Some(row) = table.get::<JobRow>(&key)? {
                    state.tickets += 1;
                    let (ticket, number, until) = (state.tickets, row.number, now + lease);
                    state.held.insert(
                        key,
                        Lease {
                            until,
                            ticket,
                            number,
                        },
                    );
                    due_jobs.jobs.push(TakenJob {
                        job: row.job,
                        attempts: row.attempts,
                        interrupted: leased_until.is_some()
                            || row.unreleased_since <= self.opened_at,
                        ticket,
                    });
                }
            }
        }
        Ok(due_jobs)
    }

    /// Stores the result of a release. The lease stays in force until [`Self::end`].
    pub fn release(
        &self,
        transaction: &mut Transaction<'_, '_>,
        taken: &TakenJob,
        retry_at: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let key = keys::job(&taken.job.task);
        let Some(taken_as) = self.state().lease(&key, taken).map(|lease| lease.number) else {
            return Ok(());
        };
        let Some(mut row) = remove_row(transaction, &key)? else {
            return Ok(());
        };
        if row.number == taken_as {
            let Some(retry_at) = retry_at else {
                return Ok(());
            };
            row.job.due = retry_at;
            row.attempts += 1;
        }
        row.unreleased_since = transaction.next_number();
        insert(transaction, key, &row)
    }

    /// Ends the lease of a job that is no longer stored, and says whether that was so.
    pub fn end_if_gone(&self, table: &Table, taken: &TakenJob) -> Result<bool, StoreError> {
        let is_gone = table.bytes(&keys::job(&taken.job.task))?.is_none();
        if is_gone {
            self.end(taken);
        }
        Ok(is_gone)
    }

    /// Lets the job be taken again at once, as interrupted.
    pub fn lapse(&self, taken: &TakenJob) {
        if let Some(lease) = self.state().lease(&keys::job(&taken.job.task), taken) {
            lease.until = Timestamp::EPOCH;
        }
    }

    pub fn end(&self, taken: &TakenJob) {
        let (key, mut state) = (keys::job(&taken.job.task), self.state());
        if state.lease(&key, taken).is_some() {
            state.held.remove(&key);
        }
    }

    fn state(&self) -> MutexGuard<'_, LeaseState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LeaseState {
    /// The lease under which `taken` runs, or `None` if the job has been taken again since.
    fn lease(&mut self, key: &str, taken: &TakenJob) -> Option<&mut Lease> {
        self.held
            .get_mut(key)
            .filter(|lease| lease.ticket == taken.ticket)
    }
}

pub fn apply(transaction: &mut Transaction<'_, '_>, job: &JobChange) -> Result<(), StoreError> {
    match job {
        JobChange::Remove(task) => remove(transaction, &keys::job(task)),
        JobChange::Put(job) => {
            let key = keys::job(&job.task);
            let old = remove_row(transaction, &key)?;
            let number = transaction.next_number();
            let row = JobRow {
                job: job.clone(),
                attempts: 0,
                number,
                unreleased_since: old.map_or(number, |old| old.unreleased_since),
            };
            insert(transaction, key, &row)
        }
    }
}

pub fn remove(transaction: &mut Transaction<'_, '_>, key: &str) -> Result<(), StoreError> {
    remove_row(transaction, key).map(drop)
}

/// Reads one job of each queue, and skips the rest of that queue.
pub fn lanes(table: &Table) -> Result<Vec<Lane>, StoreError> {
    let mut lanes = Vec::new();
    let mut from = String::new();
    while let Some(row) = table.scan(keys::DUE, &from, None).next() {
        let (order, key) = row?;
        let row = table.get::<JobRow>(&decode::<String>(&key)?)?;
        lanes.extend(row.map(|row| row.job.lane));
        from = format!(
            "{}/{}",
            order.split('/').next().unwrap_or_default(),
            keys::LAST
        );
    }
    Ok(lanes.into_iter().unique().collect())
}

fn remove_row(
    transaction: &mut Transaction<'_, '_>,
    key: &str,
) -> Result<Option<JobRow>, StoreError> {
    let row = transaction.get::<JobRow>(key)?;
    if let Some(row) = &row {
        transaction.remove(key.to_owned());
        transaction.remove(order_key(row));
        if let Some(ask) = row.job.task.ask() {
            transaction.remove(keys::owned_by(ask, key));
        }
    }
    Ok(row)
}

fn insert(
    transaction: &mut Transaction<'_, '_>,
    key: String,
    row: &JobRow,
) -> Result<(), StoreError> {
    if let Some(ask) = row.job.task.ask() {
        transaction.add(keys::owned_by(ask, &key), &[]);
    }
    transaction.add(order_key(row), encode(&key)?.as_bytes());
    transaction.add(key, encode(row)?.as_bytes());
    Ok(())
}

fn order_key(row: &JobRow) -> String {
    let queue = keys::queue(&row.job.lane, row.job.priority);
    let due = keys::time(row.job.due);
    format!("{queue}{due}/{}", keys::number(row.number))
}
