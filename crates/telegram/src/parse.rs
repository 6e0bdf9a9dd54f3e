//! Reading updates and results.
//!
//! Only the fields that matter are read, so an odd value elsewhere never costs anyone an answer.

use askbridge_channel::{Message, Posted, Press, Quote, Sender, payload};
use askbridge_core::{Place, Stamp, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use teloxide::types::UserId;

use crate::markup::JOINER;
use crate::{PAYLOAD_PREFIX, typed};

pub enum Input {
    Press(Press),
    /// The id of a press that cannot be an answer, but must still be acknowledged.
    ForeignPress(String),
    Message(Message),
}

/// Fields that mark a message as a copy of another.
const FORWARDED: &[&str] = &["forward_origin", "forward_date", "is_automatic_forward"];

/// Fields that mark a message as sent by an anonymous admin, a channel, an inline bot or a timer.
const IMPERSONAL: &[&str] = &[
    "sender_chat",
    "via_bot",
    "sender_business_bot",
    "is_from_offline",
];

/// Fields for what a person can send in place of text. A message with no text and none of these is
/// a service message.
const MEDIA: &[&str] = &[
    "animation",
    "audio",
    "checklist",
    "contact",
    "dice",
    "document",
    "live_photo",
    "location",
    "photo",
    "poll",
    "rich_message",
    "sticker",
    "story",
    "video",
    "video_note",
    "voice",
];

/// The placeholder id for a quoted message from another chat. It matches no card.
const ELSEWHERE: &str = "elsewhere";

/// Reads an update. Returns `None` if it is neither a press nor a person's message.
pub fn input(update: &Value, bot: &Identity, now: Timestamp) -> Option<Input> {
    let query = &update["callback_query"];
    match id(&query["id"]) {
        Some(id) => Some(press(&id, query).map_or(Input::ForeignPress(id), Input::Press)),
        None => message(&update["message"], bot, now).map(Input::Message),
    }
}

fn press(press_id: &str, query: &Value) -> Option<Press> {
    let card = &query["message"];
    Some(Press {
        id: press_id.to_owned(),
        from: person(&query["from"])?,
        chat: id(&card["chat"]["id"])?,
        message: id(&card["message_id"]).zip(stamp(card)),
        payload: payload::decode(PAYLOAD_PREFIX, query["data"].as_str()?)?,
        picked: Vec::new(),
        when: askbridge_channel::When::now(None),
    })
}

fn message(message: &Value, bot: &Identity, now: Timestamp) -> Option<Message> {
    if has_any(message, FORWARDED) || has_any(message, IMPERSONAL) {
        return None;
    }
    let text = match message["text"].as_str() {
        Some(text) => typed::with_entities(text, &message["entities"]),
        None if has_any(message, MEDIA) => String::new(),
        None => return None,
    };
    let from = person(&message["from"])?;
    let chat = id(&message["chat"]["id"])?;
    // A chain of replies in a supergroup has a thread id too, but only a topic counts as a thread.
    let topic = id(&message["message_thread_id"]).filter(|_| message["is_topic_message"] == true);
    Some(Message {
        id: id(&message["message_id"])?,
        direct: message["chat"]["type"] == "private" || chat == from.id,
        from,
        text: bot.without_mention(&text).to_owned(),
        quote: quote(message, topic.as_deref(), bot),
        place: Place {
            chat,
            thread: topic,
        },
        stamp: stamp(message).unwrap_or(stamp_at(message, now)),
        received_at: now,
        mentions: Vec::new(),
        mentions_bot: false,
        unreadable: None,
    })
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
    if user["is_bot"] == true || id.is_anonymous() || id.is_channel() || id.is_telegram() {
        return None;
    }
    let names = ["first_name", "last_name"].map(|part| user[part].as_str());
    let name = names.into_iter().flatten().collect::<Vec<_>>().join(" ");
    Some(Sender {
        id: id.to_string(),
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

fn id(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => number.as_i64().map(|id| id.to_string()),
        Value::String(id) if !id.is_empty() => Some(id.clone()),
        _ => None,
    }
}

fn has_any(message: &Value, fields: &[&str]) -> bool {
    let is_set = |field: &&str| !matches!(message[field], Value::Null | Value::Bool(false));
    fields.iter().any(is_set)
}

/// What is known of the bot itself.
#[derive(Clone)]
pub struct Identity {
    id: Option<String>,
    username: Option<String>,
    pub sees_bare_messages: bool,
}

impl Identity {
    /// The identity that is known before `getMe`. A token starts with its bot's id.
    pub fn from_token(token: &SecretString) -> Self {
        let id = token.expose_secret().split_once(':').map(|(id, _)| id);
        Self {
            id: id.map(str::to_owned),
            username: None,
            sees_bare_messages: false,
        }
    }

    /// Updates the identity from the result of `getMe`.
    pub fn learn(&mut self, me: &Value) {
        self.id = id(&me["id"]).or(self.id.take());
        self.username = me["username"].as_str().map(str::to_owned);
        self.sees_bare_messages = me["can_read_all_group_messages"] == true;
    }

    fn without_mention<'a>(&self, text: &'a str) -> &'a str {
        let after_mention = || {
            let username = self.username.as_deref()?;
            let (name, rest) = text.strip_prefix('@')?.split_at_checked(username.len())?;
            let name_goes_on = rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            (name.eq_ignore_ascii_case(username) && !name_goes_on).then_some(rest)
        };
        after_mention().map_or(text, |rest| {
            rest.strip_prefix([',', ':']).unwrap_or(rest).trim_start()
        })
    }
}
