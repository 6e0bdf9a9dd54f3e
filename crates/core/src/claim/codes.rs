//! Claiming a message by the asks' codes that its lines start with.

use itertools::Itertools;

use super::{Card, Claim, Claimer, CodedAsk, Hint, Reason, Taken};
use crate::reply::{self, Reading, Rules};
use crate::text::is_blank;
use crate::{ClaimMode, Code};

/// The most asks that one message can answer.
const MOST_LINES: usize = 25;

/// The codes that the first lines of a message start with, which the engine must look up.
pub fn codes_in(text: &str) -> Vec<Code> {
    let codes = text.lines().filter_map(leading_code).map(|(code, _)| code);
    codes.unique().take(MOST_LINES).collect()
}

/// Splits a message into the code that it starts with, if any, and the rest.
pub fn leading_code(text: &str) -> Option<(Code, &str)> {
    let text = text.trim_start_matches(|c: char| is_blank(c.encode_utf8(&mut [0; 4])));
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
        .or(rest.strip_prefix("— "))
        .unwrap_or(rest);
    Some((Code::parse(word.trim_matches(['`', '*']))?, rest))
}

impl<'a> Claimer<'_, 'a> {
    /// Claims a message in which codes matter, and returns `None` for any other.
    pub(super) fn by_codes(&self) -> Option<Claim<'a>> {
        let text = self.message.text;
        let lines: Vec<&str> = text.lines().filter(|line| !is_blank(line)).collect();
        let known: Vec<_> = lines.iter().filter_map(|line| self.coded(line)).collect();
        let looks_coded = |line: &&&str| {
            self.coded(line).is_some()
                || leading_code(line).is_some_and(|(code, _)| code.looks_drawn())
        };
        if !known.is_empty() && lines.iter().filter(looks_coded).count() > 1 {
            return Some(self.one_for_each_line(&known, lines.len()));
        }
        if self.cards.quoted.is_some_and(|card| {
            card.quoted_prompt(self.message).is_some() && !self.names_another_ask(card)
        }) {
            // What is given to a prompt is taken as it is, apart from its own ask's code.
            return None;
        }
        let Some((coded, rest)) = self.coded(text) else {
            if known.iter().any(|(coded, rest)| is_choice(coded, rest)) {
                return Some(self.mixed_codes(&known));
            }
            // A mistyped code must not pass for another ask's free text.
            let (code, rest) = leading_code(text)?;
            return (code.looks_drawn() && !is_blank(rest)).then(|| self.not_here(None));
        };
        if has_second_reply(&coded, rest) {
            return Some(self.mixed_codes(&known));
        }
        Some(match self.cards.quoted {
            Some(quoted) if quoted.ask.id == coded.ask.id => self.take(quoted, rest),
            // A client that has a prompt armed quotes it, whatever the person meant.
            Some(quoted) if quoted.quoted_prompt(self.message).is_none() => match coded.card() {
                Some(card) => self.hint(Reason::WhichAsk, &[quoted, card], false),
                None => self.not_here(Some(coded)),
            },
            _ => self.take_coded(coded, rest),
        })
    }

    /// The known ask whose code `text` starts with, and the rest of the text.
    pub(super) fn coded<'t>(&self, text: &'t str) -> Option<(CodedAsk<'a>, &'t str)> {
        let (code, rest) = leading_code(text)?;
        let found = self
            .cards
            .coded
            .iter()
            .find(|coded| coded.ask.code == code)?;
        Some((*found, rest))
    }

    fn names_another_ask(&self, card: Card<'_>) -> bool {
        self.coded(self.message.text)
            .is_some_and(|(coded, _)| coded.ask.id != card.ask.id)
    }

    /// Takes every line or none.
    fn one_for_each_line(&self, known: &[(CodedAsk<'a>, &str)], lines: usize) -> Claim<'a> {
        let take = |(coded, rest): &(CodedAsk<'a>, &str)| match self.take_coded(*coded, rest) {
            Claim::Take(mut taken) if coded.ask.is_open() && !has_second_reply(coded, rest) => {
                // A prompt that the client quotes is no part of what the person meant.
                let mut taken = taken.pop()?;
                taken.typed.quotes = None;
                Some(taken)
            }
            _ => None,
        };
        let is_whole =
            known.len() == lines && known.iter().map(|(coded, _)| &coded.ask.id).all_unique();
        match known.iter().map(take).collect() {
            Some(taken) if is_whole => Claim::Take(taken),
            _ => self.mixed_codes(known),
        }
    }

    fn take_coded(&self, coded: CodedAsk<'a>, text: &str) -> Claim<'a> {
        match coded.card() {
            Some(card) => self.take(card, text),
            None if self.reaches(&coded) => Claim::Take(vec![Taken {
                ask: coded.ask,
                delivery: None,
                typed: self.typed(text),
            }]),
            None => self.not_here(Some(coded)),
        }
    }

    /// Whether the ask's code works in this chat.
    fn reaches(&self, coded: &CodedAsk<'_>) -> bool {
        coded.delivery.is_some()
            || (self.message.direct
                && coded.ask.policy.claim != ClaimMode::Off
                && self.directory.names(coded.ask, self.message.actor))
    }

    fn mixed_codes(&self, known: &[(CodedAsk<'a>, &str)]) -> Claim<'a> {
        let coded = known
            .iter()
            .map(|(coded, _)| coded)
            .unique_by(|coded| &coded.ask.id);
        let asks: Vec<_> = coded
            .filter(|coded| self.reaches(coded))
            .map(|coded| (coded.ask, coded.ask.is_open()))
            .collect();
        if asks.is_empty() {
            return self.not_here(known.first().map(|(coded, _)| *coded));
        }
        self.hint_about(Reason::MixedCodes, asks, false)
    }

    /// Answers a code that is unknown, or whose ask cannot be answered from this chat.
    fn not_here(&self, coded: Option<CodedAsk<'a>>) -> Claim<'a> {
        let message = self.message;
        let here = self.cards.quoted.into_iter().chain(self.open_cards());
        let asks = coded
            .map(|coded| coded.ask)
            .into_iter()
            .chain(here.map(|card| card.ask));
        let asks = asks
            .unique_by(|ask| &ask.id)
            .filter(|ask| ask.is_open() && self.may_answer(ask));
        let open: Vec<_> = asks.collect();
        // A longer message in a shared chat is talk about an ask.
        let is_aimed = message.addresses_bot
            || self.cards.quoted.is_some()
            || self.cards.threaded.is_some()
            || message.text.split_whitespace().count() == 2;
        if message.direct || (is_aimed && !open.is_empty()) {
            Claim::Hint(Hint {
                reason: Reason::NotHere,
                open,
                closed: Vec::new(),
                withheld: Vec::new(),
                is_chatter: false,
            })
        } else {
            Claim::Ignore
        }
    }
}

fn is_choice(coded: &CodedAsk<'_>, text: &str) -> bool {
    let shown = coded.card().map_or(0, |card| card.delivery().question());
    let reading = reply::read(
        &coded.ask.questions()[shown],
        text,
        Rules::of(coded.ask, false),
    );
    matches!(reading, Reading::Choice { notes: None, .. })
}

/// Whether `text` is a choice followed by another code, as in `1, G9J 2`.
fn has_second_reply(coded: &CodedAsk<'_>, text: &str) -> bool {
    let starts = text.match_indices([' ', ',', ';']).map(|(at, _)| at + 1);
    let mut codes =
        starts.filter(|at| leading_code(&text[*at..]).is_some_and(|(code, _)| code.looks_drawn()));
    codes.next().is_some_and(|at| {
        let before = text[..at].trim_end_matches([' ', ',', ';']);
        is_choice(coded, before.trim_end_matches(" and"))
    })
}
