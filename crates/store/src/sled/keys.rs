//! The layout of the table. It is part of the format, and `tests/sled-2.json` pins it.
//!
//! | Key | Value |
//! |---|---|
//! | `r/RECORD` | the record's [`Head`] |
//! | `r/RECORD/N` | chunk `N` of its JSON |
//! | `a/ALIAS` | an ask's id |
//! | `i/SCOPE/STATUS/ASK` | the ask's agent and binding, for further filters |
//! | `p/PLACE/o/ASK`, `p/PLACE/s/TIME/ASK` | none: open and settled asks by place |
//! | `x/TIME/RECORD` | none: records by when they may be purged |
//! | `o/AGENT` | the number of its open asks |
//! | `h/ASK/NUMBER`, `e/NUMBER` | history entries, events |
//! | `j/JOB`, `d/QUEUE/TIME/NUMBER` | a job; the job's key, in the order that jobs are due |
//! | `b/ASK/KEY` | none: the aliases, jobs and contents of an ask, to remove with it |
//! | `sequence`, `last_purged` | the last number given out; that of the last event purged |
//!
//! No name from [`names`] holds a separator.

use askbridge_core::{Ask, AskId, Place, Status, Timestamp};
use serde::{Deserialize, Serialize};

pub use crate::names::{digest, number};
use crate::{Alias, Key, Lane, Priority, Record, Task, names};

pub const SEQUENCE: &str = "sequence";
pub const LAST_PURGED: &str = "last_purged";
pub const RECORDS: &str = "r/";
pub const ALIASES: &str = "a/";
pub const OPEN_COUNTS: &str = "o/";
pub const HISTORY: &str = "h/";
pub const EXPIRIES: &str = "x/";
pub const EVENTS: &str = "e/";
pub const JOBS: &str = "j/";
pub const DUE: &str = "d/";
/// Sorts after every character that keys use.
pub const LAST: &str = "~";
/// The size of a record's chunks, in bytes. With chunks, a large record is divided between blocks,
/// and a change to it rewrites little.
pub const CHUNK_BYTES: usize = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Head {
    pub version: u64,
    pub chunks: usize,
    /// The index keys that point here, to remove when the record changes.
    pub indexed: Vec<String>,
    /// The counter that an open ask is counted in.
    pub counted: Option<String>,
}

/// As much of a [`Head`] as a reader needs.
#[derive(Deserialize)]
pub struct BriefHead {
    pub version: u64,
    pub chunks: usize,
}

/// A set of asks that has an index.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    Agent(&'a str),
    Binding(&'a str),
    Context(&'a str),
}

/// Whether new rows arrive in this key's part of the table in random order.
pub fn is_scattered(key: &[u8]) -> bool {
    [ALIASES, JOBS, RECORDS]
        .iter()
        .any(|section| key.starts_with(section.as_bytes()))
}

pub fn record(key: &Key) -> String {
    [RECORDS, &names::record(key)].concat()
}

pub fn chunk(record: &str, number: usize) -> String {
    format!("{record}/{number}")
}

pub fn alias(alias: &Alias) -> String {
    [ALIASES, &names::alias(alias)].concat()
}

/// The index rows of a record.
pub fn index(record: &Record) -> Vec<(String, String)> {
    let Record::Ask(ask) = record else {
        let name = self::record(&record.key());
        let expiry = |at: Timestamp| (format!("{EXPIRIES}{}/{name}", time(at)), String::new());
        let owner = match record {
            Record::Content(content) => Some((owned_by(&content.ask, &name), String::new())),
            _ => None,
        };
        return record
            .keep_until()
            .map(expiry)
            .into_iter()
            .chain(owner)
            .collect();
    };
    let owners = [digest(&[&ask.agent]), digest(&[&ask.binding])].join(" ");
    let scopes = [
        Scope::All,
        Scope::Agent(&ask.agent),
        Scope::Binding(&ask.binding),
    ];
    let scopes = scopes
        .into_iter()
        .chain(ask.request.context.as_deref().map(Scope::Context));
    let by_scope = scopes.map(|scope| listing(scope, ask.status()) + ask.id.as_str());
    let by_place = places(ask).map(|key| (key, String::new()));
    let rows = by_scope.map(|key| (key, owners.clone())).chain(by_place);
    // Two deliveries can share a place.
    let mut rows: Vec<(String, String)> = rows.collect();
    rows.sort_unstable();
    rows.dedup();
    rows
}

fn places(ask: &Ask) -> impl Iterator<Item = String> {
    names::places(ask).map(|place| match &ask.outcome {
        None => format!("p/{place}/o/{}", ask.id),
        Some(outcome) => format!("p/{place}/s/{}/{}", time(outcome.at), ask.id),
    })
}

pub fn listing(scope: Scope<'_>, status: Status) -> String {
    let (kind, name) = match scope {
        Scope::All => ("", String::new()),
        Scope::Agent(name) => ("a", digest(&[name])),
        Scope::Binding(name) => ("b", digest(&[name])),
        Scope::Context(name) => ("c", digest(&[name])),
    };
    ["i/", kind, &name, "/", status.name(), "/"].concat()
}

pub fn place(connection: &str, place: &Place) -> String {
    format!("p/{}/", names::place(connection, place))
}

pub fn open_count(agent: &str) -> String {
    format!("{OPEN_COUNTS}{}", digest(&[agent]))
}

pub fn history(ask: &AskId) -> String {
    format!("{HISTORY}{ask}/")
}

pub fn event(count: u64) -> String {
    format!("{EVENTS}{}", number(count))
}

pub fn owned_by(ask: &AskId, key: &str) -> String {
    ["b/", ask.as_str(), "/", key].concat()
}

pub fn job(task: &Task) -> String {
    [JOBS, &names::job(task)].concat()
}

pub fn queue(lane: &Lane, priority: Priority) -> String {
    [DUE, &names::queue(lane, priority), "/"].concat()
}

pub fn time(at: Timestamp) -> String {
    format!("{:012x}", at.millis())
}

pub fn parse_time(key: &str) -> Timestamp {
    let millis = key
        .get(..12)
        .and_then(|hex| i64::from_str_radix(hex, 16).ok());
    Timestamp::from_millis(millis.unwrap_or(0))
}
