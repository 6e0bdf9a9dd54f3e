//! Facts that are asked for at most once: who the bot is, and what a channel is.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::{Mutex, OnceLock};

use askbridge_channel::{ChannelError, ErrorKind};
use askbridge_core::Place;
use serde_json::{Value, json};
use serenity::http::Route;
use serenity::model::id::{ChannelId, GuildId, UserId};

use crate::classify::{self, Failure};
use crate::names::Names;
use crate::rest::Rest;
use crate::{lock, parse};

#[derive(Default)]
pub struct Directory {
    pub names: Names,
    bot: OnceLock<UserId>,
    direct_chats: Mutex<HashMap<UserId, ChannelId>>,
    is_direct: Mutex<HashMap<ChannelId, bool>>,
    servers: Mutex<HashMap<ChannelId, Option<GuildId>>>,
}

impl Directory {
    /// The channel that holds the messages of `place`.
    pub async fn channel(&self, rest: &Rest, place: &Place) -> Result<ChannelId, ChannelError> {
        match (&place.thread, place.chat.strip_prefix("user:")) {
            (Some(thread), _) => configured_id(thread, "thread"),
            (None, Some(user)) => self.direct_chat(rest, user).await,
            (None, None) => configured_id(&place.chat, "chat"),
        }
    }

    pub async fn direct_chat(&self, rest: &Rest, user: &str) -> Result<ChannelId, ChannelError> {
        let user: UserId = configured_id(user, "user")?;
        if let Some(channel) = lock(&self.direct_chats).get(&user) {
            return Ok(*channel);
        }
        let body = json!({ "recipient_id": user });
        let raw = rest.post(Route::UserMeDmChannels, &body).await?;
        let channel = parse::id_in(&raw["id"]).ok_or_else(classify::unreadable)?;
        lock(&self.direct_chats).insert(user, channel);
        lock(&self.is_direct).insert(channel, true);
        Ok(channel)
    }

    /// Whether the channel is a direct chat. It is false if Discord will not say, since a shared
    /// chat has the stricter rules for claims.
    pub async fn is_direct(
        &self,
        rest: &Rest,
        channel_id: ChannelId,
    ) -> Result<bool, ChannelError> {
        if let Some(direct) = lock(&self.is_direct).get(&channel_id) {
            return Ok(*direct);
        }
        let raw = optional(rest.get(Route::Channel { channel_id }).await)?;
        let direct = parse::is_direct_type(&raw["type"]);
        lock(&self.is_direct).extend(direct.map(|direct| (channel_id, direct)));
        Ok(direct.unwrap_or(false))
    }

    /// The server that the channel belongs to, or `None` for a direct chat.
    pub async fn server(
        &self,
        rest: &Rest,
        channel_id: ChannelId,
    ) -> Result<Option<GuildId>, Failure> {
        if let Some(server) = lock(&self.servers).get(&channel_id) {
            return Ok(*server);
        }
        let raw = rest.get(Route::Channel { channel_id }).await?;
        let server = parse::id_in(&raw["guild_id"]);
        lock(&self.servers).insert(channel_id, server);
        Ok(server)
    }

    pub fn bot(&self) -> Option<UserId> {
        self.bot.get().copied()
    }

    pub fn learn_bot(&self, user: &Value) {
        if let Some(id) = parse::id_in(&user["id"]) {
            self.bot.get_or_init(|| id);
        }
    }

    pub async fn look_up_bot(&self, rest: &Rest) -> Result<Option<UserId>, ChannelError> {
        if self.bot().is_none() {
            self.learn_bot(&optional(rest.get(Route::UserMe).await)?);
        }
        Ok(self.bot())
    }
}

/// Turns a permanent failure into null, for a call that the adapter can do without.
fn optional(result: Result<Value, Failure>) -> Result<Value, Failure> {
    match result {
        Err(failure) if !failure.is_transient() => Ok(Value::Null),
        result => result,
    }
}

fn configured_id<Id: From<NonZeroU64>>(text: &str, what: &str) -> Result<Id, ChannelError> {
    parse::id(text).ok_or_else(|| {
        let reason = format!("the {what} is not a Discord id; copy its number in Developer Mode");
        ChannelError::new(ErrorKind::ChatGone, reason)
    })
}
