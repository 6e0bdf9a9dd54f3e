//! Socket Mode frames as input. Only the fields that matter are read, so no other can spoil one.

use std::time::SystemTime;

use askbridge_channel::{Message, Press, Sender, Submission, When, payload};
use askbridge_core::{AskId, Place, Stamp, Timestamp};
use serde_json::Value;

use crate::{PAYLOAD_PREFIX, message};

/// What an envelope brings.
pub enum Input {
    Press(Press, Origin),
    /// A form, with the id of the block that holds its text box.
    Submission(Submission, Origin, Option<String>),
    Command(Message, Origin),
    /// A press whose payload is not one of ours.
    Foreign(Origin),
    /// A new or edited message, for [`message::read`] to read once the bot's own id is known.
    Event {
        chat: String,
        entry: Value,
        received_at: Timestamp,
    },
}

/// Who pressed, submitted or gave a command, and where to get back to them.
pub struct Origin {
    pub user: String,
    pub place: Place,
    pub trigger: Option<String>,
}

impl Input {
    pub fn chat(&self) -> &str {
        match self {
            Self::Press(_, origin)
            | Self::Submission(_, origin, _)
            | Self::Command(_, origin)
            | Self::Foreign(origin) => &origin.place.chat,
            Self::Event { chat, .. } => chat,
        }
    }

    pub fn ask(&self) -> Option<AskId> {
        match self {
            Self::Press(press, _) => Some(press.payload.ask.clone()),
            Self::Submission(submission, ..) => Some(submission.payload.ask.clone()),
            Self::Command(..) | Self::Foreign(_) | Self::Event { .. } => None,
        }
    }
}

/// Reads an envelope. Returns `None` if it needs nothing but its acknowledgement.
pub fn input(id: &str, envelope: &Value) -> Option<Input> {
    let body = &envelope["payload"];
    match body["type"].as_str() {
        Some("block_actions") => press(id, body),
        Some("view_submission") => submission(id, body),
        _ if envelope["type"] == "slash_commands" => command(id, body),
        _ => Some(Input::Event {
            entry: message::in_event(&body["event"])?.clone(),
            chat: string(&body["event"]["channel"])?,
            received_at: SystemTime::now().into(),
        }),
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
        Some((payload::decode(PAYLOAD_PREFIX, text)?, action))
    });
    let Some((payload, action)) = decoded else {
        return Some(Input::Foreign(origin));
    };
    let card_ts = ts.filter(|_| container["is_ephemeral"] != true);
    let press = Press {
        id: id.to_owned(),
        from,
        direct: message::is_direct(&chat),
        chat,
        message: card_ts.and_then(|ts| stamp(&ts).map(|stamp| (ts, stamp))),
        payload,
        picked: Vec::new(),
        when: When::now(action["action_ts"].as_str().and_then(stamp)),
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
    let mut blocks = view["state"]["values"].as_object().into_iter().flatten();
    let text = blocks.clone().find_map(|(_, block)| {
        let mut fields = block.as_object()?.values();
        fields.find_map(|field| string(&field["value"]))
    });
    let block = blocks.next().map(|(id, _)| id.clone());
    let submission = Submission {
        id: id.to_owned(),
        from,
        chat: origin.place.chat.clone(),
        direct: message::is_direct(&origin.place.chat),
        payload,
        text: text.unwrap_or_default(),
        when: When::now(None),
    };
    Some(Input::Submission(submission, origin, block))
}

/// Reads a slash command by its text alone, so that an operator may give it another name.
fn command(id: &str, body: &Value) -> Option<Input> {
    let origin = Origin {
        user: string(&body["user_id"])?,
        place: Place::chat(body["channel_id"].as_str()?),
        trigger: None,
    };
    let received_at = SystemTime::now().into();
    let command = Message {
        id: id.to_owned(),
        from: Sender {
            id: origin.user.clone(),
            name: string(&body["user_name"]),
        },
        place: origin.place.clone(),
        direct: message::is_direct(&origin.place.chat),
        text: string(&body["text"]).unwrap_or_default(),
        mentions: Vec::new(),
        starts_with_mention: false,
        files: Vec::new(),
        mentions_bot: false,
        unreadable: None,
        quote: None,
        stamp: Stamp::exact(received_at),
        received_at,
    };
    Some(Input::Command(command, origin))
}

pub fn has_file(event: &Value) -> bool {
    event["subtype"] == "file_share" || event["files"][0].is_object()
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

pub fn string(value: &Value) -> Option<String> {
    let text = value.as_str().filter(|text| !text.is_empty());
    text.map(str::to_owned)
}
