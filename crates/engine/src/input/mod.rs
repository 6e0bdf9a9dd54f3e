//! What people do in chat: listening for it, catching up on it, and acting on it.

mod catch_up;
mod commands;
mod groups;
mod inlet;
mod listen;
mod messages;

use std::sync::Arc;

use askbridge_channel::Inlet;

use crate::access::Pairings;
use crate::connections::{CONNECTING, Connection, Connections};
use crate::ledger::Ledger;
use inlet::ConnectionInlet;

pub struct Input {
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    pairings: Arc<Pairings>,
}

impl Input {
    pub(crate) fn new(
        ledger: Arc<Ledger>,
        connections: Arc<Connections>,
        pairings: Arc<Pairings>,
    ) -> Self {
        Self {
            ledger,
            connections,
            pairings,
        }
    }

    /// The way in for a connection whose input arrives over the bridge's own HTTP server.
    pub fn inlet(&self, connection: &str) -> Option<Arc<dyn Inlet>> {
        let connection = self.connections.get(connection)?;
        Some(Arc::new(ConnectionInlet::new(self, connection)))
    }

    /// Listens on a connection whenever that is this node's part, until the connection is retired.
    pub(crate) async fn listen(self: Arc<Self>, connection: Arc<Connection>) {
        let listen = || listen::run(&self, &connection);
        let Some(leadership) = connection.leadership() else {
            return connection.until_retired(listen()).await;
        };
        let listening = async {
            if connection.adapter().listens_on_every_node() {
                return listen().await;
            }
            loop {
                leadership.wait_until(true).await;
                tokio::select! {
                    () = listen() => {}
                    () = leadership.wait_until(false) => {}
                }
                connection.fall_behind(self.ledger.now());
                connection.lost(CONNECTING, self.ledger.now());
            }
        };
        let renewing = self.connections.renew_lease(&connection, leadership);
        connection
            .until_retired(futures::future::join(listening, renewing))
            .await;
    }
}
