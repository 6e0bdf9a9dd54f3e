//! The application, and the server's roles, members and permissions.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::state::{BOT, BOT_ROLE, GUILD, Kind, State, member_json, merged};

#[derive(Default)]
pub struct Server {
    /// Who has each role.
    pub roles: BTreeMap<u64, Vec<u64>>,
    /// What each channel denies `@everyone`.
    pub denied: HashMap<u64, u64>,
    pub commands: Vec<Value>,
    pub roles_are_quiet: bool,
    pub has_interactions_endpoint: bool,
}

pub mod permission {
    pub const VIEW_CHANNEL: u64 = 1 << 10;
    pub const SEND_MESSAGES: u64 = 1 << 11;
    pub const ATTACH_FILES: u64 = 1 << 15;
    pub const READ_MESSAGE_HISTORY: u64 = 1 << 16;
    pub const SEND_MESSAGES_IN_THREADS: u64 = 1 << 38;
    /// What the invite link asks for.
    pub const INVITED: u64 = VIEW_CHANNEL
        | SEND_MESSAGES
        | ATTACH_FILES
        | READ_MESSAGE_HISTORY
        | SEND_MESSAGES_IN_THREADS;
}

const MESSAGE_CONTENT_LIMITED: u64 = 1 << 19;

impl State {
    /// Whether the bot has all of `permissions`. A thread has its parent's.
    pub fn may(&self, channel: u64, permissions: u64) -> bool {
        let channel = match self.channels[&channel].kind {
            Kind::Thread { parent } => parent,
            _ => channel,
        };
        self.server
            .denied
            .get(&channel)
            .is_none_or(|denied| denied & permissions == 0)
    }

    pub fn may_post(&self, channel: u64, has_file: bool) -> bool {
        let to_send = match self.channels[&channel].kind {
            Kind::Thread { .. } => permission::SEND_MESSAGES_IN_THREADS,
            _ => permission::SEND_MESSAGES,
        };
        self.may(channel, to_send) && (!has_file || self.may(channel, permission::ATTACH_FILES))
    }

    pub fn overwrites_json(&self, channel: u64) -> Value {
        let overwrite = |denied: &u64| json!({"id": GUILD.to_string(), "type": 0, "allow": "0", "deny": denied.to_string()});
        self.server
            .denied
            .get(&channel)
            .map(overwrite)
            .into_iter()
            .collect()
    }

    pub fn application_json(&self) -> Value {
        let endpoint = self
            .server
            .has_interactions_endpoint
            .then_some("https://hook.example/");
        json!({
            "id": BOT.to_string(), "name": "askbridge", "interactions_endpoint_url": endpoint,
            "flags": if self.gateway.allows_content { MESSAGE_CONTENT_LIMITED } else { 0 },
        })
    }

    /// Adds a command, or replaces the one of the same name.
    pub fn add_command(&mut self, command: Value) -> Value {
        let ids = json!({"id": self.new_id(None).to_string(), "application_id": BOT.to_string()});
        let command = merged(command, ids);
        let commands = &mut self.server.commands;
        commands.retain(|old| old["name"] != command["name"]);
        commands.push(command.clone());
        command
    }

    pub fn role_json(&self, id: u64) -> Value {
        let particular = match id {
            GUILD => json!({"name": "@everyone", "permissions": permission::INVITED.to_string()}),
            BOT_ROLE => json!({"name": "askbridge", "tags": {"bot_id": BOT.to_string()}}),
            _ => json!({"name": "role", "mentionable": !self.server.roles_are_quiet}),
        };
        let common = json!({"id": id.to_string(), "permissions": "0", "mentionable": false});
        merged(common, particular)
    }

    pub fn roles_json(&self) -> Value {
        let ids = self.server.roles.keys().chain(&[GUILD, BOT_ROLE]);
        ids.map(|id| self.role_json(*id)).collect()
    }

    /// The server's channels, without their threads.
    pub fn channels_json(&self) -> Value {
        let channels = self.channels.iter();
        let channels = channels.filter(|(_, channel)| channel.kind == Kind::Text);
        channels.map(|(id, _)| self.channel_json(*id)).collect()
    }

    /// The server as the gateway describes it to a new session.
    pub fn server_json(&self) -> Value {
        json!({"id": GUILD.to_string(), "roles": self.roles_json(), "channels": self.channels_json()})
    }

    pub fn servers_json(&self) -> Value {
        json!([{"id": GUILD.to_string(), "name": "Team", "owner": false, "features": []}])
    }

    /// Every user of the stand-in is a member.
    pub fn member_json(&self, user: u64) -> Option<Value> {
        let held = self
            .server
            .roles
            .iter()
            .filter(|(_, who)| who.contains(&user));
        let roles: Vec<_> = held.map(|(role, _)| role.to_string()).collect();
        let particular = json!({"user": self.user_json(user), "roles": roles});
        (user == BOT || self.names.contains_key(&user)).then(|| merged(member_json(), particular))
    }
}
