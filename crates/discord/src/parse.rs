//! Reads Discord's JSON, and only the fields that matter: serenity's models refuse a whole event
//! over any field that is missing.

use std::num::NonZeroU64;

use askbridge_channel::{Posted, Sender};
use askbridge_core::{Place, Stamp, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use serenity::model::channel::ChannelType;
use serenity::model::id::{ChannelId, MessageId, RoleId, UserId};

/// The instant from which Discord's ids count milliseconds. An id holds that count above 22 other
/// bits.
const ID_EPOCH: i64 = 1_420_070_400_000;
const ID_TIME_SHIFT: u32 = 22;

pub fn sender(user: &Value) -> Option<Sender> {
    let name = user["global_name"].as_str().or(user["username"].as_str());
    Some(Sender {
        id: id_in::<UserId>(&user["id"])?.to_string(),
        name: name.map(str::to_owned),
    })
}

pub fn is_by(raw: &Value, user: Option<UserId>) -> bool {
    user.is_some() && id_in(&raw["author"]["id"]) == user
}

pub fn posted(raw: &Value, channel: ChannelId) -> Option<Posted> {
    Some(Posted {
        id: message_id(raw)?,
        place: Place::chat(channel.to_string()),
        stamp: stamp(raw)?,
    })
}

pub fn stamp(message: &Value) -> Option<Stamp> {
    let in_id = stamp_of_id(id_in::<MessageId>(&message["id"])?.get());
    let written = message["timestamp"].as_str();
    let at = written
        .and_then(Timestamp::parse_rfc3339)
        .unwrap_or(in_id.at);
    Some(Stamp { at, ..in_id })
}

pub fn stamp_of_id(id: u64) -> Stamp {
    Stamp {
        at: Timestamp::from_millis(ID_EPOCH + (id >> ID_TIME_SHIFT).cast_signed()),
        coarse: false,
        order: Some(id),
    }
}

pub fn last_id_before(at: Timestamp) -> u64 {
    let millis = (at.millis() - ID_EPOCH).clamp(0, i64::MAX >> ID_TIME_SHIFT);
    (millis.unsigned_abs() << ID_TIME_SHIFT).saturating_sub(1)
}

pub fn is_direct_type(channel_type: &Value) -> Option<bool> {
    Some(ChannelType::deserialize(channel_type).ok()? == ChannelType::Private)
}

pub fn message_id(message: &Value) -> Option<String> {
    Some(id_in::<MessageId>(&message["id"])?.to_string())
}

/// Reads `role:ID`.
pub fn role(group: &str) -> Option<RoleId> {
    id(group.strip_prefix("role:")?)
}

/// Parses an id. Every id from outside is read as non-zero, because serenity's ids panic on zero.
pub fn id<Id: From<NonZeroU64>>(text: &str) -> Option<Id> {
    text.parse::<NonZeroU64>().ok().map(Id::from)
}

pub fn id_in<Id: From<NonZeroU64>>(value: &Value) -> Option<Id> {
    match value {
        Value::String(text) => id(text),
        number => NonZeroU64::new(number.as_u64()?).map(Id::from),
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
