//! Deadlines, and the chores that come round with time.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::Backlog;
use askbridge_core::{Ask, AskId, Command, DeliveryState, Timestamp};
use askbridge_store::StoreError;

use crate::clock::TICK;
use crate::lanes::Next;
use crate::{Engine, lock};

/// The longest that expiry waits for a connection to catch up.
const CATCH_UP: Duration = Duration::from_secs(30);
/// What a gateway is given to retry replies that it could not hand over.
const PUSH_GRACE: Duration = Duration::from_secs(20);
const RECHECK: Duration = Duration::from_millis(250);
const PURGE_EVERY: Duration = Duration::from_secs(600);
const PURGE_BATCH: usize = 500;

/// Watches for sleep, and purges what need no longer be kept.
pub async fn keep_house(engine: Arc<Engine>) {
    let watch = async {
        loop {
            tokio::time::sleep(TICK).await;
            engine.woke_at(engine.now());
        }
    };
    let purge = async {
        loop {
            let every = lock(&engine.retention).map_or(PURGE_EVERY, |kept| kept.min(PURGE_EVERY));
            drop(tokio::time::timeout(every, engine.chores.notified()).await);
            if let Err(error) = engine.purge().await {
                tracing::warn!(%error, "cannot purge; it will be tried again");
            }
        }
    };
    tokio::join!(watch, purge);
}

impl Engine {
    async fn purge(&self) -> Result<(), StoreError> {
        // Forgetting one that is still wanted only makes its expiry wait out `CATCH_UP`.
        lock(&self.never_posted).clear();
        while self.store.purge(self.now(), PURGE_BATCH).await? == PURGE_BATCH {}
        let Some(retention) = *lock(&self.retention) else {
            return Ok(());
        };
        let cutoff = self.now() - retention;
        while self.store.purge_events(cutoff, PURGE_BATCH).await? == PURGE_BATCH {}
        if let asks @ 1.. = self.purge_settled(cutoff).await? {
            tracing::info!(asks, "deleted asks that were past their retention");
        }
        Ok(())
    }

    pub(crate) async fn reach_deadline(&self, id: &AskId) -> Result<Next, StoreError> {
        Ok(match self.apply(id, &Command::Deadline).await? {
            Some((ask, _)) if ask.is_open() => Next::At(self.now() + RECHECK),
            _ => Next::Done,
        })
    }

    /// Whether a reply sent before the deadline may still be unread.
    pub(crate) fn holds_expiry(&self, ask: &Ask, now: Timestamp) -> bool {
        let Some(deadline) = ask
            .expires_at
            .filter(|_| ask.is_open() && ask.is_overdue(now))
        else {
            return false;
        };
        let woke_at = self.woke_at(now);
        let mut cards = ask.deliveries.iter().enumerate();
        cards.any(|(index, delivery)| {
            let Some(connection) = self.connection(&delivery.destination.connection) else {
                return false;
            };
            // A time without the store, or without a leader, is as good as a sleep.
            let woke_at = woke_at.max(connection.steady_since(now));
            // A follower cannot tell whether the leader died in the middle of a post.
            let may_be_unrecorded = ask.created_at < woke_at || connection.reign().is_none();
            let may_have_card = delivery.mains().next().is_some()
                || (may_be_unrecorded && delivery.state == DeliveryState::Queued);
            // Only its job knows whether a crash cut a post short, and that may not have run yet.
            let may_be_cut_short = || {
                ask.created_at < woke_at
                    && !lock(&self.never_posted).contains(&(ask.id.clone(), index))
            };
            let may_be_found =
                delivery.state == DeliveryState::Queued && (delivery.unsure || may_be_cut_short());
            let may_be_unread = match connection.adapter.capabilities().backlog {
                // The search may yet find a card, with replies under it.
                Backlog::History if may_be_found => true,
                Backlog::Pushed => deadline <= woke_at && now < woke_at + PUSH_GRACE,
                _ => connection
                    .unread_since(deadline, now)
                    .is_some_and(|since| now < since + CATCH_UP),
            };
            // A connection that keeps reconnecting cannot put expiry off for ever.
            may_have_card && may_be_unread && now < deadline.max(woke_at) + CATCH_UP
        })
    }
}
