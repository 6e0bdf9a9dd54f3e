//! What people do in chat: listening for it, catching up on it, and acting on it.

mod candidates;
mod catch_up;
mod commands;
mod groups;
mod inlet;
mod listen;
mod messages;
mod presses;
mod reads;
mod session;

use std::sync::Arc;

use askbridge_channel::Inlet;
use tokio::sync::watch;

use crate::access::Pairings;
use crate::connections::{Connection, Connections};
use crate::ledger::Ledger;
use crate::support::Tasks;
use inlet::ConnectionInlet;

pub struct Input {
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    pairings: Arc<Pairings>,
    tasks: Tasks,
}

/// The inlet of a connection's present session, or `None` while it is not receiving.
type LiveInlet = watch::Sender<Option<Arc<ConnectionInlet>>>;

impl Input {
    pub(crate) fn new(
        ledger: Arc<Ledger>,
        connections: Arc<Connections>,
        pairings: Arc<Pairings>,
        tasks: Tasks,
    ) -> Self {
        Self {
            ledger,
            connections,
            pairings,
            tasks,
        }
    }

    /// The way in for a connection whose input arrives over the bridge's own HTTP server.
    pub fn inlet(&self, connection: &str) -> Option<Arc<dyn Inlet>> {
        let connection = self.connections.get(connection)?;
        Some(Arc::new(ConnectionInlet::new(self, connection)))
    }

    /// Listens on a connection and reads its cards at their deadlines, until it is retired.
    pub(crate) fn start(self: &Arc<Self>, connection: Arc<Connection>) {
        let live = LiveInlet::new(None);
        self.tasks.spawn(reads::run(
            self.clone(),
            connection.clone(),
            live.subscribe(),
        ));
        let input = self.clone();
        self.tasks.spawn_until_stopped(async move {
            connection
                .until_retired(listen::run(&input, &connection, &live))
                .await;
        });
    }
}
