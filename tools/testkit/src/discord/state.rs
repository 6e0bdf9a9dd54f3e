//! Users, channels and messages, and the JSON that Discord gives for them.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::time::{Instant, SystemTime};

use askbridge_core::Timestamp;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::cdn::Cdn;
use super::gateway::Gateway;
use super::server::Server;
use crate::{Chat, ShownFile, User};

#[derive(Default)]
pub struct State {
    pub gateway: Gateway,
    pub server: Server,
    pub cdn: Cdn,
    pub names: HashMap<u64, String>,
    pub channels: HashMap<u64, Channel>,
    /// The channel and id of the message that each nonce made.
    pub nonces: HashMap<String, (u64, u64)>,
    /// The uploaded files, by the ids of their messages.
    pub files: HashMap<String, ShownFile>,
    pub interactions: HashMap<u64, Interaction>,
    pub last_input: Option<(&'static str, Value)>,
    ids_made: u64,
}

pub struct Channel {
    pub kind: Kind,
    pub archived: bool,
    pub locked: bool,
    pub messages: BTreeMap<u64, Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Direct { user: u64 },
    Thread { parent: u64 },
}

pub struct Interaction {
    pub at: Instant,
    pub user: String,
    pub channel: u64,
    /// Discord's number for its type.
    pub kind: u64,
    /// The message that it came from.
    pub message: Value,
    /// The first response takes this, to tell the press that it was acknowledged.
    pub responded: Option<oneshot::Sender<()>>,
    pub responses: u32,
}

pub const BOT: u64 = 100_000_000_000_000_001;
pub const GUILD: u64 = 100_000_000_000_000_002;
pub const BOT_ROLE: u64 = 100_000_000_000_000_004;
/// Added to a user's id to give the id of their direct chat.
const DIRECT_OFFSET: u64 = 5_000_000_000_000_000;
const SNOWFLAKE_EPOCH: i64 = 1_420_070_400_000;

impl State {
    pub fn new_id(&mut self, at: Option<Timestamp>) -> u64 {
        let at = at.unwrap_or_else(|| SystemTime::now().into());
        self.ids_made += 1;
        ((at.millis() - SNOWFLAKE_EPOCH).max(1).unsigned_abs() << 22) | (self.ids_made % (1 << 22))
    }

    pub fn meet(&mut self, user: &User) {
        self.names.insert(number(&user.id), user.name.clone());
    }

    pub fn open(&mut self, id: u64, kind: Kind) -> Chat {
        if let Entry::Vacant(entry) = self.channels.entry(id) {
            entry.insert(Channel {
                kind,
                archived: false,
                locked: false,
                messages: BTreeMap::new(),
            });
            let channel = self.channel_json(id);
            match kind {
                Kind::Text => self.gateway.dispatch("CHANNEL_CREATE", &channel),
                Kind::Thread { .. } => self.gateway.dispatch("THREAD_CREATE", &channel),
                Kind::Direct { .. } => {}
            }
        }
        self.chat(id).expect("it was just opened")
    }

    pub fn open_direct(&mut self, user: u64) -> Chat {
        self.open(user + DIRECT_OFFSET, Kind::Direct { user })
    }

    pub fn chat(&self, channel: u64) -> Option<Chat> {
        let kind = self.channels.get(&channel)?.kind;
        let (id, thread) = match kind {
            Kind::Thread { parent } => (parent, Some(channel.to_string())),
            _ => (channel, None),
        };
        Some(Chat {
            id: id.to_string(),
            thread,
            direct: matches!(kind, Kind::Direct { .. }),
        })
    }

    /// The channel that holds a chat's messages. A thread that is new is started.
    pub fn channel_of(&mut self, chat: &Chat) -> u64 {
        let parent = number(&chat.id);
        let Some(thread) = chat.thread.as_deref().map(number) else {
            return parent;
        };
        self.open(thread, Kind::Thread { parent });
        thread
    }

    pub fn channel(&mut self, id: u64) -> &mut Channel {
        self.channels.get_mut(&id).expect("a chat of this stand-in")
    }

