//! Making the jobs that a commit leaves behind, and recording how a run of one ended.

use std::time::Duration;

use askbridge_core::{Ask, Timestamp};
use askbridge_store::{Job, JobChange, Lane, Priority, StoreError, TakenJob, Task};

use super::Ledger;

/// How long a job stays with the worker that took it, if that worker never reports back.
pub const JOB_LEASE: Duration = Duration::from_secs(120);
/// Wake-ups may be lost, so the store is also asked for jobs this often.
pub const POLL_JOBS_EVERY: Duration = Duration::from_secs(5);

/// What becomes of a job after a run.
#[derive(Clone, Copy)]
pub enum Next {
    Done,
    /// The run's own commit has removed it.
    Removed,
    At(Timestamp),
}

/// The job that makes one delivery's card match its ask.
pub fn sync_job(ask: &Ask, delivery: usize, due: Timestamp, priority: Priority) -> JobChange {
    let card = &ask.deliveries[delivery];
    JobChange::Put(Job {
        lane: Lane::Chat {
            connection: card.destination.connection.clone(),
            chat: card.place.chat.clone(),
            agent: Some(ask.agent.clone()),
        },
        due,
        priority,
        task: Task::Sync {
            ask: ask.id.clone(),
            delivery,
        },
    })
}

/// The job that reads what people did on one delivery's card. Its time is the ask's deadline if that
/// has passed, which puts the nearest deadline first.
pub fn read_job(ask: &Ask, delivery: usize, now: Timestamp) -> JobChange {
    let connection = ask.deliveries[delivery].destination.connection.clone();
    JobChange::Put(Job {
        lane: Lane::Reads { connection },
        due: ask.expires_at.map_or(now, |deadline| deadline.min(now)),
        priority: Priority::Normal,
        task: Task::Read {
            ask: ask.id.clone(),
            delivery,
        },
    })
}

pub fn timer_job(task: Task, due: Timestamp) -> JobChange {
    JobChange::Put(Job {
        lane: Lane::Timers,
        due,
        priority: Priority::Normal,
        task,
    })
}

impl Ledger {
    /// Gives a job back to the store after a run. Returns false if that could not be recorded, in
    /// which case the job will run again and the worker should rest first.
    pub async fn finish_job(&self, taken: &TakenJob, run: Result<Next, StoreError>) -> bool {
        let finished = match run {
            Ok(Next::Done) => self.store.release(taken, None).await,
            Ok(Next::Removed) => self.store.forget(taken).await,
            Ok(Next::At(at)) => self.store.release(taken, Some(at)).await,
            Err(error) => {
                // A call to a platform may have gone unrecorded, which the next run must know.
                self.store.abandon(taken).await;
                Err(error)
            }
        };
        if let Err(error) = &finished {
            tracing::warn!(%error, "a job could not be recorded, and will run again");
        }
        finished.is_ok()
    }
}
