//! Socket Mode frames as input. Only the fields that matter are read, so no other can spoil one.

use std::time::SystemTime;

use askbridge_channel::{Message, Press, Sender, Submission, payload};
use askbridge_core::{Place, Stamp, Timestamp};
use serde_json::Value;

use crate::{PAYLOAD_PREFIX, typed};

/// What an envelope brings.
pub enum Input {
    Press(Press, Origin),
    Submission(Submission, Origin),
    /// A press whose payload is not one of ours.
    Foreign(Origin),
    /// A message event, for [`message`] to read once the bot's own id is known.
    Event {
        chat: String,
        event: Value,
        received_at: Timestamp,
    },
}

/// Who pressed or submitted, and where to get back to them.
pub struct Origin {
    pub user: String,
    pub place: Place,
    pub trigger: Option<String>,
}

impl Input {
    pub fn chat(&self) -> &str {
        match self {
            Self::Press(_, origin) | Self::Submission(_, origin) | Self::Foreign(origin) => {
                &origin.place.chat
            }
            Self::Event { chat, .. } => chat,
        }
    }
}

/// Reads an envelope. Returns `None` if it needs nothing but its acknowledgement.
pub fn input(id: &str, envelope: &Value) -> Option<Input> {
    let body = &envelope["payload"];
    match body["type"].as_str() {
        Some("block_actions") => press(id, body),
        Some("view_submission") => submission(id, body),
        _ if is_from_person(&body["event"]) && body["event"]["type"] == "message" => {
            Some(Input::Event {
                chat: string(&body["event"]["channel"])?,
                event: body["event"].clone(),
                received_at: SystemTime::now().into(),
            })
        }
        _ => None,
    }
}

/// The bot's user id, if the envelope's authorizations name it.
pub fn bot_user(envelope: &Value) -> Option<&str> {
    let authorizations = envelope["payload"]["authorizations"].as_array()?;
    authorizations.iter().find(|one| one["is_bot"] == true)?["user_id"].as_str()
}

fn press(id: &str, body: &Value) -> Option<Input> {
    let (container, card) = (&body["container"], &body["message"]);
    let from = sender(&body["user"])?;
    let chat = string(&body["channel"]["id"]).or_else(|| string(&container["channel_id"]))?;
    let ts = string(&container["message_ts"]).or_else(|| string(&card["ts"]));
    let thread = string(&container["thread_ts"]).or_else(|| string(&card["thread_ts"]));
    let origin = Origin {
        user: from.id.clone(),
        place: Place {
            chat: chat.clone(),
            // A card that has replies names itself as its thread.
            thread: thread.filter(|thread| Some(thread) != ts.as_ref()),
        },
        trigger: string(&body["trigger_id"]),
    };
    let decoded = body["actions"].as_array()?.iter().find_map(|action| {
        let text = action["value"].as_str().or(action["action_id"].as_str())?;
        payload::decode(PAYLOAD_PREFIX, text)
    });
    let Some(payload) = decoded else {
        return Some(Input::Foreign(origin));
    };
    let card_ts = ts.filter(|_| container["is_ephemeral"] != true);
    let press = Press {
        id: id.to_owned(),
        from,
        chat,
        message: card_ts.and_then(|ts| stamp(&ts).map(|stamp| (ts, stamp))),
        payload,
        picked: Vec::new(),
        when: askbridge_channel::When::now(None),
    };
    Some(Input::Press(press, origin))
}

fn submission(id: &str, body: &Value) -> Option<Input> {
    let view = &body["view"];
    let from = sender(&body["user"])?;
    let origin = Origin {
        user: from.id.clone(),
        place: serde_json::from_str(view["private_metadata"].as_str()?).ok()?,
        trigger: string(&body["trigger_id"]),
    };
    let callback = view["callback_id"].as_str().unwrap_or_default();
    let Some(payload) = payload::decode(PAYLOAD_PREFIX, callback) else {
        return Some(Input::Foreign(origin));
    };
    let blocks = view["state"]["values"].as_object().into_iter().flatten();
    let mut fields = blocks.flat_map(|(_, block)| block.as_object().into_iter().flatten());
    let text = fields.find_map(|(_, field)| string(&field["value"]));
    let submission = Submission {
        id: id.to_owned(),
        from,
        chat: origin.place.chat.clone(),
        payload,
        text: text.unwrap_or_default(),
        when: askbridge_channel::When::now(None),
    };
    Some(Input::Submission(submission, origin))
}

