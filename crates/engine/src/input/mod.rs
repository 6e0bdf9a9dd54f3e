//! What people do in chat: listening for it, catching up on it, and acting on it.

mod candidates;
mod catch_up;
mod commands;
mod downloads;
mod echoes;
mod groups;
mod inlet;
mod listen;
mod messages;
mod pending;
mod presses;
mod reactions;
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

    /// Listens on a connection reads its cards at their deadlines and fetches its files, until it is retired.
    pub(crate) fn start(self: &Arc<Self>, connection: Arc<Connection>) {
        let live = LiveInlet::new(None);
        self.tasks.spawn(reads::run(
            self.clone(),
            connection.clone(),
            live.subscribe(),
        ));
        let (input, inlet) = (
            self.clone(),
            Arc::new(ConnectionInlet::new(self, connection.clone())),
        );
        self.tasks.spawn_until_stopped(async move {
            let listening = listen::run(&input, &connection, &live);
            let fetching = downloads::run(inlet, input.tasks.clone());
            connection
                .until_retired(futures::future::join(listening, fetching))
                .await;
        });
    }
}
