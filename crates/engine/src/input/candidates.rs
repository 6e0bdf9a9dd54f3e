//! Loading the cards that a typed message could be about.

use askbridge_channel::{Message, layout};
use askbridge_core::claim::{self, CandidateCards, Card, CodedAsk, QUIET_AFTER_SETTLING};
use askbridge_core::{Ask, Code, Delivery, Place, Role, Timestamp};
use askbridge_store::{Alias, StoreError, Stored};

use super::inlet::ConnectionInlet;

/// How many of a chat's cards are loaded. It is enough to list codes in a hint.
const NEARBY: usize = 24;

/// An ask, and which of its deliveries is in the message's chat.
type Found = (Stored<Ask>, usize);

/// The stored asks that [`CandidateCards`] borrows from.
#[derive(Default)]
pub struct Cards {
    quoted: Option<Found>,
    coded: Vec<(Stored<Ask>, Option<usize>)>,
    threaded: Option<Found>,
    nearby: Vec<Found>,
    is_other_thread: bool,
}

impl ConnectionInlet {
    /// A place as the cards know it, where a thread has an id of its own, and the card that its
    /// thread starts at.
    pub async fn locate(&self, given: &Place) -> Result<(Place, Option<Found>), StoreError> {
        let mut place = given.clone();
        let mut root = None;
        if self.connection.capabilities().threads_are_chats {
            root = self.by_message(&place.chat, &place.chat).await?;
            if let Some((stored, index)) = &root {
                let chat = stored.value.deliveries[*index].place.chat.clone();
                place.thread = Some(std::mem::replace(&mut place.chat, chat));
            }
        } else if let Some(thread) = &place.thread {
            root = self.by_message(&place.chat, thread).await?;
        }
        Ok((place, root))
    }

    pub async fn load_cards(&self, message: &Message) -> Result<(Place, Cards), StoreError> {
        let (place, threaded) = self.locate(&message.place).await?;
        let mut cards = Cards {
            threaded,
            ..Cards::default()
        };
        if let Some(quote) = &message.quote {
            cards.quoted = self.by_message(&place.chat, &quote.id).await?;
            let copy_of = quote
                .own
                .as_ref()
                .and_then(|(text, _)| layout::code_of_main(text));
            if let Some(code) = copy_of.filter(|_| cards.quoted.is_none()) {
                let found = self.by_code(&place, code).await?;
                cards.quoted = found.and_then(|(stored, here)| Some((stored, here?)));
            }
        }
        for code in claim::codes_in(&message.text) {
            cards.coded.extend(self.by_code(&place, code).await?);
        }
        // The platform's clock may be ahead of the bridge's.
        let since = message.stamp.at.min(self.ledger.now()) - QUIET_AFTER_SETTLING;
        cards.nearby = self.at(&place, since).await?;
        if message.direct
            && place.thread.is_some()
            && cards.threaded.is_none()
            && cards.nearby.is_empty()
        {
            cards.nearby = self.at(&Place::chat(&place.chat), since).await?;
            cards.is_other_thread = true;
        }
        // A reminder of several asks stands for none of them, so a reply under it needs a code.
        let quote = message.quote.as_ref().map(|quote| &quote.id);
        cards
            .quoted
            .take_if(|found| is_shared_reminder(found, quote));
        if let Some((stored, index)) = cards
            .threaded
            .take_if(|found| is_shared_reminder(found, place.thread.as_ref()))
        {
            cards.nearby = self
                .at(&stored.value.deliveries[index].place, since)
                .await?;
            cards.is_other_thread = true;
        }
        if let Some((root, _)) = &cards.threaded
            && self.is_shared(&root.value, &place).await?
        {
            cards.nearby.extend(cards.threaded.take());
        }
        Ok((place, cards))
    }

    /// The cards at one place whose asks are open, or settled at `since` or later.
    async fn at(&self, place: &Place, since: Timestamp) -> Result<Vec<Found>, StoreError> {
        let listed = self
            .ledger
            .store()
            .list_at(self.connection.name(), place, since, NEARBY);
        let here = |stored: Stored<Ask>| self.pick(stored, |delivery| delivery.place == *place);
        Ok(listed.await?.into_iter().filter_map(here).collect())
    }

