//! Running jobs: one worker for each lane, so that one chat's trouble starves no other.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::plan::Planner;
use askbridge_channel::{ChannelError, ErrorKind, Scope};
use askbridge_core::{Command, Place, Timestamp};
use askbridge_store::{Lane, StoreError, TakenJob, Task, Wakeup};
use tokio::sync::Notify;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::clock::TICK;
use crate::connection::Connection;
use crate::pace::Gate;
use crate::{Engine, backoff};

/// Hints may be lost, so the lanes are also listed now and then.
const SURVEY_EVERY: Duration = Duration::from_secs(5);
/// Longer than any chat takes to earn its burst back, so that a new worker starts fairly.
const LINGER: Duration = Duration::from_secs(60);
const LEASE: Duration = Duration::from_secs(120);
const TIMERS_AT_ONCE: usize = 64;

/// What becomes of a job after a run.
pub enum Next {
    Done,
    At(Timestamp),
}

/// A chat's way to its platform. Every call goes through here, which is the one retry layer.
pub struct Line {
    pub connection: Arc<Connection>,
    pub planner: Mutex<Planner>,
    gate: Gate,
}

struct Worker {
    wake: Arc<Notify>,
    task: JoinHandle<()>,
}

/// Passes the store's hints to waiters and workers, and starts a worker for each lane in use.
pub async fn dispatch(engine: Arc<Engine>, mut wakeups: Receiver<Wakeup>) {
    let mut workers: HashMap<Lane, Worker> = HashMap::new();
    let mut survey = tokio::time::interval(SURVEY_EVERY);
    survey.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let lanes = tokio::select! {
            biased;
            _ = survey.tick() => {
                workers.retain(|_, worker| !worker.task.is_finished());
                engine.store.lanes().await.unwrap_or_default()
            }
            () = engine.survey.notified() => {
                survey.reset_immediately();
                continue;
            }
            hint = wakeups.recv() => match hint {
                Ok(Wakeup::Ask(id)) => {
                    engine.waiters.wake(&id);
                    continue;
                }
                Ok(Wakeup::Lane(lane)) => vec![lane],
                missed @ (Ok(Wakeup::Everything) | Err(RecvError::Lagged(_))) => {
                    engine.upsets.send_if_modified(|()| missed.is_ok());
                    engine.waiters.wake_all();
                    survey.reset_immediately();
                    continue;
                }
                Err(RecvError::Closed) => return,
            }
        };
        for lane in lanes {
            match workers
                .get(&lane)
                .filter(|worker| !worker.task.is_finished())
            {
                Some(worker) => worker.wake.notify_one(),
                None => {
                    let wake = Arc::new(Notify::new());
                    let work = work(Arc::clone(&engine), lane.clone(), Arc::clone(&wake));
                    let task = engine.tasks.spawn(work);
                    workers.insert(lane, Worker { wake, task });
                }
            }
        }
    }
}

/// A stop ends a wait at once, and lets a job that has begun finish.
async fn work(engine: Arc<Engine>, lane: Lane, wake: Arc<Notify>) {
    let (mut line, mut vacant_since) = (Line::of(&engine, &lane), None);
    loop {
        let next = next_jobs(&engine, &lane, &mut line, &mut vacant_since, &wake);
        let Some(Some(jobs)) = engine.stopping.run_until_cancelled(next).await else {
            return;
        };
        let runs = jobs.iter().map(|job| run(&engine, line.as_ref(), job));
        if let Err(error) = futures::future::join_all(runs)
            .await
            .into_iter()
            .collect::<Result<(), _>>()
        {
            tracing::warn!(%error, "a job could not be recorded, and will run again");
            let rest = tokio::time::sleep(SURVEY_EVERY);
            engine.stopping.run_until_cancelled(rest).await;
        }
    }
}

/// `None` once the lane has been idle for a while, or is another node's.
/// Keeps `line` on today's connection.
async fn next_jobs(
    engine: &Engine,
    lane: &Lane,
    line: &mut Option<Line>,
    vacant_since: &mut Option<Instant>,
    wake: &Notify,
) -> Option<Vec<TakenJob>> {
    // A nap does not count the time that the machine sleeps, and a deadline does.
    let (limit, longest_nap) = match lane {
        Lane::Timers => (TIMERS_AT_ONCE, TICK),
        _ => (1, LINGER),
    };
    loop {
        if let Some(line) = line {
            let paced = async {
                line.gate.wait().await;
                line.connection.gate.wait().await;
            };
            line.connection.retired.run_until_cancelled(paced).await;
        }
        if let Some(webhook) = engine.webhook_of(lane) {
            webhook.ready().await;
        }
        if !engine.may_run(lane, vacant_since).await {
            return None;
        }
        let claim = engine
            .store
            .take_jobs(lane, engine.now(), LEASE, limit)
            .await;
        if line
            .as_ref()
            .is_none_or(|line| line.connection.retired.is_cancelled())
        {
            *line = Line::of(engine, lane);
        }
        let next_at = match claim {
            Ok(claim) if !claim.jobs.is_empty() => return Some(claim.jobs),
            Ok(claim) => claim.next_at,
            Err(_) => Some(engine.now() + SURVEY_EVERY),
        };
        let nap = next_at.map_or(LINGER, |at| at.since(engine.now()).min(longest_nap));
        if tokio::time::timeout(nap, wake.notified()).await.is_err() && next_at.is_none() {
            return None;
        }
    }
}