    pub fn user_json(&self, id: u64) -> Value {
        let name = self.names.get(&id).map_or("askbridge", String::as_str);
        let mut user = json!({
            "id": id.to_string(), "username": name.to_lowercase(), "global_name": name,
            "discriminator": "0", "avatar": null, "flags": 0, "public_flags": 0,
            "primary_guild": null,
        });
        if !self.names.contains_key(&id) {
            user["bot"] = json!(true);
        }
        user
    }

    pub fn channel_json(&self, id: u64) -> Value {
        let channel = &self.channels[&id];
        let common = json!({"id": id.to_string(), "flags": 0});
        let particular = match channel.kind {
            Kind::Direct { user } => json!({"type": 1, "recipients": [self.user_json(user)]}),
            Kind::Text => {
                json!({"type": 0, "guild_id": GUILD.to_string(), "name": "ops", "permission_overwrites": self.overwrites_json(id)})
            }
            Kind::Thread { parent } => json!({
                "type": 11, "guild_id": GUILD.to_string(), "name": "thread",
                "parent_id": parent.to_string(),
                "thread_metadata": {"archived": channel.archived, "locked": channel.locked},
            }),
        };
        merged(common, particular)
    }

    /// A message as history gives it: with no `guild_id`, `member` or `nonce`.
    pub fn new_message(&mut self, channel: u64, author: u64, at: Option<Timestamp>) -> Value {
        let at = at.unwrap_or_else(|| SystemTime::now().into());
        json!({
            "id": self.new_id(Some(at)).to_string(), "channel_id": channel.to_string(), "type": 0,
            "author": self.user_json(author), "content": "", "timestamp": time_json(at),
            "edited_timestamp": null, "flags": 0, "tts": false, "pinned": false,
            "mention_everyone": false, "mentions": [], "mention_roles": [],
            "attachments": [], "embeds": [], "components": [],
        })
    }

    /// Makes `message` a reply. `quoted` is null if it was deleted.
    pub fn make_reply(message: &mut Value, quoted_id: &str, mut quoted: Value) {
        if let Some(quoted) = quoted.as_object_mut() {
            quoted.remove("referenced_message");
        }
        message["type"] = json!(19);
        message["message_reference"] =
            json!({"type": 0, "channel_id": message["channel_id"], "message_id": quoted_id});
        message["referenced_message"] = quoted;
    }

    /// Puts `message` in history, and returns it as the gateway gives it.
    pub fn keep(&mut self, channel: u64, message: &Value) -> Value {
        let id = id_of(&message["id"]).expect("a message has an id");
        let kept = self.channel(channel);
        kept.archived = false;
        kept.messages.insert(id, message.clone());
        let mut event = self.as_the_bot_sees(channel, message.clone());
        event["channel_type"] = self.channel_json(channel)["type"].take();
        if !self.is_direct(channel) {
            event["guild_id"] = json!(GUILD.to_string());
            event["member"] = member_json();
        }
        event
    }

    /// Hides the content where the bot would need Message Content Intent for it.
    pub fn as_the_bot_sees(&self, channel: u64, mut message: Value) -> Value {
        let is_bot = |user: &Value| id_of(&user["id"]) == Some(BOT);
        let is_for_bot =
            is_bot(&message["author"]) || list(&message["mentions"]).iter().any(is_bot);
        if !(self.gateway.allows_content || self.is_direct(channel) || is_for_bot) {
            let hidden = json!({"content": "", "embeds": [], "attachments": [], "components": []});
            message = merged(message, hidden);
            message.as_object_mut().map(|fields| fields.remove("poll"));
        }
        message
    }

    pub fn is_direct(&self, channel: u64) -> bool {
        matches!(self.channels[&channel].kind, Kind::Direct { .. })
    }
}

pub fn member_json() -> Value {
    json!({
        "roles": [], "joined_at": time_json(Timestamp::from_seconds(1_700_000_000)),
        "deaf": false, "mute": false, "flags": 0,
    })
}

pub fn time_json(at: Timestamp) -> Value {
    json!(at.to_string().replace('Z', "000+00:00"))
}

pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn id_of(value: &Value) -> Option<u64> {
    value.as_str()?.parse().ok()
}

/// An id that a test passed in.
pub fn number(id: &str) -> u64 {
    id.parse().expect("a Discord id")
}
