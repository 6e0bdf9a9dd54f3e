//! The thread that writes: apply a group, sync once, and only then reply.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use askbridge_core::Timestamp;
use tokio::sync::{RwLockWriteGuard, oneshot};

use super::Shared;
use super::disk::Disk;
use super::table::Table;
use super::write::{self, Prepared};
use crate::{Claimed, StoreError};

const LARGEST_GROUP: usize = 256;
const REOPEN_EVERY: Duration = Duration::from_secs(1);

/// Writes stop before the disk is really full, which sled does not survive gracefully. New asks
/// stop first, so that the open ones can still be answered.
const RESERVE: u64 = 1024 * 1024;
const RESERVE_FOR_ANSWERS: u64 = 2 * 1024 * 1024;

pub struct Order {
    pub change: Change,
    pub reply: oneshot::Sender<Result<usize, StoreError>>,
}

pub enum Change {
    Commit(Box<Prepared>),
    Release(Box<Claimed>, Option<Timestamp>),
    Purge { now: Timestamp, limit: usize },
    PurgeEvents { before: Timestamp, limit: usize },
}

pub fn run(shared: &Shared, mut disk: Disk, orders: &Receiver<Order>) {
    let mut reopen_at: Option<Instant> = None;
    loop {
        let wait = reopen_at.map_or(Duration::MAX, |at| at.duration_since(Instant::now()));
        let first = match orders.recv_timeout(wait) {
            Err(RecvTimeoutError::Disconnected) => break,
            first => first.ok(),
        };
        if reopen_at.is_some_and(|at| at <= Instant::now()) {
            reopen(shared, &mut disk);
            reopen_at = None;
        }
        let syncing = shared.syncing.blocking_write();
        let table = shared.table.blocking_write();
        let rest = orders.try_iter().take(LARGEST_GROUP);
        let group: Vec<Order> = first.into_iter().chain(rest).collect();
        let written = write_group(shared, &mut disk, table, &group);
        let results = written.unwrap_or_else(|error| {
            let mut table = shared.table.blocking_write();
            if table.is_ok() {
                tracing::error!(%error, "a write failed; the store will be opened again");
            }
            // Memory may now be ahead of the disk, so nothing more is read from it.
            *table = Err(error.clone());
            reopen_at.get_or_insert_with(|| Instant::now() + REOPEN_EVERY);
            vec![Err(error); group.len()]
        });
        drop(syncing);
        for (order, result) in group.into_iter().zip(results) {
            conclude(shared, order, result);
        }
    }
    *shared.table.blocking_write() = Err(StoreError::Unavailable("it is closed".to_owned()));
}

/// The outer error means that the database can no longer be trusted.
fn write_group(
    shared: &Shared,
    disk: &mut Disk,
    mut lock: RwLockWriteGuard<'_, Result<Table, StoreError>>,
    group: &[Order],
) -> Result<Vec<Result<usize, StoreError>>, StoreError> {
    let table = lock.as_mut().map_err(|error| error.clone())?;
    table.begin_group();
    let mut room = disk.free_bytes().unwrap_or(u64::MAX);
    let mut results = Vec::with_capacity(group.len());
    for Order { change, .. } in group {
        let (reserve, bytes) = change.needs();
        if room < reserve + bytes {
            results.push(Err(StoreError::Full));
            continue;
        }
        room -= bytes;
        let result = match change {
            Change::Commit(prepared) => write::commit(table, prepared).map(|()| 0),
            Change::Release(job, at) => shared.leases.release(table, job, *at).map(|()| 0),
            Change::Purge { now, limit } => super::remove::lapsed(table, *now, *limit),
            Change::PurgeEvents { before, limit } => super::remove::events(table, *before, *limit),
        };
        match result {
            Err(error @ (StoreError::Full | StoreError::Unavailable(_))) => return Err(error),
            result => results.push(result),
        }
    }
    table.write_staged()?;
    let lock = lock.downgrade();
    if results.iter().any(Result::is_ok) {
        disk.sync(lock.as_ref().map_err(StoreError::clone)?)?;
    }
    Ok(results)
}

fn conclude(shared: &Shared, order: Order, result: Result<usize, StoreError>) {
    match (order.change, &result) {
        (Change::Commit(prepared), Ok(_)) => {
            (prepared.hints.into_iter()).for_each(|hint| drop(shared.hints.send(hint)));
        }
        (Change::Release(job, _), Err(_)) => shared.leases.lapse(&job),
        _ => {}
    }
    drop(order.reply.send(result));
}

fn reopen(shared: &Shared, disk: &mut Disk) {
    if disk.free_bytes().is_some_and(|free| free < RESERVE) {
        return;
    }
    if let Ok(table) = disk.open() {
        tracing::info!("the store is open again");
        *shared.table.blocking_write() = Ok(table);
    }
}

impl Change {
    /// The space that must stay free, and a generous guess at what the change takes.
    fn needs(&self) -> (u64, u64) {
        const OVERHEAD: u64 = 8 * 1024;
        match self {
            Self::Commit(prepared) if prepared.adds_an_ask => (
                RESERVE + RESERVE_FOR_ANSWERS,
                OVERHEAD + 4 * prepared.bytes(),
            ),
            _ => (RESERVE, OVERHEAD),
        }
    }
}
