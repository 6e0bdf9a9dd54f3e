//! Who has a role. Discord is asked each time, one member at a time, which needs no intent.

use askbridge_channel::{ChannelError, ErrorKind};
use serde_json::Value;
use serenity::http::Route;
use serenity::model::id::{GuildId, RoleId, UserId};

use crate::classify::{self, Failure, code};
use crate::rest::Rest;
use crate::{Discord, parse};

impl Discord {
    /// Whether the user has the role in the server of `chat`. For a direct chat, any of the bot's
    /// servers counts.
    pub(crate) async fn has_role(
        &self,
        chat: &str,
        user: &str,
        group: &str,
    ) -> Result<bool, ChannelError> {
        let (Some(user), Some(role)) = (parse::id(user), parse::role(group)) else {
            let reason = "a Discord role is written role:ID, and it and the user are numbers";
            return Err(ChannelError::new(ErrorKind::Refused, reason));
        };
        let here = match parse::id(chat) {
            Some(channel) => self.directory.server(&self.rest, channel).await?,
            None => None,
        };
        let servers = match here {
            Some(server) => vec![server],
            None => servers(&self.rest).await?,
        };
        for server in servers {
            if roles_of(&self.rest, server, user).await?.contains(&role) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The servers that the bot is in.
pub async fn servers(rest: &Rest) -> Result<Vec<GuildId>, Failure> {
    let raw = rest.get(Route::UserMeGuilds).await?;
    let all = raw.as_array().ok_or_else(classify::unreadable)?.iter();
    Ok(all
        .filter_map(|server| parse::id_in(&server["id"]))
        .collect())
}

/// The user's roles in a server, which are empty if the user is not a member. A member has at least
/// `@everyone`, whose id is the server's.
pub async fn roles_of(
    rest: &Rest,
    guild_id: GuildId,
    user_id: UserId,
) -> Result<Vec<RoleId>, Failure> {
    let member = match rest.get(Route::GuildMember { guild_id, user_id }).await {
        Err(failure) if failure.code == Some(code::UNKNOWN_MEMBER) => return Ok(Vec::new()),
        member => member?,
    };
    let roles = member["roles"]
        .as_array()
        .ok_or_else(classify::unreadable)?;
    let roles = roles.iter().filter_map(parse::id_in);
    Ok(roles.chain([guild_id.everyone_role()]).collect())
}

pub async fn all(rest: &Rest, guild_id: GuildId) -> Result<Vec<Value>, Failure> {
    match rest.get(Route::GuildRoles { guild_id }).await? {
        Value::Array(roles) => Ok(roles),
        _ => Err(classify::unreadable().into()),
    }
}
