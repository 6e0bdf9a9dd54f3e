//! This process as a node of the cluster: its heartbeat, the wakeups that it receives, and the
//! shared clock.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use askbridge_core::Timestamp;
use tokio::sync::{broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client, Statement};

use super::database::SESSION;
use super::pool::TIME_LIMIT;
use super::{Database, DatabaseError, bigint};
use crate::{FORMAT, Wakeup};

const BEAT_EVERY: Duration = Duration::from_secs(1);
/// A node that has been silent for this long loses its jobs.
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_millis(200);
/// The longest notification, in bytes, well under PostgreSQL's limit. A longer wakeup is dropped,
/// and polling finds the change.
const LONGEST_PAYLOAD: usize = 4000;

const BEAT: &str = "
    WITH alive AS (
        INSERT INTO nodes VALUES ($1, $2, millis() + $3)
        ON CONFLICT (id) DO UPDATE SET epoch = excluded.epoch, until = excluded.until
    ), lapsed AS (
        DELETE FROM nodes WHERE id IN (
            SELECT id FROM nodes WHERE id <> $1 AND until < millis() FOR UPDATE SKIP LOCKED
        ) RETURNING pg_notify('askbridge', $4)
    )
    SELECT millis(), version, EXISTS (SELECT FROM nodes WHERE id = $1) FROM format";

/// Keeps this history's event numbers apart from any other's. See [`crate::events`].
const RAISE_EVENT_NUMBERS: &str =
    "UPDATE last_event SET number = greatest(number, millis() * 1000)";

pub struct Node {
    pub id: String,
    pub wakeups: broadcast::Sender<Wakeup>,
    epoch: AtomicI64,
    /// How far the database's clock is ahead of this machine's, in milliseconds.
    offset: AtomicI64,
    is_cut_off: watch::Sender<bool>,
}

/// The connection that listens for wakeups. It also sends the heartbeats, so that each one shows
/// that listening still works.
struct Listener {
    client: Client,
    beat: Statement,
    _reader: Reader,
}

struct Reader(JoinHandle<()>);

impl Node {
    /// Returns after the first heartbeat, with the task that sends the rest.
    pub async fn join(database: &Database) -> Result<(Arc<Self>, JoinHandle<()>), DatabaseError> {
        let node = Arc::new(Self {
            id: format!("{:016x}", RandomState::new().hash_one(SystemTime::now())),
            wakeups: broadcast::channel(4096).0,
            epoch: AtomicI64::new(0),
            offset: AtomicI64::new(0),
            is_cut_off: watch::Sender::new(false),
        });
        let listener = node.listen(database).await?;
        let beating = Arc::clone(&node).keep_beating(database.clone(), listener);
        Ok((node, tokio::spawn(beating)))
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_millis(system_millis() + self.offset.load(SeqCst))
    }

    /// Returns at once if the last heartbeat failed, and otherwise when one does.
    pub async fn cut_off(&self) {
        drop(self.is_cut_off.subscribe().wait_for(|is| *is).await);
    }

    pub fn epoch(&self) -> i64 {
        self.epoch.load(SeqCst)
    }

    /// Gives up every job that this node has taken, from the next heartbeat on. Call it when the
    /// node no longer knows which jobs it holds.
    pub fn give_up_jobs(&self) {
        self.epoch.fetch_add(1, SeqCst);
    }

    /// Encodes a wakeup for the other nodes. Returns `None` if it is too long.
    pub fn payload(&self, wakeup: &Wakeup) -> Option<String> {
        let payload = format!("{} {}", self.id, serde_json::to_string(wakeup).ok()?);
        Some(payload).filter(|payload| payload.len() < LONGEST_PAYLOAD)
    }

    fn on_notification(&self, payload: &str) {
        let Some((sender, wakeup)) = payload.split_once(' ') else {
            return;
        };
        // This node has already sent itself the wakeups of its own commits.
        let is_new = |wakeup: &Wakeup| sender != self.id || *wakeup == Wakeup::Everything;
        if let Some(wakeup) = serde_json::from_str(wakeup).ok().filter(is_new) {
            drop(self.wakeups.send(wakeup));
        }
    }

