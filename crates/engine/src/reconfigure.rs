//! Changing the configuration of a running engine, and what that does to open asks.

use std::sync::Arc;

use askbridge_core::{Command, Directory, Verdict};
use askbridge_store::StoreError;

use crate::connection::Connection;
use crate::standing::Standing;
use crate::{ConnectionSettings, Engine, cluster, lock};

impl Engine {
    /// Takes effect at once, on open asks and on callers that are waiting.
    pub fn set_directory(&self, directory: Directory) {
        *lock(&self.directory) = Arc::new(directory);
        self.waiters.wake_all();
    }

    /// Starts a connection, in place of any other of its name.
    pub fn connect(self: &Arc<Self>, settings: ConnectionSettings) {
        let standing = self
            .store
            .peers()
            .map(|_| Standing::new(Arc::clone(&self.clock)));
        let connection = Arc::new(Connection::new(settings, standing, self.now()));
        let name = connection.name.clone();
        if let Some(old) = lock(&self.connections).insert(name, Arc::clone(&connection)) {
            old.retired.cancel();
        }
        let retired = connection.retired.clone();
        let listening = cluster::attend(Arc::clone(self), connection);
        self.spawn_until_stopped(async move {
            retired.run_until_cancelled(listening).await;
        });
    }

    pub fn disconnect(&self, name: &str) {
        if let Some(old) = lock(&self.connections).remove(name) {
            old.retired.cancel();
        }
    }

    /// Cancels the open asks of agents that are not in the directory, and says how many. Also takes
    /// the votes that no longer count off their cards.
    pub async fn review_open_asks(&self) -> Result<usize, StoreError> {
        let (mut open, mut cancelled) = (self.open_asks(), 0);
        while let Some(page) = open.next_page().await? {
            for ask in &page {
                if !self.directory().agents.contains_key(&ask.agent) {
                    let applied = self.apply(&ask.id, &Command::Cancel).await?;
                    cancelled += usize::from(matches!(applied, Some((_, Verdict::Done))));
                } else if !ask.responses.is_empty() {
                    self.apply(&ask.id, &Command::Recount).await?;
                }
            }
        }
        Ok(cancelled)
    }
}
