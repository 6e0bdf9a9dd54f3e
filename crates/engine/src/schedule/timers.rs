//! Running the jobs of the timers' lane: deadlines, holds, reminders, escalation and sweeps.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{AskId, Command, Timestamp, limits};
use askbridge_store::{Batch, Content, Lane, Record, StoreError, TakenJob, Task};
use futures::future::join_all;
use tokio::sync::Notify;

use crate::ledger::{JOB_LEASE, Ledger, Next, POLL_JOBS_EVERY};
use crate::support::{TICK, Tasks};

const AT_ONCE: usize = 64;

pub struct Timers {
    ledger: Arc<Ledger>,
    tasks: Tasks,
    wake: Notify,
}

impl Timers {
    pub fn new(ledger: Arc<Ledger>, tasks: Tasks) -> Self {
        Self {
            ledger,
            tasks,
            wake: Notify::new(),
        }
    }

    /// Has the lane looked at again, since a timer may have been set.
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// A distant timer needs no look of its own, because a regular poll finds it in good time.
    pub fn wake_for(&self, due: Timestamp) {
        if due < self.ledger.now() + 2 * POLL_JOBS_EVERY {
            self.wake();
        }
    }

    pub async fn run(self: Arc<Self>) {
        while let Some(jobs) = self.tasks.until_stopped(self.due_jobs()).await {
            let runs = jobs.iter().map(async |taken| {
                let run = self.run_job(&taken.job.task).await;
                self.ledger.finish_job(taken, run).await
            });
            if join_all(runs).await.contains(&false) {
                self.tasks
                    .until_stopped(tokio::time::sleep(POLL_JOBS_EVERY))
                    .await;
            }
        }
    }

    async fn due_jobs(&self) -> Vec<TakenJob> {
        let ledger = &self.ledger;
        loop {
            let now = ledger.time().certain_now();
            let due = ledger
                .store()
                .take_jobs(&Lane::Timers, now, JOB_LEASE, AT_ONCE)
                .await;
            // Waits are short, because a wait does not count the time that the machine sleeps, and
            // a deadline does.
            let wait = match due {
                Ok(due) if !due.jobs.is_empty() => return due.jobs,
                Ok(due) => due
                    .next_at
                    .map_or(Duration::MAX, |at| at.since(now).min(TICK)),
                Err(_) => TICK,
            };
            drop(tokio::time::timeout(wait, self.wake.notified()).await);
        }
    }

    async fn run_job(&self, task: &Task) -> Result<Next, StoreError> {
        match task {
            Task::Deadline { ask } => {
                let awake_for = self.ledger.time().awake_since().elapsed();
                self.ledger
                    .apply(ask, &Command::Deadline { awake_for })
                    .await?;
            }
            Task::Alarm { ask } => drop(self.ledger.apply(ask, &Command::Alarm).await?),
            Task::Release { ask } => drop(self.ledger.apply(ask, &Command::Release).await?),
            Task::Sweep { ask } if self.ledger.load_ask(ask).await?.is_some() => {}
            Task::Sweep { ask } => self.sweep(ask, 0..limits::ATTACHMENTS).await?,
            Task::SweepFile { ask, index } => {
                let stored = self.ledger.load_ask(ask).await?;
                let mut kept = stored.iter().flat_map(|stored| stored.value.kept_files());
                let is_kept = kept.any(|file| file.content_index() == *index);
                drop(kept);
                if !is_kept {
                    self.sweep(ask, *index..*index + 1).await?;
                }
            }
            // These are never in the timers' lane.
            Task::Sync { .. }
            | Task::Read { .. }
            | Task::Download(_)
            | Task::Notice(_)
            | Task::Reminder(_)
            | Task::Webhook { .. } => {}
        }
        Ok(Next::Done)
    }

    /// Empties contents that were stored for a commit which never followed, or that nothing names any more.
    async fn sweep(&self, ask: &AskId, indexes: Range<usize>) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        for index in indexes {
            let (ask, base64) = (ask.clone(), String::new());
            let emptied = Record::Content(Content { ask, index, base64 });
            if let Some(stored) = self.ledger.store().load(&emptied.key()).await? {
                batch.records.push((emptied, Some(stored.version)));
            }
        }
        self.ledger.commit(batch).await
    }
}
