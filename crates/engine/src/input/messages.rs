//! Typed messages: having `core` claim one, and committing what follows from the claim.

use std::collections::BTreeMap;
use std::time::Duration;

use askbridge_channel::{Backlog, Message, Unreadable};
use askbridge_core::claim::{self, Card, Claim, IncomingMessage, Taken};
use askbridge_core::text::is_blank;
use askbridge_core::{
    Act, Actor, Ask, Command, Delivery, Destination, OnCard, Place, Refusal, Typed, Verdict, say,
    words,
};
use askbridge_store::{Batch, Download, Record, StoreError};

use super::candidates::Cards;
use super::downloads;
use super::groups::LookUp;
use super::inlet::ConnectionInlet;
use crate::ledger::{Addressee, notice_job, until_committed};

/// The sender of an older message may have gone offline, and would miss an ephemeral reply.
const STILL_ONLINE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Live,
    /// The message can be read again, so it may be put off.
    History,
}

/// One attempt to act on a message.
struct Hearing<'a> {
    inlet: &'a ConnectionInlet,
    message: &'a Message,
    place: Place,
    cards: &'a Cards,
    actor: Actor,
    groups_unknown: bool,
    batch: Batch,
    /// What the sender is told.
    told: Vec<String>,
    to: Addressee<'a>,
}

impl ConnectionInlet {
    /// Acts on a message. Returns false if it was put off, because its sender's groups cannot be looked up now.
    pub async fn hear(&self, message: &Message, source: Source) -> Result<bool, StoreError> {
        let message = &self.with_names(message);
        let (place, _) = self.locate(&message.place).await?;
        let is_posting = !self
            .connections
            .wait_for_post(&self.connection, &place.chat, message.stamp.at)
            .await?;
        // The future is large, and is boxed so that every caller's does not hold it too.
        until_committed(|| Box::pin(self.hear_once(message, source, is_posting))).await
    }

    /// Writes each mention as a name, since an agent can do nothing with a platform's id.
    fn with_names(&self, message: &Message) -> Message {
        let mut named = message.clone();
        for user in &message.mentions {
            let name = format!("@{}", self.actor(user).name);
            named.text = named.text.replace(&format!("<@{}>", user.id), &name);
        }
        named
    }

    /// `is_posting` says that a post to the message's chat has not returned yet.
    async fn hear_once(
        &self,
        message: &Message,
        source: Source,
        is_posting: bool,
    ) -> Result<bool, StoreError> {
        let is_pushed = self.connection.capabilities().backlog == Backlog::Pushed;
        // A gateway's ids are unique on its connection, and a platform's only in their chat.
        let scope = if is_pushed { "" } else { &message.place.chat };
        let edit = if message.unreadable == Some(Unreadable::Edited) {
            "/edited"
        } else {
            ""
        };
        let input = format!("message/{scope}/{}{edit}", message.id);
        if self.earlier(&input).await?.is_some() {
            return Ok(true);
        }
        let (place, cards) = self.load_cards(message).await?;
        let mut hearing = Hearing {
            inlet: self,
            message,
            place,
            cards: &cards,
            actor: self.actor(&message.from),
            groups_unknown: false,
            batch: Batch::default(),
            told: Vec::new(),
            to: Addressee {
                user: &message.from.id,
                message: Some(&message.id),
                in_private: false,
                link_for: None,
                buttons: Vec::new(),
            },
        };
        match hearing.confirm_groups().await {
            LookUp::Later if source == Source::History => return Ok(false),
            look_up => hearing.groups_unknown = look_up != LookUp::Done,
        }
        let piece;
        if source == Source::Live && hearing.would_take_a_piece().await {
            piece = Message {
                unreadable: Some(Unreadable::Split),
                ..message.clone()
            };
            hearing.message = &piece;
        }
        let has_acted = hearing.act(is_posting).await?;
        // An ignored message is not recorded, so that it is heard again if its card is found later.
        // A gateway's is, because a gateway may stamp a repeat anew.
        if !has_acted && !is_pushed {
            return Ok(true);
        }
        let Hearing {
            mut batch,
            told,
            to,
            place,
            ..
        } = hearing;
        if !told.is_empty() {
            let (name, now) = (self.connection.name(), self.ledger.now());
            batch
                .jobs
                .push(notice_job(name, &place, Some(to), told.join("\n"), now));
        }
        batch
            .records
            .push((Record::Input(self.input_record(input)), None));
        self.ledger.commit(batch).await.map(|()| true)
    }

    /// A delivery to a place that someone writes from, which need be no destination of a binding.
    pub fn card_at(&self, place: &Place) -> Delivery {
        let capabilities = self.connection.capabilities();
        let destination = Destination {
            connection: self.connection.name().to_owned(),
            chat: place.chat.clone(),
            thread: None,
            buttons: capabilities.buttons || capabilities.reactions,
        };
        Delivery::new(destination, place.clone(), !capabilities.buttons)
    }

