//! Claiming: deciding which ask, if any, a typed message is for.
//!
//! A responder's message that is aimed at an open card is either taken or answered with a hint.

mod card;
mod codes;
mod commands;

use std::time::Duration;

pub use card::Card;
pub use codes::{codes_in, leading_code};
pub use commands::{ChatCommand, PageWanted, command, page_wanted};

use crate::reply::{Reading, Unclear, Unreadable, is_undo};
use crate::text::is_blank;
use crate::{Actor, Ask, ClaimMode, Directory, Stamp, Timestamp, Typed};

/// For this long after an ask settles, a bare message (one with no quote or code) may still have
/// been meant for it.
pub const QUIET_AFTER_SETTLING: Duration = Duration::from_secs(120);
/// Once a card is this old, bare free text in a direct chat is probably about something else, so it
/// gets a hint.
const FRESH_CARD: Duration = Duration::from_secs(3600);

/// A message from a person.
#[derive(Clone, Copy, Debug)]
pub struct IncomingMessage<'a> {
    pub actor: &'a Actor,
    pub text: &'a str,
    pub unreadable: Option<Unreadable>,
    pub has_files: bool,
    pub starts_with_mention: bool,
    /// Whether the platform has quotes. If not, a reply in a card's thread stands for one.
    pub can_quote: bool,
    pub direct: bool,
    /// Whether it mentions the bot, or quotes one of the bot's messages.
    pub addresses_bot: bool,
    /// The id of the message that it quotes.
    pub quote: Option<&'a str>,
    pub thread: Option<&'a str>,
    pub stamp: Stamp,
    pub received_at: Timestamp,
    /// The bridge's present time. The message was sent no later, whatever its stamp says.
    pub now: Timestamp,
}

/// The cards that a message could be about.
#[derive(Clone, Debug, Default)]
pub struct CandidateCards<'a> {
    pub quoted: Option<Card<'a>>,
    /// The asks whose codes [`codes_in`] finds in the message.
    pub coded: Vec<CodedAsk<'a>>,
    /// The card that the message's thread starts at.
    pub threaded: Option<Card<'a>>,
    /// The cards in the same chat and thread whose asks are open or have just settled. They need
    /// not be posted yet.
    pub nearby: Vec<Card<'a>>,
    /// Whether the message is in a thread that has no card, and `nearby` holds the chat's own cards.
    pub is_other_thread: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct CodedAsk<'a> {
    pub ask: &'a Ask,
    /// The ask's delivery in the message's chat, if it has one.
    pub delivery: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Claim<'a> {
    Ignore,
    /// The message is a reply to each of these asks. It is for `decide` to say whether it answers them.
    Take(Vec<Taken<'a>>),
    /// The message is not taken, and its sender is told so.
    Hint(Hint<'a>),
}

#[derive(Clone, Debug)]
pub struct Taken<'a> {
    pub ask: &'a Ask,
    /// `None` for a reply by code from a direct chat where the ask has no card.
    pub delivery: Option<usize>,
    pub typed: Typed,
}

#[derive(Clone, Debug)]
pub struct Hint<'a> {
    pub reason: Reason,
    /// The open asks that the message may have been meant for.
    pub open: Vec<&'a Ask>,
    /// The same for asks that are settled or overdue.
    pub closed: Vec<&'a Ask>,
    /// The same for asks of which nothing more may be said in this chat.
    pub withheld: Vec<&'a Ask>,
    /// Whether the message may be only talk, for which a person gets one hint for each ask.
    pub is_chatter: bool,
}

/// Why a message was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is not clearly for one open ask.
    WhichAsk,
    /// It is unmarked free text in the thread of a shared chat.
    Unmarked,
    /// It has several codes, but is not one line for each of several open asks.
    MixedCodes,
    /// Its code names no ask that can be answered from this chat.
    NotHere,
    /// The binding takes no typed replies.
    RepliesOff,
    Unreadable(Unreadable),
}

struct Claimer<'m, 'a> {
    message: &'m IncomingMessage<'m>,
    cards: &'m CandidateCards<'a>,
    directory: &'m Directory,
}

