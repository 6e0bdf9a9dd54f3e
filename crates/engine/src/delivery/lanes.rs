//! Starting a worker for each lane in use, and running that lane's jobs one at a time.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use askbridge_core::Timestamp;
use askbridge_store::{Lane, TakenJob, Task};
use askbridge_webhook::Sender;
use tokio::sync::{Notify, OwnedMutexGuard};
use tokio::task::JoinHandle;

use super::chat::ChatSender;
use super::webhooks::Webhooks;
use super::{cards, notices, reminders};
use crate::access::SignIns;
use crate::cluster::Cluster;
use crate::connections::Connections;
use crate::ledger::{JOB_LEASE, Ledger, Next, POLL_JOBS_EVERY};
use crate::support::{Metrics, RunningTime, Tasks, lock};

/// How long an idle worker stays. A new worker starts with a full burst, so this is longer than any
/// chat takes to earn its burst back.
const LINGER: Duration = Duration::from_secs(60);
/// How often a lane looks for a job that is still running elsewhere. That is the record of a card's
/// closing, or the first post to a person, which moves the job to the lane of their chat.
const LOOK_FOR_LEASED_EVERY: Duration = Duration::from_millis(100);

pub struct Lanes {
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    cluster: Arc<Cluster>,
    sign_ins: Arc<SignIns>,
    metrics: Arc<Metrics>,
    tasks: Tasks,
    webhooks: Webhooks,
    workers: Mutex<HashMap<Lane, WorkerHandle>>,
    /// The sender that a chat's lanes share, by connection and chat.
    chats: Mutex<HashMap<(String, String), Weak<ChatSender>>>,
}

struct WorkerHandle {
    wake: Arc<Notify>,
    task: JoinHandle<()>,
}

struct Worker {
    lanes: Arc<Lanes>,
    lane: Lane,
    wake: Arc<Notify>,
    /// `None` for a webhook's lane, and for a connection that is no longer configured.
    chat: Option<Arc<ChatSender>>,
    /// Held from before a chat's job is taken until it has run.
    turn: Option<OwnedMutexGuard<()>>,

    /// The time by which jobs fall due. It follows the clock ahead but never back, so that setting
    /// the clock back stalls no job.
    time: RunningTime,
    /// The latest time to which this worker has put off a job.
    put_off_until: Timestamp,
    /// Whether the lane held another job when the latest one was taken.
    has_more: bool,
}

impl Lanes {
    pub fn new(
        ledger: Arc<Ledger>,
        connections: Arc<Connections>,
        cluster: Arc<Cluster>,
        sign_ins: Arc<SignIns>,
        metrics: Arc<Metrics>,
        tasks: Tasks,
    ) -> Self {
        Self {
            ledger,
            connections,
            cluster,
            sign_ins,
            metrics,
            tasks,
            webhooks: Webhooks::default(),
            workers: Mutex::default(),
            chats: Mutex::default(),
        }
    }

    pub fn set_webhooks(&self, senders: BTreeMap<String, Sender>) {
        self.webhooks.replace(senders);
        self.cluster.forget_vacancies();
    }

    /// Has a lane's worker look for jobs, and starts one if there is none.
    pub fn wake(self: &Arc<Self>, lane: Lane) {
        let mut workers = lock(&self.workers);
        if let Some(worker) = workers.get(&lane).filter(|w| !w.task.is_finished()) {
            return worker.wake.notify_one();
        }
        let wake = Arc::new(Notify::new());
        let worker = Worker {
            lanes: self.clone(),
            chat: self.chat_sender(&lane),
            lane: lane.clone(),
            wake: wake.clone(),
            turn: None,

            time: self.ledger.now().into(),
            put_off_until: Timestamp::EPOCH,
            has_more: true,
        };
        let task = self.tasks.spawn(worker.run());
        workers.insert(lane, WorkerHandle { wake, task });
    }

    /// Wakes every lane that holds a job.
    pub async fn wake_all(self: &Arc<Self>) {
        lock(&self.workers).retain(|_, worker| !worker.task.is_finished());
        lock(&self.chats).retain(|_, sender| sender.strong_count() > 0);
        let lanes = self.ledger.store().lanes().await.unwrap_or_default();
        for lane in lanes
            .into_iter()
            .filter(|lane| matches!(lane, Lane::Chat { .. } | Lane::Webhook { .. }))
        {
            self.wake(lane);
        }
    }

    /// Runs a job and gives it back to the store. Returns `None` if that could not be recorded.
    async fn run_job(
        self: Arc<Self>,
        chat: Option<Arc<ChatSender>>,
        taken: TakenJob,
        time: RunningTime,
        edited: Arc<Notify>,
    ) -> Option<Next> {
        let (ledger, taken) = (&*self.ledger, &taken);
        let run = match (&taken.job.task, &chat) {
            (Task::Sync { ask, delivery }, Some(chat)) => {
                let (connections, card) = (&self.connections, (ask, *delivery));
                cards::sync(ledger, connections, chat, taken, time, card, &edited).await
            }
            (Task::Sync { ask, delivery }, None) => cards::abandon(ledger, ask, *delivery).await,
            (Task::Notice(notice), Some(chat)) => {
                notices::send(ledger, &self.sign_ins, chat, taken, time, notice).await
            }
            (Task::Reminder(reminder), Some(chat)) => {
                reminders::send(ledger, chat, taken, time, reminder).await
            }
            (Task::Webhook { id, event }, _) => {
                self.webhooks.send(ledger, taken, time, id, event).await
            }
            // A notice is dropped with its connection, and timers and reads are never in these lanes.
            _ => Ok(Next::Done),
        };
        let next = run.as_ref().ok().copied();
        let is_recorded = ledger.finish_job(taken, run).await;
        next.filter(|_| is_recorded)
    }

