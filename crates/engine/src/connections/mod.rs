//! The connections that are running: their adapters, their health, and which node leads each.

mod connection;
mod sends;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::Adapter;
use askbridge_core::{Delivery, Destination, Directory, Place, Timestamp};
use askbridge_store::StoreError;

pub use connection::{CONNECTING, Connection, Health, POST_WAIT};

use crate::cluster::{Cluster, LeaderNote, Leadership, RENEW_EVERY, Sending};
use crate::support::{Clock, lock};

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
}

impl Connections {
    pub fn new(cluster: Arc<Cluster>, clock: Clock) -> Self {
        Self {
            cluster,
            clock,
            by_name: Mutex::default(),
        }
    }

    /// Adds a connection, and retires any other of its name.
    pub fn add(&self, settings: ConnectionSettings) -> Arc<Connection> {
        let is_shared = self.cluster.is_shared();
        let leadership = is_shared.then(|| Leadership::new(self.clock.clone()));
        let is_replacement = self.get(&settings.name).is_some();
        let connection = Arc::new(Connection::new(settings, leadership, is_replacement));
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

    /// A new delivery, in the form that its connection takes.
    pub fn delivery_to(&self, to: &Destination) -> Delivery {
        let capabilities = self.get(&to.connection).map(|c| c.capabilities());
        let place = match &to.thread {
            Some(thread) if capabilities.is_some_and(|c| c.threads_are_chats) => {
                Place::chat(thread)
            }
            thread => Place {
                chat: to.chat.clone(),
                thread: thread.clone(),
            },
        };
        let buttons = to.buttons && capabilities.is_some_and(|c| c.buttons);
        Delivery::new(to.clone(), place, !buttons)
    }

    /// Remembers the chats that a reload adds to bindings, since their ids may be mistyped.
    pub fn note_new_chats(&self, old: &Directory, new: &Directory) {
        for (name, binding) in &new.bindings {
            let old = old.bindings.get(name);
            let is_new = |to: &&Destination| old.is_none_or(|old| !old.posts_at(to));
            for to in binding.all_destinations().filter(is_new) {
                if let Some(connection) = self.get(&to.connection) {
                    connection.note_new_chat(self.delivery_to(to).place.chat);
                }
            }
        }
    }

    /// Has a connection look for cards to read.
    pub fn wake_reader(&self, name: &str) {
        if let Some(connection) = self.get(name) {
            connection.wake_reader();
        }
    }

    pub fn wake_downloader(&self, name: &str) {
        if let Some(connection) = self.get(name) {
            connection.wake_downloader();
        }
    }

    pub fn health(&self) -> BTreeMap<String, Health> {
        let health = |(name, c): (&String, &Arc<Connection>)| (name.clone(), c.health());
        lock(&self.by_name).iter().map(health).collect()
    }

    pub async fn sending(&self) -> BTreeMap<String, Sending> {
        let all: Vec<_> = lock(&self.by_name).values().cloned().collect();
        let checks = all.into_iter().map(|connection| async move {
            (connection.name().to_owned(), connection.sending().await)
        });
        futures::future::join_all(checks)
            .await
            .into_iter()
            .collect()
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

            let note = LeaderNote {
                at,
                error: connection.own_health().error,
                sending: connection.sends().latest(),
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
                && adapter.capabilities().has_history()
            {
                connection.reread();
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
        self.cluster
            .wait_for_job(connection.name(), chat, POST_WAIT)
            .await
    }
}
