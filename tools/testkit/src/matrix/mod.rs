//! A real Synapse, behind the interface of a stand-in.
//!
//! People call Synapse directly. The bot calls it through a proxy, which can cause faults.

pub mod homeserver;
mod proxy;
mod shown;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use axum::Router;
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio_util::task::AbortOnDropHandle;

use self::homeserver::{Login, fresh_id};
use crate::{Chat, Control, OpenForm, Say, SayKind, Shown, StandIn, User, World, serve};

const POLL_EVERY: Duration = Duration::from_millis(10);

/// A new bot, with people and rooms of its own, on the homeserver that all tests share.
pub struct Synapse {
    rooms: Arc<Rooms>,
    /// Owns the shared rooms.
    pub moderator: Login,
    url: String,
    _proxy: AbortOnDropHandle<()>,
}

struct Rooms {
    world: World,
    bot: Login,
    http: reqwest::Client,
    state: Mutex<State>,
    /// Each of the bot's syncs holds a receiver while it waits.
    interruptions: broadcast::Sender<Interruption>,
    first_token: OnceLock<String>,
}

#[derive(Default)]
struct State {
    users: HashMap<u32, User>,
    shared: HashMap<u32, String>,
    /// Each direct room, with its person, oldest first.
    direct: Vec<(String, String)>,
    /// Each room and person in it.
    joined: HashSet<(String, String)>,
    /// The room of each of the bot's messages.
    messages: HashMap<String, String>,
    redacted: HashSet<String>,
    /// The responses to the bot's syncs. Each new sync acknowledges those before it.
    syncs: Vec<String>,
    acknowledged_syncs: usize,
    /// The id of each reaction, by its user, message and emoji.
    reactions: HashMap<[String; 3], String>,
}

#[derive(Clone, Copy)]
enum Interruption {
    Disconnect,
    Silence,
    /// The sync starts again from the first token that the bot ever sent.
    Repeat,
}

impl Synapse {
    /// The bot is exempt from the rate limits, as the manual advises.
    pub async fn start() -> Self {
        let bot = Login::new_bot(&format!("bot-{}", fresh_id()));
        bot.set_exempt(true);
        let rooms = Arc::new(Rooms {
            world: World::default(),
            bot,
            http: homeserver::client(),
            state: Mutex::default(),
            interruptions: broadcast::Sender::new(4),
            first_token: OnceLock::new(),
        });
        let router = Router::new()
            .fallback(proxy::handle)
            .with_state(rooms.clone());
        let (url, _proxy) = serve(|_| router).await;
        Self {
            rooms,
            moderator: Login::new_person(&format!("person-{}", fresh_id()), "Moderator"),
            url,
            _proxy,
        }
    }

    pub fn bot(&self) -> &Login {
        &self.rooms.bot
    }

    /// The id of a chat's room. A direct chat is named by its person.
    pub fn room(&self, chat: &Chat) -> String {
        let state = self.rooms.state();
        let direct = state.direct.iter().rfind(|(_, user)| *user == chat.id);
        direct.map_or(&chat.id, |(room, _)| room).clone()
    }

    pub fn react(&self, user: &User, message: &Shown, emoji: &str) -> String {
        let relation = json!({"rel_type": "m.annotation", "event_id": message.id, "key": emoji});
        let (person, room) = self.enter(user, &message.chat);
        let id = person.send(&room, "m.reaction", json!({"m.relates_to": relation}), None);
        let key = [user.id.clone(), message.id.clone(), emoji.to_owned()];
        self.rooms.state().reactions.insert(key, id.clone());
        id
    }

    /// Takes a reaction back, and returns whether there was one.
    pub fn retract(&self, user: &User, message: &Shown, emoji: &str) -> bool {
        let key = [user.id.clone(), message.id.clone(), emoji.to_owned()];
        let id = self.rooms.state().reactions.remove(&key);
        id.inspect(|id| Login::person(&user.id).redact(&self.room(&message.chat), id))
            .is_some()
    }

    /// The emoji that the bot has put under a message, as the homeserver lists them.
    pub fn offered(&self, message: &Shown) -> Vec<String> {
        let (bot, room) = (self.bot(), self.room(&message.chat));
        let is_offer = |event: &&Value| {
            event["sender"] == *bot.user
                && event["type"] == "m.reaction"
                && event["content"]["m.relates_to"]["event_id"] == *message.id
        };
        let key = |event: &Value| homeserver::text(&event["content"]["m.relates_to"]["key"]);
        bot.history(&room)
            .iter()
            .filter(is_offer)
            .map(key)
            .collect()
    }

