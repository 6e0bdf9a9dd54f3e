//! Reading the replies that were written while the bridge was away.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use askbridge_channel::ErrorKind;
use askbridge_core::{
    Account, Actor, Ask, Binding, ClaimMode, Delivery, Place, Role, Timestamp, say,
};
use askbridge_store::{Batch, ConnectionRecord, StoreError};

use super::inlet::ConnectionInlet;
use super::messages::Source;
use super::session::CardId;
use crate::ledger::notice_job;
use crate::support::backoff;

/// History is read from this much earlier, in case the platform's clock is a little behind, or the
/// bridge's has been set back.
const OVERLAP: Duration = Duration::from_secs(120);
/// After this long away, people are told that presses may have been missed.
const LONG_GAP: Duration = Duration::from_secs(120);
/// Nobody can have pressed a card that went out as the bridge came back.
const JUST_POSTED: Duration = Duration::from_secs(10);

const DIRECT_CHAT_ATTEMPTS: u32 = 5;
/// The most settled cards that are read in one chat.
const MOST_SETTLED: usize = 100;

/// What came of reading one place's history.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum History {
    Read,
    /// It failed, and may work later.
    Later,
    /// The platform will not give it.
    Refused,
}

struct UnreadCard {
    deadline: Timestamp,
    id: CardId,
    places: Vec<Place>,
}

impl ConnectionInlet {
    /// `from_the_start` reads from each card's posting, and not from when the bridge last heard.
    pub async fn catch_up(&self, from_the_start: bool) -> Result<(), StoreError> {
        let (back_at, now) = (self.ledger.now(), self.ledger.time().certain_now());
        let (record, _) = self
            .ledger
            .connection_record(self.connection.name())
            .await?;
        // A time in the future was written by a clock that has been set back since.
        let heard_until = record
            .heard_until
            .filter(|at| !from_the_start && *at <= now);
        if self.connection.capabilities().has_history() {
            let floor = heard_until.unwrap_or_default() - OVERLAP;
            let deaf_since = record.heard_until.unwrap_or_default().min(now) - OVERLAP;
            self.read_cards(floor, deaf_since).await?;
        } else {
            self.session.fall_behind(std::iter::empty());
        }
        let mut batch = Batch::default();
        // Just after a sleep, `heard_until` is still held back by the doubt about the clock.
        let away_since = heard_until.map(|at| at.max(record.told_of_gap_at.unwrap_or(at)));
        let was_long_away = away_since.is_some_and(|at| back_at.since(at) > LONG_GAP);
        if was_long_away {
            for place in self.places_with_buttons(back_at).await? {
                let text = say!(self.language_at(&place.chat, None), "missed-presses");
                batch.jobs.push(notice_job(
                    self.connection.name(),
                    &place,
                    None,
                    text,
                    self.ledger.now(),
                ));
            }
        }
        let heard = |record: &mut ConnectionRecord| {
            record.heard_until = Some(now);
            record.told_of_gap_at = was_long_away.then_some(back_at).or(record.told_of_gap_at);
        };
        self.ledger
            .update_connection(self.connection.name(), heard, batch)
            .await
    }

    /// Reads the history of one place, when pacing allows, and acts on what people wrote there.
    pub async fn read_history(
        &self,
        place: &Place,
        since: Timestamp,
    ) -> Result<History, StoreError> {
        let connection = &self.connection;
        connection.read_pacer().pass().await;
        match connection.adapter().replies(place, since).await {
            Ok(messages) => {
                for message in &messages {
                    if !self.hear(message, Source::History).await? {
                        return Ok(History::Later);
                    }
                }
                Ok(History::Read)
            }
            Err(error) if error.is_transient() => {
                if let ErrorKind::RateLimited { wait, .. } = error.kind {
                    connection.read_pacer().pause(wait);
                }
                Ok(History::Later)
            }
            Err(error) => {
                tracing::warn!(connection = connection.name(), %error, "cannot read a chat's history");
                Ok(History::Refused)
            }
        }
    }