pub fn claim<'a>(
    message: &IncomingMessage<'_>,
    cards: &CandidateCards<'a>,
    directory: &Directory,
) -> Claim<'a> {
    if message.command().is_some() {
        return Claim::Ignore;
    }
    let claimer = Claimer {
        message,
        cards,
        directory,
    };
    let claim = claimer.by_codes().unwrap_or_else(|| claimer.by_position());
    // Files go with one reply, to an ask that allows them.
    let takes_files = matches!(&claim, Claim::Take(taken) if matches!(&taken[..], [only] if only.ask.request.allow_files || only.ask.is_notification()))
        || matches!(&claim, Claim::Hint(hint) if hint.open.iter().any(|ask| ask.request.allow_files));
    let unread_files = (message.has_files && !takes_files).then(|| {
        if is_blank(message.text) {
            Unreadable::NoText
        } else {
            Unreadable::WithAttachment
        }
    });
    // What can be read of an unreadable message says only where it was aimed.
    match (claim, message.unreadable.or(unread_files)) {
        (Claim::Take(taken), Some(why)) => {
            let asks = taken.iter().map(|taken| (taken.ask, taken.ask.is_open()));
            claimer.hint_about(Reason::Unreadable(why), asks.collect(), false)
        }
        (Claim::Hint(hint), Some(why)) if hint.reason != Reason::RepliesOff => Claim::Hint(Hint {
            reason: Reason::Unreadable(why),
            ..hint
        }),
        (claim, _) => claim,
    }
}

/// The asks whose unrecorded card an unclaimed message may answer. People can see a card while its
/// post is in flight. A crash or a broken connection can also leave a copy, which the bridge cannot
/// find on a platform with no history. The sender must then be told that the message did not count.
pub fn with_unrecorded_card<'a>(
    message: &IncomingMessage<'_>,
    cards: &CandidateCards<'a>,
    directory: &Directory,
    may_be_unrecorded: impl Fn(&Card<'_>) -> bool,
) -> Vec<&'a Ask> {
    let claimer = Claimer {
        message,
        cards,
        directory,
    };
    let is_meant = |card: &Card<'_>| {
        may_be_unrecorded(card)
            && !card.delivery().predates(&message.stamp)
            && card.ask.policy.claim != ClaimMode::Off
            && directory.permits(card.ask, message.actor)
            && (card.is_direct(message)
                || (card.delivery().numbered && card.read(message, message.text).is_key()))
    };
    claimer
        .open_cards()
        .into_iter()
        .filter(is_meant)
        .map(|card| card.ask)
        .collect()
}

