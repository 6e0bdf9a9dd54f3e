//! Users, chats and the messages in them.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use askbridge_core::Timestamp;
use serde_json::{Value, json};

use super::{BOT_ID, Refusal};
use crate::{Chat, User, World};

const SUPERGROUP_BASE: i64 = -1_000_000_000_000;
/// Message ids are unique across chats, as `Shown` wants, and lie above the ids of topics.
const FIRST_MESSAGE: i64 = 1_000_000;

#[derive(Default)]
pub struct Chats {
    users: HashSet<i64>,
    rooms: HashMap<i64, Room>,
    /// The messages by id. They lack `reply_to_message`, which is added one level deep on the way out.
    messages: HashMap<i64, Value>,
}

#[derive(Default)]
pub struct Room {
    /// The person's name, if this is a direct chat.
    first_name: Option<String>,
    topics: HashSet<i64>,
    moved_to: Option<i64>,
    pub forbidden: Vec<&'static str>,
    /// `None` for an ordinary member.
    pub bot_status: Option<&'static str>,
}

impl Chats {
    pub fn user(&mut self, number: u32, name: &str) -> User {
        // Real ids do not fit 32 bits.
        let id = 5_000_000_000 + i64::from(number);
        self.users.insert(id);
        User {
            id: id.to_string(),
            name: name.to_owned(),
        }
    }

    pub fn group(&mut self, number: u32) -> Chat {
        let id = SUPERGROUP_BASE - 1000 - i64::from(number);
        self.rooms.entry(id).or_default();
        place(id, None)
    }

    pub fn direct(&mut self, user: &User) -> Chat {
        let id = number(&user.id);
        self.rooms.entry(id).or_default().first_name = Some(user.name.clone());
        place(id, None)
    }

    /// Topic 1 is General, which has no id on the wire.
    pub fn topic(&mut self, chat: &Chat, topic_number: u32) -> Chat {
        let (id, topic) = (number(&chat.id), i64::from(topic_number) + 10);
        self.rooms.entry(id).or_default().topics.insert(topic);
        place(id, Some(topic))
    }

    pub fn migrate(&mut self, chat: &Chat) -> Chat {
        let (old, new) = (number(&chat.id), number(&chat.id) - 5_000_000_000);
        self.rooms.entry(old).or_default().moved_to = Some(new);
        self.rooms.entry(new).or_default();
        place(new, None)
    }

    pub fn room(&mut self, chat: &Chat) -> &mut Room {
        self.rooms.entry(number(&chat.id)).or_default()
    }

    /// Checks that the bot may write there.
    pub fn writable(&self, id: i64, topic: Option<i64>) -> Result<Chat, Refusal> {
        self.reachable(id)?;
        self.check_right(id, "can_send_messages", "text messages")?;
        if topic.is_some_and(|topic| !self.rooms[&id].topics.contains(&topic)) {
            return Err(Refusal::new(400, "message thread not found"));
        }
        Ok(place(id, topic))
    }

    pub fn check_right(&self, id: i64, right: &str, what: &str) -> Result<(), Refusal> {
        match self.status_of_bot(id)? {
            "left" => Err(Refusal::new(
                403,
                "bot is not a member of the supergroup chat",
            )),
            "member" if self.rooms[&id].forbidden.contains(&right) => Err(Refusal::new(
                400,
                &format!("not enough rights to send {what} to the chat"),
            )),
            _ => Ok(()),
        }
    }

    pub fn status_of_bot(&self, id: i64) -> Result<&'static str, Refusal> {
        Ok(self.known(id)?.bot_status.unwrap_or("member"))
    }

    /// The chat as `getChat` gives it. Telegram answers even for a group that has moved.
    pub fn in_full(&self, id: i64) -> Result<Value, Refusal> {
        let (room, mut chat) = (self.known(id)?, self.describe(id));
        if room.moved_to.is_some() {
            chat["type"] = "group".into();
        }
        for right in ["can_send_messages", "can_send_documents"] {
            if room.first_name.is_none() {
                chat["permissions"][right] = (!room.forbidden.contains(&right)).into();
            }
        }
        Ok(chat)
    }

    fn known(&self, id: i64) -> Result<&Room, Refusal> {
        self.rooms
            .get(&id)
            .ok_or_else(|| Refusal::new(400, "chat not found"))
    }

    pub fn reachable(&self, id: i64) -> Result<(), Refusal> {
        let Some(room) = self.rooms.get(&id) else {
            return Err(if self.users.contains(&id) {
                Refusal::new(403, "bot can't initiate conversation with a user")
            } else {
                Refusal::new(400, "chat not found")
            });
        };
        if let Some(new) = room.moved_to {
            let refusal = Refusal::new(400, "group chat was upgraded to a supergroup chat");
            return Err(refusal.with(json!({"migrate_to_chat_id": new})));
        }
        Ok(())
    }

    /// A message with its id, sender, place and time, and no content yet. It must be stored.
    pub fn compose(&self, from: Value, chat: &Chat, at: Option<Timestamp>) -> Value {
        let mut message = json!({
            "message_id": FIRST_MESSAGE + self.messages.len() as i64,
            "from": from,
            "chat": self.describe(number(&chat.id)),
            "date": at.unwrap_or_else(now).seconds(),
        });
        if let Some(topic) = &chat.thread {
            message["message_thread_id"] = number(topic).into();
            message["is_topic_message"] = true.into();
        }
        message
    }

    pub fn store(&mut self, message: &Value) {
        let id = message["message_id"].as_i64().expect("a composed message");
        self.messages.insert(id, message.clone());
    }

    /// The message, unless it is in another chat or was deleted.
    pub fn message(&self, world: &World, chat: &str, id: i64) -> Option<&Value> {
        let message = self.messages.get(&id)?;
        let is_deleted = is_the_bots(message) && world.message(&id.to_string()).is_none();
        (message["chat"]["id"] == number(chat) && !is_deleted).then_some(message)
    }

    /// `message` as the bot gets it, given the message that it quotes.
    pub fn with_reply(mut message: Value, quoted: Option<Value>) -> Value {
        let chat = message["chat"].clone();
        if let Some(quoted) = quoted {
            if chat["type"] == "supergroup" && chat["is_forum"] != true {
                message["message_thread_id"] = quoted["message_id"].clone();
            }
            message["reply_to_message"] = quoted;
        } else if let Some(topic) = message.get("message_thread_id").cloned() {
            message["reply_to_message"] = json!({
                "message_id": topic, "message_thread_id": topic, "is_topic_message": true,
                "chat": chat, "date": 1_700_000_000,
                "from": {"id": 4, "is_bot": false, "first_name": "Owner"},
                "forum_topic_created": {"name": "Topic", "icon_color": 7_322_096},
            });
        }
        message
    }

    pub fn describe(&self, id: i64) -> Value {
        let room = self.rooms.get(&id).expect("a chat of this stand-in");
        match &room.first_name {
            Some(name) => json!({"id": id, "type": "private", "first_name": name}),
            None if room.topics.is_empty() => {
                json!({"id": id, "type": "supergroup", "title": "Team"})
            }
            None => json!({"id": id, "type": "supergroup", "title": "Team", "is_forum": true}),
        }
    }
}

pub fn is_the_bots(message: &Value) -> bool {
    message["from"]["id"] == BOT_ID
}

/// An id that this stand-in gave out.
pub fn number(id: &str) -> i64 {
    id.parse().expect("an id of this stand-in")
}

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

fn place(id: i64, topic: Option<i64>) -> Chat {
    Chat {
        id: id.to_string(),
        thread: topic.map(|topic| topic.to_string()),
        direct: id > 0,
    }
}