    /// Reads every card that has been open since `deaf_since`, nearest deadline first, and each place
    /// once. A card that fails for now goes to the back, so that it holds up no other.
    async fn read_cards(&self, floor: Timestamp, deaf_since: Timestamp) -> Result<(), StoreError> {
        self.wait_for_posts().await?;
        for (user, since) in self.away_responders(floor).await? {
            self.read_direct_chat(&user, since).await?;
        }
        let (mut cards, mut unread) = (Vec::new(), BTreeMap::new());
        let mut add = |ask: &Ask, index: usize| {
            let places = places_of(&ask.deliveries[index], floor);
            for (place, since) in &places {
                let earliest = unread.entry(place.clone()).or_insert(*since);
                *earliest = (*earliest).min(*since);
            }
            cards.push(UnreadCard {
                deadline: ask
                    .expires_at
                    .filter(|_| ask.is_open())
                    .unwrap_or(Timestamp::MAX),
                id: (ask.id.clone(), index),
                places: places.into_iter().map(|(place, _)| place).collect(),
            });
        };
        self.each_open_card(&mut add).await?;
        self.each_settled_card(deaf_since, &mut add).await?;
        cards.sort_by_key(|card| card.deadline);
        self.session
            .fall_behind(cards.iter().map(|card| card.id.clone()));

        let (mut cards, mut refused, mut failures) = (VecDeque::from(cards), BTreeSet::new(), 0);
        while let Some(card) = cards.pop_front() {
            let next = card
                .places
                .iter()
                .find_map(|place| unread.remove_entry(place));
            let Some((place, since)) = next else {
                let could_read = card.places.iter().all(|place| !refused.contains(place));
                self.session.catch_up(card.id, could_read);
                continue;
            };
            match self.read_history(&place, since).await? {
                History::Later => {
                    unread.insert(place, since);
                    cards.push_back(card);
                    tokio::time::sleep(pause_after(failures)).await;
                    failures += 1;
                }
                done => {
                    refused.extend((done == History::Refused).then_some(place));
                    cards.push_front(card);
                    failures = 0;
                }
            }
        }
        Ok(())
    }

    /// The users who may have answered an open ask by its code from their direct chat, each with the time
    /// from which to read that chat.
    async fn away_responders(
        &self,
        floor: Timestamp,
    ) -> Result<BTreeMap<String, Timestamp>, StoreError> {
        let (directory, mut open) = (self.ledger.directory(), self.ledger.open_asks());
        let accounts = directory
            .people
            .values()
            .flat_map(|person| &person.accounts);
        let mut waiting: Vec<_> = accounts
            .filter(|a| a.connection == self.connection.name())
            .collect();
        let mut found = BTreeMap::new();
        while let Some(page) = open.next_page().await? {
            // The oldest ask comes first, so a user's first ask gives their time.
            for ask in page.iter().filter(|ask| ask.policy.claim != ClaimMode::Off) {
                let is_named = |account: &mut &Account| {
                    let actor = directory.actor_for_account((*account).clone(), None);
                    let groups = self.groups_to_name(&actor, ask);
                    directory.names(ask, &Actor { groups, ..actor })
                };
                let since = floor.max(ask.created_at - OVERLAP);
                found.extend(
                    waiting
                        .extract_if(.., is_named)
                        .map(|a| (a.user.clone(), since)),
                );
            }
        }
        Ok(found)
    }

    /// A chat that keeps failing is left, so that it does not hold up the cards.
    async fn read_direct_chat(&self, user: &str, since: Timestamp) -> Result<(), StoreError> {
        for failures in 0..DIRECT_CHAT_ATTEMPTS {
            let may_work_later = match self.connection.adapter().direct_chat(user).await {
                Ok(Some(place)) => self.read_history(&place, since).await? == History::Later,
                Ok(None) => false,
                Err(error) => error.is_transient(),
            };
            if !may_work_later {
                break;
            }
            tokio::time::sleep(pause_after(failures)).await;
        }
        Ok(())
    }

    /// A card whose post is in flight may have had a reply before the session opened.
    async fn wait_for_posts(&self) -> Result<(), StoreError> {
        let mut chats = BTreeSet::new();
        self.each_open_card(|ask, index| {
            chats.insert(ask.deliveries[index].place.chat.clone());
        })
        .await?;
        for chat in chats {
            self.connections
                .wait_for_post(&self.connection, &chat, self.ledger.now())
                .await?;
        }
        Ok(())
    }