    async fn keep_beating(self: Arc<Self>, database: Database, mut listener: Listener) {
        loop {
            sleep(BEAT_EVERY).await;
            let Err(error) = self.beat(&listener).await else {
                continue;
            };
            drop(listener);
            self.is_cut_off.send_replace(true);
            tracing::error!(%error, "lost the database");
            listener = loop {
                match self.listen(&database).await {
                    Ok(listener) => break listener,
                    Err(_) => sleep(RECONNECT_AFTER).await,
                }
            };
            self.is_cut_off.send_replace(false);
            tracing::info!("the database is back");
            drop(self.wakeups.send(Wakeup::Everything));
        }
    }

    async fn listen(self: &Arc<Self>, database: &Database) -> Result<Listener, DatabaseError> {
        let (client, mut connection) = database.dial().await?;
        let node = Arc::clone(self);
        let reader = Reader(tokio::spawn(async move {
            while let Some(Ok(message)) =
                std::future::poll_fn(|cx| connection.poll_message(cx)).await
            {
                if let AsyncMessage::Notification(notification) = message {
                    node.on_notification(notification.payload());
                }
            }
        }));
        with_time_limit(client.batch_execute(&format!("{SESSION} LISTEN askbridge"))).await?;
        // The database may have been restored since this node last saw it.
        with_time_limit(client.batch_execute(RAISE_EVENT_NUMBERS)).await?;
        let listener = Listener {
            beat: with_time_limit(client.prepare(BEAT)).await?,
            client,
            _reader: reader,
        };
        self.beat(&listener).await.map(|()| listener)
    }

    async fn beat(&self, listener: &Listener) -> Result<(), DatabaseError> {
        let (epoch, life) = (self.epoch(), bigint(SILENCE_LIMIT.as_millis()));
        let a_node_is_gone = self.payload(&Wakeup::Everything);
        let sent = system_millis();
        let row = with_time_limit(
            listener
                .client
                .query_one(&listener.beat, &[&self.id, &epoch, &life, &a_node_is_gone]),
        )
        .await?;
        let (theirs, format): (i64, i32) = (row.try_get(0)?, row.try_get(1)?);
        // A node that the others have counted as gone may have been sent no wakeups since.
        if !row.try_get::<_, bool>(2)? {
            drop(self.wakeups.send(Wakeup::Everything));
        }
        let offset = corrected(self.offset.load(SeqCst), sent, theirs, system_millis());
        self.offset.store(offset, SeqCst);
        match format.unsigned_abs() {
            newer if newer > FORMAT => Err(DatabaseError::Newer(newer)),
            _ => Ok(()),
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Corrects the clock's offset as little as possible, given that the database's clock read `theirs`
/// at some time between `sent` and `answered`. A slow round trip therefore changes nothing, and the
/// clock does not jitter.
fn corrected(offset: i64, sent: i64, theirs: i64, answered: i64) -> i64 {
    offset.max(theirs - answered).min(theirs - sent)
}

fn system_millis() -> i64 {
    Timestamp::from(SystemTime::now()).millis()
}

async fn with_time_limit<T>(
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, DatabaseError> {
    match timeout(TIME_LIMIT, call).await {
        Ok(result) => Ok(result?),
        Err(_) => Err(DatabaseError::Other("it does not answer".to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::corrected;

    #[test]
    fn the_offset_moves_only_as_far_as_a_sample_proves() {
        assert_eq!(corrected(0, 1000, 1001, 1002), 0);
        assert_eq!(corrected(0, 1000, 61_001, 1002), 59_999);
        assert_eq!(corrected(0, 61_000, 1001, 61_002), -59_999);
        assert_eq!(corrected(59_999, 1000, 61_001, 9000), 59_999);
    }
}
