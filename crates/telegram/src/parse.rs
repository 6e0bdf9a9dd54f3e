//! Reading updates and results.

use askbridge_channel::fit::utf16_len;
use askbridge_channel::{Message, Posted, Press, Quote, Sender, Unreadable, When, payload};
use askbridge_core::{Place, Stamp, Timestamp};
use serde_json::Value;
use teloxide::types::UserId;

use crate::fields::{self, FORWARDED, has_any};
use crate::identity::Identity;
use crate::markup::JOINER;
use crate::{PAYLOAD_PREFIX, download, typed};

pub enum Input {
    Press(Press),
    /// A press that cannot be an answer, but must still be acknowledged.
    ForeignPress {
        id: String,
        chat: String,
    },
    Message(Sent),
}

/// A message, with what relates it to others.
pub struct Sent {
    pub message: Message,
    /// The length of its text as it arrived, if a client can have split it.
    pub length: Option<usize>,
    pub album: Option<String>,
}

/// The placeholder id for a quoted message from another chat. It matches no card.
const ELSEWHERE: &str = "elsewhere";

/// Reads an update. Returns `None` if it is neither a press nor a person's message.
pub fn input(update: &Value, bot: &Identity, now: Timestamp, when: When) -> Option<Input> {
    let query = &update["callback_query"];
    let Some(press_id) = id(&query["id"]) else {
        let edited = update.get("edited_message");
        let sent = edited.unwrap_or(&update["message"]);
        return message(sent, edited.is_some(), bot, now).map(Input::Message);
    };
    Some(match press(&press_id, query, when) {
        Some(press) => Input::Press(press),
        None => Input::ForeignPress {
            id: press_id,
            chat: id(&query["message"]["chat"]["id"]).unwrap_or_default(),
        },
    })
}

fn press(press_id: &str, query: &Value, when: When) -> Option<Press> {
    let card = &query["message"];
    let from = person(&query["from"])?;
    Some(Press {
        id: press_id.to_owned(),
        direct: is_direct(&card["chat"], &from),
        from,
        chat: id(&card["chat"]["id"])?,
        message: id(&card["message_id"]).zip(stamp(card)),
        payload: payload::decode(PAYLOAD_PREFIX, query["data"].as_str()?)?,
        picked: Vec::new(),
        when,
    })
}

fn message(message: &Value, is_edit: bool, bot: &Identity, now: Timestamp) -> Option<Sent> {
    let (text, entities) = match message["text"].as_str() {
        Some(text) => (Some(text), "entities"),
        None => (message["caption"].as_str(), "caption_entities"),
    };
    // A live location is edited each time that it moves.
    let is_textless_edit = is_edit && text.is_none();
    let text = text.unwrap_or_default();
    if fields::is_service(message) || is_textless_edit || bot.is_for_another_bot(text) {
        return None;
    }
    let typed = typed::read(text, &message[entities]);
    let (file_field, file) = download::file_in(message).unzip();
    let unreadable = fields::unreadable(message, file_field);
    let from = match unreadable {
        Some(Unreadable::Anonymous) => sender(&message["from"])?,
        _ => person(&message["from"])?,
    };
    let can_be_split = !is_edit && message["text"].is_string() && !has_any(message, FORWARDED);
    let unreadable = match unreadable {
        _ if is_edit => Some(Unreadable::Edited),
        None if typed.has_unread => Some(Unreadable::WithAttachment),
        unreadable => unreadable,
    };
    let (without_mention, mentions_bot) = bot.without_mention(&typed.text);
    let chat = id(&message["chat"]["id"])?;
    // A chain of replies in a supergroup has a thread id too, but only a topic counts as a thread.
    let topic = id(&message["message_thread_id"]).filter(|_| message["is_topic_message"] == true);
    Some(Sent {
        length: can_be_split.then(|| utf16_len(text)),
        album: id(&message["media_group_id"]),
        message: Message {
            id: id(&message["message_id"])?,
            direct: is_direct(&message["chat"], &from),
            from,
            text: without_mention.to_owned(),
            quote: quote(message, topic.as_deref(), bot),
            place: Place {
                chat,
                thread: topic,
            },
            stamp: stamp(message).unwrap_or(stamp_at(message, now)),
            received_at: now,
            files: Vec::from_iter(file),
            starts_with_mention: typed.starts_with_mention(without_mention),
            mentions: typed.mentions,
            mentions_bot,
            unreadable,
        },
    })
}

fn is_direct(chat: &Value, sender: &Sender) -> bool {
    chat["type"] == "private" || id(&chat["id"]).as_ref() == Some(&sender.id)
}

fn quote(message: &Value, topic: Option<&str>, bot: &Identity) -> Option<Quote> {
    if has_any(message, &["external_reply", "reply_to_story"]) {
        return Some(Quote {
            id: ELSEWHERE.to_owned(),
            own: None,
        });
    }
    let quoted = &message["reply_to_message"];
    let quoted_id = id(&quoted["message_id"])?;
    // In a topic, a message that quotes nothing comes as a reply to the topic's first message.
    if topic == Some(&quoted_id) || has_any(quoted, &["forum_topic_created"]) {
        return None;
    }
    let is_own = id(&quoted["from"]["id"]).is_some_and(|author| Some(author) == bot.id)
        && !has_any(quoted, FORWARDED);
    let text = quoted["text"].as_str().or(quoted["caption"].as_str());
    let text = text.filter(|_| is_own);
    Some(Quote {
        id: quoted_id,
        own: text.map(|text| text.replace(JOINER, "")).zip(stamp(quoted)),
    })
}

/// Reads the result of sending a message `to` a place.
pub fn posted(sent: &Value, to: &Place, now: Timestamp) -> Option<Posted> {
    Some(Posted {
        id: id(&sent["message_id"])?,
        place: Place {
            chat: id(&sent["chat"]["id"]).unwrap_or_else(|| to.chat.clone()),
            thread: to.thread.clone(),
        },
        stamp: stamp(sent).unwrap_or(stamp_at(sent, now)),
    })
}

/// Reads a sender. Returns `None` for bots, and for the accounts that stand in for anonymous
/// senders.
fn person(user: &Value) -> Option<Sender> {
    let id = UserId(id(&user["id"])?.parse().ok()?);
    let is_placeholder = id.is_anonymous() || id.is_channel() || id.is_telegram();
    sender(user).filter(|_| user["is_bot"] != true && !is_placeholder)
}

pub fn sender(user: &Value) -> Option<Sender> {
    let names = ["first_name", "last_name"].map(|part| user[part].as_str());
    let name = names.into_iter().flatten().collect::<Vec<_>>().join(" ");
    Some(Sender {
        id: id(&user["id"])?,
        name: Some(name).filter(|name| !name.is_empty()),
    })
}

/// Reads a message's time. Returns `None` for a message that is no longer accessible, whose date is
/// 0.
fn stamp(message: &Value) -> Option<Stamp> {
    let date = message["date"].as_i64().filter(|date| *date > 0)?;
    Some(stamp_at(message, Timestamp::from_seconds(date)))
}

fn stamp_at(message: &Value, at: Timestamp) -> Stamp {
    Stamp {
        at: Timestamp::from_seconds(at.seconds()),
        coarse: true,
        order: message["message_id"].as_u64(),
    }
}

pub fn id(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => number.as_i64().map(|id| id.to_string()),
        Value::String(id) if !id.is_empty() => Some(id.clone()),
        _ => None,
    }
}
