//! Turns failures into [`ChannelError`]s. Only codes and the names of fields are taken from what
//! Discord sent.

use std::time::Duration;

use askbridge_channel::ErrorKind::{
    ChatGone, MessageGone, NotSent, Refused, Unauthorised, Uncertain,
};
use askbridge_channel::{ChannelError, ErrorKind, Scope};
use askbridge_net::NoConnection;
use reqwest::Response;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;
use serenity::constants::close_codes;

use crate::budget::IDENTIFY_WINDOW;

/// A failed request, with Discord's error code for the callers that can act on one.
#[derive(Debug)]
pub struct Failure {
    pub code: Option<u64>,
    status: Option<u16>,
    pub error: ChannelError,
}

pub mod code {
    pub const UNKNOWN_CHANNEL: u64 = 10003;
    pub const UNKNOWN_MEMBER: u64 = 10007;
    pub const UNKNOWN_MESSAGE: u64 = 10008;
    pub const ALREADY_ACKNOWLEDGED: u64 = 40060;
    pub const MISSING_PERMISSIONS: u64 = 50013;
    pub const THREAD_ARCHIVED: u64 = 50083;
}

const BAD_TOKEN: &str = "Unauthorized: Discord does not accept the bot token; \
                         make a new one on the Bot page of the Developer Portal";
const DEEPEST_FIELD: usize = 10;
const LONGEST_IDENTIFIER: usize = 48;
const DEFAULT_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub async fn response(response: Response) -> Failure {
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let body: Value = response.json().await.unwrap_or_default();
    let code = body["code"].as_u64();
    let error = match (status, code.and_then(known_code)) {
        (429, _) => rate_limit(&headers, &body),
        (401, _) => ChannelError::new(Unauthorised, BAD_TOKEN),
        (_, Some((Refused, reason))) => {
            ChannelError::new(Refused, format!("{reason} ({})", detail(status, &body)))
        }
        (_, Some((kind, reason))) => ChannelError::new(kind, reason),
        _ => {
            let (kind, what) = by_status(status, code);
            ChannelError::new(kind, format!("{what} ({})", detail(status, &body)))
        }
    };
    Failure {
        code,
        status: Some(status),
        error,
    }
}

#[rustfmt::skip]
fn known_code(code: u64) -> Option<(ErrorKind, &'static str)> {
    Some(match code {
        code::UNKNOWN_CHANNEL => (ChatGone, "Unknown Channel: check the chat and thread ids"),
        10013 | 50033 => (ChatGone, "Unknown User: check the user id"),
        50001 => (ChatGone, "Missing Access: add the bot to the server and let it view the channel"),
        code::MISSING_PERMISSIONS => (ChatGone, "Missing Permissions: let the bot send messages in this channel and its threads"),
        50007 | 50278 => (ChatGone, "Cannot send messages to this user: they must share a server with the bot and allow direct messages from it"),
        50008 | 50024 | 40058 => (ChatGone, "not a text channel: name a text channel, or a post of a forum as the thread"),
        160005 => (ChatGone, "Thread is locked: a moderator must unlock it"),
        code::UNKNOWN_MESSAGE => (MessageGone, "Unknown Message: it was deleted"),
        50005 => (MessageGone, "the message was written by another bot"),
        10015 | 10062 | 50027 => (MessageGone, "Unknown interaction: Discord waits 3 s for a response"),
        160002 => (Refused, "the bot cannot quote a message: give it Read Message History"),
        40005 => (Refused, "the file is larger than Discord takes"),
        400001 => (Refused, "Discord has limited file uploads in this server"),
        50035 => (Refused, "Invalid Form Body: Discord refused the text or the controls"),
        200000 | 200001 => (Refused, "the server's AutoMod blocked the message: exempt the bot's role"),
        240000 => (Refused, "Discord's filter for harmful links blocked the message"),
        code::THREAD_ARCHIVED => (NotSent, "Thread is archived"),
        20016 | 20022 | 20028 | 20029 | 30046 | 40062 | 130000 => (NotSent, "Discord is limiting writes here for now"),
        40003 => (NotSent, "Discord is limiting new direct chats for now"),
        40004 | 40006 => (NotSent, "Discord has turned this off for now"),
        40333 => (NotSent, "Cloudflare is blocking this machine's requests to Discord"),
        160006 | 160007 => (NotSent, "the server has too many active threads to reopen this one"),
        _ => return None,
    })
}

fn by_status(status: u16, code: Option<u64>) -> (ErrorKind, &'static str) {
    match (status, code) {
        // With no code, the answer came from something in front of Discord and says nothing of the chat.
        (403 | 404, None) => (NotSent, "something other than Discord's API answered"),
        (403 | 404, _) => (ChatGone, "Discord denies the bot this chat"),
        (408 | 503, _) => (NotSent, "Discord is unavailable"),
        (400..500, _) => (Refused, "Discord refused the request"),
        (500.., _) => (Uncertain, "Discord failed to answer"),
        _ => (NotSent, "the answer was unexpected; check api_url"),
    }
}

