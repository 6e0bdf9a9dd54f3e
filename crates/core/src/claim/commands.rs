//! The commands that people send to the bot. A command is never claimed as an answer.

use crate::text::fold;
use crate::{Code, PairingCode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatCommand {
    Pending,
    Away,
    Here,
    Inbox,
    Whoami,
    Help,
    /// What Telegram sends when someone opens a chat with the bot.
    Start,
    /// Any message that holds a pairing code.
    Pair,
}

/// Only the bridge's own names are commands, so `/tmp` is text. Without its `/`, a name is a command
/// only if it is the whole message and `quotes` nothing.
pub fn command(text: &str, quotes: bool) -> Option<ChatCommand> {
    if PairingCode::find(text).is_some() {
        return Some(ChatCommand::Pair);
    }
    if page_wanted(text).is_some() && (!quotes || text.trim_start().starts_with('/')) {
        return Some(ChatCommand::Pending);
    }
    let text = fold(text);
    let (name, has_slash) = match text.strip_prefix('/') {
        Some(rest) => (rest.split([' ', '@']).next()?, true),
        None if quotes => return None,
        None => (text.as_str(), false),
    };
    match name.trim_end_matches(['.', '!', '?']) {
        "pending" | "status" => Some(ChatCommand::Pending),
        "inbox" => Some(ChatCommand::Inbox),
        "whoami" => Some(ChatCommand::Whoami),
        "help" => Some(ChatCommand::Help),
        // Bare, these two could be answers.
        "away" if has_slash => Some(ChatCommand::Away),
        "here" if has_slash => Some(ChatCommand::Here),
        "start" if has_slash => Some(ChatCommand::Start),
        "pair" if has_slash => Some(ChatCommand::Pair),
        _ => None,
    }
}

/// A later page of `pending`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PageWanted {
    Number(u8),
    After(Code),
}

/// Reads `pending 2` or `pending after K7F`.
pub fn page_wanted(text: &str) -> Option<PageWanted> {
    let text = fold(text);
    let (name, rest) = text.trim_start_matches('/').split_once(' ')?;
    if name.split('@').next() != Some("pending") {
        return None;
    }
    match rest.strip_prefix("after ") {
        Some(code) => Code::parse(code).map(PageWanted::After),
        None => rest.parse().ok().map(PageWanted::Number),
    }
}
