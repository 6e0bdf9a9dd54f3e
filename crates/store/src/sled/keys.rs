//! The layout of the table. It is part of the format, and `tests/sled-1.json` pins it.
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
//! | `j/JOB`, `d/LANE/TIME/NUMBER` | a job; its name, in the order it is due |
//! | `b/ASK/KEY` | none: the aliases and jobs that an ask has had, to remove with it |
//!
//! Names from outside appear as digests, so keys are short and hold no separator.

use askbridge_core::{Ask, AskId, DeliveryState, Place, Status, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Alias, Key, Lane, Record};

pub const SEQUENCE: &str = "sequence";
pub const RECORDS: &str = "r/";
pub const EXPIRIES: &str = "x/";
pub const EVENTS: &str = "e/";
pub const JOBS: &str = "j/";
pub const DUE: &str = "d/";
/// Sorts after every character that keys use.
pub const LAST: &str = "~";
/// Larger values can spill into blob files, each of which needs a sync of its own.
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

/// A set of asks that has an index.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    Agent(&'a str),
    Binding(&'a str),
    Context(&'a str),
}

pub fn record(key: &Key) -> String {
    match key {
        Key::Ask(id) => format!("{RECORDS}{id}"),
        Key::Guard { agent, context } => format!("{RECORDS}g{}", digest(&[agent, context])),
        Key::Connection(name) => format!("{RECORDS}c{}", digest(&[name])),
        Key::Input { connection, id } => format!("{RECORDS}i{}", digest(&[connection, id])),
        Key::Pairing(hash) => format!("{RECORDS}p{}", digest(&[hash])),
        Key::SignIn(secret) => format!("{RECORDS}s{}", digest(&[secret])),
        Key::Upload(id) => format!("{RECORDS}u{}", digest(&[id])),
        Key::Content { ask, index } => format!("{RECORDS}f{index}{ask}"),
        Key::Keys => format!("{RECORDS}keys"),
        Key::SpentCode(code) => format!("{RECORDS}o{}", code.as_str()),
    }
}

pub fn chunk(record: &str, number: usize) -> String {
    format!("{record}/{number}")
}

pub fn alias(alias: &Alias) -> String {
    match alias {
        Alias::Code(code) => format!("a/c{}", code.as_str()),
        Alias::Idempotency { agent, key } => format!("a/i{}", digest(&[agent, key])),
        Alias::Request {
            agent,
            digest: request,
        } => format!("a/r{}", digest(&[agent, request])),
        Alias::Message {
            connection,
            chat,
            id,
        } => format!("a/m{}", digest(&[connection, chat, id])),
    }
}

/// The index rows of a record.
pub fn index(record: &Record) -> Vec<(String, String)> {
    let Record::Ask(ask) = record else {
        let name = self::record(&record.key());
        let expiry = |at: Timestamp| (format!("{EXPIRIES}{}/{name}", time(at)), String::new());
        return record.keep_until().map(expiry).into_iter().collect();
    };
    let owners = format!("{} {}", digest(&[&ask.agent]), digest(&[&ask.binding]));
    let scopes = [
        Scope::All,
        Scope::Agent(&ask.agent),
        Scope::Binding(&ask.binding),
    ];
    let scopes = (scopes.into_iter()).chain(ask.request.context.as_deref().map(Scope::Context));
    let by_scope = scopes.map(|scope| format!("{}{}", listing(scope, ask.status()), ask.id));
    let by_place = places(ask).map(|key| (key, String::new()));
    by_scope
        .map(|key| (key, owners.clone()))
        .chain(by_place)
        .collect()
}

fn places(ask: &Ask) -> impl Iterator<Item = String> {
    let shown = ask.deliveries.iter().filter(|delivery| {
        let is_due = ask.is_open() && delivery.state == DeliveryState::Queued;
        is_due || delivery.mains().next().is_some()
    });
    shown.map(|delivery| {
        let place = place(&delivery.destination.connection, &delivery.place);
        match &ask.outcome {
            None => format!("{place}o/{}", ask.id),
            Some(outcome) => format!("{place}s/{}/{}", time(outcome.at), ask.id),
        }
    })
}

pub fn listing(scope: Scope<'_>, status: Status) -> String {
    let scope = match scope {
        Scope::All => String::new(),
        Scope::Agent(name) => format!("a{}", digest(&[name])),
        Scope::Binding(name) => format!("b{}", digest(&[name])),
        Scope::Context(name) => format!("c{}", digest(&[name])),
    };
    format!("i/{scope}/{}/", status.name())
}

pub fn place(connection: &str, place: &Place) -> String {
    let thread = place.thread.as_deref().unwrap_or_default();
    format!("p/{}/", digest(&[connection, &place.chat, thread]))
}

pub fn open_count(agent: &str) -> String {
    format!("o/{}", digest(&[agent]))
}

pub fn history(ask: &AskId) -> String {
    format!("h/{ask}/")
}

pub fn belonging(ask: &AskId, key: &str) -> String {
    format!("b/{ask}/{key}")
}

pub fn job(name: &str) -> String {
    format!("{JOBS}{}", digest(&[name]))
}

pub fn lane(lane: &Lane) -> String {
    match lane {
        Lane::Timers => format!("{DUE}timers/"),
        Lane::Chat { connection, chat } => format!("{DUE}{}/", digest(&[connection, chat])),
        Lane::Webhook { agent } => format!("{DUE}webhook-{}/", digest(&[agent])),
    }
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

pub fn number(number: u64) -> String {
    format!("{number:016x}")
}

pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let mut hex = format!("{:x}", hasher.finalize());
    hex.truncate(32);
    hex
}
