//! A stand-in for Telegram's Bot API.

mod api;
mod chats;
mod client;
mod content;
mod describe;
mod files;
mod menu;
mod messages;
mod people;
mod photo;
mod queue;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use self::chats::Chats;
use self::people::Query;
use self::queue::{Interruption, Queue};
use crate::download::Hosted;
use crate::{Chat, Control, OpenForm, Say, Shown, StandIn, User, World, serve};

pub use self::client::split;

const BOT_ID: i64 = 7_466_000_001;
const BOT_USERNAME: &str = "askbridge_test_bot";
/// The part of the token that follows the bot's id.
const SECRET: &str = "stand-in-telegram-secret-not-a-real-token";

/// Telegram, with one bot whose privacy mode is off.
///
/// The bot may write to a user only once [`StandIn::direct_chat`] has been called for them, which
/// stands for their pressing Start. A fault on [`Call::Listen`](crate::Call::Listen) meets the next
/// poll, so follow it with [`StandIn::disconnect`] to end the one that is waiting.
///
/// People's clients turn typed markup into entities, split a long text, and make a message quote
/// any prompt that is still shown to its sender.
pub struct TelegramStandIn {
    platform: Arc<Platform>,
    url: String,
    _server: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Platform {
    world: World,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    chats: Chats,
    queue: Queue,
    queries: HashMap<String, Query>,
    /// The latest press or message, as an update without its id.
    last: Option<Value>,
    /// The message that each person's message quotes.
    quotes: HashMap<String, i64>,
    /// The prompts whose reply box was closed by hand.
    closed_prompts: HashSet<String>,
    /// The commands of each language's menu. The default menu has the empty code.
    menus: HashMap<String, Vec<(String, String)>>,
    /// People's files, by their ids.
    files: HashMap<String, Hosted>,
    privacy_mode: bool,
    has_webhook: bool,
    is_stopped: bool,
}

impl TelegramStandIn {
    pub async fn start() -> Self {
        let platform = Arc::new(Platform::default());
        let (url, server) = serve(|_| api::router(platform.clone())).await;
        Self {
            platform,
            url,
            _server: server,
        }
    }

    /// From now on the bot gets only commands and replies to its own messages from groups.
    /// It learns of this when it next connects.
    pub fn turn_on_privacy_mode(&self) {
        self.state().privacy_mode = true;
    }

    /// Gives the bot a webhook, which rules out polling.
    pub fn set_webhook(&self) {
        self.state().has_webhook = true;
    }

    /// Takes a right such as `can_send_messages` from the group's ordinary members.
    pub fn forbid(&self, chat: &Chat, right: &'static str) {
        self.state().chats.room(chat).forbidden.push(right);
    }

    /// `status` is `administrator`, `member` or `left`.
    pub fn set_bot_status(&self, chat: &Chat, status: &'static str) {
        self.state().chats.room(chat).bot_status = Some(status);
    }

    /// Moves a group to a new id, as an upgrade to a supergroup does.
    pub fn migrate(&self, chat: &Chat) -> Chat {
        self.state().chats.migrate(chat)
    }

    /// Numbers updates from 1 again, as Telegram may after a quiet week.
    pub fn restart_update_ids(&self) {
        self.state().queue.restart_ids();
    }

    /// Queues any object as an update, well-formed or not. It is left out of the recording.
    pub fn send_raw(&self, update: Value) {
        self.state().queue.push(update);
    }

    /// As [`StandIn::say`], with `fields` put into the message. A null takes a field out.
    pub fn say_with(&self, say: &Say, fields: &Value) -> String {
        people::say(self.world(), &mut self.state(), say, fields)
    }

    /// Gives a person's message this text, which may be the one that it has.
    pub fn edit(&self, chat: &Chat, id: &str, text: &str) {
        people::edit(self.world(), &mut self.state(), chat, id, text);
    }

    /// Closes the reply box that a prompt opened, so that messages no longer quote it.
    pub fn close_reply_box(&self, prompt: &Shown) {
        self.state().closed_prompts.insert(prompt.id.clone());
    }

    /// Makes the queued updates older, as if the bot had been away for this long.
    pub fn age_queue(&self, by: Duration) {
        self.state().queue.age(by);
    }