    /// The command for a reply that was typed at `place`. With no `delivery`, the ask has no card there.
    pub fn reply_command(
        &self,
        actor: Actor,
        place: &Place,
        delivery: Option<usize>,
        typed: Typed,
    ) -> Command {
        let Some(delivery) = delivery else {
            let card = Box::new(self.card_at(&Place::chat(&place.chat)));
            return Command::ReplyAway { actor, typed, card };
        };
        Command::OnCard(OnCard {
            actor,
            chat: place.chat.clone(),
            direct: typed.direct,
            delivery,
            message: None,
            stamp: Some(typed.stamp),
            age: Duration::ZERO,
            act: Act::Reply(typed),
            groups_unknown: false,
            has_history: self.connection.capabilities().has_history(),
        })
    }
}

impl<'a> Hearing<'a> {
    /// Asks the platform about the sender's groups, if being in them could make a difference.
    async fn confirm_groups(&mut self) -> LookUp {
        let (inlet, cards) = (self.inlet, self.cards);
        let mut groups =
            inlet.groups_to_check(&self.actor, cards.all().map(|stored| &stored.value));
        let mut chat = self.place.chat.as_str();
        for ask in cards.elsewhere().filter(|_| self.message.direct) {
            groups.extend(inlet.groups_to_name(&self.actor, ask));
            chat = inlet.chat_for_groups(ask).unwrap_or(chat);
        }
        groups.sort();
        groups.dedup();
        let chat = chat.to_owned();
        self.actor.groups = groups;
        if self.actor.groups.is_empty() || matches!(self.claim(), Claim::Ignore) {
            self.actor.groups.clear();
            return LookUp::Done;
        }
        inlet.confirm_groups(&mut self.actor, &chat).await
    }

    /// This may cost a call to the platform, so it is not made for the rest of a chat's talk.
    async fn would_take_a_piece(&self) -> bool {
        let adapter = self.inlet.connection.adapter();
        self.incoming().command().is_none()
            && matches!(self.claim(), Claim::Take(_))
            && adapter.is_piece(self.message).await
    }

    /// Returns whether the message was anything to the bridge.
    async fn act(&mut self, is_posting: bool) -> Result<bool, StoreError> {
        let (inlet, message) = (self.inlet, self.message);
        let language = inlet.language_at(&self.place.chat, Some(&self.actor));
        if let Some(command) = self.incoming().command() {
            let Some(reply) = inlet
                .run_command(command, message, &self.place, &mut self.batch)
                .await?
            else {
                return Ok(false);
            };
            self.to.link_for = reply.link_for;
            self.to.buttons = reply.buttons;
            self.told.push(reply.text);
            return Ok(true);
        }
        match self.claim() {
            Claim::Take(replies) => {
                for taken in replies {
                    Box::pin(self.take(taken)).await?;
                }
            }
            Claim::Hint(_) | Claim::Ignore if self.groups_unknown => {
                return self.refuse_unknown().await;
            }
            Claim::Hint(hint) => {
                let modes = inlet.connection.capabilities().reply_modes();
                self.tell_not_taken(words::hint(&hint, modes, language));
                self.remember_hint(&[hint.open, hint.withheld].concat(), hint.is_chatter)
                    .await?;
            }
            // Such a message may be a pairing code, which belongs to no card.
            Claim::Ignore
                if message.mentions_bot && message.unreadable == Some(Unreadable::Hidden) =>
            {
                self.tell_not_taken(say!(language, "hidden-role"));
            }
            Claim::Ignore => {
                let unrecorded = self.with_unrecorded_card(is_posting);
                if unrecorded.is_empty() && !(is_posting && message.direct) {
                    return Ok(false);
                }
                self.tell_not_taken(say!(language, "send-again"));
                self.remember_hint(&unrecorded, false).await?;
            }
        }
        Ok(true)
    }

    async fn take(&mut self, taken: Taken<'a>) -> Result<(), StoreError> {
        let Taken {
            ask,
            delivery,
            mut typed,
        } = taken;
        let message = self.message;
        typed.files = message.files.iter().map(downloads::unfetched).collect();
        let quote = message.quote.as_ref().filter(|_| typed.quotes.is_some());
        let is_only_a_code =
            is_blank(&typed.text) && !is_blank(&message.text) && typed.files.is_empty();
        let download = (!typed.files.is_empty()).then(|| Download {
            ask: ask.id.clone(),
            delivery,
            place: self.place.clone(),
            message: message.id.clone(),
            actor: self.actor.clone(),
            typed: typed.clone(),
            handles: message
                .files
                .iter()
                .map(|file| file.handle.clone())
                .collect(),
        });
        let mut command =
            self.inlet
                .reply_command(self.actor.clone(), &self.place, delivery, typed);
        if let Command::OnCard(on_card) = &mut command {
            on_card.message =
                quote.and_then(|quote| Some((quote.id.clone(), quote.own.as_ref()?.1)));
            on_card.groups_unknown = self.groups_unknown;
        }
        if is_only_a_code && ask.is_open() {
            let (actor, card) = (
                self.actor.clone(),
                Box::new(self.inlet.card_at(&self.place)),
            );
            command = Command::Show {
                actor,
                card,
                direct: message.direct,
            };
        }
        if let Some(download) = &download {
            command = Command::AwaitFiles {
                id: download.id(),
                reply: Box::new(command),
            };
        }
        let Some((ask, verdict)) = self.decide(ask, &command).await? else {
            return Ok(());
        };
        if let Some(download) = download.filter(|_| verdict == Verdict::AwaitingFiles) {
            self.batch.jobs.push(downloads::job(self.inlet, download));
        }
        let Some(text) = words::verdict(&ask, delivery, &self.actor, &verdict) else {
            return Ok(());
        };
        // These name the sender's account, which is nobody else's business.
        self.to.in_private |= !self.message.direct
            && matches!(
                verdict,
                Verdict::Refused(Refusal::NotPermitted | Refusal::Unnamed)
            );
        if matches!(verdict, Verdict::Refused(_) | Verdict::Commented) {
            self.tell_not_taken(text);
        } else {
            self.told.push(text);
        }
        Ok(())
    }