impl<'a> Claimer<'_, 'a> {
    /// Claims a message by what it quotes, by its thread, or by the cards beside it.
    fn by_position(&self) -> Claim<'a> {
        let text = self.message.text;
        if let Some(card) = self.to_undo() {
            return self.take(card, text);
        }
        match (self.cards.quoted, self.cards.threaded) {
            (Some(card), _) => {
                let text = self.coded(text).map_or(text, |(_, rest)| rest);
                self.under_old_prompt(card)
                    .unwrap_or_else(|| self.take(card, text))
            }
            // A reply to some other message is about that message.
            (None, _) if self.message.quote.is_some() => self.beside(&self.open_cards()),
            (None, Some(card)) => self.in_thread(card),
            // The thread of a hint or a list, in a direct chat, says nothing of which ask is meant.
            (None, None) if self.cards.is_other_thread => self.beside(&self.open_cards()),
            (None, None) => self.standing_alone(),
        }
    }

    /// The card with the sender's latest held answer, if the message is an `undo` that quotes no card.
    /// They have only seconds, so no other ask nearby may make it doubtful.
    fn to_undo(&self) -> Option<Card<'a>> {
        if self.cards.quoted.is_some() || !is_undo(self.message.text) {
            return None;
        }
        let until = |card: &Card<'_>| {
            let held = card.ask.held.as_ref()?;
            held.writer().is(self.message.actor).then_some(held.until)
        };
        let theirs = self
            .open_cards()
            .into_iter()
            .filter(|card| until(card).is_some());
        theirs.max_by_key(until)
    }

    /// A client keeps a prompt armed, and quotes it in the person's next message. That message may
    /// be meant for a card that came later, or for any open card if the prompt's ask has settled.
    fn under_old_prompt(&self, card: Card<'a>) -> Option<Claim<'a>> {
        let prompt = card.quoted_prompt(self.message)?;
        let is_rival = |other: &Card<'_>| {
            let is_later = other
                .delivery()
                .mains()
                .any(|main| prompt.precedes(&main.stamp));
            let is_choice = matches!(
                other.read(self.message, self.message.text),
                Reading::Choice { .. }
            );
            other.ask.id != card.ask.id
                && self.may_answer(other.ask)
                && (!card.ask.is_open() || (is_later && is_choice))
        };
        let mut cards: Vec<_> = self.open_cards().into_iter().filter(is_rival).collect();
        if cards.is_empty() {
            return None;
        }
        cards.push(card);
        Some(self.hint(Reason::WhichAsk, &cards, false))
    }

    fn in_thread(&self, card: Card<'a>) -> Claim<'a> {
        let text = self.message.text;
        let reading = card.read(self.message, text);
        let is_direct = card.is_direct(self.message);
        match reading {
            _ if reading.is_deliberate() => self.take(card, text),
            Reading::Unclear(Unclear::Talk | Unclear::Comment) => self.take(card, text),
            Reading::Unclear(Unclear::Blank) if !card.ask.is_open() || !is_direct => {
                self.hint(Reason::Unreadable(Unreadable::NoText), &[card], true)
            }
            _ if is_direct || card.is_in_conversation(self.message) => self.take(card, text),
            _ if !card.ask.is_open() && (!self.message.can_quote || card.ask.is_notification()) => {
                self.take(card, text)
            }
            Reading::Text { text: caption, .. } if caption.is_empty() => self.take(card, text),
            _ => {
                // One word, such as `4`, looks more like an answer than like talk.
                let is_one_word =
                    matches!(reading, Reading::Text { .. }) && text.split_whitespace().count() == 1;
                self.hint(
                    Reason::Unmarked,
                    &[card],
                    !(is_one_word && card.ask.is_open()),
                )
            }
        }
    }

    fn standing_alone(&self) -> Claim<'a> {
        let message = self.message;
        let nearby = self.cards.nearby.iter().copied();
        let cards: Vec<Card<'_>> = nearby
            .filter(|card| card.may_predate(message))
            .filter(|card| card.is_open_for(message) || card.may_be_meant_by(message))
            .collect();
        let (asks, others): (Vec<Card<'_>>, Vec<_>) =
            cards.iter().partition(|card| card.ask.expects_answer());
        let [card] = asks[..] else {
            return self.beside(&cards);
        };
        if !card.delivery().predates(&message.stamp) {
            return Claim::Ignore;
        }
        let reading = card.read(message, message.text);
        let shown_at = card.delivery().appeared.map(|appeared| appeared.stamp.at);
        let shown_at = shown_at.max(card.delivery().mains().map(|main| main.stamp.at).max());
        let is_old = shown_at.is_some_and(|at| message.stamp.at.since(at) >= FRESH_CARD);
        let is_claimed = card.is_direct(message) || (card.delivery().numbered && reading.is_key());
        let is_stray =
            is_old && matches!(reading, Reading::Text { .. }) && !card.is_in_conversation(message);
        // Words may be meant for a follow-up or a notification that has come since. A key cannot be.
        let has_rival = !reading.is_key() && others.iter().any(|other| other.follows(&card));
        if is_claimed && card.is_open_for(message) && !is_stray && !has_rival {
            self.take(card, message.text)
        } else {
            self.beside(&cards)
        }
    }

    /// Decides on a hint for a message that is near these cards, and is taken for none of them.
    fn beside(&self, cards: &[Card<'a>]) -> Claim<'a> {
        let message = self.message;
        let readings: Vec<Reading> = cards
            .iter()
            .map(|card| card.read(message, message.text))
            .collect();
        if !message.direct && readings.contains(&Reading::Unclear(Unclear::Talk)) {
            return Claim::Ignore;
        }
        let is_deliberate = readings.iter().any(Reading::is_deliberate);
        let is_bare = message.quote.is_none()
            && cards
                .iter()
                .any(|card| card.ask.policy.claim != ClaimMode::Off);
        let is_key = readings.iter().any(Reading::is_key);
        // Where a key would be taken if the ask were alone and open, it is surely meant as an answer.
        let takes_keys = cards.len() > 1 || cards.iter().any(|card| card.delivery().numbered);
        let is_sure = cards.iter().any(|card| card.is_direct(message))
            || (is_deliberate && message.addresses_bot)
            || (is_bare && is_key && takes_keys);
        let is_answer_like = readings.iter().any(|reading| {
            reading.is_deliberate() && !matches!(reading, Reading::Unclear(Unclear::NoSuchKey))
        });
        if is_sure || message.addresses_bot || (is_bare && is_answer_like) {
            self.hint(Reason::WhichAsk, cards, !is_sure)
        } else {
            Claim::Ignore
        }
    }

    /// Takes `text` as a reply on `card`, which the message is aimed at.
    fn take(&self, card: Card<'a>, text: &str) -> Claim<'a> {
        let (message, delivery) = (self.message, card.delivery());
        let quotes_it = self
            .cards
            .quoted
            .is_some_and(|quoted| quoted.ask.id == card.ask.id);
        let quoted = message.quote.filter(|_| quotes_it);
        // An unrecorded copy of the card may be older than any recorded message.
        let quotes_a_copy = quoted.is_some_and(|id| delivery.message(id).is_none());
        let first = delivery.messages.first().filter(|_| !quotes_a_copy);
        if first.is_some_and(|first| message.stamp.precedes(&first.stamp))
            && !delivery.predates(&message.stamp)
        {
            return Claim::Ignore;
        }
        // A prompt stands in for a form, so whatever is given to one is taken.
        if card.quoted_prompt(message).is_none() {
            let reading = card.read(self.message, text);
            if reading == Reading::Unclear(Unclear::Talk) && !message.direct {
                return Claim::Ignore;
            }
            if card.ask.policy.claim == ClaimMode::Off {
                return self.hint(Reason::RepliesOff, &[card], !reading.is_deliberate());
            }
        }
        let is_in_its_thread = self
            .cards
            .threaded
            .is_some_and(|root| root.ask.id == card.ask.id);
        let typed = Typed {
            quotes: quoted.map(str::to_owned),
            thread: message
                .thread
                .filter(|_| is_in_its_thread)
                .map(str::to_owned),
            is_under_card: quoted.is_some() || is_in_its_thread,
            ..self.typed(text)
        };
        Claim::Take(vec![Taken {
            ask: card.ask,
            delivery: Some(card.delivery),
            typed,
        }])
    }

    fn typed(&self, text: &str) -> Typed {
        Typed {
            text: text.to_owned(),
            stamp: self.message.stamp,
            received_at: self.message.received_at,
            quotes: None,
            thread: None,
            is_under_card: false,
            direct: self.message.direct,
            starts_with_mention: self.message.starts_with_mention,
            files: Vec::new(),
        }
    }

    fn hint(&self, reason: Reason, cards: &[Card<'a>], is_chatter: bool) -> Claim<'a> {
        let asks = cards
            .iter()
            .map(|card| (card.ask, card.is_open_for(self.message)));
        self.hint_about(reason, asks.collect(), is_chatter)
    }

    /// Gives a hint only if the sender may answer one of `asks`, so that the bot stays out of other
    /// people's conversations. Each ask comes with whether it was open for the message.
    fn hint_about(
        &self,
        reason: Reason,
        asks: Vec<(&'a Ask, bool)>,
        is_chatter: bool,
    ) -> Claim<'a> {
        let is_due = |(ask, is_open): &(&Ask, bool)| {
            let was_hinted = ask
                .refusals
                .hinted
                .iter()
                .any(|hinted| hinted.is(self.message.actor));
            self.may_answer(ask) && (!is_chatter || (*is_open && !was_hinted))
        };
        if !asks.iter().any(is_due) {
            return Claim::Ignore;
        }
        let is_off = asks
            .iter()
            .all(|(ask, _)| ask.policy.claim == ClaimMode::Off);
        let reason = match reason {
            Reason::WhichAsk | Reason::Unmarked if is_off => Reason::RepliesOff,
            reason => reason,
        };
        let (withheld, asks): (Vec<_>, Vec<_>) =
            asks.into_iter().partition(|(ask, _)| self.is_withheld(ask));
        let with = |open: bool| {
            asks.iter()
                .filter(|(_, is_open)| *is_open == open)
                .map(|(ask, _)| *ask)
                .collect()
        };
        Claim::Hint(Hint {
            reason,
            open: with(true),
            closed: with(false),
            withheld: withheld.into_iter().map(|(ask, _)| ask).collect(),
            is_chatter,
        })
    }

    /// Whether the ask's card in this chat is withheld.
    fn is_withheld(&self, ask: &Ask) -> bool {
        let cards = self.cards;
        let placed = cards
            .quoted
            .iter()
            .chain(&cards.threaded)
            .chain(&cards.nearby)
            .copied();
        let mut all = placed.chain(cards.coded.iter().filter_map(CodedAsk::card));
        all.any(|card| card.ask.id == ask.id && card.delivery().withheld_since.is_some())
    }

    fn may_answer(&self, ask: &Ask) -> bool {
        self.message.may_be_from_responder(ask, self.directory)
    }

    /// The cards in the message's thread or chat that were open when it was sent.
    fn open_cards(&self) -> Vec<Card<'a>> {
        let cards = self
            .cards
            .threaded
            .iter()
            .chain(&self.cards.nearby)
            .copied();
        cards
            .filter(|card| card.is_open_for(self.message) && card.may_predate(self.message))
            .collect()
    }
}

impl IncomingMessage<'_> {
    pub fn command(&self) -> Option<ChatCommand> {
        command(self.text, self.quote.is_some()).filter(|command| match self.unreadable {
            None => !self.has_files,
            // People forward their invitation to the bot, and having the code is all that counts.
            Some(why) => why == Unreadable::Forwarded && *command == ChatCommand::Pair,
        })
    }

    /// An anonymous admin could be any responder.
    pub fn may_be_from_responder(&self, ask: &Ask, directory: &Directory) -> bool {
        self.unreadable == Some(Unreadable::Anonymous) || directory.permits(ask, self.actor)
    }
}

impl<'a> CodedAsk<'a> {
    fn card(&self) -> Option<Card<'a>> {
        let ask = self.ask;
        self.delivery.map(|delivery| Card { ask, delivery })
    }
}
