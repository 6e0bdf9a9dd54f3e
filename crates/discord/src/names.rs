//! The names of roles and channels, which a message mentions only by id.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::Mutex;

use serde_json::Value;
use serenity::http::Route;
use serenity::model::id::{GuildId, UserId};

use crate::classify::Failure;
use crate::rest::Rest;
use crate::{lock, parse};

/// The gateway describes a server before it sends any of its messages, and then reports each change.
/// So reading a live message needs no request.
#[derive(Default)]
pub struct Names(Mutex<HashMap<NonZeroU64, Named>>);

#[derive(Clone)]
pub struct Named {
    pub name: String,
    /// The bot that this role belongs to. Discord makes such a role, with the bot's name, when a bot
    /// is invited, and the mention picker offers it beside the bot.
    pub bot: Option<UserId>,
}

impl Names {
    pub fn get(&self, id: NonZeroU64) -> Option<Named> {
        lock(&self.0).get(&id).cloned()
    }

    pub fn learn_from_event(&self, name: &str, data: &Value) {
        match name {
            "GUILD_CREATE" | "THREAD_LIST_SYNC" => {
                for key in ["roles", "channels", "threads"] {
                    self.learn(parse::list(&data[key]));
                }
            }
            "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" => self.learn([&data["role"]]),
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                self.learn([data]);
            }
            _ => {}
        }
    }

    /// Asks for a server's names, since history may be read before the gateway has described it.
    pub async fn look_up(&self, rest: &Rest, guild_id: GuildId) -> Result<(), Failure> {
        for route in [
            Route::GuildRoles { guild_id },
            Route::GuildChannels { guild_id },
        ] {
            self.learn(parse::list(&rest.get(route).await?));
        }
        Ok(())
    }

    fn learn<'a>(&self, items: impl IntoIterator<Item = &'a Value>) {
        let entry = |raw: &Value| {
            let named = Named {
                name: raw["name"].as_str()?.to_owned(),
                bot: parse::id_in(&raw["tags"]["bot_id"]),
            };
            Some((parse::id_in(&raw["id"])?, named))
        };
        lock(&self.0).extend(items.into_iter().filter_map(entry));
    }
}
