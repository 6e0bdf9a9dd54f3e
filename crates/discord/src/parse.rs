//! Reads Discord's JSON, and only the fields that matter: serenity's models refuse a whole event
//! over any field that is missing.

use std::num::NonZeroU64;

use askbridge_channel::{Message, Posted, Press, Quote, Sender, Submission, payload};
use askbridge_core::{Action, Place, Stamp, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use serenity::model::application::InteractionType;
use serenity::model::channel::{ChannelType, MessageReferenceKind, MessageType};
use serenity::model::id::{ChannelId, InteractionId, MessageId, RoleId, UserId};

use crate::{PAYLOAD_PREFIX, markup};

/// A press or a submitted modal, which Discord expects a response to.
pub struct Interaction {
    pub id: InteractionId,
    pub token: String,
    /// The input, or `None` if it did not come from one of this bridge's controls.
    pub input: Option<Input>,
}

pub enum Input {
    Press(Press),
    Submission(Submission),
}

/// The instant from which Discord's ids count milliseconds. An id holds that count above 22 other
/// bits.
const ID_EPOCH: i64 = 1_420_070_400_000;
const ID_TIME_SHIFT: u32 = 22;

pub fn interaction(raw: &Value) -> Option<Interaction> {
    let id = id_in(&raw["id"])?;
    let input = match InteractionType::deserialize(&raw["type"]).ok()? {
        InteractionType::Component => press(raw, id).map(Input::Press),
        InteractionType::Modal => submission(raw, id).map(Input::Submission),
        _ => return None,
    };
    let token = raw["token"].as_str()?.to_owned();
    Some(Interaction { id, token, input })
}

fn press(raw: &Value, id: InteractionId) -> Option<Press> {
    let payload = payload::decode(PAYLOAD_PREFIX, raw["data"]["custom_id"].as_str()?)?;
    let picked = match payload.action {
        Action::Menu { .. } => raw["data"]["values"]
            .as_array()?
            .iter()
            .map(|value| value.as_str()?.parse().ok())
            .collect::<Option<_>>()?,
        _ => Vec::new(),
    };
    Some(Press {
        id: id.to_string(),
        from: actor(raw)?,
        chat: chat_of(raw)?,
        message: message_id(&raw["message"]).zip(stamp(&raw["message"])),
        payload,
        picked,
        when: askbridge_channel::When::now(None),
    })
}

fn submission(raw: &Value, id: InteractionId) -> Option<Submission> {
    Some(Submission {
        id: id.to_string(),
        from: actor(raw)?,
        chat: chat_of(raw)?,
        payload: payload::decode(PAYLOAD_PREFIX, raw["data"]["custom_id"].as_str()?)?,
        text: typed_text(&raw["data"])?.to_owned(),
        when: askbridge_channel::When::now(None),
    })
}

/// Finds a modal's text, which comes back nested in an action row or a label.
fn typed_text(component: &Value) -> Option<&str> {
    let children = component["components"].as_array().into_iter().flatten();
    let mut children = children.chain(component.get("component"));
    component["value"]
        .as_str()
        .or_else(|| children.find_map(typed_text))
}

fn actor(interaction: &Value) -> Option<Sender> {
    sender(&interaction["member"]["user"]).or_else(|| sender(&interaction["user"]))
}

fn chat_of(interaction: &Value) -> Option<String> {
    let pointers = ["/channel_id", "/channel/id", "/message/channel_id"];
    let channel: ChannelId = pointers
        .iter()
        .find_map(|at| id_in(interaction.pointer(at)?))?;
    Some(channel.to_string())
}

fn sender(user: &Value) -> Option<Sender> {
    let name = user["global_name"].as_str().or(user["username"].as_str());
    Some(Sender {
        id: id_in::<UserId>(&user["id"])?.to_string(),
        name: name.map(str::to_owned),
    })
}

/// Reads a message from the gateway. Unlike one from history, it says whether its chat is direct.
pub fn live_message(raw: &Value, bot: Option<UserId>, received_at: Timestamp) -> Option<Message> {
    let in_guild = !raw["guild_id"].is_null() || !raw["member"].is_null();
    let direct = !in_guild && is_direct_type(&raw["channel_type"]).unwrap_or(true);
    message(raw, id_in(&raw["channel_id"])?, direct, bot, received_at)
}

pub fn message(
    raw: &Value,
    channel: ChannelId,
    direct: bool,
    bot: Option<UserId>,
    received_at: Timestamp,
) -> Option<Message> {
    if !is_from_a_person(raw) {
        return None;
    }
    // Beside a file, the content is a caption, which would reach the agent without its file.
    let has_file = raw["attachments"][0].is_object();
    let content = raw["content"]
        .as_str()
        .filter(|_| !has_file)
        .unwrap_or_default();
    Some(Message {
        id: message_id(raw)?,
        from: sender(&raw["author"])?,
        place: Place::chat(channel.to_string()),
        direct,
        text: without_mention(content, bot).to_owned(),
        quote: quote(raw, bot),
        stamp: stamp(raw)?,
        received_at,
        mentions: Vec::new(),
        mentions_bot: false,
        unreadable: None,
    })
}

/// Whether a person wrote this message and has not edited it. Edited messages are left out because
/// history shows their new text with their old time.
pub fn is_from_a_person(raw: &Value) -> bool {
    let is_written = raw["type"].is_null()
        || MessageType::deserialize(&raw["type"])
            .is_ok_and(|kind| matches!(kind, MessageType::Regular | MessageType::InlineReply));
    is_written
        && raw["author"]["bot"] != true
        && raw["author"]["system"] != true
        && raw["webhook_id"].is_null()
        && raw["edited_timestamp"].is_null()
        && !is_forward(raw)
}

fn is_forward(raw: &Value) -> bool {
    raw["message_reference"]["type"] == u8::from(MessageReferenceKind::Forward)
        || !raw["message_snapshots"][0].is_null()
}

pub fn is_by(raw: &Value, user: Option<UserId>) -> bool {
    user.is_some() && id_in(&raw["author"]["id"]) == user
}

fn without_mention(content: &str, bot: Option<UserId>) -> &str {
    let rest = || {
        let (user, rest) = content.strip_prefix("<@")?.split_once('>')?;
        (id::<UserId>(user.trim_start_matches('!'))? == bot?).then(|| rest.trim_start())
    };
    rest().unwrap_or(content)
}

fn quote(raw: &Value, bot: Option<UserId>) -> Option<Quote> {
    let quoted = &raw["referenced_message"];
    let id: MessageId =
        id_in(&raw["message_reference"]["message_id"]).or_else(|| id_in(&quoted["id"]))?;
    let text = quoted["content"].as_str().filter(|_| is_by(quoted, bot));
    Some(Quote {
        id: id.to_string(),
        own: text.map(markup::read_back).zip(stamp(quoted)),
    })
}

pub fn posted(raw: &Value, channel: ChannelId) -> Option<Posted> {
    Some(Posted {
        id: message_id(raw)?,
        place: Place::chat(channel.to_string()),
        stamp: stamp(raw)?,
    })
}

pub fn stamp(message: &Value) -> Option<Stamp> {
    let id = id_in::<MessageId>(&message["id"])?.get();
    let written = message["timestamp"]
        .as_str()
        .and_then(Timestamp::parse_rfc3339);
    let in_id = Timestamp::from_millis(ID_EPOCH + (id >> ID_TIME_SHIFT).cast_signed());
    Some(Stamp {
        at: written.unwrap_or(in_id),
        coarse: false,
        order: Some(id),
    })
}

pub fn last_id_before(at: Timestamp) -> u64 {
    let millis = (at.millis() - ID_EPOCH).clamp(0, i64::MAX >> ID_TIME_SHIFT);
    (millis.unsigned_abs() << ID_TIME_SHIFT).saturating_sub(1)
}

pub fn is_direct_type(channel_type: &Value) -> Option<bool> {
    Some(ChannelType::deserialize(channel_type).ok()? == ChannelType::Private)
}

fn message_id(message: &Value) -> Option<String> {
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
