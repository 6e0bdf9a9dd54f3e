//! What the engine knows about one connection while it runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::Adapter;
use askbridge_core::Timestamp;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::pace::Gate;
use crate::standing::Standing;
use crate::{ConnectionSettings, lock};

/// The longest that input waits for a call to return, well inside a platform's three seconds.
pub const REVEAL_WAIT: Duration = Duration::from_secs(2);
pub const CONNECTING: &str = "connecting";

pub struct Connection {
    pub name: String,
    pub adapter: Arc<dyn Adapter>,
    pub paced: bool,
    pub gate: Gate,
    /// Asks the listener to drop its socket, which a sleep has probably killed.
    pub restart: Notify,
    /// Asks the listener to read the chats' history again.
    pub recheck: Notify,
    /// Cancelled when it leaves the configuration, or another takes its name.
    pub retired: CancellationToken,
    /// `None` where the store has no other nodes.
    pub standing: Option<Standing>,
    state: Mutex<State>,
    /// By chat: a call in flight that is showing people a new question.
    reveals: Mutex<HashMap<String, CancellationToken>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub receiving: bool,
    /// Why it cannot receive.
    pub error: Option<String>,
}

struct State {
    health: Health,
    /// Since when there may be replies that the engine has not read.
    behind_since: Option<Timestamp>,
    /// Counts each falling behind, so that a catch-up begun before one does not count after it.
    gaps: u64,
}

/// Held while a call that shows a new question is made and recorded.
pub struct Reveal<'a> {
    connection: &'a Connection,
    chat: String,
}

impl Connection {
    pub fn new(settings: ConnectionSettings, standing: Option<Standing>, now: Timestamp) -> Self {
        let pace = settings.adapter.capabilities().connection_pace;
        Self {
            name: settings.name,
            adapter: settings.adapter,
            paced: settings.pace,
            gate: Gate::new(settings.pace.then_some(pace)),
            restart: Notify::new(),
            recheck: Notify::new(),
            retired: CancellationToken::new(),
            standing,
            state: Mutex::new(State {
                health: Health::down(CONNECTING),
                behind_since: Some(now),
                gaps: 0,
            }),
            reveals: Mutex::default(),
        }
    }

    /// When this node became the one that makes the calls. `None` if it is not that one.
    pub fn reign(&self) -> Option<Timestamp> {
        self.standing
            .as_ref()
            .map_or(Some(Timestamp::EPOCH), Standing::reign)
    }

    /// Of this node's listener, or of the leader's where only that one listens.
    pub fn health(&self) -> Health {
        let standing = self
            .standing
            .as_ref()
            .filter(|_| !self.adapter.listens_on_every_node());
        standing
            .and_then(Standing::leader_health)
            .unwrap_or_else(|| self.own_health())
    }

    /// Since when the store has been there for this connection, and its leader with it.
    pub fn steady_since(&self, now: Timestamp) -> Timestamp {
        self.standing
            .as_ref()
            .map_or(Timestamp::EPOCH, |standing| standing.steady_since(now))
    }

    /// Since when a reply sent by `deadline` may be unread, here or at the leader.
    pub fn unread_since(&self, deadline: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let listens = self.reign().is_some() || self.adapter.listens_on_every_node();
        let here = self.behind_since().filter(|_| listens);
        let there = self
            .standing
            .as_ref()
            .and_then(|standing| standing.leader_behind_since(deadline, now));
        here.max(there)
            .map(|since| since.max(self.steady_since(now)))
    }

    pub fn own_health(&self) -> Health {
        lock(&self.state).health.clone()
    }

    pub fn behind_since(&self) -> Option<Timestamp> {
        lock(&self.state).behind_since
    }

    /// Returns what [`Self::caught_up`] needs.
    pub fn connected(&self, now: Timestamp) -> u64 {
        let mut state = lock(&self.state);
        state.health = Health {
            receiving: true,
            error: None,
        };
        state.behind_since = Some(now);
        state.gaps
    }

    pub fn caught_up(&self, gaps: u64) {
        let mut state = lock(&self.state);
        if state.gaps == gaps {
            state.behind_since = None;
        }
    }

    /// Returns whether this is news.
    pub fn lost(&self, reason: &str, now: Timestamp) -> bool {
        let mut state = lock(&self.state);
        state.behind_since.get_or_insert(now);
        std::mem::replace(&mut state.health, Health::down(reason)) != state.health
    }

    /// Only a catch-up that begins after this can end it.
    pub fn fall_behind(&self, now: Timestamp) {
        let mut state = lock(&self.state);
        state.behind_since = Some(now);
        state.gaps += 1;
    }

    pub fn reconnect(&self, now: Timestamp) {
        self.fall_behind(now);
        self.restart.notify_one();
    }

    pub fn reread(&self, now: Timestamp) {
        self.fall_behind(now);
        self.recheck.notify_one();
    }

    pub fn reveal(&self, chat: &str) -> Reveal<'_> {
        lock(&self.reveals).insert(chat.to_owned(), CancellationToken::new());
        Reveal {
            connection: self,
            chat: chat.to_owned(),
        }
    }

    /// A reply can overtake the response to the call that showed its question. This waits for that
    /// one call, never for the queue, and returns false if it is still in flight.
    pub async fn revealed(&self, chat: &str) -> bool {
        let Some(done) = lock(&self.reveals).get(chat).cloned() else {
            return true;
        };
        tokio::time::timeout(REVEAL_WAIT, done.cancelled())
            .await
            .is_ok()
    }
}

impl Health {
    /// Whether its first attempt is still under way.
    pub fn is_connecting(&self) -> bool {
        self.error.as_deref() == Some(CONNECTING)
    }

    fn down(reason: &str) -> Self {
        Self {
            receiving: false,
            error: Some(reason.to_owned()),
        }
    }
}

impl Drop for Reveal<'_> {
    fn drop(&mut self) {
        if let Some(done) = lock(&self.connection.reveals).remove(&self.chat) {
            done.cancel();
        }
    }
}
