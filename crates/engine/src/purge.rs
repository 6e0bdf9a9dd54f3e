//! Deleting settled asks: those past their retention, and those of a removed agent.

use std::time::Duration;

use askbridge_channel::plan;
use askbridge_core::{Ask, Status, Timestamp};
use askbridge_store::{Batch, Key, Query, Record, StoreError, Stored};
use tokio::time::Instant;

use crate::commit::until_committed;
use crate::{Engine, lock};

const PAGE: usize = 100;
/// How long the purge of an agent waits for cards to close. Any that are left say, when pressed,
/// that their ask is unknown.
const CLOSING: Duration = Duration::from_secs(15);
/// A chat may still show the card, and people may still type its code.
const CODE_REST: Duration = Duration::from_secs(30 * 24 * 3600);

impl Engine {
    /// How long settled asks are kept. `None` keeps them for ever.
    pub fn set_retention(&self, retention: Option<Duration>) {
        *lock(&self.retention) = retention;
        self.chores.notify_one();
    }

    /// Deletes an agent's settled asks, and says how many.
    pub async fn purge_agent(&self, agent: &str) -> Result<usize, StoreError> {
        let give_up = Instant::now() + CLOSING;
        let mut query = Query {
            agent: Some(agent.to_owned()),
            limit: PAGE,
            ..Query::default()
        };
        let mut purged = 0;
        loop {
            let (last, removed) = until_committed(|| async {
                let mut page = self.store.list(&query).await?;
                while Instant::now() < give_up && page.iter().any(|ask| self.is_closing(&ask.value))
                {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    page = self.store.list(&query).await?;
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
    pub(crate) async fn purge_settled(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        let now = self.now();
        let is_due = |ask: &Ask| {
            let settled_at = ask
                .outcome
                .as_ref()
                .map_or(Timestamp::MAX, |outcome| outcome.at);
            let has_given_up = now.since(settled_at) > crate::cards::GIVE_UP_CLOSING;
            settled_at < cutoff && (has_given_up || !self.is_closing(ask))
        };
        let mut purged = 0;
        for status in Status::ALL
            .into_iter()
            .filter(|status| *status != Status::Pending)
        {
            let mut query = Query {
                status: Some(status),
                oldest_first: true,
                limit: PAGE,
                ..Query::default()
            };
            loop {
                let (last, removed) = until_committed(|| async {
                    let mut page = self.store.list(&query).await?;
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
            let keep_until = ask.outcome.as_ref().map_or(self.now(), |o| o.at) + CODE_REST;
            if keep_until > self.now() {
                let code = ask.code.clone();
                let earlier = self.store.load(&Key::SpentCode(code.clone())).await?;
                let spent = Record::SpentCode { code, keep_until };
                batch
                    .records
                    .push((spent, earlier.map(|stored| stored.version)));
            }
        }
        let removed = batch.removed.len();
        self.commit(batch).await.map(|()| removed)
    }

    /// An ask's jobs go with it, and its cards would then keep their buttons.
    fn is_closing(&self, ask: &Ask) -> bool {
        ask.deliveries.iter().enumerate().any(|(index, delivery)| {
            let connection = self.connection(&delivery.destination.connection);
            connection
                .is_some_and(|c| plan::next_step(ask, index, &c.adapter.capabilities()).is_some())
        })
    }
}
