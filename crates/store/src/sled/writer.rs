//! The thread that writes. It checks a group of requests, syncs them once, and only then shows
//! their changes to readers and replies.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use askbridge_core::Timestamp;
use tokio::sync::oneshot;

use super::checkpoint::Checkpoints;
use super::disk::{self, Disk};
use super::group::Group;
use super::journal::Journal;
use super::layer::Layer;
use super::space::{Adds, RESERVE, Space};
use super::write::{self, Prepared};
use super::{Shared, remove};
use crate::{StoreError, TakenJob};

const LARGEST_GROUP: usize = 256;
const REOPEN_EVERY: Duration = Duration::from_secs(1);

/// The result of an operation. A purge gives how many things it removed, and the others give zero.
type Outcome = Result<usize, StoreError>;

pub struct WriteRequest {
    pub operation: Operation,
    pub reply: oneshot::Sender<Outcome>,
}

pub enum Operation {
    Commit(Box<Prepared>),
    Release(Box<TakenJob>, Option<Timestamp>),
    Purge {
        now: Timestamp,
        limit: usize,
    },
    PurgeEvents {
        before: Timestamp,
        limit: usize,
    },
    /// Writes nothing, and fails as a new ask would.
    Probe,
    /// The process is about to end.
    Stop,
}

pub struct Writer {
    shared: Arc<Shared>,
    disk: Disk,
    journal: Journal,
    checkpoints: Checkpoints,
    space: Space,
    /// When to open the table again. It is set only while the table is closed after a failure.
    reopen_at: Option<Instant>,
    is_stopping: bool,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, disk: Disk, journal: Journal) -> Self {
        Self {
            shared,
            disk,
            journal,
            checkpoints: Checkpoints::default(),
            space: Space::new(),
            reopen_at: None,
            is_stopping: false,
        }
    }

    pub fn run(mut self, requests: &Receiver<WriteRequest>) {
        loop {
            let first = match self.reopen_at {
                Some(at) => requests.recv_timeout(at.duration_since(Instant::now())),
                None => requests.recv().map_err(RecvTimeoutError::from),
            };
            if matches!(first, Err(RecvTimeoutError::Disconnected)) {
                break;
            }
            if self.reopen_at.is_some_and(|at| at <= Instant::now()) {
                self.reopen();
            }
            let rest = requests.try_iter().take(LARGEST_GROUP);
            self.write(first.into_iter().chain(rest).collect());
        }
        self.mark_end();
        self.close(StoreError::Unavailable("it is closed".to_owned()));
    }

    fn write(&mut self, mut group: Vec<WriteRequest>) {
        let outcomes = self.make_durable(&mut group).unwrap_or_else(|error| {
            self.fail(&error);
            vec![Err(error); group.len()]
        });
        // Requests that are still being served may write after the stop.
        self.is_stopping |= group
            .iter()
            .any(|request| matches!(request.operation, Operation::Stop));
        if self.is_stopping {
            self.mark_end();
        }
        for (request, outcome) in group.into_iter().zip(outcomes) {
            self.reply(request, outcome);
        }
        if self.reopen_at.is_none()
            && let Err(error) =
                self.checkpoints
                    .start_if_due(&self.shared, &self.disk, &mut self.journal)
        {
            self.fail(&error);
        }
    }

    /// Writes a group, and returns each request's outcome. An error for the whole group means that
    /// the table can no longer be trusted.
    fn make_durable(&mut self, group: &mut [WriteRequest]) -> Result<Vec<Outcome>, StoreError> {
        let (mut outcomes, changes) = self.check(group)?;
        for (request, outcome) in group.iter().zip(&mut outcomes) {
            if matches!(request.operation, Operation::Probe)
                && let Err(error) = self.journal.grow()
            {
                *outcome = Err(error.into());
            }
        }
        if changes.is_empty() {
            return Ok(outcomes);
        }
        // A failed append is never reported as `Full`, which would promise that nothing was
        // written.
        let in_doubt = |error: std::io::Error| StoreError::Unavailable(error.to_string());
        match self.journal.prepare(&changes) {
            Ok(frame) => self.journal.append(frame).map_err(in_doubt)?,
            Err(error) => return Ok(vec![Err(error.into()); group.len()]),
        }
        self.shared.with_table(|table| {
            for (request, outcome) in group.iter_mut().zip(&outcomes) {
                if let (Operation::Commit(prepared), Ok(_)) = (&mut request.operation, outcome) {
                    prepared.cache_decoded(table);
                }
            }
            table.absorb(changes)
        })??;
        Ok(outcomes)
    }

    fn check(&mut self, requests: &[WriteRequest]) -> Result<(Vec<Outcome>, Layer), StoreError> {
        let table = self.shared.table.blocking_read();
        let mut group = Group::new(table.as_ref().map_err(StoreError::clone)?)?;
        let space = &mut self.space;
        space.set_free(disk::free_bytes(self.disk.folder()).unwrap_or(u64::MAX));
        let mut outcomes = Vec::with_capacity(requests.len());
        for WriteRequest { operation, .. } in requests {
            let (adds, has_room) = match operation {
                Operation::Commit(prepared) => (&prepared.adds, space.admits(&prepared.adds)),
                Operation::Probe => (&Adds::Little, space.has_room_for_asks()),
                _ => (&Adds::Little, space.admits(&Adds::Little)),
            };
            if !has_room {
                outcomes.push(Err(StoreError::Full));
                continue;
            }
            let mut transaction = group.begin();
            let (within, leases) = (&mut transaction, &self.shared.leases);
            let outcome = match operation {
                Operation::Commit(prepared) => write::commit(within, prepared).map(|()| 0),
                Operation::Release(job, at) => leases.release(within, job, *at).map(|()| 0),
                Operation::Purge { now, limit } => remove::expired(within, *now, *limit),
                Operation::PurgeEvents { before, limit } => remove::events(within, *before, *limit),
                Operation::Probe | Operation::Stop => Ok(0),
            };
            match &outcome {
                Ok(_) => {
                    space.take(adds);
                    transaction.apply();
                }
                Err(error @ (StoreError::Full | StoreError::Unavailable(_))) => {
                    return Err(error.clone());
                }
                Err(_) => {}
            }
            outcomes.push(outcome);
        }
        Ok((outcomes, group.finish()?))
    }

    fn reply(&self, request: WriteRequest, outcome: Outcome) {
        match (request.operation, &outcome) {
            (Operation::Commit(prepared), Ok(_)) => {
                prepared
                    .wakeups
                    .into_iter()
                    .for_each(|wakeup| drop(self.shared.wakeups.send(wakeup)));
            }
            // The lease ends only once the release is durable. Otherwise the job could be taken
            // again in its old state.
            (Operation::Release(job, _), Ok(_)) => self.shared.leases.end(&job),
            (Operation::Release(job, _), Err(_)) => self.shared.leases.lapse(&job),
            _ => {}
        }
        drop(request.reply.send(outcome));
    }

    /// After a failure, the journal's last frame is in doubt, so its end is not recorded.
    fn mark_end(&self) {
        if self.reopen_at.is_none()
            && let Err(error) = self.journal.mark_end()
        {
            tracing::warn!(%error, "could not record that the store stopped cleanly");
        }
    }

    fn fail(&mut self, error: &StoreError) {
        if self.reopen_at.is_none() {
            tracing::error!(%error, "a write failed; the store will be opened again");
            self.close(error.clone());
            self.reopen_at = Some(Instant::now() + REOPEN_EVERY);
        }
    }

    /// Closes sled. From here on, reads fail with `error`.
    fn close(&mut self, error: StoreError) {
        drop(self.checkpoints.finish());
        let table = std::mem::replace(&mut *self.shared.table.blocking_write(), Err(error));
        // sled panics if its last sync fails, and this thread must live to open it again.
        drop(catch_unwind(AssertUnwindSafe(|| drop(table))));
    }

    fn reopen(&mut self) {
        self.reopen_at = Some(Instant::now() + REOPEN_EVERY);
        let has_room = disk::free_bytes(self.disk.folder()).is_none_or(|free| free >= RESERVE);
        if let Some(Ok((table, journal))) = has_room.then(|| self.disk.open()) {
            tracing::info!("the store is open again");
            (self.journal, self.reopen_at) = (journal, None);
            *self.shared.table.blocking_write() = Ok(table);
        }
    }
}
