//! Which ask a typed message is for, if any.

use std::time::Duration;

use crate::reply::{self, Reading, Unclear};
use crate::text::fold;
use crate::{
    Actor, Ask, ClaimMode, Code, Delivery, DeliveryState, Directory, PairingCode, Role, Stamp,
    Timestamp, Typed,
};

/// After another ask settles, a bare message may still have been meant for it.
pub const QUIET_AFTER_SETTLING: Duration = Duration::from_secs(120);
/// After this, bare free text in a direct chat is more likely to be about something else.
const FRESH_CARD: Duration = Duration::from_secs(3600);

/// A message from a person.
#[derive(Clone, Copy, Debug)]
pub struct Utterance<'a> {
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
pub struct Surroundings<'a> {
    pub quoted: Option<Card<'a>>,
    /// The card whose code the message starts with.
    pub coded: Option<Card<'a>>,
    /// The card that the message's thread starts at.
    pub threaded: Option<Card<'a>>,
    /// Cards in the same chat and thread that are open, posted or not, or have just settled.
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
    /// It looks like an answer, but not surely to one ask.
    Hint {
        open: Vec<&'a Ask>,
        settled: Vec<&'a Ask>,
    },
}

pub fn claim<'a>(
    said: &Utterance<'_>,
    around: &Surroundings<'a>,
    directory: &Directory,
) -> Claim<'a> {
    if command(said.text, said.quote.is_some()).is_some() {
        return Claim::Ignore;
    }
    let after_code = around.coded.and(leading_code(said.text));
    let text = after_code.map_or(said.text, |(_, rest)| rest);
    match (around.quoted, around.coded, around.threaded) {
        (Some(quoted), Some(coded), _) if quoted.ask.id != coded.ask.id => {
            hint(said, &[quoted, coded], directory)
        }
        (Some(card), _, _) | (_, Some(card), _) => take(said, around, card, text),
        // A reply to some other message is about that message.
        (None, None, _) if said.quote.is_some() => {
            let open = around.open_for(said);
            if open.iter().any(|card| card.is_direct(said)) {
                hint(said, &open, directory)
            } else {
                Claim::Ignore
            }
        }
        (None, None, Some(card)) => match card.read(text) {
            Reading::Text { marked: false, .. } | Reading::Unclear(Unclear::NoteAlone)
                if !card.is_direct(said) =>
            {
                Claim::Ignore
            }
            // A picture under a card is worth a hint only to someone who could still answer.
            Reading::Unclear(Unclear::Blank)
                if !card.ask.is_open() || !directory.permits(card.ask, said.actor) =>
            {
                Claim::Ignore
            }
            _ => take(said, around, card, text),
        },
        (None, None, None) => standing_alone(said, around, directory),
    }
}

/// For an unclaimed reply to a message of the bot's that is no card. A key sent under a hint was
/// meant as an answer, and its sender must not be left to think that it counted.
pub fn under_a_notice<'a>(
    said: &Utterance<'_>,
    around: &Surroundings<'a>,
    directory: &Directory,
) -> Claim<'a> {
    let open = around.open_for(said);
    if open.iter().any(|card| card.read(said.text).is_key()) {
        hint(said, &open, directory)
    } else {
        Claim::Ignore
    }
}

/// For an unclaimed message on a platform with no history. A crash or a broken connection may have
/// left a copy of a card that the bridge cannot see, and its reader must not think that they
/// have answered it.
pub fn may_answer_a_copy(
    said: &Utterance<'_>,
    around: &Surroundings<'_>,
    directory: &Directory,
    started_at: Timestamp,
) -> bool {
    around.open_for(said).iter().any(|card| {
        let delivery = card.delivery();
        (delivery.unsure || card.ask.created_at < started_at)
            && !delivery.predates(&said.stamp)
            && card.ask.policy.claim != ClaimMode::Off
            && directory.permits(card.ask, said.actor)
            && (card.is_direct(said) || (delivery.numbered && card.read(said.text).is_key()))
    })
}

fn standing_alone<'a>(
    said: &Utterance<'_>,
    around: &Surroundings<'a>,
    directory: &Directory,
) -> Claim<'a> {
    let cards: Vec<Card<'_>> = around
        .nearby
        .iter()
        .copied()
        .filter(|card| card.may_predate(said))
        .filter(|card| card.is_open_for(said) || card.may_be_meant_by(said))
        .collect();
    match cards[..] {
        [] => Claim::Ignore,
        [card] if !card.delivery().predates(&said.stamp) => Claim::Ignore,
        [card] => {
            let reading = card.read(said.text);
            let direct = card.is_direct(said);
            if !(direct || card.delivery().numbered && reading.is_key()) {
                return Claim::Ignore;
            }
            let shown_at = card.delivery().appeared.map(|appeared| appeared.stamp.at);
            let is_old = shown_at.is_some_and(|at| said.stamp.at.since(at) >= FRESH_CARD);
            match reading {
                Reading::Text { .. } if is_old => hint(said, &cards, directory),
                _ if card.is_open_for(said) => take(said, around, card, said.text),
                _ => hint(said, &cards, directory),
            }
        }
        _ if cards
            .iter()
            .any(|card| card.is_direct(said) || card.read(said.text).is_key()) =>
        {
            hint(said, &cards, directory)
        }
        _ => Claim::Ignore,
    }
}

