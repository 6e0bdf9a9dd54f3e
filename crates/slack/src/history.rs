//! Reading a chat's or a thread's history, to find a post whose result is uncertain or replies that
//! were missed.

use std::time::{Duration, SystemTime};

use askbridge_channel::{Message, Outgoing, Posted, Unreadable};
use askbridge_core::{Place, Timestamp};
use serde_json::Value;

use crate::api::{self, Api};
use crate::classify::Failure;
use crate::pastes::NEXT_PIECE_WITHIN;
use crate::{message, parse, render};

/// How far this machine's clock may be ahead of Slack's without hiding a post.
const CLOCK_SKEW: Duration = Duration::from_secs(120);
/// This leaves time to acknowledge the message within the 3 s that Slack allows.
const PIECE_CHECK_LIMIT: Duration = Duration::from_secs(2);
const PAGE_SIZE: &str = "500";

pub async fn find(
    api: &Api,
    at: &Place,
    message: &Outgoing,
    since: Timestamp,
) -> Result<Option<Posted>, Failure> {
    if message.key.is_empty() {
        return Ok(None);
    }
    let is_match = |entry: &Value, bot_user: Option<&str>| {
        let is_own = bot_user.is_some() && entry["user"].as_str() == bot_user;
        render::has_key(entry, &message.key) || (is_own && render::has_caption(entry, message))
    };
    search(api, at, since, is_match).await
}

/// Finds the first recent message that `is_match` accepts. `is_match` is also given the bot's user
/// id, which is looked up if any message has a file.
pub async fn search(
    api: &Api,
    at: &Place,
    since: Timestamp,
    is_match: impl Fn(&Value, Option<&str>) -> bool,
) -> Result<Option<Posted>, Failure> {
    let chat = api.chat_id(&at.chat).await?;
    let entries = match read(api, &chat, at.thread.as_deref(), since - CLOCK_SKEW).await {
        // The bot can post in places that it cannot read. A duplicate card is better than none.
        Err(failure) if failure.is("missing_scope") || failure.is("channel_not_found") => {
            return Ok(None);
        }
        result => result?,
    };
    let bot_user = api.bot_user(entries.iter().any(parse::has_file)).await?;
    let found = entries.iter().find(|entry| is_match(entry, bot_user));
    Ok(found.and_then(|entry| Some(api::posted(entry["ts"].as_str()?, &chat, at))))
}

pub async fn replies(api: &Api, at: &Place, since: Timestamp) -> Result<Vec<Message>, Failure> {
    let chat = api.chat_id(&at.chat).await?;
    // The first message may be the tail of a long text that began just before.
    let entries = read(api, &chat, at.thread.as_deref(), since - NEXT_PIECE_WITHIN).await?;
    let received_at = SystemTime::now().into();
    let needed = entries.iter().any(message::needs_bot_user);
    let bot_user = api.bot_user(needed).await?;
    let read = |entry| message::read(&chat, entry, bot_user, received_at);
    let messages = entries.iter().filter_map(read);
    let marked = messages.map(|message| api.pastes.mark(message));
    Ok(marked.filter(|message| message.stamp.at >= since).collect())
}

/// Looks for the start of a long text just before the message. While history cannot be read, the
/// message stands as this process heard it, so that people can still answer.
pub async fn is_piece(api: &Api, message: &Message) -> bool {
    let read = replies(api, &message.place, message.stamp.at);
    if let Err(error) = api::within(PIECE_CHECK_LIMIT, read).await {
        tracing::debug!(%error, "could not read what came before a reply in Slack");
    }
    api.pastes.mark(message.clone()).unreadable == Some(Unreadable::Split)
}

pub fn method(thread: Option<&str>) -> &'static str {
    match thread {
        Some(_) => "conversations.replies",
        None => "conversations.history",
    }
}

/// Reads every message of the thread, or of the chat outside its threads, from `since` on, oldest
/// first.
async fn read(
    api: &Api,
    chat: &str,
    thread: Option<&str>,
    since: Timestamp,
) -> Result<Vec<Value>, Failure> {
    let oldest = format!("{}.{:03}000", since.seconds(), since.millis() % 1000);
    let mut entries = Vec::new();
    let mut cursor: Option<String> = None;
    loop {
        let query = [
            ("channel", Some(chat)),
            ("ts", thread),
            ("oldest", Some(oldest.as_str())),
            ("inclusive", Some("true")),
            ("include_all_metadata", Some("true")),
            ("limit", Some(PAGE_SIZE)),
            ("cursor", cursor.as_deref()),
        ];
        let mut page = match api.read(method(thread), &query).await {
            Err(failure) if failure.is("thread_not_found") || failure.is_unknown_method() => break,
            result => result?,
        };
        if let Value::Array(messages) = page["messages"].take() {
            entries.extend(messages);
        }
        match page["response_metadata"]["next_cursor"].as_str() {
            Some(next) if !next.is_empty() && Some(next) != cursor.as_deref() => {
                cursor = Some(next.to_owned());
            }
            _ => break,
        }
    }
    // A thread's pages include its first message, and a chat's include replies sent to both.
    let stamp = |entry: &Value| parse::stamp(entry["ts"].as_str()?);
    entries.retain(|entry| {
        parse::thread(entry).as_deref() == thread && stamp(entry).is_some_and(|s| s.at >= since)
    });
    entries.sort_by_cached_key(|entry| stamp(entry).map(|stamp| stamp.order));
    entries.dedup_by(|a, b| a["ts"] == b["ts"]);
    Ok(entries)
}
