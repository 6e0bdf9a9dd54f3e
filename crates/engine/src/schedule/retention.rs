//! Deleting settled asks: those past their retention, and those of a removed agent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::plan;
use askbridge_core::{Ask, Status, Timestamp, limits};
use askbridge_store::{Batch, Key, Query, Record, StoreError, Stored};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::connections::Connections;
use crate::delivery::GIVE_UP_CLOSING;
use crate::ledger::{Ledger, until_committed};
use crate::support::lock;

const PURGE_EVERY: Duration = Duration::from_secs(600);
const PURGE_BATCH: usize = 500;
const PAGE: usize = 100;
/// How long the purge of an agent waits for cards to close. Any that are left say, when pressed,
/// that their ask is unknown.
const CLOSING: Duration = Duration::from_secs(15);
/// How long a deleted ask's code stays unused, since a chat may still show it and people may type it.
const CODE_REST: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Retention {
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    period: Mutex<Period>,
    /// Brings the next round of purging forward.
    changed: Notify,
}

/// How long settled asks are kept. `Duration::MAX` keeps them for ever.
struct Period {
    wanted: Duration,
    /// The period before the latest change, and when that change was made.
    replaced: Option<(Duration, Instant)>,
}

impl Period {
    /// A shorter period may be a slip, so the longer one holds for a while.
    fn in_force(&self) -> Duration {
        let recent = self
            .replaced
            .filter(|(_, at)| at.elapsed() < limits::SLIP_GRACE);
        recent.map_or(self.wanted, |(before, _)| before.max(self.wanted))
    }
}

impl Retention {
    pub(crate) fn new(ledger: Arc<Ledger>, connections: Arc<Connections>) -> Self {
        Self {
            ledger,
            connections,
            period: Mutex::new(Period {
                wanted: Duration::MAX,
                replaced: None,
            }),
            changed: Notify::new(),
        }
    }

    /// Sets how long settled asks are kept, at a start. `None` keeps them for ever. The period may
    /// be a slip, so a store that already holds asks is left alone for a while.
    pub async fn set(&self, period: Option<Duration>) {
        let Some(wanted) = period else {
            return self.changed.notify_one();
        };
        let any = Query {
            limit: 1,
            ..Query::default()
        };
        let is_empty = self
            .ledger
            .store()
            .list(&any)
            .await
            .is_ok_and(|asks| asks.is_empty());
        let replaced = (!is_empty).then(|| {
            let minutes = limits::SLIP_GRACE.as_secs() / 60;
            tracing::info!(
                "asks that are past their `retention` will be deleted in {minutes} minutes"
            );
            (Duration::MAX, Instant::now())
        });
        *lock(&self.period) = Period { wanted, replaced };
        self.changed.notify_one();
    }

    /// Does the same at a reload, where a shorter period takes effect only after a while.
    pub fn change(&self, period: Option<Duration>) {
        let (mut old, wanted) = (lock(&self.period), period.unwrap_or(Duration::MAX));
        if wanted < old.wanted {
            let minutes = limits::SLIP_GRACE.as_secs() / 60;
            tracing::warn!(
                "`retention` is shorter now; older asks will be deleted in {minutes} minutes, unless it is changed back"
            );
            old.replaced = Some((old.in_force(), Instant::now()));
        }
        old.wanted = wanted;
        self.changed.notify_one();
    }

    pub(crate) async fn purge_regularly(self: Arc<Self>) {
        loop {
            let every = lock(&self.period).in_force().min(PURGE_EVERY);
            drop(tokio::time::timeout(every, self.changed.notified()).await);
            if let Err(error) = self.purge().await {
                tracing::warn!(%error, "cannot purge; it will be tried again");
            }
        }
    }

    async fn purge(&self) -> Result<(), StoreError> {
        let (store, now) = (self.ledger.store(), self.ledger.time().certain_now());
        while store.purge(now, PURGE_BATCH).await? == PURGE_BATCH {}
        let period = lock(&self.period).in_force();
        if period == Duration::MAX {
            return Ok(());
        }
        let cutoff = now - period;
        while store.purge_events(cutoff, PURGE_BATCH).await? == PURGE_BATCH {}
        if let asks @ 1.. = self.purge_settled(cutoff).await? {
            tracing::info!(asks, "deleted asks that were past their retention");
        }
        Ok(())
    }

