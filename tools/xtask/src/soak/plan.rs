//! What will be asked and who will try what, from the seed and the ask's number alone.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

/// This text is in every question, label and answer. It must never reach the log.
pub const MARK: &str = "quokka";
const OPTIONS: usize = 4;

#[derive(Clone, Debug)]
pub struct Plan {
    pub number: usize,
    /// Which of the two agents asks.
    pub agent: usize,
    pub binding: &'static str,
    pub timeout_seconds: u64,
    pub takes_default: bool,
    /// The request is sent twice at once.
    pub doubled: bool,
    /// They race, and no two come from the same person in the same place.
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub way: Way,
    pub by_ana: bool,
    /// The option's key.
    pub key: usize,
    pub delay: Duration,
}

/// A number is the index of a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Press(usize),
    Type(usize),
    Answer,
    Dismiss,
    Cancel,
}

impl Plan {
    pub fn new(seed: u64, number: usize) -> Self {
        let spread = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let rng = &mut StdRng::seed_from_u64(seed ^ spread);
        let bindings = ["ops", "ops", "thread", "direct", "ops_text", "thread_text"];
        let binding = *bindings.choose(rng).expect("some bindings");
        let has_deadline = rng.random_bool(0.2);

        // Platforms 0 to 2, and the API.
        let mut seats: Vec<(usize, bool)> = (0..4).flat_map(|p| [(p, true), (p, false)]).collect();
        seats.retain(|(place, by_ana)| binding != "direct" || *by_ana || *place == 3);
        seats.shuffle(rng);
        seats.truncate(if has_deadline {
            rng.random_range(0..=1)
        } else {
            rng.random_range(1..=3)
        });
        let latest = if has_deadline { 1500 } else { 60 };
        let make = |(place, by_ana): (usize, bool)| Move {
            way: match (place, rng.random_range(0..10)) {
                (3, 0..2) => Way::Dismiss,
                (3, 2..5) => Way::Cancel,
                (3, _) => Way::Answer,
                (_, roll) if roll < 2 || binding.ends_with("_text") => Way::Type(place),
                _ => Way::Press(place),
            },
            by_ana,
            key: rng.random_range(1..=OPTIONS),
            delay: Duration::from_millis(rng.random_range(0..latest)),
        };
        let moves = seats.into_iter().map(make).collect();
        Self {
            number,
            agent: rng.random_range(0..2),
            binding,
            timeout_seconds: u64::from(has_deadline) * rng.random_range(1..=2),
            takes_default: has_deadline && rng.random(),
            doubled: rng.random_bool(0.2),
            moves,
        }
    }

    pub fn request(&self) -> Value {
        json!({
            "question": self.question(),
            "options": (1..=OPTIONS).map(label).collect::<Vec<_>>(),
            "binding": self.binding,
            "timeout_seconds": self.timeout_seconds,
            "on_timeout": if self.takes_default { "recommended" } else { "no_answer" },
        })
    }

    /// No question is part of another.
    pub fn question(&self) -> String {
        format!("Feed {MARK} {}?", self.number)
    }
}

/// The number of the ask whose question is in `text`.
pub fn number_in(text: &str) -> Option<usize> {
    let (_, rest) = text.split_once(&format!("Feed {MARK} "))?;
    rest.split_once('?')?.0.parse().ok()
}

pub fn label(key: usize) -> String {
    format!("{MARK} dish {key}")
}