fn take<'a>(
    said: &Utterance<'_>,
    around: &Surroundings<'a>,
    card: Card<'a>,
    text: &str,
) -> Claim<'a> {
    let delivery = card.delivery();
    let quoted = said.quote.and_then(|id| delivery.message(id));
    // A prompt is the platform's stand-in for a form, which `off` does not take away.
    let answers_prompt = quoted.is_some_and(|message| matches!(message.role, Role::Prompt(_)));
    let first_seen = match (around.quoted, quoted) {
        // An unrecorded copy, which may be older than any recorded message.
        (Some(_), None) => None,
        _ => delivery.messages.first(),
    };
    let is_older = first_seen.is_some_and(|first| said.stamp.precedes(&first.stamp))
        && !delivery.predates(&said.stamp);
    if is_older || (card.ask.policy.claim == ClaimMode::Off && !answers_prompt) {
        return Claim::Ignore;
    }
    let in_its_thread = around
        .threaded
        .is_some_and(|root| root.ask.id == card.ask.id);
    let typed = Typed {
        text: text.to_owned(),
        stamp: said.stamp,
        received_at: said.received_at,
        quotes: around.quoted.and(said.quote).map(str::to_owned),
        thread: said.thread.filter(|_| in_its_thread).map(str::to_owned),
    };
    Claim::Take(card, typed)
}

/// Only someone who could answer is hinted at: the bot keeps out of other people's talk.
fn hint<'a>(said: &Utterance<'_>, cards: &[Card<'a>], directory: &Directory) -> Claim<'a> {
    let concerns = |card: &Card<'_>| {
        card.ask.policy.claim != ClaimMode::Off && directory.permits(card.ask, said.actor)
    };
    if !cards.iter().any(concerns) {
        return Claim::Ignore;
    }
    let asks = |open: bool| {
        let matching = cards.iter().filter(|card| card.is_open_for(said) == open);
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

/// The code that a message may start with, and the rest of it.
pub fn leading_code(text: &str) -> Option<(Code, &str)> {
    let text = text.trim_start();
    let end = text.find(|c: char| c.is_whitespace() || ":,.".contains(c));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let rest = rest
        .strip_prefix([':', ',', '.'])
        .unwrap_or(rest)
        .trim_start();
    // The space keeps the sign of `-5`.
    let rest = rest
        .strip_prefix("- ")
        .or(rest.strip_prefix("– "))
        .unwrap_or(rest);
    Some((Code::parse(word)?, rest))
}

impl<'a> Surroundings<'a> {
    fn open_for(&self, said: &Utterance<'_>) -> Vec<Card<'a>> {
        let cards = self.threaded.iter().chain(&self.nearby).copied();
        cards
            .filter(|card| card.is_open_for(said) && card.may_predate(said))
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

    /// A topic or thread that is itself the destination is a shared chat.
    fn is_direct(&self, said: &Utterance<'_>) -> bool {
        self.ask.policy.claim == ClaimMode::All
            || (said.direct && self.delivery().destination.thread.is_none())
    }

    /// People can see a card before its post is recorded, and a copy that never will be.
    fn may_predate(&self, said: &Utterance<'_>) -> bool {
        let delivery = self.delivery();
        let was_due = self.ask.is_open()
            && delivery.state != DeliveryState::Failed
            && self.ask.created_at <= said.stamp.latest();
        delivery.predates(&said.stamp) || delivery.unsure || was_due
    }

    fn is_open_for(&self, said: &Utterance<'_>) -> bool {
        self.ask.is_open() && !self.ask.is_overdue(said.stamp.at)
    }

    /// Whether a closed ask may have looked open to the person as they typed.
    fn may_be_meant_by(&self, said: &Utterance<'_>) -> bool {
        // An earlier voter may be changing their vote, unaware that someone else has settled it.
        let answered_it = self.ask.answered_by().last().is_some_and(|response| {
            response.actor.is(said.actor) && response.at <= said.stamp.latest()
        });
        let closed_at = self
            .ask
            .outcome
            .as_ref()
            .map_or(Timestamp::MAX, |outcome| outcome.at);
        !answered_it && said.stamp.at < closed_at + QUIET_AFTER_SETTLING
    }
}
