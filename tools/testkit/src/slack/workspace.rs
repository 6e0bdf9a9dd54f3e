//! Users, chats and their history.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use askbridge_core::Timestamp;
use serde_json::{Value, json};

use super::TICKET;
use super::files::Pending;
use super::read_limit::ReadLimit;
use super::scopes::Scopes;
use crate::download::Hosted;
use crate::{Chat, OpenForm, User};

#[derive(Default)]
pub struct Workspace {
    pub names: HashMap<String, String>,
    chats: HashMap<String, Conversation>,
    pub scopes: Scopes,
    pub groups: HashMap<String, Vec<String>>,
    /// Files that are not shared yet, by their ids.
    pub uploads: HashMap<String, Pending>,
    /// People's files, by their ids.
    pub files: HashMap<String, Hosted>,
    pub hides_files: bool,
    pub file_delay: Duration,
    pub read_limit: ReadLimit,
    pub markup_error: Option<&'static str>,
    /// The forms that stay open after the bot refused them, by user.
    pub kept_forms: HashMap<String, OpenForm>,
    pub triggers: HashMap<String, Trigger>,
    /// The messages that were posted with link previews on.
    pub unfurling: HashSet<String>,
    /// Every `ts` so far, in microseconds, so that ids are unique across chats.
    used: HashSet<u64>,
    latest: u64,
}

#[derive(Default)]
struct Conversation {
    /// The person in a direct chat.
    person: Option<String>,
    left: HashSet<String>,
    /// The chat's own messages under `None`, and each thread's replies under its `ts`.
    lists: HashMap<Option<String>, BTreeMap<u64, Value>>,
    thread_of: HashMap<String, Option<String>>,
}

pub struct Trigger {
    pub user: String,
    pub chat: Chat,
    pub issued: Instant,
    pub used: bool,
}

impl Workspace {
    /// Returns the user's direct chat with the bot.
    pub fn add_user(&mut self, user: &User) -> Chat {
        self.names.insert(user.id.clone(), user.name.clone());
        let id = format!("D{}", &user.id[1..]);
        self.chats.entry(id.clone()).or_default().person = Some(user.id.clone());
        self.chat(&id).expect("just added")
    }

    pub fn add_channel(&mut self, number: u32) -> Chat {
        let id = format!("C{number:08}");
        self.chats.entry(id.clone()).or_default();
        self.chat(&id).expect("just added")
    }

    /// A thread is an old message that has a reply.
    pub fn add_thread(&mut self, chat: &Chat, number: u32) -> Chat {
        let seconds = 1_000_000_000 + u64::from(number % 500_000_000);
        let root = format!("{seconds}.000100");
        let old = |ts: &str| json!({"type": "message", "user": "UFOUNDER", "text": "…", "ts": ts});
        let mut reply = old(&format!("{seconds}.000200"));
        reply["thread_ts"] = root.as_str().into();
        self.store(&chat.id, old(&root));
        self.store(&chat.id, reply);
        Chat {
            thread: Some(root),
            ..chat.clone()
        }
    }

    pub fn chat(&self, id: &str) -> Option<Chat> {
        self.chats.get(id).map(|conversation| Chat {
            id: id.to_owned(),
            thread: None,
            direct: conversation.person.is_some(),
        })
    }

    pub fn direct_chat_of(&self, user: &str) -> Option<Chat> {
        self.names.get(user)?;
        self.chat(&format!("D{}", &user[1..]))
    }

    pub fn person_in(&self, chat: &str) -> Option<String> {
        self.chats.get(chat)?.person.clone()
    }

    pub fn leave(&mut self, user: &str, chat: &str) {
        let conversation = self.chats.get_mut(chat).expect("a known chat");
        conversation.left.insert(user.to_owned());
    }

    pub fn is_member(&self, user: &str, chat: &str) -> bool {
        self.names.contains_key(user)
            && self.chats.get(chat).is_some_and(|chat| {
                !chat.left.contains(user) && chat.person.as_ref().is_none_or(|only| only == user)
            })
    }

    pub fn new_ts(&mut self, at: Option<Timestamp>) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let now = now.expect("a clock after 1970").as_micros() as u64;
        let mut micros = match at {
            Some(at) => at.millis().unsigned_abs() * 1000,
            None => now.max(self.latest),
        };
        while !self.used.insert(micros) {
            micros += 1;
        }
        if at.is_none() {
            self.latest = micros;
        }
        format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
    }

    /// Adds a message to history, or replaces the one with its `ts`.
    pub fn store(&mut self, chat: &str, message: Value) {
        let conversation = self.chats.entry(chat.to_owned()).or_default();
        let ts = message["ts"].as_str().expect("a ts").to_owned();
        let thread = message["thread_ts"].as_str().map(str::to_owned);
        let list = conversation.lists.entry(thread.clone()).or_default();
        list.insert(micros(&ts).expect("a valid ts"), message);
        conversation.thread_of.insert(ts, thread);
    }

    pub fn message(&self, chat: &str, ts: &str) -> Option<&Value> {
        let thread = self.chats.get(chat)?.thread_of.get(ts)?;
        self.list(chat, thread.as_deref())?.get(&micros(ts)?)
    }

    pub fn list(&self, chat: &str, thread: Option<&str>) -> Option<&BTreeMap<u64, Value>> {
        self.chats.get(chat)?.lists.get(&thread.map(str::to_owned))
    }

    /// Threads do not nest: a reply to a reply joins its thread.
    pub fn root_of(&self, chat: &str, ts: &str) -> String {
        let parent = self.message(chat, ts).and_then(|m| m["thread_ts"].as_str());
        parent.unwrap_or(ts).to_owned()
    }

    /// A message that has replies gives its own `ts` as `thread_ts`.
    pub fn with_thread_marks(&self, chat: &str, message: &Value) -> Value {
        let mut marked = message.clone();
        if let Some(replies) = self.list(chat, message["ts"].as_str()) {
            marked["thread_ts"] = message["ts"].clone();
            marked["reply_count"] = replies.len().into();
        }
        marked
    }

    pub fn issue_trigger(&mut self, user: &str, chat: &Chat) -> String {
        let id = format!("{TICKET}.trigger.{}", self.triggers.len());
        let trigger = Trigger {
            user: user.to_owned(),
            chat: chat.clone(),
            issued: Instant::now(),
            used: false,
        };
        self.triggers.insert(id.clone(), trigger);
        id
    }
}

pub fn micros(ts: &str) -> Option<u64> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, "0"));
    let scale = 10u64.pow(6u32.checked_sub(fraction.len().try_into().ok()?)?);
    let whole = seconds.parse::<u64>().ok()?.checked_mul(1_000_000)?;
    whole.checked_add(fraction.parse::<u64>().ok()? * scale)
}