    /// The places where buttons were waiting to be pressed before `back_at`, and still are.
    async fn places_with_buttons(&self, back_at: Timestamp) -> Result<BTreeSet<Place>, StoreError> {
        let (mut places, now) = (BTreeSet::new(), self.ledger.now());
        self.each_open_card(|ask, index| {
            let delivery = &ask.deliveries[index];
            let mut posted = delivery
                .mains()
                .map(|main| delivery.bridge_time(main.stamp.at));
            if posted.any(|at| at < back_at - JUST_POSTED)
                && !delivery.numbered
                && ask.expects_answer()
                && !ask.is_overdue(now)
            {
                places.insert(delivery.place.clone());
            }
        })
        .await?;
        Ok(places)
    }

    /// Visits the cards in the bindings' chats whose asks have settled since this time. A comment may
    /// have been written under one while it was open, before the ask was settled from elsewhere.
    async fn each_settled_card(
        &self,
        since: Timestamp,
        mut visit: impl FnMut(&Ask, usize),
    ) -> Result<(), StoreError> {
        let name = self.connection.name();
        for place in self.places_of_bindings().await {
            let found = self
                .ledger
                .store()
                .list_at(name, &place, since, MOST_SETTLED)
                .await?;
            for ask in found
                .iter()
                .map(|stored| &stored.value)
                .filter(|ask| !ask.is_open() && !ask.is_notification())
            {
                for (index, delivery) in ask.deliveries.iter().enumerate() {
                    if delivery.destination.connection == name && delivery.place == place {
                        visit(ask, index);
                    }
                }
            }
        }
        Ok(())
    }

    async fn places_of_bindings(&self) -> BTreeSet<Place> {
        let (directory, connection) = (self.ledger.directory(), &self.connection);
        let bindings = directory.bindings.values();
        let named: BTreeSet<Place> = bindings
            .flat_map(Binding::all_destinations)
            .filter(|to| to.connection == connection.name())
            .map(|to| self.connections.delivery_to(to).place)
            .collect();
        let mut places = BTreeSet::new();
        for place in named {
            // A card in a direct chat is stored under the chat's own id.
            match place.chat.strip_prefix("user:") {
                Some(user) => {
                    places.extend(connection.adapter().direct_chat(user).await.ok().flatten())
                }
                None => places.extend([place.clone()]),
            }
        }
        places
    }

    async fn each_open_card(&self, mut visit: impl FnMut(&Ask, usize)) -> Result<(), StoreError> {
        let mut open = self.ledger.open_asks();
        while let Some(page) = open.next_page().await? {
            for ask in &page {
                for (index, delivery) in ask.deliveries.iter().enumerate() {
                    if delivery.destination.connection == self.connection.name() {
                        visit(ask, index);
                    }
                }
            }
        }
        Ok(())
    }
}

fn pause_after(failures: u32) -> Duration {
    backoff(failures, Duration::from_millis(100), Duration::from_secs(5))
}

/// Where people can reply to a card: the thread that each of its messages may have, and its chat.
/// Each comes with the platform's time from which to read it. That is no earlier than `floor`, a
/// time by the bridge's clock, unless the two clocks are known to have differed.
pub fn places_of(delivery: &Delivery, floor: Timestamp) -> Vec<(Place, Timestamp)> {
    let mut places: Vec<(Place, Timestamp)> = Vec::new();
    let is_shown = |role: &Role| matches!(role, Role::Main { .. } | Role::Part | Role::File(_));
    let messages = delivery.messages.iter();
    // Only the latest shared reminder is read, since each thread costs a call.
    let reminder = messages.clone().rfind(|m| m.role == Role::SharedReminder);
    for message in messages
        .filter(|message| is_shown(&message.role))
        .chain(reminder)
    {
        let thread = message.place.thread.is_none().then(|| Place {
            chat: message.place.chat.clone(),
            thread: Some(message.id.clone()),
        });
        let since = match delivery.clock_offset {
            0 => message.stamp.at.max(floor),
            _ => message.stamp.at,
        };
        for place in thread.into_iter().chain([message.place.clone()]) {
            if places.iter().all(|(known, _)| *known != place) {
                places.push((place, since));
            }
        }
    }
    places
}