    /// Has a person join a chat if they are not in it, and returns them with its room's id.
    pub fn enter(&self, user: &User, chat: &Chat) -> (Login, String) {
        let (person, room) = (Login::person(&user.id), self.room(chat));
        let is_new = self
            .rooms
            .state()
            .joined
            .insert((room.clone(), user.id.clone()));
        if is_new {
            person.join(&room);
        }
        (person, room)
    }

    fn interrupt(&self, interruption: Interruption) {
        drop(self.rooms.interruptions.send(interruption));
    }
}

impl Rooms {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn chat(&self, room: &str, thread: Option<String>) -> Chat {
        let state = self.state();
        let direct = state.direct.iter().find(|(id, _)| id == room);
        Chat {
            id: direct.map_or(room, |(_, user)| user).to_owned(),
            thread,
            direct: direct.is_some(),
        }
    }

    fn accept_direct(&self, person: &Login, room: &str) {
        person.join(room);
        let (mut state, pair) = (self.state(), (room.to_owned(), person.user.clone()));
        state.joined.insert(pair.clone());
        state.direct.push(pair);
    }

    fn is_acknowledged(&self, event: &str) -> bool {
        let state = self.state();
        let syncs = &state.syncs[..state.acknowledged_syncs];
        syncs.iter().rev().any(|sync| sync.contains(event))
    }

    fn is_new_message(&self, room: &str, id: &str) -> bool {
        self.state()
            .messages
            .insert(id.to_owned(), room.to_owned())
            .is_none()
    }

    /// Removes from the homeserver what a test has deleted from the world.
    fn redact_deleted(&self) {
        let deleted = self.world.deleted();
        for id in deleted {
            let mut state = self.state();
            if state.redacted.insert(id.clone()) {
                self.bot.redact(&state.messages[&id], &id);
            }
        }
    }
}