    /// Deletes an agent's settled asks and its notifications, and says how many asks.
    pub async fn purge_agent(&self, agent: &str) -> Result<usize, StoreError> {
        for status in [Status::Notifying, Status::Notified] {
            self.purge_of(agent, Some(status)).await?;
        }
        self.purge_of(agent, None).await
    }

    async fn purge_of(&self, agent: &str, status: Option<Status>) -> Result<usize, StoreError> {
        let give_up = Instant::now() + CLOSING;
        let mut query = Query {
            agent: Some(agent.to_owned()),
            status,
            limit: PAGE,
            ..Query::default()
        };
        let mut purged = 0;
        loop {
            let (last, removed) = until_committed(|| async {
                let mut page = self.ledger.store().list(&query).await?;
                while Instant::now() < give_up && page.iter().any(|ask| self.is_closing(&ask.value))
                {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    page = self.ledger.store().list(&query).await?;
                }
                let removed = self.remove(&page, |ask| !ask.is_open()).await?;
                Ok((page.pop().map(|stored| stored.value.id), removed))
            })
            .await?;
            purged += removed;
            query.after = last;
            if query.after.is_none() {
                return Ok(purged);
            }
        }
    }

    /// Deletes the asks that settled before `cutoff`, and says how many.
    async fn purge_settled(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        let now = self.ledger.now();
        let is_due = |ask: &Ask| {
            let settled_at = ask
                .outcome
                .as_ref()
                .map_or(Timestamp::MAX, |outcome| outcome.at);
            let has_given_up = now.since(settled_at) > GIVE_UP_CLOSING;
            settled_at < cutoff && (has_given_up || !self.is_closing(ask))
        };
        let mut purged = 0;
        for status in Status::ALL
            .into_iter()
            .filter(|status| *status != Status::Pending)
            .chain([Status::Notified])
        {
            let mut query = Query {
                status: Some(status),
                oldest_first: true,
                limit: PAGE,
                ..Query::default()
            };
            loop {
                let (last, removed) = until_committed(|| async {
                    let mut page = self.ledger.store().list(&query).await?;
                    let removed = self.remove(&page, is_due).await?;
                    Ok((page.pop().map(|stored| stored.value), removed))
                })
                .await?;
                purged += removed;
                match last.filter(|last| last.created_at < cutoff) {
                    Some(last) => query.after = Some(last.id),
                    None => break,
                }
            }
        }
        Ok(purged)
    }

    async fn remove(
        &self,
        page: &[Stored<Ask>],
        wanted: impl Fn(&Ask) -> bool,
    ) -> Result<usize, StoreError> {
        let mut batch = Batch::default();
        for Stored {
            version,
            value: ask,
        } in page.iter().filter(|stored| wanted(&stored.value))
        {
            batch.removed.push((ask.id.clone(), *version));
            let keep_until = ask.outcome.as_ref().map_or(self.ledger.now(), |o| o.at) + CODE_REST;
            if keep_until > self.ledger.now() {
                let code = ask.code.clone();
                let earlier = self
                    .ledger
                    .store()
                    .load(&Key::SpentCode(code.clone()))
                    .await?;
                let spent = Record::SpentCode { code, keep_until };
                batch
                    .records
                    .push((spent, earlier.map(|stored| stored.version)));
            }
        }
        let removed = batch.removed.len();
        self.ledger.commit(batch).await.map(|()| removed)
    }

    /// Whether one of an ask's cards has yet to close. Deleting the ask deletes its jobs, and the card
    /// would then keep its buttons.
    fn is_closing(&self, ask: &Ask) -> bool {
        ask.deliveries.iter().enumerate().any(|(index, delivery)| {
            let connection = self.connections.get(&delivery.destination.connection);
            connection.is_some_and(|c| plan::next_step(ask, index, &c.capabilities()).is_some())
        })
    }
}
