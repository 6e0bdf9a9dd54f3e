//! Claiming: deciding which ask, if any, a typed message answers.

use std::time::Duration;

use crate::reply::{self, Reading, Unclear};
use crate::text::fold;
use crate::{
    Actor, Ask, ClaimMode, Code, Delivery, DeliveryState, Directory, PairingCode, Role, Stamp,
    Timestamp, Typed,
};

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
    pub direct: bool,
    /// The id of the message that it quotes.
    pub quote: Option<&'a str>,
    pub thread: Option<&'a str>,
    pub stamp: Stamp,
    pub received_at: Timestamp,
}

/// The cards in the message's chat that it could be about.
#[derive(Clone, Debug, Default)]
pub struct CandidateCards<'a> {
    pub quoted: Option<Card<'a>>,
    /// The card whose code the message starts with.
    pub coded: Option<Card<'a>>,
    /// The card that the message's thread starts at.
    pub threaded: Option<Card<'a>>,
    /// The cards in the same chat and thread whose asks are open or have just settled. They need
    /// not be posted yet.
    pub nearby: Vec<Card<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Card<'a> {
    pub ask: &'a Ask,
    pub delivery: usize,
}

#[derive(Clone, Debug)]
pub enum Claim<'a> {
    Ignore,
    Take(Card<'a>, Typed),
    /// The message looks like an answer, but is not clearly for one open ask. It is not taken, and
    /// its sender is told so.
    Hint {
        open: Vec<&'a Ask>,
        settled: Vec<&'a Ask>,
    },
}

pub fn claim<'a>(
    incoming: &IncomingMessage<'_>,
    candidates: &CandidateCards<'a>,
    directory: &Directory,
) -> Claim<'a> {
    if command(incoming.text, incoming.quote.is_some()).is_some() {
        return Claim::Ignore;
    }
    let after_code = candidates.coded.and(leading_code(incoming.text));
    let text = after_code.map_or(incoming.text, |(_, rest)| rest);
    match (candidates.quoted, candidates.coded, candidates.threaded) {
        (Some(quoted), Some(coded), _) if quoted.ask.id != coded.ask.id => {
            hint(incoming, &[quoted, coded], directory)
        }
        (Some(card), _, _) | (_, Some(card), _) => take(incoming, candidates, card, text),
        // A reply to some other message is about that message.
        (None, None, _) if incoming.quote.is_some() => {
            let open = candidates.open_for(incoming);
            if open.iter().any(|card| card.is_direct(incoming)) {
                hint(incoming, &open, directory)
            } else {
                Claim::Ignore
            }
        }
        (None, None, Some(card)) => match card.read(text) {
            Reading::Text { marked: false, .. } | Reading::Unclear(Unclear::NoteAlone)
                if !card.is_direct(incoming) =>
            {
                Claim::Ignore
            }
            // A message with no text, such as a picture, gets a hint only if its sender could still
            // answer.
            Reading::Unclear(Unclear::Blank)
                if !card.ask.is_open() || !directory.permits(card.ask, incoming.actor) =>
            {
                Claim::Ignore
            }
            _ => take(incoming, candidates, card, text),
        },
        (None, None, None) => claim_bare_message(incoming, candidates, directory),
    }
}

/// Decides whether to hint at an unclaimed reply to a bot's message that is not a card. A key sent
/// in reply to a hint was meant as an answer, so its sender must be told that it did not count.
pub fn reply_to_notice<'a>(
    incoming: &IncomingMessage<'_>,
    candidates: &CandidateCards<'a>,
    directory: &Directory,
) -> Claim<'a> {
    let open = candidates.open_for(incoming);
    if open.iter().any(|card| card.read(incoming.text).is_key()) {
        hint(incoming, &open, directory)
    } else {
        Claim::Ignore
    }
}

