//! The record of what happened and what was promised, in true time. The checks read it.

use std::collections::BTreeMap;
use std::ops::Range;

use askbridge_channel::Feedback;
use askbridge_core::{Ask, AskId, Entry, Timestamp};

#[derive(Clone, Default)]
pub struct Ledger {
    pub trace: Vec<String>,
    pub broken: Vec<String>,
    /// The asks that were acknowledged, as each one's agent last saw it.
    pub asks: BTreeMap<AskId, Ask>,
    pub notifications: Vec<AskId>,
    /// The agent's comments that were acknowledged.
    pub replies: Vec<(AskId, String)>,
    /// The time before which no card of each ask may be posted, unless it is handed over.
    pub delayed_until: BTreeMap<AskId, Timestamp>,
    /// From when each ask was stored until it settled.
    pub open: BTreeMap<AskId, Range<Timestamp>>,
    /// Each ask's history, with the time of each entry's commit.
    pub entries: BTreeMap<AskId, Vec<(Timestamp, Entry)>>,
    pub deeds: Vec<Deed>,
    /// The times in which the bridge was troubled, or may still have been recovering.
    pub troubles: Vec<Range<Timestamp>>,
    pub crashes: Vec<Timestamp>,
}

/// Something that a person did about an ask.
#[derive(Clone, Debug)]
pub struct Deed {
    pub ask: AskId,
    pub person: &'static str,
    pub at: Timestamp,
    pub meaning: Meaning,
    pub fate: Fate,
    /// The platform's name and the chat, or `None` for the API.
    pub chat: Option<(&'static str, String)>,
    /// The text, if it was typed in the chat.
    pub typed: Option<String>,
    pub file: Option<File>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Gives the answer with this index: an option, a wording of the proposal, or a number.
    Choose(usize),
    /// Ticks an option, or clears it.
    Tick(usize, bool),
    /// Presses `Done` on a card that shows these ticks.
    Done(Vec<usize>),
    /// Types something that looks like an answer, and that the question cannot take.
    Botch,
    Comment(String),
    Dismiss,
    Undo,
    /// Opens one of the card's menus.
    Menu,
    HandOver(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It may never have reached the bridge.
    Unknown,
    /// The platform keeps it for as long as the bridge takes.
    Kept,
    /// The person was told that the bridge could not save it.
    NotSaved,
    Acknowledged(Feedback),
}

/// A file that came with a message.
#[derive(Clone, Copy, Debug)]
pub struct File {
    pub download: Download,
    pub was_requested: bool,
    /// Whether any call to fetch it met a fault.
    pub has_failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Download {
    Quick,
    Slow,
    Endless,
    /// The platform no longer has the file.
    Gone,
}

impl Deed {
    /// Whether it has reached the bridge, or surely will.
    pub fn is_kept(&self) -> bool {
        matches!(self.fate, Fate::Kept | Fate::Acknowledged(_))
    }
}

impl Download {
    pub fn can_end(self) -> bool {
        matches!(self, Self::Quick | Self::Slow)
    }
}

/// The content of the file that came with the deed of this number.
pub fn content(deed: usize) -> Vec<u8> {
    [&[0, 255], deed.to_string().as_bytes()].concat()
}
