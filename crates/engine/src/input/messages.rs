//! Typed messages: finding the cards that one could be about, and acting on the claim.

use askbridge_channel::{Backlog, Message, layout};
use askbridge_core::claim::{
    self, CandidateCards, Card, Claim, IncomingMessage, QUIET_AFTER_SETTLING,
};
use askbridge_core::{
    Act, Actor, Ask, Code, Command, Delivery, OnCard, Place, Refusal, Verdict, say, words,
};
use askbridge_store::{Alias, Batch, StoreError, Stored};

use super::inlet::ConnectionInlet;
use crate::delivery::{Addressee, notice_job};
use crate::ledger::until_committed;

/// Enough to list codes in a hint, and to know that there are several.
const NEARBY: usize = 24;

/// An ask, and which of its deliveries is in the message's chat.
type Found = (Stored<Ask>, usize);

/// [`CandidateCards`], owned.
#[derive(Default)]
struct Cards {
    quoted: Option<Found>,
    coded: Option<Found>,
    threaded: Option<Found>,
    nearby: Vec<Found>,
}

impl ConnectionInlet {
    pub async fn hear(&self, message: &Message) -> Result<(), StoreError> {
        let (place, _) = self.locate(&message.place).await?;
        let no_post_in_flight = self
            .connections
            .wait_for_post(&self.connection, &place.chat, message.stamp.at)
            .await?;
        until_committed(|| self.judge(message, no_post_in_flight)).await
    }

    async fn judge(&self, message: &Message, no_post_in_flight: bool) -> Result<(), StoreError> {
        let capabilities = self.connection.capabilities();
        let is_pushed = capabilities.backlog == Backlog::Pushed;
        // A gateway's ids are unique on its connection; a platform's only in their chat.
        let scope = if is_pushed { "" } else { &message.place.chat };
        let input = format!("message/{scope}/{}", message.id);
        if self.earlier(&input).await?.is_some() {
            return Ok(());
        }
        let (place, cards) = self.look_around(message).await?;
        let mut actor = self.actor(&message.from);
        // The platform is asked about groups only if being in them would make a difference.
        actor.groups = self.groups_to_check(&actor, cards.all().map(|stored| &stored.value));
        let groups_unknown = !actor.groups.is_empty()
            && !matches!(self.claim(message, &actor, &place, &cards), Claim::Ignore)
            && self.confirm_groups(&mut actor, &place.chat).await;
        let command = claim::command(&message.text, message.quote.is_some());
        let mut batch = Batch::default();
        let mut to = Addressee {
            user: &message.from.id,
            message: &message.id,
            in_private: false,
            link_for: None,
        };
        let may_answer_a_copy = || {
            let (said, directory) = (incoming(message, &actor, &place), self.ledger.directory());
            let started_at = self.connections.awake_since(self.ledger.now());
            capabilities.backlog == Backlog::Queue
                && claim::may_answer_a_copy(&said, &cards.borrow(), &directory, started_at)
        };
        let told = match (self.claim(message, &actor, &place, &cards), command) {
            (Claim::Take(card, typed), _) => {
                let Some(stored) = cards.stored(card.ask) else {
                    return Ok(());
                };
                let quote = message.quote.as_ref().filter(|_| typed.quotes.is_some());
                let command = Command::OnCard(OnCard {
                    actor: actor.clone(),
                    chat: place.chat.clone(),
                    delivery: card.delivery,
                    message: quote
                        .and_then(|quote| Some((quote.id.clone(), quote.own.as_ref()?.1))),
                    act: Act::Reply(typed),
                    groups_unknown,
                });
                let decided = self.ledger.decide(stored, &command, batch).await?;
                to.in_private = !message.direct
                    && matches!(
                        decided.verdict,
                        Verdict::Refused(Refusal::NotPermitted | Refusal::Unnamed)
                    );
                batch = decided.batch;
                words::verdict(&decided.ask, card.delivery, &actor, &decided.verdict)
            }
            (Claim::Hint { open, settled }, _) => Some(words::which_ask(
                &open,
                &settled,
                capabilities.reply_modes(),
            )),
            (Claim::Ignore, Some(command)) => {
                let Some(reply) = self
                    .run_command(&command, message, &place, &mut batch)
                    .await?
                else {
                    return Ok(());
                };
                to.link_for = reply.link_for;
                Some(reply.text)
            }
            (Claim::Ignore, None)
                if (!no_post_in_flight && message.direct) || may_answer_a_copy() =>
            {
                Some(say!(
                    self.language_at(&place.chat, Some(&actor)),
                    "send-again"
                ))
            }
            // A gateway may stamp a repeat anew. A platform's message is judged alike each time,
            // unless its card has been found since.
            (Claim::Ignore, None) if is_pushed => None,
            (Claim::Ignore, None) => return Ok(()),
        };
        let name = self.connection.name();
        batch
            .jobs
            .extend(told.map(|text| notice_job(name, &place, Some(to), text, self.ledger.now())));
        batch.records.push((self.input_record(input, None), None));
        self.ledger.commit(batch).await
    }

