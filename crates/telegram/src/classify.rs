//! What a failed call means.
//!
//! Reasons are made from the fixed words here, and from names of codes and fields. Telegram's own
//! descriptions can echo message text, and an HTTP error holds the URL, which holds the token.

use std::time::Duration;

use askbridge_channel::ErrorKind::{
    ChatGone, MessageGone, NotSent, Refused, Unauthorised, Uncertain,
};
use askbridge_channel::{ChannelError, ErrorKind};
use askbridge_net::NoConnection;
use serde_json::Value;

use crate::SECOND_POLLER;
use crate::client::Request;

pub enum Failure {
    /// An edit would change nothing.
    NotModified,
    /// The group is now the supergroup with this id.
    Migrated(i64),
    Other(ChannelError),
}

/// The wait, in seconds, after a 429 that names none.
const DEFAULT_WAIT: u64 = 5;
const LONGEST_WAIT: u64 = 24 * 60 * 60;

const CHECK_TOKEN: &str = "check the token that @BotFather gave, and api_url if it is set";
pub const ADD_BOT: &str = "add the bot to the chat";
const START_BOT: &str = "that person must open the bot's chat and press Start";
pub const ALLOW_BOT: &str = "allow the bot to send messages in the chat";
pub const ALLOW_FILES: &str = "allow the bot to send files in the chat";
pub const REMOVE_WEBHOOK: &str = "remove the bot's webhook with deleteWebhook, or use another bot";
const CHECK_TOPIC: &str = "check that thread is the id of an open forum topic";
const BAD_CONTROLS: &str = "Telegram refused the buttons";
const BAD_MARKUP: &str = "Telegram refused the formatting";

/// Each row holds words from Telegram's error descriptions, the kind of error that they mean, and
/// advice for the operator.
#[rustfmt::skip]
const KNOWN_ERRORS: &[(&str, ErrorKind, &str)] = &[
    ("can't parse entities", Refused, BAD_MARKUP),
    ("ENTITIES_TOO_LONG", Refused, BAD_MARKUP),
    ("BUTTON_DATA_INVALID", Refused, BAD_CONTROLS),
    ("reply markup is too long", Refused, BAD_CONTROLS),
    ("message is too long", Refused, "Telegram refused the text"),
    ("message to edit not found", MessageGone, "it was deleted"),
    ("message can't be edited", MessageGone, "it stays as it is"),
    ("message to delete not found", MessageGone, "it was deleted"),
    ("message can't be deleted", MessageGone, "it stays as it is"),
    ("MESSAGE_ID_INVALID", MessageGone, "it was deleted"),
    ("bot was blocked by the user", ChatGone, "that person must unblock the bot"),
    ("user is deactivated", ChatGone, "that account was deleted, so choose another chat"),
    ("bot can't initiate conversation with a user", ChatGone, START_BOT),
    ("bot was kicked", ChatGone, ADD_BOT),
    ("bot is not a member", ChatGone, ADD_BOT),
    ("chat not found", ChatGone, "check the chat id, and add the bot there or press Start in its chat"),
    ("PEER_ID_INVALID", ChatGone, "check the chat id"),
    ("group chat was deleted", ChatGone, "choose another chat"),
    ("group chat was deactivated", ChatGone, "choose another chat"),
    ("message thread not found", ChatGone, CHECK_TOPIC),
    ("TOPIC_CLOSED", ChatGone, CHECK_TOPIC),
    ("TOPIC_DELETED", ChatGone, CHECK_TOPIC),
    ("not enough rights to send documents", Refused, ALLOW_FILES),
    ("not enough rights to send photos", Refused, "allow the bot to send photos in the chat"),
    ("CHAT_SEND_DOCS_FORBIDDEN", Refused, ALLOW_FILES),
    ("CHAT_SEND_MEDIA_FORBIDDEN", Refused, ALLOW_FILES),
    ("not enough rights", ChatGone, ALLOW_BOT),
    ("have no rights to send a message", ChatGone, ALLOW_BOT),
    ("have no write access", ChatGone, ALLOW_BOT),
    ("need administrator rights", ChatGone, ALLOW_BOT),
    ("CHAT_WRITE_FORBIDDEN", ChatGone, ALLOW_BOT),
    ("CHAT_RESTRICTED", ChatGone, ALLOW_BOT),
    ("file is too big", Refused, "a bot cannot fetch it"),
    ("file is temporarily unavailable", NotSent, "Telegram cannot give it right now"),
    ("webhook is active", Unauthorised, REMOVE_WEBHOOK),
    ("terminated by setWebhook request", Unauthorised, REMOVE_WEBHOOK),
    ("Logged out", Unauthorised, "the bot was moved to another Bot API server, so set api_url"),
];