/// Whether an unclaimed message may answer an unrecorded copy of a card. A crash or a broken
/// connection can leave such a copy, and on a platform with no history the bridge cannot find it.
/// The sender must then be told that the message did not count.
pub fn may_answer_a_copy(
    incoming: &IncomingMessage<'_>,
    candidates: &CandidateCards<'_>,
    directory: &Directory,
    started_at: Timestamp,
) -> bool {
    candidates.open_for(incoming).iter().any(|card| {
        let delivery = card.delivery();
        (delivery.unsure || card.ask.created_at < started_at)
            && !delivery.predates(&incoming.stamp)
            && card.ask.policy.claim != ClaimMode::Off
            && directory.permits(card.ask, incoming.actor)
            && (card.is_direct(incoming)
                || (delivery.numbered && card.read(incoming.text).is_key()))
    })
}

fn claim_bare_message<'a>(
    incoming: &IncomingMessage<'_>,
    candidates: &CandidateCards<'a>,
    directory: &Directory,
) -> Claim<'a> {
    let cards: Vec<Card<'_>> = candidates
        .nearby
        .iter()
        .copied()
        .filter(|card| card.may_predate(incoming))
        .filter(|card| card.is_open_for(incoming) || card.may_be_meant_by(incoming))
        .collect();
    match cards[..] {
        [] => Claim::Ignore,
        [card] if !card.delivery().predates(&incoming.stamp) => Claim::Ignore,
        [card] => {
            let reading = card.read(incoming.text);
            let direct = card.is_direct(incoming);
            if !(direct || card.delivery().numbered && reading.is_key()) {
                return Claim::Ignore;
            }
            let shown_at = card.delivery().appeared.map(|appeared| appeared.stamp.at);
            let is_old = shown_at.is_some_and(|at| incoming.stamp.at.since(at) >= FRESH_CARD);
            match reading {
                Reading::Text { .. } if is_old => hint(incoming, &cards, directory),
                _ if card.is_open_for(incoming) => take(incoming, candidates, card, incoming.text),
                _ => hint(incoming, &cards, directory),
            }
        }
        _ if cards
            .iter()
            .any(|card| card.is_direct(incoming) || card.read(incoming.text).is_key()) =>
        {
            hint(incoming, &cards, directory)
        }
        _ => Claim::Ignore,
    }
}

fn take<'a>(
    incoming: &IncomingMessage<'_>,
    candidates: &CandidateCards<'a>,
    card: Card<'a>,
    text: &str,
) -> Claim<'a> {
    let delivery = card.delivery();
    let quoted = incoming.quote.and_then(|id| delivery.message(id));
    // A prompt stands in for a form, so a reply to one is taken even when `claim` is `off`.
    let answers_prompt = quoted.is_some_and(|message| matches!(message.role, Role::Prompt(_)));
    let first_seen = match (candidates.quoted, quoted) {
        // The message quotes an unrecorded copy of the card, which may be older than any recorded
        // message.
        (Some(_), None) => None,
        _ => delivery.messages.first(),
    };
    let is_older = first_seen.is_some_and(|first| incoming.stamp.precedes(&first.stamp))
        && !delivery.predates(&incoming.stamp);
    if is_older || (card.ask.policy.claim == ClaimMode::Off && !answers_prompt) {
        return Claim::Ignore;
    }
    let in_its_thread = candidates
        .threaded
        .is_some_and(|root| root.ask.id == card.ask.id);
    let typed = Typed {
        text: text.to_owned(),
        stamp: incoming.stamp,
        received_at: incoming.received_at,
        quotes: candidates.quoted.and(incoming.quote).map(str::to_owned),
        thread: incoming.thread.filter(|_| in_its_thread).map(str::to_owned),
    };
    Claim::Take(card, typed)
}

/// Gives a hint only if the sender may answer one of `cards`, so that the bot stays out of other
/// people's conversations.
fn hint<'a>(
    incoming: &IncomingMessage<'_>,
    cards: &[Card<'a>],
    directory: &Directory,
) -> Claim<'a> {
    let concerns = |card: &Card<'_>| {
        card.ask.policy.claim != ClaimMode::Off && directory.permits(card.ask, incoming.actor)
    };
    if !cards.iter().any(concerns) {
        return Claim::Ignore;
    }
    let asks = |open: bool| {
        let matching = cards
            .iter()
            .filter(|card| card.is_open_for(incoming) == open);
        matching.map(|card| card.ask).collect()
    };
    Claim::Hint {
        open: asks(true),
        settled: asks(false),
    }
}

