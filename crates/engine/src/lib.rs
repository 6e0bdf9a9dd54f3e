//! Load, decide, commit: the deliveries, timers and waiters around the pure core.

mod asks;
mod attachments;
mod cards;
mod catch_up;
mod client_ids;
mod clock;
mod cluster;
mod commands;
mod commit;
mod connection;
mod create;
mod feed;
mod groups;
mod inlet;
mod lanes;
mod listen;
mod messages;
mod metrics;
mod notices;
mod open_asks;
mod pace;
mod pairing;
mod purge;
mod receipts;
mod reconfigure;
mod seats;
mod sign_ins;
mod standing;
mod terms;
mod timers;
mod tools;
mod waiters;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use askbridge_api::receipt::Signer;
use askbridge_channel::{Adapter, Inlet};
use askbridge_core::{AskId, Directory, Timestamp};
use askbridge_store::{Store, StoreError};
use askbridge_webhook::Sender;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use asks::{Caller, Error, Filter, Page};
pub use attachments::Uploaded;
pub use client_ids::client_id;
pub use clock::{Clock, system_clock};
pub use connection::Health;
pub use create::{Created, Idempotency};
pub use feed::{Feed, Happened};
pub use metrics::Metrics;
pub use sign_ins::{LINK_LIFE, SIGN_IN_LIFE};
pub use tools::Tool;

use clock::Wakefulness;
use connection::Connection;
use seats::Seats;
use waiters::Waiters;
use webhooks::Webhook;

/// How long a stop waits for calls to platforms that have already begun.
const DRAIN: Duration = Duration::from_secs(5);

pub struct Engine {
    store: Arc<dyn Store>,
    directory: Mutex<Arc<Directory>>,
    connections: Mutex<BTreeMap<String, Arc<Connection>>>,
    webhooks: Mutex<BTreeMap<String, Arc<Webhook>>>,
    address: String,
    retention: Mutex<Option<Duration>>,
    /// The deliveries of overdue asks whose job has run and found no post cut short.
    never_posted: Mutex<BTreeSet<(AskId, usize)>>,
    /// Brings the next round of purging forward.
    chores: Notify,
    clock: Clock,
    wakefulness: Wakefulness,
    waiters: Waiters,
    seats: Seats,
    metrics: Metrics,
    /// For ids and codes, never for a secret.
    dice: Mutex<(StdRng, ulid::Generator)>,
    /// Lets one ask at a time hold the contents of its uploads in memory.
    attaching: tokio::sync::Mutex<()>,
    /// Kept for as long as the store names its key.
    last_signer: Mutex<Option<Arc<Signer>>>,
    /// Has the lanes listed now.
    survey: Notify,
    /// Changes when another node has left, or the store is back.
    upsets: watch::Sender<()>,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

pub struct Settings {
    pub store: Arc<dyn Store>,
    pub directory: Directory,
    pub connections: Vec<ConnectionSettings>,
    /// By agent.
    pub webhooks: BTreeMap<String, Sender>,
    /// Where people reach the inbox, such as `https://ask.example.com`.
    pub address: String,
    pub clock: Clock,
    /// Of the asks' ids and codes. Random, except in a simulation that must replay.
    pub seed: u64,
}

pub struct ConnectionSettings {
    pub name: String,
    pub adapter: Arc<dyn Adapter>,
    /// False turns off pacing. A 429 is still obeyed.
    pub pace: bool,
}

impl Engine {
    /// Starts listening on every connection, and takes up the jobs in the store.
    pub fn start(settings: Settings) -> Arc<Self> {
        let now = (settings.clock)();
        let engine = Arc::new(Self {
            store: settings.store,
            directory: Mutex::new(Arc::new(settings.directory)),
            connections: Mutex::default(),
            webhooks: Mutex::default(),
            address: settings.address,
            retention: Mutex::default(),
            never_posted: Mutex::default(),
            chores: Notify::new(),
            clock: settings.clock,
            wakefulness: Wakefulness::new(now),
            waiters: Waiters::default(),
            seats: Seats::default(),
            metrics: Metrics::default(),
            dice: Mutex::new((StdRng::seed_from_u64(settings.seed), ulid::Generator::new())),
            attaching: tokio::sync::Mutex::default(),
            last_signer: Mutex::default(),
            survey: Notify::new(),
            upsets: watch::Sender::new(()),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        if engine.store.peers().is_some() {
            tracing::info!("sharing the store with other nodes");
        }
        engine.set_webhooks(settings.webhooks);
        let wakeups = engine.store.wakeups();
        settings
            .connections
            .into_iter()
            .for_each(|connection| engine.connect(connection));
        engine.spawn_until_stopped(lanes::dispatch(Arc::clone(&engine), wakeups));
        engine.spawn_until_stopped(timers::keep_house(Arc::clone(&engine)));
        engine
    }

    /// Ends every wait, stops listening, and lets calls that have begun be recorded.
    /// Requests are still served, and their work is done after the next start.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        if tokio::time::timeout(DRAIN, self.tasks.wait())
            .await
            .is_err()
        {
            tracing::warn!("stopped during a call to a platform; the next start checks its result");
        }
    }

    pub fn directory(&self) -> Arc<Directory> {
        Arc::clone(&lock(&self.directory))
    }

    pub fn health(&self) -> BTreeMap<String, Health> {
        let health = |(name, c): (&String, &Arc<Connection>)| (name.clone(), c.health());
        lock(&self.connections).iter().map(health).collect()
    }

    pub async fn probe_store(&self) -> Result<(), StoreError> {
        self.store.events(None, 1).await.map(drop)
    }

    /// The way in for a connection whose input arrives over the bridge's own HTTP server.
    pub fn inlet(self: &Arc<Self>, connection: &str) -> Option<Arc<dyn Inlet>> {
        let connection = self.connection(connection)?;
        Some(Arc::new(inlet::Door::new(Arc::clone(self), connection)))
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    fn connection(&self, name: &str) -> Option<Arc<Connection>> {
        lock(&self.connections).get(name).cloned()
    }

    fn spawn_until_stopped(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks
            .spawn(self.stopping.clone().run_until_cancelled_owned(task));
    }
}

/// No lock here guards an invariant that a panic could leave half made.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Doubles from `first` with each failure, up to `longest`.
fn backoff(failures: u32, first: Duration, longest: Duration) -> Duration {
    (first * 2u32.pow(failures.min(16))).min(longest)
}
