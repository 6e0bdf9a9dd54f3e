//! Keeping a connection listening, on the node whose part that is.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind};
use askbridge_store::{Batch, ConnectionRecord};
use tokio::time::{Instant, sleep};

use super::inlet::ConnectionInlet;
use super::{Input, LiveInlet};
use crate::connections::{CONNECTING, Connection};
use crate::support::backoff;

/// How often a connection records that it has heard everything so far.
const HEARTBEAT: Duration = Duration::from_secs(30);
/// A session this long shows that the last failure is over.
const STEADY: Duration = Duration::from_secs(20);

pub async fn run(input: &Input, connection: &Arc<Connection>, live: &LiveInlet) {
    let listen = || keep_listening(input, connection, live);
    let Some(leadership) = connection.leadership() else {
        return listen().await;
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
            live.send_replace(None);
            connection.lost(CONNECTING);
        }
    };
    tokio::join!(
        listening,
        input.connections.renew_lease(connection, leadership)
    );
}

async fn keep_listening(input: &Input, connection: &Arc<Connection>, live: &LiveInlet) {
    let mut failures = 0;
    loop {
        let inlet = Arc::new(ConnectionInlet::new(input, connection.clone()));
        let began = Instant::now();
        let ended = tokio::select! {
            biased;
            // A sleep has probably killed the socket.
            () = input.ledger.time().woke_after(began) => None,
            error = connection.adapter().listen(inlet.clone()) => Some(error),
            never = stay_caught_up(&inlet, live) => match never {},
        };
        live.send_replace(None);
        let Some(error) = ended else {
            continue;
        };
        if connection.lost(&error.reason) {
            tracing::warn!(connection = connection.name(), %error, "cannot receive");
        }
        failures = if began.elapsed() > STEADY {
            0
        } else {
            failures + 1
        };
        sleep(pause_after(&error, failures)).await;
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

async fn stay_caught_up(inlet: &Arc<ConnectionInlet>, live: &LiveInlet) -> Infallible {
    let connection = &inlet.connection;
    let opened_at = inlet.session.opened().await;
    tracing::info!(connection = connection.name(), "receiving");
    connection.connected();
    live.send_replace(Some(inlet.clone()));
    let mut from_the_start = false;
    loop {
        while let Err(error) = inlet.catch_up(from_the_start).await {
            tracing::warn!(connection = connection.name(), %error, "cannot catch up yet");
            sleep(Duration::from_secs(2)).await;
        }
        tokio::select! {
            biased;
            () = connection.reread_requested() => from_the_start = true,
            never = record_hearing(inlet, opened_at) => match never {},
        }
    }
}

async fn record_hearing(inlet: &ConnectionInlet, opened_at: Instant) -> Infallible {
    let time = inlet.ledger.time();
    loop {
        sleep(HEARTBEAT).await;
        let now = time.certain_now();
        // History is not read again before this time, so it must be proved, not assumed.
        if inlet.connection.capabilities().has_history() {
            inlet.session.probe().await;
        }
        if time.awake_since() <= opened_at {
            let heard = |record: &mut ConnectionRecord| record.heard_until = Some(now);
            // If this is lost, the next catch-up only reads further back.
            let name = inlet.connection.name();
            drop(
                inlet
                    .ledger
                    .update_connection(name, heard, Batch::default())
                    .await,
            );
        }
    }
}
