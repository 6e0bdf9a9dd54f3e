//! The record of what happened and what was promised, in true time. The checks read it.

use std::collections::BTreeMap;
use std::ops::Range;

use askbridge_channel::Reaction;
use askbridge_core::{Ask, AskId, Timestamp};

#[derive(Default)]
pub struct Ledger {
    pub trace: Vec<String>,
    pub broken: Vec<String>,
    /// The asks that were acknowledged, as each one's agent last saw it.
    pub asks: BTreeMap<AskId, Ask>,
    /// From when each ask was stored until it settled.
    pub open: BTreeMap<AskId, Range<Timestamp>>,
    pub deeds: Vec<Deed>,
    /// The times in which the bridge was troubled, or may still have been recovering.
    pub troubles: Vec<Range<Timestamp>>,
    pub crashes: Vec<Timestamp>,
}

/// Something that a person did about an ask.
pub struct Deed {
    pub ask: AskId,
    pub person: &'static str,
    pub at: Timestamp,
    pub meaning: Meaning,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Choose(usize),
    /// Ticks an option, or clears it.
    Tick(usize, bool),
    /// Presses `Done` on a card that shows these ticks.
    Done(Vec<usize>),
    /// Types something that is no answer.
    Doubt,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It may never have reached the bridge.
    Unknown,
    /// The platform keeps it for as long as the bridge takes.
    Kept,
    /// The person was told that the bridge could not save it.
    NotSaved,
    Acknowledged(Reaction),
}