    /// The commands, with their descriptions, that a person with this language is offered.
    pub fn menu(&self, language: &str) -> Vec<(String, String)> {
        let menus = &self.state().menus;
        let menu = menus.get(language).or(menus.get(""));
        menu.cloned().unwrap_or_default()
    }

    /// How many updates no poll has confirmed yet.
    pub fn unconfirmed(&self) -> usize {
        self.state().queue.len()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.platform.state()
    }
}

#[async_trait]
impl StandIn for TelegramStandIn {
    fn world(&self) -> &World {
        &self.platform.world
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("platform", "telegram".to_owned()),
            ("token", token()),
            ("api_url", self.url.clone()),
        ]
    }

    fn secrets(&self) -> Vec<String> {
        vec![token(), SECRET.to_owned()]
    }

    fn user(&self, number: u32, name: &str) -> User {
        self.state().chats.user(number, name)
    }

    fn shared_chat(&self, number: u32) -> Chat {
        self.state().chats.group(number)
    }

    fn direct_chat(&self, user: &User) -> Chat {
        self.state().chats.direct(user)
    }

    fn thread(&self, chat: &Chat, number: u32) -> Chat {
        self.state().chats.topic(chat, number)
    }

    fn has_groups(&self) -> bool {
        false
    }

    fn group(&self, _: u32, _: &[&User]) -> String {
        panic!("Telegram has no user groups");
    }

    async fn press(&self, user: &User, message: &Shown, control: &Control) -> bool {
        let answered = people::press(self.world(), &mut self.state(), user, message, control);
        let answered = tokio::time::timeout(Duration::from_secs(3), answered).await;
        matches!(answered, Ok(Ok(())))
    }

    async fn submit(&self, _: &User, _: &OpenForm, _: &str) -> bool {
        panic!("Telegram has no forms");
    }

    fn say(&self, say: Say) -> String {
        self.say_with(&say, &Value::Null)
    }

    fn restore(&self, message: Shown) {
        self.state().chats.store(&message.raw);
        self.world().show(message);
    }

    fn repeat_last(&self) {
        people::repeat_last(self.world(), &mut self.state());
    }

    fn send_unknown(&self) {
        let from = json!({"id": 5, "is_bot": true, "first_name": "Someone"});
        let chat = json!({"id": -5, "type": "holodeck"});
        self.send_raw(json!({"hologram": {"from": from, "depth": 3}}));
        self.send_raw(json!({"message": {
            "message_id": 5, "date": 5, "from": from, "chat": chat, "scent": {"of": "pine"},
        }}));
        self.send_raw(json!({"message": ["not", "an", "object"]}));
        self.send_raw(json!({"callback_query": {"from": null, "data": 5}}));
    }

    fn disconnect(&self) {
        self.state().queue.interrupt(Interruption::Close);
    }

    fn go_silent(&self) {
        self.state().queue.interrupt(Interruption::Silence);
    }

    fn is_listening(&self) -> bool {
        self.state().queue.is_polled()
    }
}

/// Connections that are already open outlive the server's task.
impl Drop for TelegramStandIn {
    fn drop(&mut self) {
        self.state().is_stopped = true;
        self.disconnect();
    }
}

impl Platform {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An error response of the Bot API.
struct Refusal {
    code: u16,
    description: String,
    parameters: Option<Value>,
    /// The bot should have known better, whatever state the chat is in.
    is_violation: bool,
}

impl Refusal {
    fn new(code: u16, description: &str) -> Self {
        let prefix = match code {
            400 => "Bad Request: ",
            403 => "Forbidden: ",
            409 => "Conflict: ",
            429 => "Too Many Requests: ",
            _ => "",
        };
        Self {
            code,
            description: format!("{prefix}{description}"),
            parameters: None,
            is_violation: false,
        }
    }

    fn violation(description: &str) -> Self {
        Self {
            is_violation: true,
            ..Self::new(400, description)
        }
    }

    fn with(mut self, parameters: Value) -> Self {
        self.parameters = Some(parameters);
        self
    }
}

fn token() -> String {
    format!("{BOT_ID}:{SECRET}")
}

fn bot_user() -> Value {
    json!({"id": BOT_ID, "is_bot": true, "first_name": "askbridge", "username": BOT_USERNAME})
}