/// What is needed to mend a refused request: its status, its code, and the first field at fault.
fn detail(status: u16, body: &Value) -> String {
    let mut parts = vec![format!("HTTP {status}")];
    parts.extend(body["code"].as_u64().map(|code| format!("code {code}")));
    // The errors are a tree in the shape of the request, whose leaves are under `_errors`.
    let (mut errors, mut path) = (&body["errors"], Vec::new());
    while errors["_errors"].is_null()
        && path.len() < DEEPEST_FIELD
        && let Some((key, below)) = errors.as_object().and_then(|fields| fields.iter().next())
    {
        path.push(identifier(key));
        errors = below;
    }
    parts.extend(
        errors["_errors"][0]["code"]
            .as_str()
            .map(|rule| identifier(rule).to_owned()),
    );
    parts.extend((!path.is_empty()).then(|| format!("at {}", path.join("."))));
    parts.join(", ")
}

/// The name of a field or of a rule, as it may be logged. Anything else becomes `?`.
pub fn identifier(name: &str) -> &str {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if name.len() <= LONGEST_IDENTIFIER && name.bytes().all(is_plain) {
        name
    } else {
        "?"
    }
}

fn rate_limit(headers: &HeaderMap, body: &Value) -> ChannelError {
    let in_header = || headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok();
    let wait = body["retry_after"]
        .as_f64()
        .or_else(in_header)
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .map_or(DEFAULT_WAIT, |wait| wait.min(LONGEST_WAIT));
    // A 429 without JSON is a ban on this machine's address.
    let global =
        body["global"] == true || headers.contains_key("x-ratelimit-global") || body.is_null();
    ChannelError::rate_limited(
        wait,
        if global {
            Scope::Connection
        } else {
            Scope::Chat
        },
    )
}

pub fn transport(error: reqwest::Error) -> ChannelError {
    if error.is_connect() {
        ChannelError::new(
            NotSent,
            format!("cannot connect to Discord: {}", NoConnection::of(&error)),
        )
    } else if error.is_timeout() {
        timed_out()
    } else {
        ChannelError::new(Uncertain, "the connection to Discord broke off")
    }
}

/// Classifies a failed post. Discord answers Unknown Message to a nonce whose message was deleted,
/// until it forgets the nonce, so that post can be retried.
pub fn of_post(failure: Failure) -> ChannelError {
    match failure.code {
        Some(code::UNKNOWN_MESSAGE) => ChannelError::new(
            NotSent,
            "an earlier copy was deleted, and Discord takes a new one only after a few minutes",
        ),
        _ => failure.error,
    }
}

/// Classifies a failed upload. A missing permission refuses only the file, since the bot may still
/// post the card.
pub fn of_upload(failure: Failure) -> ChannelError {
    match failure.code {
        Some(code::MISSING_PERMISSIONS) => ChannelError::new(
            Refused,
            "Missing Permissions: give the bot Attach Files in this channel",
        ),
        _ => of_post(failure),
    }
}

/// Classifies the code with which the gateway closed the socket.
pub fn close(code: Option<u16>) -> ChannelError {
    match code {
        Some(close_codes::AUTHENTICATION_FAILED) => ChannelError::new(Unauthorised, BAD_TOKEN),
        Some(close_codes::RATE_LIMITED) => {
            ChannelError::rate_limited(DEFAULT_WAIT, Scope::Connection)
        }
        Some(close_codes::SHARDING_REQUIRED) => ChannelError::new(
            Unauthorised,
            "Sharding required: the bot is in too many servers; give the bridge a bot of its own",
        ),
        Some(code @ 4010..=4014) => ChannelError::new(
            Unauthorised,
            format!("Discord's gateway refuses the bot's intents or version (close code {code})"),
        ),
        Some(code) => lost(&format!("closed the socket (close code {code})")),
        None => lost("dropped the socket"),
    }
}

/// The error for an identify that came too soon. Discord takes one identify in 5 s, and answers
/// another with Invalid Session. Even a refused one counts against the day's sessions.
pub fn identified_too_soon() -> ChannelError {
    let (wait, scope) = (IDENTIFY_WINDOW, Scope::Connection);
    let reason = "Discord's gateway takes one new session in 5 s, and refused two in a row; \
                  stop any other program that uses this token";
    ChannelError::new(ErrorKind::RateLimited { wait, scope }, reason)
}

pub fn no_history() -> ChannelError {
    let reason = "Discord hides this channel's history: give the bot Read Message History there, \
                  and Connect in a voice channel";
    ChannelError::new(ChatGone, reason)
}

pub fn lost(what: &str) -> ChannelError {
    ChannelError::new(NotSent, format!("Discord's gateway {what}"))
}

pub fn timed_out() -> ChannelError {
    ChannelError::new(Uncertain, "Discord did not answer in time")
}

pub fn unreadable() -> ChannelError {
    ChannelError::new(Uncertain, "Discord's answer could not be read")
}

impl Failure {
    pub fn is_not_found(&self) -> bool {
        self.status == Some(404)
    }

    /// Whether the same request may succeed later. It will not if, say, a proxy does not offer the
    /// route.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, None | Some(408 | 429 | 500 | 502..))
    }
}

impl From<ChannelError> for Failure {
    fn from(error: ChannelError) -> Self {
        Self {
            code: None,
            status: None,
            error,
        }
    }
}

impl From<Failure> for ChannelError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}
