//! What the engine knows about one connection while it runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::{Adapter, Capabilities};
use askbridge_core::{Place, Timestamp};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::ConnectionSettings;
use crate::cluster::Leadership;
use crate::support::{Pacer, lock};

/// The longest that input waits for a post to return. It is well inside the three seconds that a
/// platform allows for an acknowledgement.
pub const POST_WAIT: Duration = Duration::from_secs(2);
pub const CONNECTING: &str = "connecting";

pub struct Connection {
    name: String,
    adapter: Arc<dyn Adapter>,
    is_paced: bool,
    pacer: Pacer,
    /// Asks the listener to drop its socket, which a sleep has probably killed.
    reconnect: Notify,
    /// Asks the listener to read the chats' history again.
    reread: Notify,
    /// Cancelled when the connection leaves the configuration, or another takes its name.
    retired: CancellationToken,
    /// `None` where the store has no other nodes.
    leadership: Option<Leadership>,
    state: Mutex<State>,
    /// For each chat, the call in flight that is showing people a new question.
    posts: Mutex<HashMap<String, CancellationToken>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub receiving: bool,
    /// Why the connection cannot receive, if it cannot.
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
pub struct PostInFlight<'a> {
    connection: &'a Connection,
    chat: String,
}

impl Connection {
    pub fn new(
        settings: ConnectionSettings,
        leadership: Option<Leadership>,
        now: Timestamp,
    ) -> Self {
        let pace = settings.adapter.capabilities().connection_pace;
        Self {
            name: settings.name,
            adapter: settings.adapter,
            is_paced: settings.pace,
            pacer: Pacer::new(settings.pace.then_some(pace)),
            reconnect: Notify::new(),
            reread: Notify::new(),
            retired: CancellationToken::new(),
            leadership,
            state: Mutex::new(State {
                health: Health::down(CONNECTING),
                behind_since: Some(now),
                gaps: 0,
            }),
            posts: Mutex::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn adapter(&self) -> &dyn Adapter {
        &*self.adapter
    }

    pub fn capabilities(&self) -> Capabilities {
        self.adapter.capabilities()
    }

    /// Paces the calls to all of the connection's chats together.
    pub fn pacer(&self) -> &Pacer {
        &self.pacer
    }

    /// Makes a pacer for the calls to one chat.
    pub fn chat_pacer(&self, chat: &str) -> Pacer {
        let pace = (self.capabilities().chat_pace)(&Place::chat(chat));
        Pacer::new(self.is_paced.then_some(pace))
    }

    pub fn leadership(&self) -> Option<&Leadership> {
        self.leadership.as_ref()
    }

    pub(super) fn retire(&self) {
        self.retired.cancel();
    }

    pub fn is_retired(&self) -> bool {
        self.retired.is_cancelled()
    }

    /// Runs `future` until it ends or the connection is retired.
    pub async fn until_retired(&self, future: impl Future) {
        self.retired.run_until_cancelled(future).await;
    }

    /// When this node became the one that makes the calls, or `None` if it is not that node.
    pub fn leading_since(&self) -> Option<Timestamp> {
        self.leadership
            .as_ref()
            .map_or(Some(Timestamp::EPOCH), Leadership::leading_since)
    }

    /// The health of this node's listener, or of the leader's where only the leader listens.
    pub fn health(&self) -> Health {
        let note = self.leadership().and_then(Leadership::leader_note);
        match note.filter(|_| !self.adapter.listens_on_every_node()) {
            Some(note) => Health {
                receiving: note.error.is_none(),
                error: note.error,
            },
            None => self.own_health(),
        }
    }

    /// Since when the store has been there for this connection, and its leader with it.
    pub fn steady_since(&self, now: Timestamp) -> Timestamp {
        self.leadership
            .as_ref()
            .map_or(Timestamp::EPOCH, |leadership| leadership.steady_since(now))
    }

    /// Since when a reply sent by `deadline` may be unread, here or at the leader.
    pub fn unread_since(&self, deadline: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let listens = self.leading_since().is_some() || self.adapter.listens_on_every_node();
        let here = self.behind_since().filter(|_| listens);
        let there = self
            .leadership
            .as_ref()
            .and_then(|leadership| leadership.leader_behind_since(deadline, now));
        here.max(there)
            .map(|since| since.max(self.steady_since(now)))
    }

    pub fn own_health(&self) -> Health {
        lock(&self.state).health.clone()
    }

    pub fn behind_since(&self) -> Option<Timestamp> {
        lock(&self.state).behind_since
    }

    /// Marks the connection as receiving. Returns the count of gaps, for [`Self::caught_up`].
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

    /// Marks the connection as down, and returns whether that or its reason is new.
    pub fn lost(&self, reason: &str, now: Timestamp) -> bool {
        let mut state = lock(&self.state);
        state.behind_since.get_or_insert(now);
        std::mem::replace(&mut state.health, Health::down(reason)) != state.health
    }

    /// Records a gap in what was heard. Only a catch-up that begins after this call can close it.
    pub fn fall_behind(&self, now: Timestamp) {
        let mut state = lock(&self.state);
        state.behind_since = Some(now);
        state.gaps += 1;
    }

    pub fn reconnect(&self, now: Timestamp) {
        self.fall_behind(now);
        self.reconnect.notify_one();
    }

    pub fn reread(&self, now: Timestamp) {
        self.fall_behind(now);
        self.reread.notify_one();
    }

    pub async fn reconnect_requested(&self) {
        self.reconnect.notified().await;
    }

    pub async fn reread_requested(&self) {
        self.reread.notified().await;
    }

    /// Makes input from `chat` wait until the returned guard is dropped.
    pub fn begin_post(&self, chat: &str) -> PostInFlight<'_> {
        lock(&self.posts).insert(chat.to_owned(), CancellationToken::new());
        PostInFlight {
            connection: self,
            chat: chat.to_owned(),
        }
    }

    /// Waits for this node's post to `chat`, and returns false if it is still in flight.
    pub(super) async fn wait_for_own_post(&self, chat: &str) -> bool {
        let Some(done) = lock(&self.posts).get(chat).cloned() else {
            return true;
        };
        tokio::time::timeout(POST_WAIT, done.cancelled())
            .await
            .is_ok()
    }
}

impl Health {
    /// Whether the first attempt to connect is still under way.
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

impl Drop for PostInFlight<'_> {
    fn drop(&mut self) {
        if let Some(done) = lock(&self.connection.posts).remove(&self.chat) {
            done.cancel();
        }
    }
}
