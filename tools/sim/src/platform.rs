//! A chat platform: what its chats show, what people have sent, and the socket that it serves.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use askbridge_channel::{Backlog, Message, Outgoing, Posted, Press, Submission};
use askbridge_core::{Ask, Timestamp};
use tokio::sync::Notify;

use crate::world::lock;

/// The shared chats. A direct chat has its person's name.
pub const CHATS: [&str; 2] = ["first", "second"];
const MINUTE: Duration = Duration::from_secs(60);

pub struct Platform {
    pub name: &'static str,
    /// `Queue` is like Telegram, `History` like Slack and Discord, and `Pushed` like a relay.
    pub backlog: Backlog,
    /// Tells the listener that there is input, or that its socket has broken.
    pub news: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub shown: Vec<Card>,
    pub updates: Vec<Update>,
    /// The life of each socket. One that still carries input ends at `Timestamp::MAX`.
    pub sockets: Vec<Range<Timestamp>>,
    pub down_until: Timestamp,
    /// Calls to the first chat are slow until then.
    pub slow_until: Timestamp,
    /// When history was last asked for, or when its reader was told to ask again.
    pub read_at: Timestamp,
    reads: Vec<Timestamp>,
}

pub type Card = (Posted, Outgoing);

#[derive(Clone)]
pub struct Update {
    pub input: Input,
    pub at: Timestamp,
    /// Its index among the ledger's deeds.
    pub deed: usize,
    pub is_acknowledged: bool,
}

#[derive(Clone)]
pub enum Input {
    Message(Message),
    Press(Press),
    Submission(Submission),
}

impl Platform {
    pub fn new(name: &'static str, backlog: Backlog) -> Self {
        Self {
            name,
            backlog,
            news: Notify::new(),
            state: Mutex::default(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn cards(&self, ask: &Ask) -> Vec<Card> {
        let heading = format!("{} · ", ask.code);
        let is_its = |(_, shown): &&Card| shown.text.unstyled().starts_with(&heading);
        self.state().shown.iter().filter(is_its).cloned().collect()
    }

    /// Whether something that was sent at this time never came over a socket, and never will.
    pub fn has_only_in_history(&self, at: Timestamp) -> bool {
        let was_missed = |update: &Update| update.at == at && !update.is_acknowledged;
        self.backlog == Backlog::History && self.state().updates.iter().any(was_missed)
    }

    /// Whether one socket has been alive since this time, with no message left to pass on or to read.
    pub fn is_idle_since(&self, at: Timestamp) -> bool {
        let state = self.state();
        let is_waiting =
            |update: &Update| matches!(update.input, Input::Message(_)) && !update.is_acknowledged;
        state
            .sockets
            .last()
            .is_some_and(|socket| socket.start < at && socket.end == Timestamp::MAX)
            && state.read_at < at
            && (self.backlog == Backlog::History || !state.updates.iter().any(is_waiting))
    }

    /// Stops the socket from carrying anything more. Its listener is not told.
    pub fn cut_socket(&self, now: Timestamp) {
        if let Some(socket) = self.state().sockets.last_mut() {
            socket.end = socket.end.min(now);
        }
    }

    pub fn was_heard_at(&self, at: Timestamp) -> bool {
        let covers = |socket: &Range<Timestamp>| (socket.start..=socket.end).contains(&at);
        self.state().sockets.iter().any(covers)
    }

    /// Counts a read of history, or says how long the reader must wait.
    pub fn admit_read(&self, now: Timestamp, limit: usize) -> Result<(), Duration> {
        let State { reads, read_at, .. } = &mut *self.state();
        reads.retain(|at| now.since(*at) < MINUTE);
        if reads.len() >= limit {
            *read_at = reads[0] + MINUTE;
            return Err(read_at.since(now));
        }
        reads.push(now);
        Ok(())
    }
}

pub fn is_direct(chat: &str) -> bool {
    !CHATS.contains(&chat)
}
