//! What the engine knows about one connection while it runs.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::{Adapter, Capabilities, ChannelError, ErrorKind};
use askbridge_core::{AskId, Place, Timestamp, limits};
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::ConnectionSettings;
use super::sends::Sends;
use crate::cluster::{Leadership, Sending};
use crate::support::{Pacer, lock};

/// How long after a post began input still waits for it. It is well inside the three seconds that a
/// platform allows for an acknowledgement.
pub const POST_WAIT: Duration = Duration::from_secs(2);
pub const CONNECTING: &str = "connecting";

pub struct Connection {
    name: String,
    adapter: Arc<dyn Adapter>,
    is_paced: bool,
    /// When it replaced a connection of the same name, if it did.
    changed_at: Option<Instant>,
    /// When each chat was added to a binding, for those that a reload has just added.
    new_chats: Mutex<HashMap<String, Instant>>,
    pacer: Pacer,
    /// Paces the reads of history.
    read_pacer: Pacer,
    /// Tells the reader that its lane may have a new job.
    reads_due: Notify,
    /// The same for the lane of downloads.
    downloads_due: Notify,
    /// Asks the listener to read the chats' history again.
    reread: Notify,
    /// Cancelled when the connection leaves the configuration, or another takes its name.
    retired: CancellationToken,
    /// `None` where the store has no other nodes.
    leadership: Option<Leadership>,
    health: Mutex<Health>,
    sends: Sends,
    /// When input was last lost, or may have been, while the connection stayed up.
    missed_input_at: Mutex<Option<Instant>>,
    /// The asks on which a press or a form could not be recorded.
    unrecorded: Mutex<HashSet<AskId>>,
    /// For each chat, the call in flight that is showing people a new question.
    posts: Mutex<HashMap<String, (Instant, CancellationToken)>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub receiving: bool,
    /// Why the connection cannot receive, if it cannot.
    pub error: Option<String>,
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
        is_replacement: bool,
    ) -> Self {
        let capabilities = settings.adapter.capabilities();
        let pacer = |pace| Pacer::new(settings.pace.then_some(pace));
        Self {
            pacer: pacer(capabilities.connection_pace),
            read_pacer: pacer(capabilities.read_pace),
            name: settings.name,
            adapter: settings.adapter,
            is_paced: settings.pace,
            changed_at: is_replacement.then(Instant::now),
            new_chats: Mutex::default(),
            reads_due: Notify::new(),
            downloads_due: Notify::new(),
            reread: Notify::new(),
            retired: CancellationToken::new(),
            leadership,
            health: Mutex::new(Health::down(CONNECTING)),
            sends: Sends::default(),
            missed_input_at: Mutex::default(),
            unrecorded: Mutex::default(),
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

    pub fn read_pacer(&self) -> &Pacer {
        &self.read_pacer
    }

    /// Makes a pacer for the calls to one chat.
    pub fn chat_pacer(&self, chat: &str) -> Pacer {
        let pace = (self.capabilities().chat_pace)(&Place::chat(chat));
        Pacer::new(self.is_paced.then_some(pace))
    }

    /// Whether a refusal may be due to a slip in settings that have only just been changed.
    pub fn may_have_slipped(&self, error: &ChannelError, chat: &str) -> bool {
        let changed_at = self
            .changed_at
            .max(lock(&self.new_chats).get(chat).copied());
        matches!(error.kind, ErrorKind::Unauthorised | ErrorKind::ChatGone)
            && changed_at.is_some_and(|at| at.elapsed() < limits::SLIP_GRACE)
    }

    pub(super) fn note_new_chat(&self, chat: String) {
        let mut chats = lock(&self.new_chats);
        chats.retain(|_, at| at.elapsed() < limits::SLIP_GRACE);
        chats.insert(chat, Instant::now());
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
    pub async fn until_retired<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        self.retired.run_until_cancelled(future).await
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

    pub fn own_health(&self) -> Health {
        lock(&self.health).clone()
    }

    pub fn sends(&self) -> &Sends {
        &self.sends
    }

    /// Whether the node that makes the calls can send.
    pub async fn sending(&self) -> Sending {
        let note = self.leadership().and_then(Leadership::leader_note);
        match note.map_or_else(|| self.sends.latest(), |note| note.sending) {
            Sending::Unknown => self.sends.try_token(self.adapter()).await,
            known => known,
        }
    }

    pub fn connected(&self) {
        *lock(&self.health) = Health {
            receiving: true,
            error: None,
        };
    }

    /// Marks the connection as down, and returns whether that or its reason is new.
    pub fn lost(&self, reason: &str) -> bool {
        let mut health = lock(&self.health);
        std::mem::replace(&mut *health, Health::down(reason)) != *health
    }

    /// Records that input may just have been lost, though the connection is up.
    pub fn miss_input(&self) {
        *lock(&self.missed_input_at) = Some(Instant::now());
    }

    pub fn missed_input_at(&self) -> Option<Instant> {
        *lock(&self.missed_input_at)
    }

    pub fn miss_press(&self, ask: AskId) {
        lock(&self.unrecorded).insert(ask);
    }

    pub fn has_missed_press(&self, ask: &AskId) -> bool {
        lock(&self.unrecorded).contains(ask)
    }

    pub fn wake_reader(&self) {
        self.reads_due.notify_one();
    }

    pub async fn reads_due(&self) {
        self.reads_due.notified().await;
    }

    pub fn wake_downloader(&self) {
        self.downloads_due.notify_one();
    }

    pub async fn downloads_due(&self) {
        self.downloads_due.notified().await;
    }

    /// Has the history of every open card read again, because some input went to a node that is gone.
    pub fn reread(&self) {
        self.miss_input();
        self.reread.notify_one();
    }

    pub async fn reread_requested(&self) {
        self.reread.notified().await;
    }

    /// Makes input from `chat` wait until the returned guard is dropped.
    pub fn begin_post(&self, chat: &str) -> PostInFlight<'_> {
        lock(&self.posts).insert(chat.to_owned(), (Instant::now(), CancellationToken::new()));
        PostInFlight {
            connection: self,
            chat: chat.to_owned(),
        }
    }

    /// Waits for this node's post to `chat`, and returns false if it is still in flight.
    pub(super) async fn wait_for_own_post(&self, chat: &str) -> bool {
        let Some((began, done)) = lock(&self.posts).get(chat).cloned() else {
            return true;
        };
        tokio::time::timeout_at(began + POST_WAIT, done.cancelled())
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
        if let Some((_, done)) = lock(&self.connection.posts).remove(&self.chat) {
            done.cancel();
        }
    }
}
