//! Load, decide, commit: the only writer of asks. It knows none of the parts that use it.

mod connections;
mod files;
mod jobs;
mod keys;
mod notices;
mod open_asks;
mod presence;
mod stage;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use askbridge_core::{
    Ask, AskId, Command, Context, Directory, EventKind, Timestamp, Verdict, decide,
};
use askbridge_store::{Alias, Batch, Event, Key, Store, StoreError, Stored};
use tokio::time::Instant;

pub use jobs::{JOB_LEASE, Next, POLL_JOBS_EVERY, sync_job, timer_job};
pub use keys::Keys;
pub use notices::{Addressee, notice_digest, notice_job};

use stage::Decided;

use crate::support::{Metrics, Timekeeper, lock};

/// Each conflict means that someone else's commit went through, so this bound is rarely approached.
const MOST_CONFLICTS: usize = 1000;

pub struct Ledger {
    store: Arc<dyn Store>,
    time: Arc<Timekeeper>,
    directory: Mutex<Arc<Directory>>,
    keys: Arc<Keys>,
    metrics: Arc<Metrics>,

    /// The agents whose events also go to a webhook.
    webhook_agents: Mutex<BTreeMap<String, Subscription>>,
    /// The connections whose message ids are unique across chats.
    global_message_ids: Mutex<BTreeSet<String>>,
}

#[derive(Clone, Copy)]
struct Subscription {
    all_types: bool,
    /// When the webhook left the configuration. Its events are still queued for a while, in case that
    /// was a slip.
    removed_at: Option<Instant>,
}

/// Runs `attempt` again, from its first read, for as long as its commit meets a conflict.
pub async fn until_committed<T, F>(mut attempt: impl FnMut() -> F) -> Result<T, StoreError>
where
    F: Future<Output = Result<T, StoreError>>,
{
    for _ in 0..MOST_CONFLICTS {
        match attempt().await {
            Err(StoreError::Conflict) => {}
            result => return result,
        }
    }
    Err(StoreError::Conflict)
}

impl Ledger {
    pub fn new(
        store: Arc<dyn Store>,
        time: Arc<Timekeeper>,
        directory: Directory,
        keys: Arc<Keys>,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            store,
            time,
            directory: Mutex::new(Arc::new(directory)),
            keys,
            metrics,

            webhook_agents: Mutex::default(),
            global_message_ids: Mutex::default(),
        }
    }

    /// Loads an ask, decides a command and commits the result. `None` means that there is no such ask.
    pub async fn apply(
        &self,
        id: &AskId,
        command: &Command,
    ) -> Result<Option<(Ask, Verdict)>, StoreError> {
        until_committed(|| async {
            let Some(stored) = self.load_ask(id).await? else {
                return Ok(None);
            };
            let decided = self.decide(&stored, command, Batch::default()).await?;
            self.commit(decided.batch).await?;
            Ok(Some((decided.ask, decided.verdict)))
        })
        .await
    }

    /// Decides a command, and adds its effects to `batch` without committing them.
    pub async fn decide(
        &self,
        stored: &Stored<Ask>,
        command: &Command,
        batch: Batch,
    ) -> Result<Decided, StoreError> {
        let context = Context {
            now: self.now(),
            directory: &self.directory(),
            certain_now: self.time.certain_now(),
        };
        let mut decision = decide(&stored.value, command, context);
        let is_newly_answered = |next: &&mut Ask| stored.value.is_open() && next.is_evidence();
        if let Some(answered) = decision.next.as_mut().filter(is_newly_answered) {
            self.keys.sign(answered).await?;
        }
        Ok(self.stage(&stored.value, Some(stored), decision, batch))
    }

    pub async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        if batch.is_empty() {
            return Ok(());
        }
        let events = batch.events.clone();
        let observations = Metrics::observations(&batch);
        self.store.commit(batch).await?;
        for observation in observations {
            self.metrics.count(observation);
        }
        for event in events {
            tracing::debug!(ask = %event.ask, event = ?event.kind, "committed");
        }
        Ok(())
    }

    pub async fn load_ask(&self, id: &AskId) -> Result<Option<Stored<Ask>>, StoreError> {
        let stored = self.store.load(&Key::Ask(id.clone())).await?;
        Ok(stored.and_then(Stored::into_ask))
    }

    pub async fn find_ask(&self, alias: &Alias) -> Result<Option<Stored<Ask>>, StoreError> {
        match self.store.find(alias).await? {
            Some(id) => self.load_ask(&id).await,
            None => Ok(None),
        }
    }

    /// The ask as it was at one of its events.
    pub async fn rewind(&self, ask: Ask, event: &Event) -> Result<Ask, StoreError> {
        let history = match event.kind {
            EventKind::Requested => Vec::new(),
            _ => self.store.history(&ask.id).await?,
        };
        Ok(ask.rewound(event.kind, event.at, &history))
    }

    /// The alias by which a chat message leads to the ask whose card it belongs to.
    pub fn message_alias(&self, connection: &str, chat: &str, id: &str) -> Alias {
        let is_global = lock(&self.global_message_ids).contains(connection);
        Alias::Message {
            connection: connection.to_owned(),
            chat: if is_global { "" } else { chat }.to_owned(),
            id: id.to_owned(),
        }
    }

    /// The store, for reading and for taking jobs. Every batch goes through [`Self::commit`].
    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    pub fn now(&self) -> Timestamp {
        self.time.now()
    }

    pub fn time(&self) -> &Timekeeper {
        &self.time
    }

    pub fn directory(&self) -> Arc<Directory> {
        Arc::clone(&lock(&self.directory))
    }

    pub fn set_directory(&self, directory: Directory) {
        *lock(&self.directory) = Arc::new(directory);
    }

    /// Each agent comes with whether its webhook takes every kind of event.
    pub fn set_webhook_agents(&self, agents: impl Iterator<Item = (String, bool)>) {
        let mut known = lock(&self.webhook_agents);
        for subscription in known.values_mut() {
            subscription.removed_at.get_or_insert_with(Instant::now);
        }
        known.extend(agents.map(|(agent, all_types)| {
            (
                agent,
                Subscription {
                    all_types,
                    removed_at: None,
                },
            )
        }));
    }

    pub fn set_global_message_ids(&self, connection: &str, is_global: bool) {
        let mut connections = lock(&self.global_message_ids);
        if is_global {
            connections.insert(connection.to_owned());
        } else {
            connections.remove(connection);
        }
    }
}