/// Classifies an unsuccessful response. `body` is null if it was not JSON.
pub fn response(status: u16, retry_after: Option<u64>, body: &Value, request: &Request) -> Failure {
    let code = body["error_code"].as_u64().unwrap_or(status.into());
    let description = body["description"].as_str().unwrap_or_default();
    let lower_case = description.to_ascii_lowercase();
    let says = |words: &str| lower_case.contains(&words.to_ascii_lowercase());
    let parameters = &body["parameters"];

    if code == 429 {
        let wait = parameters["retry_after"].as_u64().or(retry_after);
        let wait = Duration::from_secs(wait.unwrap_or(DEFAULT_WAIT).min(LONGEST_WAIT));
        return ChannelError::rate_limited(wait, request.scope()).into();
    }
    if let Some(chat) = parameters["migrate_to_chat_id"].as_i64() {
        return Failure::Migrated(chat);
    }
    if says("message is not modified") {
        return Failure::NotModified;
    }
    match KNOWN_ERRORS.iter().find(|(words, ..)| says(words)) {
        Some((words, kind, advice)) => error(*kind, code, words, advice),
        None => {
            let mut error = by_code(code, body["ok"] == false);
            if matches!(error.kind, Refused | ChatGone) {
                error.reason += &format!(" [{}]", clues(description, request).join(", "));
            }
            error
        }
    }
    .into()
}

/// What can safely be kept of an unknown refusal: the method, a code such as `PHOTO_INVALID`, and
/// the path of a field of the request that the description names.
fn clues(description: &str, request: &Request) -> Vec<String> {
    let code = description.split_once(": ").map(|(_, code)| code);
    let code = code.filter(|code| {
        let is_allowed = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        (1..=64).contains(&code.len())
            && code.chars().all(is_allowed)
            && !request.body.to_string().contains(code)
    });
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let names = description.split(|c: char| !is_in_name(c) && c != '"');
    let field = names
        .filter(|name| name.contains(['"', '_']))
        .find_map(|name| path_to(name.trim_matches('"'), &request.body));
    let code = code.map(|code| format!("code {code}"));
    let field = field.map(|path| format!("field {path}"));
    let clues = [Some(format!("method {}", request.method)), code, field];
    clues.into_iter().flatten().collect()
}

/// The path of the outermost field with this name, such as `reply_markup.inline_keyboard.style`.
fn path_to(name: &str, value: &Value) -> Option<String> {
    match value {
        Value::Object(fields) if fields.contains_key(name) => Some(name.to_owned()),
        Value::Object(fields) => fields
            .iter()
            .find_map(|(key, inner)| Some(format!("{key}.{}", path_to(name, inner)?))),
        Value::Array(items) => items.iter().find_map(|item| path_to(name, item)),
        _ => None,
    }
}

/// Classifies a failure by its status code alone. `from_telegram` is false for a proxy's refusal,
/// which says nothing about the chat or the message.
fn by_code(code: u64, from_telegram: bool) -> ChannelError {
    let (kind, what, advice) = match code {
        200..=299 => return unreadable(),
        300..=399 => (
            Unauthorised,
            "redirected",
            "set api_url to the server itself",
        ),
        401 => (Unauthorised, "Unauthorized", CHECK_TOKEN),
        404 => (Unauthorised, "Not Found", CHECK_TOKEN),
        409 => {
            let advice = format!("{SECOND_POLLER}, so stop it or use another bot");
            let what = "Conflict, terminated by other getUpdates request";
            return error(NotSent, code, what, &advice);
        }
        413 => (
            Refused,
            "Request Entity Too Large",
            "check any proxy on the way to Telegram",
        ),
        400 if from_telegram => (Refused, "Bad Request", "Telegram refused the request"),
        403 if from_telegram => (ChatGone, "Forbidden", ALLOW_BOT),
        400..=499 => (NotSent, "refused", "check any proxy on the way to Telegram"),
        _ => (Uncertain, "server error", "Telegram is having trouble"),
    };
    error(kind, code, what, advice)
}

fn error(kind: ErrorKind, code: u64, what: &str, advice: &str) -> ChannelError {
    ChannelError::new(kind, format!("{what} ({code}): {advice}"))
}

/// Classifies a call that got no whole response.
pub fn transport(error: &reqwest::Error) -> ChannelError {
    if error.is_builder() {
        ChannelError::new(Unauthorised, format!("no valid URL: {CHECK_TOKEN}"))
    } else if error.is_connect() {
        let reason = format!("cannot connect to Telegram: {}", NoConnection::of(error));
        ChannelError::new(NotSent, reason)
    } else if error.is_timeout() {
        timed_out()
    } else {
        ChannelError::new(Uncertain, "the connection to Telegram broke off")
    }
}

pub fn timed_out() -> ChannelError {
    ChannelError::new(Uncertain, "Telegram did not answer in time")
}

pub fn unreadable() -> ChannelError {
    let reason = "the response is not the Bot API's: check api_url and any proxy";
    ChannelError::new(Uncertain, reason)
}

impl From<ChannelError> for Failure {
    fn from(error: ChannelError) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for ChannelError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Other(error) => error,
            Failure::NotModified => unreadable(),
            Failure::Migrated(chat) => {
                let reason = format!("group chat was upgraded to a supergroup chat: use id {chat}");
                Self::new(ChatGone, reason)
            }
        }
    }
}
