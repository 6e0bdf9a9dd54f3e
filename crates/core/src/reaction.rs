//! The emoji under a numbered card, on a platform where people can answer by reacting.

use serde::{Deserialize, Serialize};

use crate::{Answer, Delivery, Question};

const NUMBERS: [&str; 10] = ["1️⃣", "2️⃣", "3️⃣", "4️⃣", "5️⃣", "6️⃣", "7️⃣", "8️⃣", "9️⃣", "🔟"];
/// The other emoji that people add as a yes, a no or a choice. A skin tone may follow.
const VERDICTS: &str = "👍👎👌🆗✅✔☑❌❎✖⛔🚫🛑🅰🅱➕➖";

/// What one of a card's emoji stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReactionKey {
    /// Answers with the option that has this index.
    Choose(usize),
    /// Ticks an option of a multi-select.
    Tick(usize),
    /// Sends the ticks.
    Done,
}

/// An emoji that someone has added to a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddedReaction {
    pub id: String,
    pub message: String,
    pub emoji: String,
    /// Whether they then had another in the chat, which was removed before the bridge could read it.
    pub is_in_doubt: bool,
}

/// A responder's reaction that is still under a card's message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandingReaction {
    pub id: String,
    /// The platform's id of the user who added it.
    pub user: String,
    pub message: String,
    pub question: usize,
    pub key: ReactionKey,
}

impl ReactionKey {
    pub fn emoji(self) -> &'static str {
        match self {
            Self::Choose(option) | Self::Tick(option) => NUMBERS[option],
            Self::Done => "✅",
        }
    }

    pub fn is(self, emoji: &str) -> bool {
        is_same_emoji(self.emoji(), emoji)
    }
}

impl AddedReaction {
    /// Whether its sender may think that it answers, unlike 👀 or 🎉.
    pub(crate) fn looks_like_an_answer(&self) -> bool {
        self.emoji
            .starts_with(|c: char| c.is_alphanumeric() || c == '🔟' || VERDICTS.contains(c))
    }
}

impl StandingReaction {
    /// Whether these answers hold what the reaction stands for.
    pub(crate) fn is_part_of(&self, answers: &[Answer]) -> bool {
        answers
            .get(self.question)
            .is_some_and(|answer| match self.key {
                ReactionKey::Choose(option) | ReactionKey::Tick(option) => {
                    answer.selected.contains(&option)
                }
                ReactionKey::Done => !answer.selected.is_empty(),
            })
    }
}

impl Delivery {
    /// The emoji for a question on this card. There are none unless every option has one.
    pub fn reaction_keys(&self, question: &Question) -> Vec<ReactionKey> {
        let count = question.options.len();
        if !self.destination.buttons
            || question.has_letter_keys()
            || !(1..=NUMBERS.len()).contains(&count)
        {
            Vec::new()
        } else if question.multi_select {
            let ticks = (0..count).map(ReactionKey::Tick);
            ticks.chain([ReactionKey::Done]).collect()
        } else {
            (0..count).map(ReactionKey::Choose).collect()
        }
    }

    /// The options that a user has ticked under one message, in order.
    pub(crate) fn ticks(&self, user: &str, message: &str) -> Vec<usize> {
        let theirs = self.reactions.iter();
        let theirs = theirs.filter(|r| r.user == user && r.message == message);
        let mut ticks: Vec<usize> = theirs
            .filter_map(|reaction| match reaction.key {
                ReactionKey::Tick(option) => Some(option),
                _ => None,
            })
            .collect();
        ticks.sort_unstable();
        ticks.dedup();
        ticks
    }

    /// Whether a user has a reaction under the present question that would send an answer. They
    /// cannot add it a second time.
    pub(crate) fn has_spent_reaction(&self, user: &str) -> bool {
        self.reactions.iter().any(|reaction| {
            reaction.user == user
                && !matches!(reaction.key, ReactionKey::Tick(_))
                && self
                    .message(&reaction.message)
                    .is_some_and(|m| self.is_current(m))
        })
    }

    /// Whether someone has begun an answer on this card.
    pub(crate) fn is_begun(&self) -> bool {
        let is_tick = |reaction: &StandingReaction| matches!(reaction.key, ReactionKey::Tick(_));
        self.draft.is_some() || self.reactions.iter().any(is_tick)
    }
}

/// Clients differ on whether they send the variation selector.
fn is_same_emoji(one: &str, other: &str) -> bool {
    let is_shown = |c: &char| *c != '\u{FE0F}';
    one.chars()
        .filter(is_shown)
        .eq(other.chars().filter(is_shown))
}
