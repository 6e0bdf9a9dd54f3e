//! What a member may do in a channel, by Discord's order of roles and overwrites.

use serde::Deserialize;
use serde_json::Value;
use serenity::http::Route;
use serenity::model::Permissions;
use serenity::model::channel::ChannelType;
use serenity::model::id::{GuildId, RoleId, UserId};

use crate::classify::Failure;
use crate::rest::Rest;
use crate::{parse, roles};

pub struct Member {
    pub server: GuildId,
    pub user: UserId,
    /// The member's roles, including `@everyone`.
    pub roles: Vec<RoleId>,
}

impl Member {
    /// The member's permissions in `channel`. For a thread, pass its parent channel.
    pub fn permissions(&self, all_roles: &[Value], channel: &Value) -> Permissions {
        let role_of = |raw: &Value| parse::id_in::<RoleId>(&raw["id"]);
        let is_held = |raw: &Value| role_of(raw).is_some_and(|role| self.roles.contains(&role));
        let mut granted = union(all_roles.iter().filter(|role| is_held(role)), "permissions");
        if granted.administrator() {
            return Permissions::all();
        }
        let is_everyone = |raw: &Value| role_of(raw) == Some(self.server.everyone_role());
        let is_other_role = |raw: &Value| is_held(raw) && !is_everyone(raw);
        let is_own = |raw: &Value| parse::id_in(&raw["id"]) == Some(self.user);
        let layers: [&dyn Fn(&Value) -> bool; 3] = [&is_everyone, &is_other_role, &is_own];
        for applies in layers {
            let overwrites = channel["permission_overwrites"].as_array().into_iter();
            let layer = overwrites.flatten().filter(|raw| applies(raw));
            granted = (granted - union(layer.clone(), "deny")) | union(layer, "allow");
        }
        granted
    }
}

/// What `user` may do in a channel or thread of `server`.
pub async fn granted(
    rest: &Rest,
    server: GuildId,
    user: UserId,
    channel: &Value,
) -> Result<Permissions, Failure> {
    let parent = match parse::id_in(&channel["parent_id"]).filter(|_| is_thread(channel)) {
        Some(channel_id) => Some(rest.get(Route::Channel { channel_id }).await?),
        None => None,
    };
    let member = Member {
        server,
        user,
        roles: roles::roles_of(rest, server, user).await?,
    };
    let all_roles = roles::all(rest, server).await?;
    Ok(member.permissions(&all_roles, parent.as_ref().unwrap_or(channel)))
}

pub fn is_thread(channel: &Value) -> bool {
    channel["thread_metadata"].is_object()
}

/// Whether reading the channel's history needs Connect.
pub fn is_voice(channel: &Value) -> bool {
    let kind = ChannelType::deserialize(&channel["type"]);
    matches!(kind, Ok(ChannelType::Voice | ChannelType::Stage))
}

fn union<'a>(items: impl Iterator<Item = &'a Value>, key: &str) -> Permissions {
    let bits = items.filter_map(|item| item[key].as_str()?.parse().ok());
    bits.map(Permissions::from_bits_truncate).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_members_overwrite_beats_a_roles_which_beats_everyones() {
        let member = Member {
            server: GuildId::new(1),
            user: UserId::new(9),
            roles: [1, 2, 3].map(RoleId::new).to_vec(),
        };
        let send = Permissions::SEND_MESSAGES.bits().to_string();
        let allow = |id: &str| json!({"id": id, "allow": send, "deny": "0"});
        let deny = |id: &str| json!({"id": id, "allow": "0", "deny": send});
        let may_send = |role: Value, overwrites: Vec<Value>| {
            let channel = json!({"permission_overwrites": overwrites});
            member.permissions(&[role], &channel).send_messages()
        };
        let role = |id: &str| json!({"id": id, "permissions": send});

        assert!(may_send(role("2"), vec![deny("4")]));
        assert!(!may_send(role("4"), vec![allow("4")]));
        assert!(!may_send(role("2"), vec![deny("1")]));
        assert!(may_send(role("4"), vec![allow("2"), deny("3"), deny("1")]));
        assert!(!may_send(role("1"), vec![deny("9"), allow("2")]));
        assert!(may_send(
            json!({"id": "2", "permissions": "8"}),
            vec![deny("9")]
        ));
    }
}
