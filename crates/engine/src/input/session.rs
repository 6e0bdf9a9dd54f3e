//! What is known about one unbroken time of listening: since when it has lasted, which cards it
//! has yet to catch up on, and whether it is still live.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use askbridge_channel::Probe;
use askbridge_core::AskId;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

/// An ask and the index of one of its deliveries.
pub type CardId = (AskId, usize);

#[derive(Default)]
pub struct Session {
    opened_at: watch::Sender<Option<Instant>>,
    /// The cards that the catch-up has not read, or `None` until it has listed them.
    behind: watch::Sender<Option<BTreeMap<CardId, Behind>>>,
    probe_wanted: Notify,
    probes_asked: AtomicU64,
    probes_confirmed: watch::Sender<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Behind {
    Unread,
    /// The platform will not give the card's history.
    Unreadable,
}

impl Session {
    pub fn open(&self) {
        self.opened_at
            .send_modify(|at| *at = at.or(Some(Instant::now())));
    }

    /// Waits until the adapter is receiving, and returns when it began to.
    pub async fn opened(&self) -> Instant {
        let mut opened_at = self.opened_at.subscribe();
        let at = opened_at.wait_for(Option::is_some).await;
        at.ok().and_then(|at| *at).unwrap_or_else(Instant::now)
    }

    pub fn fall_behind(&self, cards: impl Iterator<Item = CardId>) {
        self.behind
            .send_replace(Some(cards.map(|card| (card, Behind::Unread)).collect()));
    }

    pub fn catch_up(&self, card: CardId, could_read: bool) {
        self.behind.send_modify(|behind| {
            let behind = behind.get_or_insert_default();
            if could_read {
                behind.remove(&card);
            } else {
                behind.insert(card, Behind::Unreadable);
            }
        });
    }

    /// Waits until the catch-up is done with a card, and returns whether it could read the card.
    pub async fn caught_up(&self, card: &CardId) -> bool {
        let mut behind = self.behind.subscribe();
        let is_done = |cards: &BTreeMap<_, _>| cards.get(card) != Some(&Behind::Unread);
        let behind = behind
            .wait_for(|cards| cards.as_ref().is_some_and(is_done))
            .await;
        behind.is_ok_and(|cards| cards.iter().all(|cards| !cards.contains_key(card)))
    }

    /// Waits for proof that all input which the platform had sent by now is recorded.
    pub async fn probe(&self) {
        let number = self.probes_asked.fetch_add(1, SeqCst) + 1;
        self.probe_wanted.notify_one();
        drop(
            self.probes_confirmed
                .subscribe()
                .wait_for(|last| *last >= number)
                .await,
        );
    }

    /// One round trip answers every probe that was asked for before it began.
    pub async fn next_probe(&self) -> Probe {
        self.probe_wanted.notified().await;
        let (number, confirmed) = (
            self.probes_asked.load(SeqCst),
            self.probes_confirmed.clone(),
        );
        Probe::new(move || confirmed.send_modify(|last| *last = number.max(*last)))
    }
}
