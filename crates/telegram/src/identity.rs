//! What is known of the bot itself, and how people address it.

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::parse::id;

#[derive(Clone)]
pub struct Identity {
    pub id: Option<String>,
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

    /// Removes a mention of the bot from either end. Also returns whether the text names the bot.
    pub fn without_mention<'a>(&self, text: &'a str) -> (&'a str, bool) {
        let by_name = self.username.iter().map(|name| format!("@{name}"));
        let by_id = self.id.iter().map(|id| format!("<@{id}>"));
        let (mut rest, mut is_named) = (text, false);
        for mention in by_name.chain(by_id) {
            let mention = mention.to_ascii_lowercase();
            let starts_in = |text: &str| -> Vec<usize> {
                let lower = text.to_ascii_lowercase();
                let starts = lower.match_indices(&mention).map(|(start, _)| start);
                let is_whole = |start: &usize| !text[start + mention.len()..].starts_with(is_word);
                starts.filter(is_whole).collect()
            };
            let starts = starts_in(rest);
            is_named |= !starts.is_empty();
            if starts.first() == Some(&0) {
                let after = &rest[mention.len()..];
                rest = after.strip_prefix([',', ':']).unwrap_or(after).trim_start();
            }
            if let Some((before, last)) = starts_in(rest).pop().map(|start| rest.split_at(start))
                && last.len() == mention.len()
                && !before.ends_with(is_word)
            {
                let before = before.trim_end();
                rest = before.strip_suffix(',').unwrap_or(before);
            }
        }
        (rest, is_named)
    }

    /// Whether the text is a command such as `/help@other_bot`. Every bot's name ends in `bot`.
    pub fn is_for_another_bot(&self, text: &str) -> bool {
        let word = text.split_whitespace().next().unwrap_or_default();
        let command = word.strip_prefix('/').and_then(|rest| rest.split_once('@'));
        let named = command.zip(self.username.as_ref());
        named.is_some_and(|((command, bot), own)| {
            command.chars().chain(bot.chars()).all(is_word)
                && bot.to_ascii_lowercase().ends_with("bot")
                && !bot.eq_ignore_ascii_case(own)
        })
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