/// The name of the command that a message gives, in lower case. Commands are never claimed.
pub fn command(text: &str, quotes: bool) -> Option<String> {
    if PairingCode::find(text).is_some() {
        return Some("pair".to_owned());
    }
    let text = fold(text);
    let Some(rest) = text.strip_prefix('/') else {
        let is_word = ["help", "pending", "whoami", "inbox"].contains(&text.as_str());
        return (is_word && !quotes).then_some(text);
    };
    let word = rest.split(' ').next()?;
    let name = word.split('@').next()?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_@".contains(&byte));
    is_name.then(|| name.to_owned())
}

/// Splits a message into the code that it starts with, if any, and the rest.
pub fn leading_code(text: &str) -> Option<(Code, &str)> {
    let text = text.trim_start();
    let end = text.find(|c: char| c.is_whitespace() || ":,.".contains(c));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let rest = rest
        .strip_prefix([':', ',', '.'])
        .unwrap_or(rest)
        .trim_start();
    // A dash is dropped only before a space, so that `-5` keeps its sign.
    let rest = rest
        .strip_prefix("- ")
        .or(rest.strip_prefix("– "))
        .unwrap_or(rest);
    Some((Code::parse(word)?, rest))
}

impl<'a> CandidateCards<'a> {
    fn open_for(&self, incoming: &IncomingMessage<'_>) -> Vec<Card<'a>> {
        let cards = self.threaded.iter().chain(&self.nearby).copied();
        cards
            .filter(|card| card.is_open_for(incoming) && card.may_predate(incoming))
            .collect()
    }
}

impl Card<'_> {
    pub fn delivery(&self) -> &Delivery {
        &self.ask.deliveries[self.delivery]
    }

    fn read(&self, text: &str) -> Reading {
        let delivery = self.delivery();
        let questions = self.ask.questions();
        let has_steps = questions.len() > 1 || delivery.draft.is_some();
        reply::read(&questions[delivery.question()], text, has_steps)
    }

    /// Whether the rules of a direct chat apply. A destination that is a topic or a thread counts
    /// as a shared chat, unless `claim` is `all`.
    fn is_direct(&self, incoming: &IncomingMessage<'_>) -> bool {
        self.ask.policy.claim == ClaimMode::All
            || (incoming.direct && self.delivery().destination.thread.is_none())
    }

    /// Whether the card may have been visible when the message was sent. People can see a card
    /// before its post is recorded, and can see a copy that is never recorded.
    fn may_predate(&self, incoming: &IncomingMessage<'_>) -> bool {
        let delivery = self.delivery();
        let was_due = self.ask.is_open()
            && delivery.state != DeliveryState::Failed
            && self.ask.created_at <= incoming.stamp.latest();
        delivery.predates(&incoming.stamp) || delivery.unsure || was_due
    }

    fn is_open_for(&self, incoming: &IncomingMessage<'_>) -> bool {
        self.ask.is_open() && !self.ask.is_overdue(incoming.stamp.at)
    }

    /// Whether an ask that is settled or overdue may have looked open to the person as they typed.
    fn may_be_meant_by(&self, incoming: &IncomingMessage<'_>) -> bool {
        // An earlier voter may be changing their vote, unaware that someone else has settled it.
        let answered_it = self.ask.answered_by().last().is_some_and(|response| {
            response.actor.is(incoming.actor) && response.at <= incoming.stamp.latest()
        });
        let closed_at = self
            .ask
            .outcome
            .as_ref()
            .map_or(Timestamp::MAX, |outcome| outcome.at);
        !answered_it && incoming.stamp.at < closed_at + QUIET_AFTER_SETTLING
    }
}