    fn claim<'a>(
        &self,
        message: &Message,
        actor: &Actor,
        place: &Place,
        cards: &'a Cards,
    ) -> Claim<'a> {
        let said = incoming(message, actor, place);
        let (around, directory) = (cards.borrow(), self.ledger.directory());
        let quotes_the_bot = message
            .quote
            .as_ref()
            .is_some_and(|quote| quote.own.is_some());
        match claim::claim(&said, &around, &directory) {
            Claim::Ignore if quotes_the_bot && around.quoted.is_none() => {
                claim::reply_to_notice(&said, &around, &directory)
            }
            claim => claim,
        }
    }

    /// A place as the cards know it, where a thread has an id of its own, and the card that its
    /// thread starts at.
    async fn locate(&self, given: &Place) -> Result<(Place, Option<Found>), StoreError> {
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

    async fn look_around(&self, message: &Message) -> Result<(Place, Cards), StoreError> {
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
                cards.quoted = self.by_code(&place, code).await?;
            }
        }
        if let Some((code, _)) = claim::leading_code(&message.text) {
            cards.coded = self.by_code(&place, code).await?;
        }
        let since = message.stamp.at - QUIET_AFTER_SETTLING;
        let listed = self
            .ledger
            .store()
            .list_at(self.connection.name(), &place, since, NEARBY);
        let here = |stored: Stored<Ask>| self.pick(stored, |delivery| delivery.place == place);
        cards.nearby = listed.await?.into_iter().filter_map(here).collect();
        if let Some((root, _)) = &cards.threaded
            && self.is_shared(&root.value, &place).await?
        {
            cards.nearby.extend(cards.threaded.take());
        }
        Ok((place, cards))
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

    async fn by_code(&self, place: &Place, code: Code) -> Result<Option<Found>, StoreError> {
        let Some(stored) = self.ledger.find_ask(&Alias::Code(code)).await? else {
            return Ok(None);
        };
        let exact = self.pick(stored.clone(), |delivery| delivery.place == *place);
        Ok(exact.or_else(|| self.pick(stored, |delivery| delivery.place.chat == place.chat)))
    }

    fn pick(&self, stored: Stored<Ask>, wanted: impl Fn(&Delivery) -> bool) -> Option<Found> {
        let index = stored.value.deliveries.iter().position(|delivery| {
            delivery.destination.connection == self.connection.name() && wanted(delivery)
        })?;
        Some((stored, index))
    }
}

fn incoming<'a>(message: &'a Message, actor: &'a Actor, place: &'a Place) -> IncomingMessage<'a> {
    IncomingMessage {
        actor,
        text: &message.text,
        direct: message.direct,
        quote: message.quote.as_ref().map(|quote| quote.id.as_str()),
        thread: place.thread.as_deref(),
        stamp: message.stamp,
        received_at: message.received_at,
    }
}

impl Cards {
    fn borrow(&self) -> CandidateCards<'_> {
        fn card((stored, delivery): &Found) -> Card<'_> {
            Card {
                ask: &stored.value,
                delivery: *delivery,
            }
        }
        CandidateCards {
            quoted: self.quoted.as_ref().map(card),
            coded: self.coded.as_ref().map(card),
            threaded: self.threaded.as_ref().map(card),
            nearby: self.nearby.iter().map(card).collect(),
        }
    }

    /// The very version that the claim was made on.
    fn stored(&self, ask: &Ask) -> Option<Stored<Ask>> {
        self.all()
            .find(|stored| std::ptr::eq(&stored.value, ask))
            .cloned()
    }

    fn all(&self) -> impl Iterator<Item = &Stored<Ask>> {
        let named = [&self.quoted, &self.coded, &self.threaded];
        named
            .into_iter()
            .flatten()
            .chain(&self.nearby)
            .map(|(stored, _)| stored)
    }
}
