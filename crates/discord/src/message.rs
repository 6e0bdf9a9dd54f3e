//! Reads what a person sent, and decides whether its text and files are the whole of it.

use std::collections::HashMap;
use std::time::Duration;

use askbridge_channel::{Message, Quote, RemoteFile, Unreadable};
use askbridge_core::{Place, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use serenity::model::channel::{MessageReferenceKind, MessageType};
use serenity::model::id::{ChannelId, MessageId, UserId};

use crate::directory::Directory;
use crate::parse::{self, id_in};
use crate::{classify, download, markup, now, typed};

/// Reads messages in the order in which they were sent.
pub struct Reader<'a> {
    directory: &'a Directory,
    /// Who sent each chat's latest forward, and when.
    forwards: HashMap<ChannelId, (String, Timestamp)>,
}

/// The client sends the comment on a forward as a message of its own, at most this much later.
const COMMENT_DELAY: Duration = Duration::from_secs(2);

/// The GIF picker sends nothing but such a link.
const GIF_PAGES: [&str; 3] = [
    "https://tenor.com/view/",
    "https://giphy.com/gifs/",
    "https://klipy.com/gifs/",
];

impl<'a> Reader<'a> {
    pub fn new(directory: &'a Directory) -> Self {
        Self {
            directory,
            forwards: HashMap::new(),
        }
    }

    /// Reads a message from the gateway. Unlike one from history, it says whether its chat is direct.
    pub fn read_live(&mut self, raw: &Value) -> Option<Message> {
        let in_guild = !raw["guild_id"].is_null() || !raw["member"].is_null();
        let direct = !in_guild && parse::is_direct_type(&raw["channel_type"]).unwrap_or(true);
        self.read(raw, id_in(&raw["channel_id"])?, direct)
    }

    pub fn read(&mut self, raw: &Value, channel: ChannelId, direct: bool) -> Option<Message> {
        let bot = self.directory.bot();
        if !is_from_a_person(raw) || parse::is_by(raw, bot) {
            return None;
        }
        let typed = typed::read(raw, bot, &self.directory.names);
        let files = download::files_in(raw, channel);
        let mut message = Message {
            id: parse::message_id(raw)?,
            from: parse::sender(&raw["author"])?,
            place: Place::chat(channel.to_string()),
            direct,
            unreadable: unreadable(raw, &typed.text, files.as_deref(), direct, bot),
            text: typed.text,
            mentions: typed.mentions,
            mentions_bot: typed.mentions_bot,
            starts_with_mention: typed.starts_with_mention,
            files: files.unwrap_or_default(),
            quote: quote(raw, bot),
            stamp: parse::stamp(raw)?,
            received_at: now(),
        };
        let (user, at) = (&message.from.id, message.stamp.at);
        let is_comment = |(sender, sent_at): &(String, Timestamp)| {
            sender == user && (*sent_at..=*sent_at + COMMENT_DELAY).contains(&at)
        };
        if is_forward(raw) {
            self.forwards.insert(channel, (user.clone(), at));
        } else if message.quote.is_none() && self.forwards.get(&channel).is_some_and(is_comment) {
            self.forwards.remove(&channel);
            message.unreadable.get_or_insert(Unreadable::WithAttachment);
        }
        if message.unreadable.is_some() {
            message.files.clear();
        }
        Some(message)
    }
}

/// Whether a person may have written this. A webhook can speak for one, unless it is carrying an
/// application's response. Every other type of message is a notice of Discord's, or such a response.
pub fn is_from_a_person(raw: &Value) -> bool {
    let is_written = raw["type"].is_null()
        || MessageType::deserialize(&raw["type"])
            .is_ok_and(|kind| matches!(kind, MessageType::Regular | MessageType::InlineReply));
    is_written
        && (raw["author"]["bot"] != true || !raw["webhook_id"].is_null())
        && raw["author"]["system"] != true
        && raw["interaction_metadata"].is_null()
}

/// Whether its author has changed the message. A link's preview or a pin does not count.
pub fn is_edited(raw: &Value) -> bool {
    !raw["edited_timestamp"].is_null()
}

fn is_forward(raw: &Value) -> bool {
    raw["message_reference"]["type"] == u8::from(MessageReferenceKind::Forward)
        || !raw["message_snapshots"][0].is_null()
}

/// `files` is `None` if one of them cannot be fetched.
fn unreadable(
    raw: &Value,
    text: &str,
    files: Option<&[RemoteFile]>,
    direct: bool,
    bot: Option<UserId>,
) -> Option<Unreadable> {
    let is_gif =
        GIF_PAGES.iter().any(|page| text.starts_with(page)) && !text.contains(char::is_whitespace);
    let mut fields = raw.as_object().into_iter().flatten();
    let has_more = files.is_none() || fields.any(|(name, value)| holds_content(name, value));
    let has_files = files.is_some_and(|files| !files.is_empty());
    // Nobody can send an empty message, so one that arrives empty has had its content taken out.
    let mut pinged = parse::list(&raw["mentions"]).iter();
    let is_hidden = raw["content"].as_str().is_none_or(str::is_empty)
        && !has_files
        && !direct
        && !pinged.any(|user| id_in(&user["id"]) == bot);
    Some(if !raw["webhook_id"].is_null() {
        Unreadable::Anonymous
    } else if is_edited(raw) {
        Unreadable::Edited
    } else if is_forward(raw) {
        Unreadable::Forwarded
    } else if is_hidden && !has_more {
        Unreadable::Hidden
    } else if (text.is_empty() && (has_more || !has_files)) || is_gif {
        Unreadable::NoText
    } else if has_more {
        Unreadable::WithAttachment
    } else {
        return None;
    })
}

/// Whether a field of a message holds something that the person sent, other than its text and files.
#[rustfmt::skip]
fn holds_content(name: &str, value: &Value) -> bool {
    match name {
        // These are read.
        "id" | "type" | "channel_id" | "channel_type" | "guild_id" | "author" | "member" | "content"
        | "timestamp" | "edited_timestamp" | "webhook_id" | "mentions" | "mention_roles"
        | "message_reference" | "referenced_message" | "message_snapshots" | "attachments" => false,
        // These say how the message was sent, or what has become of it.
        "mention_everyone" | "mention_channels" | "resolved" | "tts" | "nonce" | "position"
        | "application_id" | "lobby_member" | "pinned" | "reactions" | "thread" | "flags" => false,
        // An embed with an address is the preview of a link in the text.
        "embeds" => parse::list(value).iter().any(|embed| embed["url"].is_null()),
        "sticker_items" | "stickers" | "poll" | "components" | "activity"
        | "application" | "call" | "shared_client_theme" => is_filled(value),
        _ => {
            if is_filled(value) {
                let field = classify::identifier(name);
                tracing::warn!(field, "a Discord message has an unknown field, so it is no answer");
            }
            is_filled(value)
        }
    }
}

/// Whether a value is more than a switch, a number or an id.
fn is_filled(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
        Value::String(text) => !text.bytes().all(|byte| byte.is_ascii_digit()),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

fn quote(raw: &Value, bot: Option<UserId>) -> Option<Quote> {
    if is_forward(raw) {
        return None;
    }
    let quoted = &raw["referenced_message"];
    let id: MessageId =
        id_in(&raw["message_reference"]["message_id"]).or_else(|| id_in(&quoted["id"]))?;
    let text = quoted["content"].as_str();
    let text = text.filter(|_| parse::is_by(quoted, bot));
    Some(Quote {
        id: id.to_string(),
        own: text.map(markup::read_back).zip(parse::stamp(quoted)),
    })
}
