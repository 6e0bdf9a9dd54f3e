//! Sharing the work with other nodes. On a store that one process owns, nothing here waits.
//!
//! One node leads each connection, under a lease. It makes every call to the platform, so pacing
//! and each chat's order hold for a cluster as they do for one bridge.

mod leadership;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_core::limits;
use askbridge_store::{Holder, Lane, Store, StoreError};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

pub use leadership::{LeaderNote, Leadership, Sending};

use crate::support::lock;
use leadership::LEASE_TERM;

pub const RENEW_EVERY: Duration = Duration::from_secs(1);
/// The length of a webhook's lease, which is more than one call to a webhook can take.
const WEBHOOK_TERM: Duration = Duration::from_secs(20);

pub struct Cluster {
    store: Arc<dyn Store>,
    lease_taken: Notify,
    /// Since when no node has had the connection or webhook with each of these leases.
    vacant_since: Mutex<HashMap<String, Instant>>,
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
            vacant_since: Mutex::default(),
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

    /// Whether the connection or webhook of a lane, which this node lacks, has been in no node's
    /// configuration for longer than a slip lasts. Only then may its jobs be failed.
    pub async fn is_orphaned(&self, lane: &Lane) -> bool {
        let lease = match lane {
            Lane::Chat { connection, .. }
            | Lane::Reads { connection }
            | Lane::Downloads { connection } => connection_lease(connection),
            Lane::Webhook { agent } => webhook_lease(agent),
            Lane::Timers => return false,
        };
        if let Some(peers) = self.store.peers()
            && peers.is_held(&lease).await != Ok(false)
        {
            lock(&self.vacant_since).remove(&lease);
            return false;
        }
        let mut vacant_since = lock(&self.vacant_since);
        vacant_since
            .entry(lease)
            .or_insert_with(Instant::now)
            .elapsed()
            >= limits::SLIP_GRACE
    }

    /// Starts every wait of [`Self::is_orphaned`] anew, because the configuration has changed.
    pub fn forget_vacancies(&self) {
        lock(&self.vacant_since).clear();
    }

    /// Waits up to `patience` for the job that some node is running in a lane to end. Returns false
    /// if it is still running.
    pub async fn wait_for_job(
        &self,
        connection: &str,
        chat: &str,
        patience: Duration,
    ) -> Result<bool, StoreError> {
        let Some(peers) = self.store.peers() else {
            return Ok(true);
        };
        let is_here = |lane: &Lane| matches!(lane, Lane::Chat { connection: a, chat: b, .. } if a == connection && b == chat);
        let began = Instant::now();
        for lane in self.store.lanes().await?.into_iter().filter(is_here) {
            let job = peers.running(&lane).await?;
            while job.is_some() && peers.running(&lane).await? == job {
                if began.elapsed() >= patience {
                    return Ok(false);
                }
                sleep(Duration::from_millis(25)).await;
            }
        }
        Ok(true)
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
