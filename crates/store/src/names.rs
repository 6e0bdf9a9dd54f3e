//! The names that every back end files things under. They are part of the format.
//!
//! Names from outside appear as digests, so these are short, and hold only ASCII letters, digits,
//! `_` and `-`.

use askbridge_core::{Ask, DeliveryState, Place};
use sha2::{Digest, Sha256};

use crate::{Alias, Key, Lane, Priority, Task, client_id};

pub fn record(key: &Key) -> String {
    match key {
        Key::Ask(id) => id.to_string(),
        Key::Guard { agent, context } => format!("g{}", digest(&[agent, context])),
        Key::Connection(name) => format!("c{}", digest(&[name])),
        Key::Input { connection, id } => format!("i{}", digest(&[connection, id])),
        Key::Pairing(hash) => format!("p{}", digest(&[hash])),
        Key::SignIn(secret) => format!("s{}", digest(&[secret])),
        Key::Grants => "grants".to_owned(),
        Key::Upload(id) => format!("u{}", digest(&[id])),
        Key::Content { ask, index } => format!("f{index}{ask}"),
        Key::Keys => "keys".to_owned(),
        Key::Presence => "who_is_away".to_owned(),
        Key::SpentCode(code) => format!("o{}", code.as_str()),
    }
}

pub fn alias(alias: &Alias) -> String {
    match alias {
        Alias::Code(code) => format!("c{}", code.as_str()),
        Alias::Idempotency { agent, key } => format!("i{}", digest(&[agent, key])),
        Alias::ClientId { agent, id } => {
            format!("i{}", digest(&[agent, &client_id::marked(id)]))
        }
        Alias::Request {
            agent,
            digest: request,
        } => format!("r{}", digest(&[agent, request])),
        Alias::Message {
            connection,
            chat,
            id,
        } => format!("m{}", digest(&[connection, chat, id])),
    }
}

pub fn place(connection: &str, place: &Place) -> String {
    let thread = place.thread.as_deref().unwrap_or_default();
    digest(&[connection, &place.chat, thread])
}

/// The places where [`crate::Store::list_at`] finds an ask.
pub fn places(ask: &Ask) -> impl Iterator<Item = String> {
    let shown = ask.deliveries.iter().filter(|delivery| {
        let is_due = ask.is_open() && delivery.state == DeliveryState::Queued;
        is_due || delivery.mains().next().is_some()
    });
    shown.map(|delivery| place(&delivery.destination.connection, &delivery.place))
}

pub fn job(task: &Task) -> String {
    digest(&[&task.name()])
}

/// A lane has one queue for each priority, in the order that its jobs are due. Taking a job then
/// reads only the front of each queue, however many jobs wait behind it.
pub fn queue(lane: &Lane, priority: Priority) -> String {
    let lane = match lane {
        Lane::Timers => "timers".to_owned(),
        Lane::Chat {
            connection,
            chat,
            agent: None,
        } => digest(&[connection, chat]),
        Lane::Chat {
            connection,
            chat,
            agent: Some(agent),
        } => digest(&[connection, chat, agent]),
        Lane::Reads { connection } => format!("reads-{}", digest(&[connection])),
        Lane::Downloads { connection } => format!("downloads-{}", digest(&[connection])),
        Lane::Webhook { agent } => format!("webhook-{}", digest(&[agent])),
    };
    match priority {
        Priority::Normal => lane,
        Priority::High => format!("high-{lane}"),
    }
}

/// Writes a number as text that sorts in numeric order. An event's cursor is its number in this
/// form.
pub fn number(number: u64) -> String {
    format!("{number:016x}")
}

pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let mut digits = [0; 32];
    hex::encode_to_slice(&hasher.finalize()[..16], &mut digits).ok();
    String::from_utf8_lossy(&digits).into_owned()
}
