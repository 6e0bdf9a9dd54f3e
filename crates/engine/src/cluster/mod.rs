//! Sharing the work with other nodes. On a store that one process owns, nothing here waits.
//!
//! One node leads each connection, under a lease. It makes every call to the platform, so pacing
//! and each chat's order hold for a cluster as they do for one bridge.

mod leadership;

use std::sync::Arc;
use std::time::Duration;

use askbridge_store::{Holder, Lane, Store, StoreError};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

pub use leadership::{LeaderNote, Leadership};

use leadership::LEASE_TERM;

pub const RENEW_EVERY: Duration = Duration::from_secs(1);
/// The length of a webhook's lease, which is more than one call to a webhook can take.
const WEBHOOK_TERM: Duration = Duration::from_secs(20);
/// A lease that nobody takes for this long is in no node's configuration.
const UNWANTED_AFTER: Duration = Duration::from_secs(15);

pub struct Cluster {
    store: Arc<dyn Store>,
    lease_taken: Notify,
    /// Changes when another node has left, or when the store has come back.
    disruptions: watch::Sender<()>,
}

impl Cluster {
    pub fn new(store: Arc<dyn Store>) -> Self {
        if store.peers().is_some() {
            tracing::info!("sharing the store with other nodes");
        }
        Self {
            store,
            lease_taken: Notify::new(),
            disruptions: watch::Sender::new(()),
        }
    }

    /// Whether other nodes may be using the store.
    pub fn is_shared(&self) -> bool {
        self.store.peers().is_some()
    }

    /// Takes or renews a connection's lease, and tells `leadership` who holds it. Returns
    /// whether the store answered.
    pub async fn renew(
        &self,
        connection: &str,
        leadership: &Leadership,
        note: &LeaderNote,
    ) -> bool {
        let Some(peers) = self.store.peers() else {
            return true;
        };
        let (asked_at, note) = (note.at, serde_json::to_string(note).unwrap_or_default());
        let answer = peers
            .hold(&connection_lease(connection), &note, LEASE_TERM)
            .await;
        if let Ok(holder) = &answer {
            leadership.learn(holder, asked_at);
        }
        if leadership.publish() {
            if leadership.leading_since().is_some() {
                tracing::info!(connection, "took the lease");
                self.lease_taken.notify_one();
            } else {
                tracing::warn!(connection, "lost the lease");
            }
        }
        answer.is_ok()
    }

    /// Whether this node may call an agent's webhook now.
    pub async fn holds_webhook(&self, agent: &str) -> bool {
        let Some(peers) = self.store.peers() else {
            return true;
        };
        peers.hold(&webhook_lease(agent), "", WEBHOOK_TERM).await == Ok(Holder::ThisNode)
    }

    /// Whether no node has the connection or webhook of a lane, which this node lacks. Only then
    /// may its jobs be failed. `vacant_since` is where the caller keeps the time of the first look.
    pub async fn is_orphaned(&self, lane: &Lane, vacant_since: &mut Option<Instant>) -> bool {
        let Some(peers) = self.store.peers() else {
            return true;
        };
        let lease = match lane {
            Lane::Chat { connection, .. } | Lane::Reads { connection } => {
                connection_lease(connection)
            }
            Lane::Webhook { agent } => webhook_lease(agent),
            Lane::Timers => return false,
        };
        while peers.is_held(&lease).await == Ok(false) {
            if vacant_since.get_or_insert_with(Instant::now).elapsed() >= UNWANTED_AFTER {
                return true;
            }
            sleep(RENEW_EVERY).await;
        }
        false
    }

    /// Waits up to `patience` for the job that some node is running in a lane to end. Returns false
    /// if it is still running.
    pub async fn wait_for_job(&self, lane: &Lane, patience: Duration) -> Result<bool, StoreError> {
        let Some(peers) = self.store.peers() else {
            return Ok(true);
        };
        let (began, job) = (Instant::now(), peers.running(lane).await?);
        while job.is_some() && began.elapsed() < patience {
            sleep(Duration::from_millis(25)).await;
            if peers.running(lane).await? != job {
                return Ok(true);
            }
        }
        Ok(job.is_none())
    }

    /// Waits until this node has taken a connection's lease, and so has new lanes to run.
    pub async fn lease_taken(&self) {
        self.lease_taken.notified().await;
    }

    pub fn announce_disruption(&self) {
        self.disruptions.send_replace(());
    }

    pub fn disruptions(&self) -> watch::Receiver<()> {
        self.disruptions.subscribe()
    }
}

fn connection_lease(name: &str) -> String {
    format!("connection/{name}")
}

fn webhook_lease(agent: &str) -> String {
    format!("webhook/{agent}")
}
