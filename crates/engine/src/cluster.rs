//! Sharing the work with other nodes. On a store that one process owns, none of this waits.
//!
//! One node leads each connection, under a lease. It makes every call, so pacing and each chat's
//! order hold for the cluster as they do for one bridge.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::Backlog;
use askbridge_core::Timestamp;
use askbridge_store::{Holder, Lane, Peers, StoreError};
use tokio::time::{Instant, sleep, timeout};

use crate::connection::{CONNECTING, Connection, REVEAL_WAIT};
use crate::standing::{Note, Standing, TERM};
use crate::{Engine, listen};

const BID_EVERY: Duration = Duration::from_secs(1);
/// While the store or the connection is coming back, so that every node soon knows when it has.
const BID_EAGERLY: Duration = Duration::from_millis(250);
/// Longer than one webhook can take.
const WEBHOOK_TERM: Duration = Duration::from_secs(20);
/// A lease that nobody takes for this long is in no node's configuration.
const UNWANTED_AFTER: Duration = Duration::from_secs(15);
/// A message this old was sent before any call that is still in flight.
const OLD_NEWS: Duration = Duration::from_secs(30);

/// Listens on a connection whenever that is this node's part.
pub async fn attend(engine: Arc<Engine>, connection: Arc<Connection>) {
    let listen = || listen::run(Arc::clone(&engine), Arc::clone(&connection));
    let Some((peers, standing)) = engine.store.peers().zip(connection.standing.as_ref()) else {
        return listen().await;
    };
    let listening = async {
        if connection.adapter.listens_on_every_node() {
            return listen().await;
        }
        let mut is_leading = standing.is_leading.subscribe();
        loop {
            is_leading.wait_for(|leads| *leads).await.map(drop).ok();
            let deposed = async { is_leading.wait_for(|leads| !leads).await.map(drop) };
            tokio::select! {
                () = listen() => {}
                _ = deposed => {}
            }
            connection.fall_behind(engine.now());
            connection.lost(CONNECTING, engine.now());
        }
    };
    tokio::join!(listening, campaign(&engine, peers, &connection, standing));
}

async fn campaign(
    engine: &Engine,
    peers: &dyn Peers,
    connection: &Connection,
    standing: &Standing,
) {
    let lease = connection_lease(&connection.name);
    let mut upsets = engine.upsets.subscribe();
    let mut was_upset = false;
    loop {
        let at = engine.now();
        engine.woke_at(at);
        let note = Note {
            at,
            error: connection.own_health().error,
            behind_since: connection
                .behind_since()
                .map(|since| since.max(standing.steady_since(at))),
        };
        let note = serde_json::to_string(&note).unwrap_or_default();
        let answer = peers.hold(&lease, &note, TERM).await;
        if let Ok(holder) = &answer {
            standing.learn(holder, at);
        }
        let leads = standing.reign().is_some();
        let is_news = standing
            .is_leading
            .send_if_modified(|led| std::mem::replace(led, leads) != leads);
        if is_news && leads {
            tracing::info!(connection = connection.name, "took the lease");
            engine.survey.notify_one();
        } else if is_news {
            tracing::warn!(connection = connection.name, "lost the lease");
        }
        // What the platform sent to the socket of a node that is gone is only in its history.
        let adapter = &connection.adapter;
        if leads
            && was_upset
            && adapter.listens_on_every_node()
            && adapter.capabilities().backlog == Backlog::History
        {
            connection.reread(engine.now());
        }
        let pause = if answer.is_err() || connection.health().is_connecting() {
            BID_EAGERLY
        } else {
            BID_EVERY
        };
        was_upset = timeout(pause, upsets.changed()).await.is_ok();
    }
}

impl Engine {
    /// Whether this node is the one to run a lane's next job. `vacant_since` is the caller's memory
    /// of a lane whose connection or webhook is not configured here: its jobs fail only once it is
    /// clear that no other node has it either.
    pub(crate) async fn may_run(&self, lane: &Lane, vacant_since: &mut Option<Instant>) -> bool {
        let Some(peers) = self.store.peers() else {
            return true;
        };
        loop {
            let lease = match lane {
                Lane::Timers => return true,
                Lane::Chat { connection, .. } => match self.connection(connection) {
                    Some(connection) => return connection.reign().is_some(),
                    None => connection_lease(connection),
                },
                Lane::Webhook { agent } => format!("webhook/{agent}"),
            };
            if self.webhook_of(lane).is_some() {
                return peers.hold(&lease, "", WEBHOOK_TERM).await == Ok(Holder::ThisNode);
            }
            if peers.is_held(&lease).await != Ok(false) {
                return false;
            }
            if vacant_since.get_or_insert_with(Instant::now).elapsed() >= UNWANTED_AFTER {
                return true;
            }
            sleep(BID_EVERY).await;
        }
    }

    /// As [`Connection::revealed`], for a call that another node may be making in this chat.
    pub(crate) async fn revealed_elsewhere(
        &self,
        connection: &Connection,
        chat: &str,
        sent_at: Timestamp,
    ) -> Result<bool, StoreError> {
        let may_matter = connection.reign().is_none() && self.now().since(sent_at) < OLD_NEWS;
        let Some(peers) = self.store.peers().filter(|_| may_matter) else {
            return Ok(true);
        };
        let lane = Lane::Chat {
            connection: connection.name.clone(),
            chat: chat.to_owned(),
        };
        let (began, job) = (Instant::now(), peers.running(&lane).await?);
        while job.is_some() && began.elapsed() < REVEAL_WAIT {
            sleep(Duration::from_millis(25)).await;
            if peers.running(&lane).await? != job {
                return Ok(true);
            }
        }
        Ok(job.is_none())
    }
}

fn connection_lease(name: &str) -> String {
    format!("connection/{name}")
}