    /// A thread that later cards of its context have gone into is no longer its first card's alone.
    async fn is_shared(&self, root: &Ask, thread: &Place) -> Result<bool, StoreError> {
        if !root.policy.thread_by_context {
            return Ok(false);
        }
        let (name, store) = (self.connection.name(), self.ledger.store());
        Ok(!store
            .list_at(name, thread, root.created_at, 1)
            .await?
            .is_empty())
    }

    async fn by_message(&self, chat: &str, id: &str) -> Result<Option<Found>, StoreError> {
        let alias = self.ledger.message_alias(self.connection.name(), chat, id);
        let global = self.connection.capabilities().threads_are_chats;
        let holds = |d: &Delivery| d.message(id).is_some() && (global || d.place.chat == chat);
        let stored = self.ledger.find_ask(&alias).await?;
        Ok(stored.and_then(|stored| self.pick(stored, holds)))
    }

    /// The ask with this code, and which of its deliveries is in this chat, if any is.
    async fn by_code(
        &self,
        place: &Place,
        code: Code,
    ) -> Result<Option<(Stored<Ask>, Option<usize>)>, StoreError> {
        let stored = self.ledger.find_ask(&Alias::Code(code)).await?;
        Ok(stored.map(|stored| {
            let exact = self.position(&stored.value, |delivery| delivery.place == *place);
            let here = exact.or_else(|| {
                self.position(&stored.value, |delivery| delivery.place.chat == place.chat)
            });
            (stored, here)
        }))
    }

    fn pick(&self, stored: Stored<Ask>, wanted: impl Fn(&Delivery) -> bool) -> Option<Found> {
        self.position(&stored.value, wanted)
            .map(|index| (stored, index))
    }

    fn position(&self, ask: &Ask, wanted: impl Fn(&Delivery) -> bool) -> Option<usize> {
        let is_ours =
            |delivery: &Delivery| delivery.destination.connection == self.connection.name();
        ask.deliveries
            .iter()
            .position(|delivery| is_ours(delivery) && wanted(delivery))
    }
}

fn is_shared_reminder((stored, index): &Found, id: Option<&String>) -> bool {
    let message = id.and_then(|id| stored.value.deliveries[*index].message(id));
    message.is_some_and(|message| message.role == Role::SharedReminder)
}

impl Cards {
    pub fn candidates(&self) -> CandidateCards<'_> {
        fn card((stored, delivery): &Found) -> Card<'_> {
            Card {
                ask: &stored.value,
                delivery: *delivery,
            }
        }
        let coded = self.coded.iter().map(|(stored, delivery)| CodedAsk {
            ask: &stored.value,
            delivery: *delivery,
        });
        CandidateCards {
            quoted: self.quoted.as_ref().map(card),
            coded: coded.collect(),
            threaded: self.threaded.as_ref().map(card),
            nearby: self.nearby.iter().map(card).collect(),
            is_other_thread: self.is_other_thread,
        }
    }

    /// The very version of an ask that the claim was made on.
    pub fn stored(&self, ask: &Ask) -> Option<Stored<Ask>> {
        self.all()
            .find(|stored| std::ptr::eq(&stored.value, ask))
            .cloned()
    }

    pub fn all(&self) -> impl Iterator<Item = &Stored<Ask>> {
        let placed = self.quoted.iter().chain(&self.threaded).chain(&self.nearby);
        placed
            .map(|(stored, _)| stored)
            .chain(self.coded.iter().map(|(stored, _)| stored))
    }

    /// The asks that the message names by code, and that have no card in its chat.
    pub fn elsewhere(&self) -> impl Iterator<Item = &Ask> {
        self.coded
            .iter()
            .filter(|(_, here)| here.is_none())
            .map(|(stored, _)| &stored.value)
    }
}
