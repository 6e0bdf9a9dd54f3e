//! Reading the replies that were written while the bridge was away.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use askbridge_channel::{Backlog, ErrorKind};
use askbridge_core::{Ask, Delivery, Place, Role, Timestamp, say};
use askbridge_store::{Batch, ConnectionRecord, StoreError};

use super::inlet::ConnectionInlet;
use crate::delivery::notice_job;
use crate::support::backoff;

/// History is read from this much earlier, to cover the time for which a dead socket goes unnoticed
/// and a platform's clock being behind ours.
const OVERLAP: Duration = Duration::from_secs(120);
/// After this long away, people are told that presses may have been missed.
const LONG_GAP: Duration = Duration::from_secs(120);
/// Nobody can have pressed a card that went out as the bridge came back.
const JUST_POSTED: Duration = Duration::from_secs(10);

/// A place to read, from when, and the earliest deadline that hangs on it.
struct Unread {
    place: Place,
    since: Timestamp,
    deadline: Timestamp,
}

impl ConnectionInlet {
    /// `from_the_start` reads from each card's posting, not from when the bridge last heard.
    pub async fn catch_up(&self, from_the_start: bool) -> Result<(), StoreError> {
        let now = self.ledger.now();
        let heard_until = self.connection_record().await?.0.heard_until;
        let was_long = !from_the_start && heard_until.is_some_and(|at| now.since(at) > LONG_GAP);
        if self.connection.capabilities().backlog == Backlog::History {
            let floor = heard_until.filter(|_| !from_the_start).unwrap_or_default() - OVERLAP;
            self.read_history(self.unread_places(floor).await?).await?;
        }
        let mut batch = Batch::default();
        if was_long {
            let mut places = BTreeSet::new();
            self.each_open_card(|ask, delivery| {
                let was_waiting = delivery
                    .mains()
                    .any(|main| main.stamp.at < now - JUST_POSTED);
                if was_waiting && !delivery.numbered && !ask.is_overdue(now) {
                    places.insert(delivery.place.clone());
                }
            })
            .await?;
            let tell = |place: &Place| {
                let text = say!(self.language_at(&place.chat, None), "missed-presses");
                notice_job(self.connection.name(), place, None, text, now)
            };
            batch.jobs.extend(places.iter().map(tell));
        }
        let heard = |record: &mut ConnectionRecord| record.heard_until = Some(now);
        self.update_connection(heard, batch).await
    }

    /// The chat of every open card, and the thread that each of its messages may have.
    async fn unread_places(&self, floor: Timestamp) -> Result<Vec<Unread>, StoreError> {
        let mut places: BTreeMap<Place, (Timestamp, Timestamp)> = BTreeMap::new();
        self.each_open_card(|ask, delivery| {
            let deadline = ask.expires_at.unwrap_or(Timestamp::MAX);
            let shown = delivery.messages.iter();
            for message in
                shown.filter(|m| matches!(m.role, Role::Main { .. } | Role::Part | Role::File(_)))
            {
                let thread = message.place.thread.is_none().then(|| Place {
                    chat: message.place.chat.clone(),
                    thread: Some(message.id.clone()),
                });
                let since = message.stamp.at.max(floor);
                for place in thread.into_iter().chain([message.place.clone()]) {
                    let earliest = places.entry(place).or_insert((since, deadline));
                    *earliest = (earliest.0.min(since), earliest.1.min(deadline));
                }
            }
        })
        .await?;
        let unread = |(place, (since, deadline))| Unread {
            place,
            since,
            deadline,
        };
        let mut places: Vec<Unread> = places.into_iter().map(unread).collect();
        places.sort_by_key(|unread| unread.deadline);
        Ok(places)
    }

    /// A place that fails for now goes to the back, so that it holds up no other.
    async fn read_history(&self, mut places: Vec<Unread>) -> Result<(), StoreError> {
        let connection = &self.connection;
        let mut failures = 0;
        while !places.is_empty() {
            for unread in std::mem::take(&mut places) {
                match connection
                    .adapter()
                    .replies(&unread.place, unread.since)
                    .await
                {
                    Ok(messages) => {
                        for message in &messages {
                            self.hear(message).await?;
                        }
                    }
                    Err(error) if error.is_transient() => {
                        let wait = match error.kind {
                            ErrorKind::RateLimited { wait, .. } => {
                                wait.min(Duration::from_secs(3600))
                            }
                            _ => backoff(
                                failures,
                                Duration::from_millis(100),
                                Duration::from_secs(5),
                            ),
                        };
                        failures += 1;
                        places.push(unread);
                        tokio::time::sleep(wait).await;
                    }
                    Err(error) => {
                        tracing::warn!(connection = connection.name(), %error, "cannot read a chat's history");
                    }
                }
            }
        }
        Ok(())
    }

    async fn each_open_card(
        &self,
        mut visit: impl FnMut(&Ask, &Delivery),
    ) -> Result<(), StoreError> {
        let mut open = self.ledger.open_asks();
        while let Some(page) = open.next_page().await? {
            for ask in &page {
                let here = |d: &&Delivery| d.destination.connection == self.connection.name();
                ask.deliveries
                    .iter()
                    .filter(here)
                    .for_each(|delivery| visit(ask, delivery));
            }
        }
        Ok(())
    }
}