#[async_trait]
impl StandIn for Synapse {
    fn world(&self) -> &World {
        &self.rooms.world
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("platform", "matrix".to_owned()),
            ("url", self.url.clone()),
            ("token", self.bot().token.clone()),
        ]
    }

    fn secrets(&self) -> Vec<String> {
        vec![self.bot().token.clone()]
    }

    fn user(&self, number: u32, name: &str) -> User {
        let new = || User {
            id: Login::new_person(&format!("person-{number}-{}", fresh_id()), name).user,
            name: name.to_owned(),
        };
        self.rooms
            .state()
            .users
            .entry(number)
            .or_insert_with(new)
            .clone()
    }

    fn shared_chat(&self, number: u32) -> Chat {
        let new = || {
            let room = self.moderator.create_room(json!({"preset": "public_chat"}));
            self.bot().join(&room);
            room
        };
        Chat {
            id: self
                .rooms
                .state()
                .shared
                .entry(number)
                .or_insert_with(new)
                .clone(),
            ..Chat::default()
        }
    }

    /// The room is made as if the bot had written to the person before.
    fn direct_chat(&self, user: &User) -> Chat {
        let chat = Chat {
            id: user.id.clone(),
            thread: None,
            direct: true,
        };
        if self.room(&chat) == chat.id {
            let settings =
                json!({"preset": "private_chat", "is_direct": true, "invite": [user.id]});
            let room = self.bot().create_room(settings);
            self.rooms.accept_direct(&Login::person(&user.id), &room);
            let direct = self.rooms.state().direct.clone();
            let list = direct.into_iter().map(|(room, user)| (user, json!([room])));
            let path = ["user", &self.bot().user, "account_data", "m.direct"];
            self.bot().put(&path, Value::Object(list.collect()));
        }
        chat
    }

    fn thread(&self, chat: &Chat, number: u32) -> Chat {
        let root = json!({"msgtype": "m.notice", "body": format!("Thread {number}")});
        Chat {
            thread: Some(self.moderator.send(&chat.id, "m.room.message", root, None)),
            ..chat.clone()
        }
    }

    fn has_groups(&self) -> bool {
        false
    }

    fn group(&self, _: u32, _: &[&User]) -> String {
        panic!("Matrix has no groups")
    }

    /// A tap on one's own reaction removes it. Only a tick is meant to stay removed.
    async fn press(&self, user: &User, message: &Shown, control: &Control) -> bool {
        if self.retract(user, message, &control.payload) && control.value.is_some() {
            return true;
        }
        let id = self.react(user, message, &control.payload);
        let acknowledged = async {
            while !self.rooms.is_acknowledged(&id) {
                tokio::time::sleep(POLL_EVERY).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(3), acknowledged)
            .await
            .is_ok()
    }

    async fn submit(&self, _: &User, _: &OpenForm, _: &str) -> bool {
        panic!("Matrix has no forms")
    }

    fn say(&self, say: Say) -> String {
        let (person, room) = self.enter(&say.user, &say.chat);
        let mut content = json!({"msgtype": "m.text", "body": say.text});
        match &say.files[..] {
            [] => {}
            [file] => {
                content = json!({
                    "msgtype": if file.name.ends_with(".jpg") { "m.image" } else { "m.file" },
                    "body": if say.text.is_empty() { &file.name } else { &say.text },
                    "filename": file.name,
                    "url": person.upload(&file.content),
                    "info": {"size": file.content.len()},
                })
            }
            _ => panic!("a message on Matrix has one file at most"),
        }
        match (say.in_thread_of.or(say.chat.thread), say.quote) {
            (Some(root), quote) => {
                content["m.relates_to"] = json!({
                    "rel_type": "m.thread", "event_id": root, "is_falling_back": quote.is_none(),
                    "m.in_reply_to": {"event_id": quote.as_ref().unwrap_or(&root)},
                })
            }
            (None, Some(quote)) => {
                content["m.relates_to"] = json!({"m.in_reply_to": {"event_id": quote}})
            }
            (None, None) => {}
        }
        let send = |kind, content| person.send(&room, kind, content, say.at.map(|at| at.millis()));
        match say.kind {
            SayKind::Text => send("m.room.message", content),
            SayKind::Media => send("m.sticker", content),
            SayKind::FromBot | SayKind::Edit => {
                // A notice is never read, so only the edit of it reaches the bridge.
                content["msgtype"] = "m.notice".into();
                let id = send("m.room.message", content);
                if say.kind == SayKind::Edit {
                    let edit = json!({
                        "msgtype": "m.text", "body": format!("* {}", say.text),
                        "m.new_content": {"msgtype": "m.text", "body": say.text},
                        "m.relates_to": {"rel_type": "m.replace", "event_id": id},
                    });
                    send("m.room.message", edit);
                }
                id
            }
            SayKind::Forward | SayKind::Anonymous => panic!("Matrix marks no such message"),
        }
    }

    fn restore(&self, _: Shown) {
        panic!("a real homeserver takes no message under a given id")
    }

    /// Delivers all that has happened since the bot first listened, once more.
    fn repeat_last(&self) {
        let interruptions = self.rooms.interruptions.clone();
        tokio::spawn(async move {
            while interruptions.send(Interruption::Repeat).is_err() {
                tokio::time::sleep(POLL_EVERY).await;
            }
        });
    }

    fn send_unknown(&self) {
        let room = self.shared_chat(1).id;
        // Synapse takes this, and inside a sync it is deeper than serde_json will read.
        let deep = (0..123).fold(json!(1), |inner, _| json!([inner]));
        let quoting = |id: String| {
            let relation = json!({"m.in_reply_to": {"event_id": id}});
            json!({"msgtype": "m.text", "body": "hello", "m.relates_to": relation})
        };
        for (kind, content) in [
            ("org.example.unknown", json!({"deep": deep})),
            (
                "m.room.message",
                json!({"msgtype": "org.example.unknown", "body": "1"}),
            ),
            (
                "m.room.message",
                json!({"msgtype": "m.image", "body": "1", "url": 7, "deep": deep}),
            ),
            (
                "m.room.message",
                quoting(format!("${}", "a".repeat(20_000))),
            ),
            ("m.room.message", quoting("$a\0b".to_owned())),
            ("m.room.encrypted", json!({})),
            ("m.reaction", json!({"m.relates_to": {"key": []}})),
        ] {
            self.moderator.send(&room, kind, content, None);
        }
    }

    fn disconnect(&self) {
        self.interrupt(Interruption::Disconnect);
    }

    fn go_silent(&self) {
        self.interrupt(Interruption::Silence);
    }

    fn is_listening(&self) -> bool {
        self.rooms.interruptions.receiver_count() > 0
    }
}