/// Reads a message event or an entry of history. Returns `None` unless a person wrote it.
pub fn message(
    chat: &str,
    event: &Value,
    bot_user: Option<&str>,
    received_at: Timestamp,
) -> Option<Message> {
    let (id, user) = (string(&event["ts"])?, string(&event["user"])?);
    if !is_from_person(event) || Some(user.as_str()) == bot_user {
        return None;
    }
    let profile = &event["user_profile"];
    let name = ["display_name", "real_name", "name"].into_iter();
    Some(Message {
        from: Sender {
            id: user,
            name: name.filter_map(|key| string(&profile[key])).next(),
        },
        place: Place {
            chat: chat.to_owned(),
            thread: thread(event),
        },
        direct: match event["channel_type"].as_str() {
            Some(kind) => kind == "im",
            None => chat.starts_with('D'),
        },
        text: if has_file(event) {
            String::new()
        } else {
            typed::as_typed(event, bot_user)
        },
        quote: None,
        stamp: stamp(&id)?,
        id,
        received_at,
        mentions: Vec::new(),
        mentions_bot: false,
        unreadable: None,
    })
}

/// Whether a person wrote this message and has not edited it. Edited messages are dropped because
/// history shows them under their first time stamp. An app, such as an agent's, can post under a
/// person's name, and then `app_id` may be the only sign.
fn is_from_person(event: &Value) -> bool {
    let subtype = event["subtype"].as_str();
    let mut attachments = event["attachments"].as_array().into_iter().flatten();
    matches!(subtype, None | Some("thread_broadcast" | "file_share"))
        && ["bot_id", "app_id", "edited"]
            .iter()
            .all(|key| event[key].is_null())
        && event["user"] != "USLACKBOT"
        && !attachments.any(|attachment| attachment["is_share"] == true)
}

pub fn has_file(event: &Value) -> bool {
    event["subtype"] == "file_share" || event["files"][0].is_object()
}

/// Whether the bot's user id is needed to read this message. The message may start by mentioning
/// the bot, or be the bot's own file, which need not have a `bot_id`.
pub fn needs_bot_user(event: &Value) -> bool {
    let text = event["text"].as_str().unwrap_or_default();
    is_from_person(event) && (has_file(event) || text.trim_start().starts_with("<@"))
}

/// The thread that a message is a reply in.
pub fn thread(message: &Value) -> Option<String> {
    string(&message["thread_ts"]).filter(|thread| message["ts"] != **thread)
}

/// Reads the time from a message's id. The id is seconds, a dot, and six digits that make it unique
/// in its chat.
pub fn stamp(ts: &str) -> Option<Stamp> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    let micros: u64 = format!("{seconds}{fraction:0<6.6}").parse().ok()?;
    Some(Stamp {
        at: Timestamp::from_millis(i64::try_from(micros / 1000).ok()?),
        coarse: false,
        order: Some(micros),
    })
}

fn sender(user: &Value) -> Option<Sender> {
    Some(Sender {
        id: string(&user["id"])?,
        name: string(&user["name"]).or_else(|| string(&user["username"])),
    })
}

fn string(value: &Value) -> Option<String> {
    let text = value.as_str().filter(|text| !text.is_empty());
    text.map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_an_app_posts_under_a_persons_name_is_not_theirs() {
        let typed = json!({"type": "message", "user": "U1", "text": "1", "ts": "1.000001"});
        let read = |event: &Value| message("D1", event, None, Timestamp::default());
        assert!(read(&typed).is_some());
        for mark in ["bot_id", "app_id"] {
            let mut posted = typed.clone();
            posted[mark] = "X1".into();
            assert_eq!(read(&posted), None, "{mark}");
        }
    }
}
