//! The running bridge around the pure core: it stores decisions, sends cards, hears replies and
//! keeps time.
//!
//! The engine is made of parts, each of which owns its state. Imports between them run one way, in
//! the order that `docs/architecture.md` gives and a test holds them to.

mod access;
mod asks;
mod cluster;
mod connections;
mod delivery;
mod input;
mod ledger;
mod monitor;
mod schedule;
mod support;
mod wakeups;

use std::collections::BTreeMap;
use std::sync::Arc;

use askbridge_core::{Directory, Timestamp};
use askbridge_store::Store;
use askbridge_webhook::Sender;
use tokio::sync::mpsc;

pub use access::{
    Admission, Claimant, InvitationClaim, LINK_LIFE, Pairings, SIGN_IN_LIFE, SignIns,
};
pub use askbridge_core::Idempotency;
pub use asks::{
    Asks, Caller, Change, Changes, Created, Error, Feed, FeedEvent, Filter, MOST_DEFERRED, Page,
    Uploaded,
};
pub use cluster::Sending;
pub use connections::{ConnectionSettings, Health};
pub use input::Input;
pub use ledger::Keys;
pub use monitor::{Load, Monitor};
pub use schedule::Retention;
pub use support::{Clock, system_clock};

use cluster::Cluster;
use connections::Connections;
use delivery::Lanes;
use ledger::Ledger;
use schedule::Timers;
use support::{Metrics, Tasks, Timekeeper};

/// Builds the parts, starts them and stops them. Callers use the public ones directly.
pub struct Engine {
    pub asks: Arc<Asks>,
    pub input: Arc<Input>,
    pub sign_ins: Arc<SignIns>,
    pub pairings: Arc<Pairings>,
    pub keys: Arc<Keys>,
    pub retention: Arc<Retention>,
    pub monitor: Monitor,
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    lanes: Arc<Lanes>,
    tasks: Tasks,
}

pub struct Settings {
    pub store: Arc<dyn Store>,
    pub directory: Directory,
    pub connections: Vec<ConnectionSettings>,
    /// Each agent's webhook, by the agent's name.
    pub webhooks: BTreeMap<String, Sender>,
    /// Where people reach the inbox, such as `https://ask.example.com`.
    pub address: String,
    /// Where those who send an invitation's code are passed on to, if anything can add an account.
    pub invitations: Option<mpsc::Sender<Claimant>>,
    pub clock: Clock,
    /// The seed of the asks' ids and codes. It is random, except in a simulation that must replay.
    pub seed: u64,
}

impl Engine {
    /// Starts listening on every connection, and takes up the jobs in the store.
    pub fn start(settings: Settings) -> Arc<Self> {
        let (store, clock) = (settings.store, settings.clock);
        let tasks = Tasks::default();
        let metrics = Arc::new(Metrics::default());
        let keys = Arc::new(Keys::new(store.clone(), clock.clone()));
        let cluster = Arc::new(Cluster::new(store.clone()));
        let connections = Arc::new(Connections::new(cluster.clone(), clock.clone()));
        let time = Arc::new(Timekeeper::new(clock));
        let ledger = Arc::new(Ledger::new(
            store.clone(),
            time.clone(),
            settings.directory,
            keys.clone(),
            metrics.clone(),
        ));
        let sign_ins = Arc::new(SignIns::new(ledger.clone(), settings.address));
        let pairings = Arc::new(Pairings::new(
            ledger.clone(),
            connections.clone(),
            settings.invitations,
        ));
        let asks = Arc::new(Asks::new(
            ledger.clone(),
            connections.clone(),
            tasks.clone(),
            settings.seed,
        ));
        let lanes = Arc::new(Lanes::new(
            ledger.clone(),
            connections.clone(),
            cluster.clone(),
            sign_ins.clone(),
            metrics.clone(),
            tasks.clone(),
        ));
        let input = Input::new(
            ledger.clone(),
            connections.clone(),
            pairings.clone(),
            tasks.clone(),
        );
        let timers = Arc::new(Timers::new(ledger.clone(), tasks.clone()));
        let engine = Arc::new(Self {
            input: Arc::new(input),
            retention: Arc::new(Retention::new(ledger.clone(), connections.clone())),
            monitor: Monitor::new(ledger.clone(), connections.clone(), metrics),
            asks,
            sign_ins,
            pairings,
            keys,
            ledger,
            connections,
            lanes,
            tasks,
        });

        engine.set_webhooks(settings.webhooks);
        let routing = wakeups::route(
            store.wakeups(),
            cluster,
            engine.asks.clone(),
            engine.lanes.clone(),
            engine.connections.clone(),
            timers.clone(),
        );
        for connection in settings.connections {
            engine.connect(connection);
        }
        let tasks = &engine.tasks;
        tasks.spawn(timers.run());
        tasks.spawn_until_stopped(routing);
        tasks.spawn_until_stopped(time.keep_watch());
        tasks.spawn_until_stopped(engine.retention.clone().purge_regularly());
        engine
    }

    /// Ends every wait, stops listening, and lets calls that have begun be recorded.
    /// Requests are still served, and their work is done after the next start.
    pub async fn stop(&self) {
        self.tasks.stop().await;
    }

    /// Starts a connection, in place of any other of its name.
    pub fn connect(&self, settings: ConnectionSettings) {
        let is_global = settings.adapter.capabilities().threads_are_chats;
        self.ledger
            .set_global_message_ids(&settings.name, is_global);
        let connection = self.connections.add(settings);
        self.input.start(connection);
    }

    pub fn disconnect(&self, name: &str) {
        self.connections.remove(name);
    }

    /// Takes effect at once, on open asks and on callers that are waiting.
    pub fn set_directory(&self, directory: Directory) {
        self.connections
            .note_new_chats(&self.directory(), &directory);
        self.ledger.set_directory(directory);
        self.asks.wake_all();
    }

    /// Replaces every agent's webhook.
    pub fn set_webhooks(&self, senders: BTreeMap<String, Sender>) {
        let agents = senders
            .iter()
            .map(|(agent, sender)| (agent.clone(), sender.takes_all_types()));
        self.ledger.set_webhook_agents(agents);
        self.lanes.set_webhooks(senders);
    }

    pub fn directory(&self) -> Arc<Directory> {
        self.ledger.directory()
    }

    pub fn now(&self) -> Timestamp {
        self.ledger.now()
    }
}
