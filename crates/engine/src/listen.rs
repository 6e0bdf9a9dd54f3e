//! Keeping a connection listening, and knowing how far it has heard.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Inlet};
use askbridge_store::{Batch, ConnectionRecord};
use tokio::time::Instant;

use crate::connection::Connection;
use crate::inlet::Door;
use crate::{Engine, backoff};

/// How often a connection records that it has heard everything so far.
const HEARTBEAT: Duration = Duration::from_secs(30);
/// A session this long shows that the last failure is over.
const STEADY: Duration = Duration::from_secs(20);

pub async fn run(engine: Arc<Engine>, connection: Arc<Connection>) {
    let mut failures = 0;
    loop {
        let door = Arc::new(Door::new(Arc::clone(&engine), Arc::clone(&connection)));
        let began = Instant::now();
        let error = tokio::select! {
            biased;
            () = connection.restart.notified() => continue,
            error = connection.adapter.listen(Arc::clone(&door) as Arc<dyn Inlet>) => error,
            never = stay_caught_up(&door) => match never {},
        };
        if connection.lost(&error.reason, engine.now()) {
            tracing::warn!(connection = connection.name, %error, "cannot receive");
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

async fn stay_caught_up(door: &Door) -> Infallible {
    let (engine, connection) = (&door.engine, &door.connection);
    door.opened.notified().await;
    tracing::info!(connection = connection.name, "receiving");
    let mut from_the_start = false;
    loop {
        let gaps = connection.connected(engine.now());
        while let Err(error) = door.catch_up(from_the_start).await {
            tracing::warn!(connection = connection.name, %error, "cannot catch up yet");
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        connection.caught_up(gaps);
        while tokio::time::timeout(HEARTBEAT, connection.recheck.notified())
            .await
            .is_err()
        {
            let now = engine.now();
            engine.woke_at(now);
            if connection.behind_since().is_none() {
                let heard = |record: &mut ConnectionRecord| record.heard_until = Some(now);
                // If this is lost, the next catch-up only reads further back.
                drop(door.update_connection(heard, Batch::default()).await);
            }
        }
        from_the_start = true;
    }
}
