//! A lean Telegram, with one person who presses the first button of each card.
//!
//! testkit's stand-in checks every rule and records every request, which would be what got measured.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::any;
use axum::serve::ListenerExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Notify, oneshot};

pub const TOKEN: &str = "7000:benchmark";
pub const PERSON: i64 = 1001;
/// Above the ids of the cards in a filled store.
const FIRST_MESSAGE: u64 = 100_000_000;
const BOT: &str = r#"{"id":7000,"is_bot":true,"first_name":"Bench","username":"bench_bot","can_read_all_group_messages":true}"#;
/// The most that Telegram gives to one poll.
const BATCH: usize = 100;

#[derive(Clone)]
pub struct Telegram {
    pub url: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    chats: Mutex<Chats>,
    arrived: Notify,
}

#[derive(Default)]
struct Chats {
    messages: u64,
    questions: u64,
    expected: HashMap<u64, oneshot::Sender<Card>>,
    open: HashMap<u64, oneshot::Sender<()>>,
    /// The id of the first one in `updates`.
    confirmed: u64,
    updates: VecDeque<String>,
    polls: u64,
}

pub struct Card {
    message: String,
    first_button: Value,
    /// Fires at the edit that takes its buttons away.
    pub closed: oneshot::Receiver<()>,
}

impl Telegram {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let telegram = Self {
            url: format!("http://{}", listener.local_addr()?),
            shared: Arc::default(),
        };
        let router = Router::new().route("/{bot}/{method}", any(call));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, router.with_state(telegram.clone())).into_future());
        Ok(telegram)
    }

    /// A new question, and the card that will show it.
    pub fn expect(&self) -> (String, oneshot::Receiver<Card>) {
        let (mut chats, (sender, card)) = (self.chats(), oneshot::channel());
        chats.questions += 1;
        let number = chats.questions;
        chats.expected.insert(number, sender);
        (format!("Where should build {number} go first?"), card)
    }

    pub fn press(&self, card: &Card) -> Instant {
        let (message, data) = (&card.message, &card.first_button);
        self.emit(|id| {
            let from = person();
            format!(
                r#""callback_query":{{"id":"{id}","from":{from},"message":{message},"chat_instance":"1","data":{data}}}"#
            )
        })
    }

    pub fn say(&self, chat: i64, text: &str) -> Instant {
        let id = self.chats().next_message();
        let message = message(id, &json!(chat), &person(), &json!(text));
        self.emit(|_| format!(r#""message":{message}"#))
    }

    pub fn polls(&self) -> u64 {
        self.chats().polls
    }

    /// How many messages have been sent.
    pub fn messages(&self) -> u64 {
        self.chats().messages
    }

    fn emit(&self, update: impl FnOnce(u64) -> String) -> Instant {
        let mut chats = self.chats();
        let id = chats.confirmed + chats.updates.len() as u64 + 1;
        let update = format!(r#"{{"update_id":{id},{}}}"#, update(id));
        chats.updates.push_back(update);
        self.shared.arrived.notify_waiters();
        Instant::now()
    }

    async fn poll(&self, request: &Value) -> String {
        let hold = Duration::from_secs(request["timeout"].as_u64().unwrap_or(0));
        let arrived = self.shared.arrived.notified();
        let is_empty = {
            let mut chats = self.chats();
            chats.polls += 1;
            let offset = request["offset"].as_u64().unwrap_or(0);
            while chats.confirmed + 1 < offset && chats.updates.pop_front().is_some() {
                chats.confirmed += 1;
            }
            chats.updates.is_empty()
        };
        if is_empty && !hold.is_zero() {
            drop(tokio::time::timeout(hold, arrived).await);
        }
        let chats = self.chats();
        let batch: Vec<&str> = chats.updates.iter().take(BATCH).map(|u| &**u).collect();
        format!("[{}]", batch.join(","))
    }

    fn post(&self, request: &Value) -> String {
        let mut chats = self.chats();
        let id = chats.next_message();
        let message = message(id, &request["chat_id"], BOT, &request["text"]);
        let number = request["text"]
            .as_str()
            .and_then(|text| text.split_once("build ")?.1.split(' ').next()?.parse().ok());
        if let Some(expected) = number.and_then(|number| chats.expected.remove(&number)) {
            let (close, closed) = oneshot::channel();
            chats.open.insert(id, close);
            drop(expected.send(Card {
                message: message.clone(),
                first_button: first_button(request).clone(),
                closed,
            }));
        }
        message
    }

    fn edit(&self, request: &Value) -> String {
        let id = request["message_id"].as_u64().unwrap_or(0);
        if first_button(request).is_null()
            && let Some(close) = self.chats().open.remove(&id)
        {
            close.send(()).ok();
        }
        message(id, &request["chat_id"], BOT, &request["text"])
    }

    fn chats(&self) -> MutexGuard<'_, Chats> {
        self.shared
            .chats
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Chats {
    fn next_message(&mut self) -> u64 {
        self.messages += 1;
        FIRST_MESSAGE + self.messages
    }
}

async fn call(
    State(telegram): State<Telegram>,
    Path((_, method)): Path<(String, String)>,
    body: Bytes,
) -> impl IntoResponse {
    let request = serde_json::from_slice(&body).unwrap_or_default();
    let result = match method.to_ascii_lowercase().as_str() {
        "getme" => BOT.to_owned(),
        "getupdates" => telegram.poll(&request).await,
        "sendmessage" => telegram.post(&request),
        "editmessagetext" => telegram.edit(&request),
        _ => "true".to_owned(),
    };
    let body = format!(r#"{{"ok":true,"result":{result}}}"#);
    ([(CONTENT_TYPE, "application/json")], body)
}

/// Each agent's group.
pub fn chat(number: usize) -> i64 {
    -1_001_000 - number as i64
}

fn first_button(request: &Value) -> &Value {
    &request["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
}

fn person() -> String {
    format!(r#"{{"id":{PERSON},"is_bot":false,"first_name":"Ana"}}"#)
}

fn message(id: u64, chat: &Value, from: &str, text: &Value) -> String {
    let chat = chat.as_str().map_or(chat.to_string(), str::to_owned);
    let date = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |t| t.as_secs());
    format!(
        r#"{{"message_id":{id},"from":{from},"chat":{{"id":{chat},"type":"supergroup","title":"Ops"}},"date":{date},"text":{text}}}"#
    )
}