    /// Tells someone whose groups could not be looked up, and keeps each open ask that they may have meant
    /// from its default. Returns whether there is any.
    async fn refuse_unknown(&mut self) -> Result<bool, StoreError> {
        let open = self
            .cards
            .all()
            .map(|stored| &stored.value)
            .filter(|ask| ask.is_open());
        let open: BTreeMap<_, &Ask> = open.map(|ask| (&ask.id, ask)).collect();
        let Some(first) = open.values().next() else {
            return Ok(false);
        };
        let refused = Verdict::Refused(Refusal::GroupsUnknown);
        self.told
            .extend(words::verdict(first, None, &self.actor, &refused));
        for ask in open.values() {
            let actor = self.actor.clone();
            self.decide(
                ask,
                &Command::Hinted {
                    actor,
                    is_chatter: false,
                },
            )
            .await?;
        }
        Ok(true)
    }

    /// Says why a message was not taken, and keeps that from the rest of the chat where it can.
    fn tell_not_taken(&mut self, text: String) {
        let (message, capabilities) = (self.message, self.inlet.connection.capabilities());
        let is_online = message.received_at.since(message.stamp.at) < STILL_ONLINE;
        self.to.in_private |= capabilities.ephemeral && !message.direct && is_online;
        self.told.push(text);
    }

    async fn remember_hint(
        &mut self,
        asks: &[&'a Ask],
        is_chatter: bool,
    ) -> Result<(), StoreError> {
        let directory = self.inlet.ledger.directory();
        let mut seen = Vec::new();
        for ask in asks {
            if self.incoming().may_be_from_responder(ask, &directory) && !seen.contains(&&ask.id) {
                seen.push(&ask.id);
                let actor = self.actor.clone();
                self.decide(ask, &Command::Hinted { actor, is_chatter })
                    .await?;
            }
        }
        Ok(())
    }

    async fn decide(
        &mut self,
        ask: &Ask,
        command: &Command,
    ) -> Result<Option<(Ask, Verdict)>, StoreError> {
        let Some(stored) = self.cards.stored(ask) else {
            return Ok(None);
        };
        let batch = std::mem::take(&mut self.batch);
        let decided = self.inlet.ledger.decide(&stored, command, batch).await?;
        self.batch = decided.batch;
        Ok(Some((decided.ask, decided.verdict)))
    }

    fn claim(&self) -> Claim<'a> {
        claim::claim(
            &self.incoming(),
            &self.cards.candidates(),
            &self.inlet.ledger.directory(),
        )
    }

    fn with_unrecorded_card(&self, is_posting: bool) -> Vec<&'a Ask> {
        let (ledger, capabilities) = (&self.inlet.ledger, self.inlet.connection.capabilities());
        let started_at = ledger.now() - ledger.time().awake_since().elapsed();
        let may_be_unrecorded = |card: &Card<'_>| {
            let delivery = card.delivery();
            let may_have_copy =
                delivery.unsure || delivery.may_have_copy || card.ask.created_at < started_at;
            // With history, the message is heard again once the card has been found.
            (is_posting && self.message.direct)
                || (capabilities.backlog == Backlog::Queue && (is_posting || may_have_copy))
        };
        claim::with_unrecorded_card(
            &self.incoming(),
            &self.cards.candidates(),
            &ledger.directory(),
            may_be_unrecorded,
        )
    }

    fn incoming(&self) -> IncomingMessage<'_> {
        let (message, quote) = (self.message, self.message.quote.as_ref());
        IncomingMessage {
            actor: &self.actor,
            text: &message.text,
            unreadable: message.unreadable,
            has_files: !message.files.is_empty(),
            starts_with_mention: message.starts_with_mention,
            can_quote: self.inlet.connection.capabilities().quotes,
            direct: message.direct,
            addresses_bot: message.mentions_bot || quote.is_some_and(|quote| quote.own.is_some()),
            quote: quote.map(|quote| quote.id.as_str()),
            thread: self.place.thread.as_deref(),
            stamp: message.stamp,
            received_at: message.received_at,
            now: self.inlet.ledger.time().certain_now(),
        }
    }
}