    fn chat_sender(&self, lane: &Lane) -> Option<Arc<ChatSender>> {
        let Lane::Chat {
            connection, chat, ..
        } = lane
        else {
            return None;
        };
        let (key, connection) = (
            (connection.clone(), chat.clone()),
            self.connections.get(connection)?,
        );
        let mut chats = lock(&self.chats);
        let shared = chats
            .get(&key)
            .and_then(Weak::upgrade)
            .filter(|sender| Arc::ptr_eq(&sender.connection, &connection));
        let sender = shared
            .unwrap_or_else(|| Arc::new(ChatSender::new(connection, chat, self.metrics.clone())));
        chats.insert(key, Arc::downgrade(&sender));
        Some(sender)
    }
}

impl Worker {
    /// A stop ends a wait at once, but lets a job that has begun finish.
    async fn run(mut self) {
        let tasks = self.lanes.tasks.clone();
        while let Some(Some(taken)) = tasks.until_stopped(self.next_job()).await {
            let ended = self.run_until_lane_is_free(taken).await;
            if let Some(Next::At(at)) = ended {
                self.put_off_until = self.put_off_until.max(at);
            }
            if !self
                .chat
                .as_ref()
                .is_some_and(|chat| chat.is_mid_card.swap(false, Relaxed))
            {
                self.turn = None;
            }
            match ended {
                // The lane is known to be empty, so there is no need to ask the store.
                Some(Next::Removed) if !self.has_more => {
                    self.turn = None;
                    let woken = tokio::time::timeout(LINGER, self.wake.notified());
                    tasks.until_stopped(woken).await;
                }
                Some(_) => {}
                None => drop(
                    tasks
                        .until_stopped(tokio::time::sleep(POLL_JOBS_EVERY))
                        .await,
                ),
            }
        }
    }

    /// Runs a job, and returns `None` if its end could not be recorded. While other jobs wait, the
    /// closing of a card is recorded beside them: if that record is lost, the edit is only repeated.
    async fn run_until_lane_is_free(&self, taken: TakenJob) -> Option<Next> {
        let edited = Arc::new(Notify::new());
        let job = self
            .lanes
            .clone()
            .run_job(self.chat.clone(), taken, self.time, edited.clone());
        let mut job = Box::pin(job);
        tokio::select! {
            biased;
            ended = &mut job => return ended,
            () = edited.notified(), if self.has_more => {}
        }
        let wake = self.wake.clone();
        self.lanes.tasks.spawn(async move {
            // After a failure the job waits for the next poll, so that a full disk makes no busy loop.
            if job.await.is_some() {
                wake.notify_one();
            }
        });
        Some(Next::Done)
    }

    /// Returns `None` once the lane has been idle for a while, or belongs to another node.
    async fn next_job(&mut self) -> Option<TakenJob> {
        let ledger = self.lanes.ledger.clone();
        loop {
            self.take_turn().await;
            if let Some(chat) = &self.chat {
                chat.ready().await;
            }
            if let Some(webhook) = self.lanes.webhooks.of(&self.lane) {
                webhook.ready().await;
            }
            if !self.is_ours().await {
                return None;
            }
            if ledger.now() > self.time.now() {
                self.time = ledger.now().into();
            }
            let due = ledger
                .store()
                .take_jobs(&self.lane, self.time.now(), JOB_LEASE, 1)
                .await;
            // A reload may have replaced the connection meanwhile.
            self.take_turn().await;
            let next_at = match due {
                Ok(mut due) if !due.jobs.is_empty() => {
                    self.has_more = due.next_at.is_some();
                    return due.jobs.pop();
                }
                Ok(due) if due.awaits_lease => Some(self.time.now() + LOOK_FOR_LEASED_EVERY),
                Ok(due) if let Some(first) = due.next_at.filter(|at| self.may_skip_to(*at)) => {
                    self.time = first.into();
                    continue;
                }
                Ok(due) => due.next_at,
                Err(_) => Some(self.time.now() + POLL_JOBS_EVERY),
            };
            self.turn = None;
            let idle = next_at.map_or(LINGER, |at| at.since(self.time.now()).min(LINGER));
            let woken = tokio::time::timeout(idle, self.wake.notified()).await;
            if woken.is_err() && next_at.is_none() {
                return None;
            }
        }
    }

    /// Waits for the lane's turn in its chat, on the connection as it is configured now.
    async fn take_turn(&mut self) {
        if self
            .chat
            .as_ref()
            .is_none_or(|chat| chat.connection.is_retired())
        {
            (self.chat, self.turn) = (self.lanes.chat_sender(&self.lane), None);
        }
        if let Some(chat) = &self.chat
            && self.turn.is_none()
        {
            self.turn = Some(chat.turn().await);
        }
    }

    /// A chat's job is due at once unless it was put off, so a later time that this worker did not
    /// set may come from a clock that has gone back since. At worst, a retry comes early after a
    /// restart. Nodes that share a store use its clock, and must wait for each other's leases.
    fn may_skip_to(&self, due: Timestamp) -> bool {
        due > self.put_off_until && self.chat.is_some() && !self.lanes.cluster.is_shared()
    }

    /// Whether this node is the one to run the lane's next job.
    async fn is_ours(&self) -> bool {
        let lanes = &self.lanes;
        match &self.lane {
            Lane::Chat { connection, .. }
                if let Some(found) = lanes.connections.get(connection) =>
            {
                found.leading_since().is_some()
            }
            Lane::Webhook { agent } if lanes.webhooks.of(&self.lane).is_some() => {
                lanes.cluster.holds_webhook(agent).await
            }
            lane => lanes.cluster.is_orphaned(lane).await,
        }
    }
}
