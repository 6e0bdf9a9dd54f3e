//! Keeping a connection listening, and knowing how far it has heard.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Inlet};
use askbridge_store::{Batch, ConnectionRecord};
use tokio::time::Instant;

use super::Input;
use super::inlet::ConnectionInlet;
use crate::connections::Connection;
use crate::support::backoff;

/// How often a connection records that it has heard everything so far.
const HEARTBEAT: Duration = Duration::from_secs(30);
/// A session this long shows that the last failure is over.
const STEADY: Duration = Duration::from_secs(20);

pub async fn run(input: &Input, connection: &Arc<Connection>) {
    let mut failures = 0;
    loop {
        let inlet = Arc::new(ConnectionInlet::new(input, connection.clone()));
        let began = Instant::now();
        let error = tokio::select! {
            biased;
            () = connection.reconnect_requested() => continue,
            error = connection.adapter().listen(Arc::clone(&inlet) as Arc<dyn Inlet>) => error,
            never = stay_caught_up(&inlet) => match never {},
        };
        if connection.lost(&error.reason, input.ledger.now()) {
            tracing::warn!(connection = connection.name(), %error, "cannot receive");
        }
        failures = if began.elapsed() > STEADY {
            0
        } else {
            failures + 1
        };
        tokio::time::sleep(pause_after(&error, failures)).await;
    }
}

fn pause_after(error: &ChannelError, failures: u32) -> Duration {
    match error.kind {
        ErrorKind::RateLimited { wait, .. } => wait.min(Duration::from_secs(24 * 3600)),
        ErrorKind::Unauthorised => {
            backoff(failures, Duration::from_secs(2), Duration::from_secs(300))
        }
        _ => backoff(failures, Duration::from_millis(100), Duration::from_secs(5)),
    }
}

async fn stay_caught_up(inlet: &ConnectionInlet) -> Infallible {
    let (ledger, connection) = (&inlet.ledger, &inlet.connection);
    inlet.opened.notified().await;
    tracing::info!(connection = connection.name(), "receiving");
    let mut from_the_start = false;
    loop {
        let gaps = connection.connected(ledger.now());
        while let Err(error) = inlet.catch_up(from_the_start).await {
            tracing::warn!(connection = connection.name(), %error, "cannot catch up yet");
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        connection.caught_up(gaps);
        while tokio::time::timeout(HEARTBEAT, connection.reread_requested())
            .await
            .is_err()
        {
            let now = ledger.now();
            inlet.connections.awake_since(now);
            if connection.behind_since().is_none() {
                let heard = |record: &mut ConnectionRecord| record.heard_until = Some(now);
                // If this is lost, the next catch-up only reads further back.
                drop(inlet.update_connection(heard, Batch::default()).await);
            }
        }
        from_the_start = true;
    }
}
