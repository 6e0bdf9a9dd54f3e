//! What will be asked and who will try what, from the seed and the ask's number alone.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

/// This text is in every question, label and answer. It must never reach the log.
pub const MARK: &str = "quokka";
const OPTIONS: usize = 4;
/// The key of one more option, which is chosen only to be undone.
pub const SLIP: usize = OPTIONS + 1;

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
    pub form: Form,
    pub undo_seconds: u64,
    pub delay_seconds: u64,
    /// What happens before the moves, one step after another.
    pub talk: Vec<Step>,
    /// Whether the agent comments and sends a notification after the moves.
    pub reports: bool,
    /// They race, and no two come from the same person in the same place.
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Options,
    Proposal,
    Number,
}

/// The person in each step is Ana. She types on the platform with the index `on`, or uses the API.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Comment {
        on: Option<usize>,
        has_file: bool,
    },
    AgentComment {
        has_file: bool,
    },
    /// The ask is for Ana alone, and she hands it over to Bo.
    HandOver {
        on: Option<usize>,
    },
    /// She gives a wrong answer, and undoes it by pressing, by typing or through the API.
    Slip {
        made: Move,
        undo: Way,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub way: Way,
    pub by_ana: bool,
    /// The option's key, or the number. Key 1 accepts a proposal, and the others correct it.
    pub key: usize,
    pub has_file: bool,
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

        let form = [Form::Proposal, Form::Number].get(rng.random_range(0..8));
        let form = form.copied().unwrap_or(Form::Options);
        let can_press = !binding.ends_with("_text");
        let talks = rng.random_bool(0.25);
        let slip_on = (talks && !has_deadline && rng.random()).then(|| rng.random_range(0..3));

        // Platforms 0 to 2, and the API.
        let mut seats: Vec<(usize, bool)> = (0..4).flat_map(|p| [(p, true), (p, false)]).collect();
        seats.retain(|(place, by_ana)| binding != "direct" || *by_ana || *place == 3);
        seats.retain(|(place, by_ana)| !by_ana || slip_on != Some(*place));
        seats.shuffle(rng);
        seats.truncate(if has_deadline {
            rng.random_range(0..=1)
        } else {
            rng.random_range(1..=3)
        });
        let latest = if has_deadline { 1500 } else { 60 };
        let make = |(place, by_ana): (usize, bool)| {
            let way = match (place, rng.random_range(0..10)) {
                (3, 0..2) => Way::Dismiss,
                (3, 2..5) => Way::Cancel,
                (3, _) => Way::Answer,
                (_, roll) if roll < 2 || !can_press || form == Form::Number => Way::Type(place),
                _ => Way::Press(place),
            };
            let accepts = form == Form::Proposal && way == Way::Press(place);
            Move {
                way,
                by_ana,
                key: if accepts {
                    1
                } else {
                    rng.random_range(1..=OPTIONS)
                },
                has_file: way == Way::Type(place) && rng.random_bool(0.2),
                delay: Duration::from_millis(rng.random_range(0..latest)),
            }
        };
        let moves = seats.into_iter().map(make).collect();

        let step_count = if talks { rng.random_range(1..=3) } else { 0 };
        let mut talk: Vec<Step> = (0..step_count)
            .map(|_| Step::comment(rng, has_deadline))
            .collect();
        if talks && !has_deadline && rng.random_bool(0.4) {
            talk.push(Step::HandOver {
                on: platform_or_api(rng),
            });
        }
        talk.extend(slip_on.map(|on| Step::slip(rng, on, form, can_press)));
        let is_held = slip_on.is_some() || rng.random_bool(if has_deadline { 0.4 } else { 0.05 });
        Self {
            number,
            agent: rng.random_range(0..2),
            binding,
            timeout_seconds: u64::from(has_deadline) * rng.random_range(1..=2),
            takes_default: has_deadline && form == Form::Options && rng.random_bool(0.7),
            doubled: rng.random_bool(0.2),
            form,
            undo_seconds: u64::from(is_held) * 2,
            delay_seconds: u64::from(!has_deadline && rng.random_bool(0.1)),
            talk,
            reports: talks && !has_deadline,
            moves,
        }
    }

    pub fn request(&self) -> Value {
        let mut question = match self.form {
            Form::Options => json!({"options": (1..=SLIP).map(label).collect::<Vec<_>>()}),
            Form::Proposal => json!({"proposal": label(1)}),
            Form::Number => json!({"type": "integer", "min": 1, "max": SLIP}),
        };
        question["question"] = json!(self.question());
        let is_for_ana = self
            .talk
            .iter()
            .any(|step| matches!(step, Step::HandOver { .. }));
        json!({
            "questions": [question],
            "binding": self.binding,
            "timeout_seconds": self.timeout_seconds,
            "on_timeout": if self.takes_default { "recommended" } else { "no_answer" },
            "to": Vec::from_iter(is_for_ana.then_some("ana")),
            "allow_comments": !self.talk.is_empty(),
            "allow_files": true,
            "undo_seconds": self.undo_seconds,
            "delay_seconds": self.delay_seconds,
        })
    }

    /// The field of an answer that holds what a key stands for, and its value.
    pub fn answer(&self, key: usize) -> (&'static str, Value) {
        match self.form {
            Form::Options => ("selected", json!([label(key)])),
            Form::Proposal => ("text", json!(label(key))),
            Form::Number => ("value", json!(key)),
        }
    }

    /// What a person types for a key. Once the agent has commented, only keys and marked text answer.
    pub fn typed(&self, key: usize) -> String {
        let is_plain = self.talk.is_empty();
        match self.form {
            Form::Options if is_plain && key.is_multiple_of(2) => label(key),
            Form::Options => key.to_string(),
            Form::Proposal if key == 1 => "accept".to_owned(),
            Form::Proposal => format!("answer: {}", label(key)),
            Form::Number if is_plain => key.to_string(),
            Form::Number => format!("answer: {key}"),
        }
    }

    /// The text of the comment in this step.
    pub fn comment(&self, step: usize) -> String {
        format!("Is {MARK} {} hungry, take {step}?", self.number)
    }

    pub fn notification(&self) -> String {
        format!("Fed {MARK} {}.", self.number)
    }

    /// The name of this ask's file with this number.
    pub fn file(&self, number: usize) -> String {
        format!("{MARK}-{}-{number}.bin", self.number)
    }

    /// No question is part of another.
    pub fn question(&self) -> String {
        format!("Feed {MARK} {}?", self.number)
    }
}