async fn run(engine: &Engine, line: Option<&Line>, taken: &TakenJob) -> Result<(), StoreError> {
    let next = match (&taken.job.task, line) {
        (Task::Deadline { ask }, _) => engine.reach_deadline(ask).await,
        (Task::Alarm { ask }, _) => engine.apply(ask, &Command::Alarm).await.map(|_| Next::Done),
        (Task::Sweep { ask }, _) => engine.sweep(ask).await.map(|()| Next::Done),
        (Task::Sync { ask, delivery }, Some(line)) => {
            engine.sync_card(line, taken, ask, *delivery).await
        }
        (Task::Sync { ask, delivery }, None) => engine.abandon_card(ask, *delivery).await,
        (Task::Notice(notice), Some(line)) => engine.send_notice(line, taken, notice).await,
        (Task::Notice(_), None) => Ok(Next::Done),
        (Task::Webhook { id, event }, _) => engine.send_webhook(taken, id, event).await,
    };
    match next {
        Ok(Next::Done) => engine.store.release(taken, None).await,
        Ok(Next::At(at)) => engine.store.release(taken, Some(at)).await,
        Err(error) => {
            // A call may have gone unrecorded, which the next run must know.
            engine.store.abandon(taken).await;
            Err(error)
        }
    }
}

impl Line {
    /// `None` for timers and webhooks, and for a connection that is no longer configured.
    fn of(engine: &Engine, lane: &Lane) -> Option<Self> {
        let Lane::Chat { connection, chat } = lane else {
            return None;
        };
        let connection = engine.connection(connection)?;
        let pace = (connection.adapter.capabilities().chat_pace)(&Place::chat(chat));
        Some(Self {
            gate: Gate::new(connection.paced.then_some(pace)),
            planner: Mutex::default(),
            connection,
        })
    }

    /// Makes a call when pacing allows, and holds later calls back if it fails.
    pub async fn call<T>(
        &self,
        call: impl Future<Output = Result<T, ChannelError>>,
    ) -> Result<T, ChannelError> {
        self.gate.pass().await;
        self.connection.gate.pass().await;
        if self.connection.reign().is_none() {
            return Err(ChannelError::new(
                ErrorKind::NotSent,
                "this node lost its lease",
            ));
        }
        let result = call.await;
        if let Err(error) = &result {
            tracing::debug!(connection = self.connection.name, %error, "a call failed");
            match error.kind {
                ErrorKind::RateLimited { wait, scope } => match scope {
                    Scope::Chat => self.gate.pause(wait),
                    Scope::Connection => self.connection.gate.pause(wait),
                },
                // A long queue must not be fired at a platform that is down.
                ErrorKind::NotSent | ErrorKind::Uncertain => {
                    self.gate.pause(Duration::from_millis(200));
                }
                _ => {}
            }
        }
        result
    }
}

impl Engine {
    /// When to try a job again after a passing failure.
    pub(crate) fn retry(&self, taken: &TakenJob, error: &ChannelError) -> Next {
        const FIRST: Duration = Duration::from_millis(250);
        const PATIENT_AFTER: u32 = 400;
        if let Lane::Chat { connection, .. } = &taken.job.lane {
            self.metrics.call_failed(connection);
        }
        let wait = match error.kind {
            // The line is paused, and the job keeps its place in it.
            ErrorKind::RateLimited { .. } => return Next::At(taken.job.due),
            ErrorKind::Unauthorised | ErrorKind::ChatGone => backoff(
                taken.attempts,
                Duration::from_secs(2),
                Duration::from_secs(900),
            ),
            _ if taken.attempts > PATIENT_AFTER => Duration::from_secs(60),
            _ => backoff(taken.attempts, FIRST, Duration::from_secs(8)),
        };
        Next::At(self.now() + wait)
    }
}
