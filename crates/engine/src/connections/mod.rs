//! The connections that are running: their adapters, their health, and which node leads each.

mod connection;

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::{Adapter, Backlog};
use askbridge_core::{AskId, Timestamp};
use askbridge_store::{Lane, StoreError};

pub use connection::{CONNECTING, Connection, Health};

use crate::cluster::{Cluster, LeaderNote, Leadership, RENEW_EVERY};
use crate::support::{Clock, TICK, lock};
use connection::POST_WAIT;

/// A longer time between two looks at the clock means that the process was not running.
const SLEPT: Duration = Duration::from_millis(2500);
/// How often a lease is renewed while the store or the connection is coming back, so that every
/// node soon knows when it has.
const RENEW_EAGERLY: Duration = Duration::from_millis(250);
/// A message of this age was sent before any call that is still in flight.
const OLDER_THAN_ANY_CALL: Duration = Duration::from_secs(30);

pub struct ConnectionSettings {
    pub name: String,
    pub adapter: Arc<dyn Adapter>,
    /// False turns off pacing. A 429 is still obeyed.
    pub pace: bool,
}

pub struct Connections {
    cluster: Arc<Cluster>,
    clock: Clock,
    by_name: Mutex<BTreeMap<String, Arc<Connection>>>,
    awake: Mutex<Awake>,
    /// The deliveries of overdue asks whose job has run, and found no post that a crash cut short.
    never_posted: Mutex<BTreeSet<(AskId, usize)>>,
}

struct Awake {
    since: Timestamp,
    looked_at: Timestamp,
}

impl Connections {
    pub fn new(cluster: Arc<Cluster>, clock: Clock) -> Self {
        let now = clock();
        Self {
            cluster,
            clock,
            by_name: Mutex::default(),
            awake: Mutex::new(Awake {
                since: now,
                looked_at: now,
            }),
            never_posted: Mutex::default(),
        }
    }

    /// Adds a connection, and retires any other of its name.
    pub fn add(&self, settings: ConnectionSettings) -> Arc<Connection> {
        let is_shared = self.cluster.is_shared();
        let leadership = is_shared.then(|| Leadership::new(self.clock.clone()));
        let connection = Arc::new(Connection::new(settings, leadership, (self.clock)()));
        let name = connection.name().to_owned();
        if let Some(old) = lock(&self.by_name).insert(name, connection.clone()) {
            old.retire();
        }
        connection
    }

    pub fn remove(&self, name: &str) {
        if let Some(old) = lock(&self.by_name).remove(name) {
            old.retire();
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Connection>> {
        lock(&self.by_name).get(name).cloned()
    }

    pub fn health(&self) -> BTreeMap<String, Health> {
        let health = |(name, c): (&String, &Arc<Connection>)| (name.clone(), c.health());
        lock(&self.by_name).iter().map(health).collect()
    }

    pub async fn watch_for_sleep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TICK).await;
            self.awake_since((self.clock)());
        }
    }

    /// When the process started or last woke. Whoever notices a sleep first, a timer included,
    /// marks every connection as behind before acting on the time.
    pub fn awake_since(&self, now: Timestamp) -> Timestamp {
        let mut awake = lock(&self.awake);
        let gap = now.since(awake.looked_at);
        if gap > SLEPT {
            tracing::info!(seconds = gap.as_secs(), "woke from a sleep");
            awake.since = now;
            for connection in lock(&self.by_name).values() {
                connection.reconnect(now);
            }
        }
        awake.looked_at = now;
        awake.since
    }

    /// Keeps trying to take a connection's lease, and renews it while this node holds it.
    pub async fn renew_lease(
        &self,
        connection: &Connection,
        leadership: &Leadership,
    ) -> Infallible {
        let mut disruptions = self.cluster.disruptions();
        let mut was_disrupted = false;
        loop {
            let at = (self.clock)();
            self.awake_since(at);
            let note = LeaderNote {
                at,
                error: connection.own_health().error,
                behind_since: connection
                    .behind_since()
                    .map(|since| since.max(leadership.steady_since(at))),
            };
            let has_answered = self
                .cluster
                .renew(connection.name(), leadership, &note)
                .await;
            // What the platform sent to the socket of a node that is gone is only in its history.
            let adapter = connection.adapter();
            if was_disrupted
                && leadership.leading_since().is_some()
                && adapter.listens_on_every_node()
                && adapter.capabilities().backlog == Backlog::History
            {
                connection.reread((self.clock)());
            }
            let pause = if has_answered && !connection.health().is_connecting() {
                RENEW_EVERY
            } else {
                RENEW_EAGERLY
            };
            was_disrupted = tokio::time::timeout(pause, disruptions.changed())
                .await
                .is_ok();
        }
    }

    /// Input can overtake the response to the call that showed its question. This waits for that
    /// one call, on this node or another, and returns false if it is still in flight.
    pub async fn wait_for_post(
        &self,
        connection: &Connection,
        chat: &str,
        sent_at: Timestamp,
    ) -> Result<bool, StoreError> {
        if !connection.wait_for_own_post(chat).await {
            return Ok(false);
        }
        let is_recent = (self.clock)().since(sent_at) < OLDER_THAN_ANY_CALL;
        if connection.leading_since().is_some() || !is_recent {
            return Ok(true);
        }
        let lane = Lane::Chat {
            connection: connection.name().to_owned(),
            chat: chat.to_owned(),
        };
        self.cluster.wait_for_job(&lane, POST_WAIT).await
    }

    pub fn mark_never_posted(&self, ask: &AskId, delivery: usize) {
        lock(&self.never_posted).insert((ask.clone(), delivery));
    }

    pub fn was_never_posted(&self, ask: &AskId, delivery: usize) -> bool {
        lock(&self.never_posted).contains(&(ask.clone(), delivery))
    }

    /// Forgetting a mark that is still wanted only makes that ask's expiry wait its longest.
    pub fn forget_never_posted(&self) {
        lock(&self.never_posted).clear();
    }
}