impl Step {
    /// The agent's reply would put a deadline off by minutes, so it comments only where there is none.
    fn comment(rng: &mut StdRng, has_deadline: bool) -> Self {
        let has_file = rng.random_bool(0.3);
        if !has_deadline && rng.random_bool(0.4) {
            return Self::AgentComment { has_file };
        }
        Self::Comment {
            on: platform_or_api(rng),
            has_file,
        }
    }

    fn slip(rng: &mut StdRng, on: usize, form: Form, can_press: bool) -> Self {
        let presses = can_press && form == Form::Options && rng.random();
        let made = Move {
            way: if presses {
                Way::Press(on)
            } else {
                Way::Type(on)
            },
            by_ana: true,
            key: SLIP,
            has_file: false,
            delay: Duration::ZERO,
        };
        let undo = match rng.random_range(0..3) {
            0 => Way::Answer,
            1 if can_press => Way::Press(on),
            _ => Way::Type(on),
        };
        Self::Slip { made, undo }
    }
}

fn platform_or_api(rng: &mut StdRng) -> Option<usize> {
    Some(rng.random_range(0..4)).filter(|place| *place < 3)
}

/// What the file with this name holds. It is not text, so nothing in it is masked.
pub fn content(name: &str) -> Vec<u8> {
    [name.as_bytes(), &[0, 255, 13, 10]].concat().repeat(200)
}

/// The number of the ask whose question is in `text`.
pub fn number_in(text: &str) -> Option<usize> {
    let (_, rest) = text.split_once(&format!("Feed {MARK} "))?;
    rest.split_once('?')?.0.parse().ok()
}

pub fn label(key: usize) -> String {
    format!("{MARK} dish {key}")
}
