//! Changing the configuration of a running engine, and what becomes of a removed agent's asks.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::plan;
use askbridge_core::{Ask, Command, Directory, Status, Verdict};
use askbridge_store::{Batch, Query, StoreError};
use tokio::time::Instant;

use crate::commit::until_committed;
use crate::connection::Connection;
use crate::{ConnectionSettings, Engine, listen, lock};

const PAGE: usize = 100;
/// How long a purge waits for cards to close. Any that are left say, when pressed, that their ask
/// is unknown.
const CLOSING: Duration = Duration::from_secs(15);

impl Engine {
    /// Takes effect at once, on open asks and on callers that are waiting.
    pub fn set_directory(&self, directory: Directory) {
        *lock(&self.directory) = Arc::new(directory);
        self.waiters.wake_all();
    }

    /// Starts a connection, in place of any other of its name.
    pub fn connect(self: &Arc<Self>, settings: ConnectionSettings) {
        let connection = Arc::new(Connection::new(settings, self.now()));
        let name = connection.name.clone();
        if let Some(old) = lock(&self.connections).insert(name, Arc::clone(&connection)) {
            old.retired.cancel();
        }
        let retired = connection.retired.clone();
        let listening = listen::run(Arc::clone(self), connection);
        self.spawn_until_stopped(async move {
            retired.run_until_cancelled(listening).await;
        });
    }

    pub fn disconnect(&self, name: &str) {
        if let Some(old) = lock(&self.connections).remove(name) {
            old.retired.cancel();
        }
    }

    /// Cancels the open asks of agents that are not in the directory, and says how many.
    pub async fn cancel_orphans(&self) -> Result<usize, StoreError> {
        let mut query = Query {
            status: Some(Status::Pending),
            limit: PAGE,
            ..Query::default()
        };
        let mut cancelled = 0;
        loop {
            let page = self.store.list(&query).await?;
            for ask in page.iter().map(|stored| &stored.value) {
                if !self.directory().agents.contains_key(&ask.agent) {
                    let applied = self.apply(&ask.id, &Command::Cancel).await?;
                    cancelled += usize::from(matches!(applied, Some((_, Verdict::Done))));
                }
            }
            match page.last() {
                Some(last) => query.after = Some(last.value.id.clone()),
                None => return Ok(cancelled),
            }
        }
    }

    /// Deletes an agent's settled asks, and says how many.
    pub async fn purge_agent(&self, agent: &str) -> Result<usize, StoreError> {
        let give_up = Instant::now() + CLOSING;
        let mut query = Query {
            agent: Some(agent.to_owned()),
            limit: PAGE,
            ..Query::default()
        };
        let mut purged = 0;
        loop {
            let (last, removed) = until_committed(|| self.purge_page(&query, give_up)).await?;
            purged += removed;
            match last {
                Some(last) => query.after = Some(last.id),
                None => return Ok(purged),
            }
        }
    }

    /// Returns the page's last ask, and how many were removed.
    async fn purge_page(
        &self,
        query: &Query,
        give_up: Instant,
    ) -> Result<(Option<Ask>, usize), StoreError> {
        let mut page = self.store.list(query).await?;
        // An ask's jobs go with it, and its cards would then keep their buttons.
        while Instant::now() < give_up && page.iter().any(|ask| self.is_closing(&ask.value)) {
            tokio::time::sleep(Duration::from_millis(100)).await;
            page = self.store.list(query).await?;
        }
        let settled = page.iter().filter(|stored| !stored.value.is_open());
        let batch = Batch {
            removed: settled.map(|s| (s.value.id.clone(), s.version)).collect(),
            ..Batch::default()
        };
        let removed = batch.removed.len();
        self.commit(batch).await?;
        Ok((page.pop().map(|stored| stored.value), removed))
    }

    fn is_closing(&self, ask: &Ask) -> bool {
        ask.deliveries.iter().enumerate().any(|(index, delivery)| {
            let connection = self.connection(&delivery.destination.connection);
            connection
                .is_some_and(|c| plan::next_step(ask, index, &c.adapter.capabilities()).is_some())
        })
    }
}
