//! The controls of a card, and what pressing one says.

use serde::{Deserialize, Serialize};

use crate::AskId;

/// Everything that can be pressed on a card.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Controls {
    /// One button for each option, in order: 25 at most.
    pub options: Vec<Button>,
    pub multi_select: bool,
    /// The payload of a select that stands in for `options` where so many buttons do not fit.
    pub menu: Payload,
    /// `Other…`, `Note…`, `Done` and the rest: six at most.
    pub actions: Vec<Button>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Button {
    /// In full, such as `2. Production`. Adapters shorten it to their limit.
    pub label: String,
    pub payload: Payload,
    /// An option that the draft has selected.
    pub ticked: bool,
    /// The recommended option, or `Done`.
    pub primary: bool,
}

/// What a control carries: ids and indexes, so its size never depends on what the agent wrote.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Payload {
    pub ask: AskId,
    pub delivery: usize,
    /// The question that the card showed.
    pub question: usize,
    pub action: Action,
}

/// A card can lag its draft, so each action states what the person saw or wanted, never a change
/// relative to whatever the draft holds by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Answers a single-choice question. `noted`: the card showed a note.
    Choose {
        option: usize,
        noted: bool,
    },
    Set(usize),
    Clear(usize),
    /// A select. The press brings the options that were picked.
    Menu {
        noted: bool,
    },
    Done(Marks),
    /// Asks for a text box, and names the field when that box is submitted.
    Open(Field),
    Back,
    StartOver,
    Dismiss,
}

/// The unfinished answer that a card showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    /// Bit `n` is option `n`.
    pub ticks: u32,
    pub text: bool,
    pub note: bool,
}

/// The two things a person can type into a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Other,
    Note,
}

/// A box to type in. Adapters shorten `title` and `label` to their limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    pub payload: Payload,
    pub title: String,
    pub label: String,
    /// The question being answered, for platforms that can show it above the box.
    pub question: String,
    pub initial: Option<String>,
    /// In code points; 3,000 at most.
    pub max_length: usize,
}
