//! What people do, as adapters report it.

use askbridge_core::reply::Unreadable;
use askbridge_core::{AddedReaction, Form, Language, Payload, Place, Stamp, Timestamp};
use async_trait::async_trait;
use tokio::time::Instant;

use crate::Posted;

/// The engine, as one connection's adapter sees it.
///
/// `Ok` means that the input's effect is on disk, and only then may the adapter acknowledge it.
/// Each chat's input is handed over in order, as an [`InputQueue`](crate::InputQueue) does. A repeat
/// is harmless.
#[async_trait]
pub trait Inlet: Send + Sync + 'static {
    async fn press(&self, press: Press) -> Result<Feedback, NotRecorded>;

    async fn submit(&self, submission: Submission) -> Result<Feedback, NotRecorded>;

    async fn message(&self, message: Message) -> Result<(), NotRecorded>;

    async fn reaction(&self, reaction: Reaction) -> Result<(), NotRecorded>;

    /// Reports one of the bot's own posts, on a platform that delivers them in order with the
    /// replies. A card that a crash left unrecorded is then known before any reply to it.
    async fn echo(&self, echo: Echo) -> Result<(), NotRecorded>;

    /// Says what to do about a chat that a user has invited the bot to.
    async fn welcome(&self, chat: &str, user: &str, direct: bool) -> Result<Welcome, NotRecorded>;

    /// Carries out a slash command, whose `text` is the command's name. The reply is for the sender
    /// alone.
    async fn command(&self, command: Message) -> Result<Feedback, NotRecorded>;

    /// Waits until the engine needs proof that the connection is live and that nothing is waiting
    /// to be read, as it does at a deadline. It is safe to cancel.
    ///
    /// The adapter then makes a round trip to the platform on the path that input takes, and
    /// confirms the probe once that is back and all input that came before it has been recorded.
    async fn next_probe(&self) -> Probe;

    /// The language for what the adapter itself says in a chat.
    fn language(&self, chat: &str) -> Language;

    /// Reports that the connection is up and that whatever the platform had queued has been handed
    /// over. The adapter calls it once in each `listen`.
    fn receiving(&self);

    /// Reads the note that the adapter last stored with [`Self::remember`]. The note survives a
    /// restart, so it must hold no secret.
    async fn recall(&self) -> Result<Option<String>, NotRecorded>;

    async fn remember(&self, note: String) -> Result<(), NotRecorded>;
}

/// See [`Inlet::next_probe`]. A probe that is dropped proves nothing.
pub struct Probe(Box<dyn FnOnce() + Send + Sync>);

impl Probe {
    pub fn new(on_confirmed: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Box::new(on_confirmed))
    }

    pub fn confirm(self) {
        self.0();
    }
}

/// The input was not saved, because the store is unavailable. If the platform will deliver the
/// input again, the adapter leaves it there. Otherwise it says so to the person who
/// pressed, or ends `listen` so that a typed message is read again from history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("That was not recorded, because the bridge cannot save right now. Please try again.")]
pub struct NotRecorded;

/// What the person who pressed or submitted gets back at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feedback {
    /// The adapter only acknowledges the input. The engine edits the card.
    Quiet,
    /// The input was refused, and this person alone must be shown why. All of these are plain
    /// text, which adapters shorten to their limit.
    Tell(String),
    /// The input was taken, and this person alone is told what follows from it.
    Confirm(String),
    /// Shown only where the platform has a note that goes away by itself.
    Toast(String),
    Open(Form),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sender {
    /// The platform's user id.
    pub id: String,
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Press {
    /// The id of the press. It is unique on this connection, and stays the same if the platform
    /// delivers the press again.
    pub id: String,
    pub from: Sender,
    pub chat: String,
    /// Whether the chat is a direct one.
    pub direct: bool,
    /// The message that holds the control, and when it was posted.
    pub message: Option<(String, Stamp)>,
    pub payload: Payload,
    /// The indexes of the options picked in a select.
    pub picked: Vec<usize>,
    pub when: When,
}

/// When a press was made or a form was submitted. It counts if it can have been made in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct When {
    /// The earliest moment at which it can have been made. For live input this is when it arrived,
    /// and for input that the platform had queued it is earlier.
    pub earliest: Instant,
    /// The platform's own time stamp, if it gives one.
    pub stamp: Option<Stamp>,
}

impl When {
    /// For input that has just arrived on a live connection.
    pub fn now(stamp: Option<Stamp>) -> Self {
        Self {
            earliest: Instant::now(),
            stamp,
        }
    }
}

/// An emoji that a person added to a message, or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reaction {
    /// The id of the change, under the same rules as [`Press::id`].
    pub id: String,
    pub from: Sender,
    pub chat: String,
    /// Whether the chat is a direct one.
    pub direct: bool,
    pub change: ReactionChange,
    pub stamp: Stamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReactionChange {
    Added(AddedReaction),
    /// `id` is that of the change which added it. If it names anything else, nothing happens.
    Removed {
        id: String,
    },
}

/// One of the bot's own posts, as the platform delivers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Echo {
    pub posted: Posted,
    /// The [`Outgoing::key`](crate::Outgoing::key) that it was posted with.
    pub key: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Welcome {
    /// A binding posts in the chat, or a pairing code may be sent there.
    Join,
    /// A known person wants a direct chat. The bot declines theirs, and makes its own.
    OwnChat,
    /// The bot stays out for now. A pairing or a reload can change that.
    NotYet,
}

/// A submitted [`Form`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    /// The id of the submission, under the same rules as [`Press::id`].
    pub id: String,
    pub from: Sender,
    pub chat: String,
    /// Whether the chat is a direct one.
    pub direct: bool,
    pub payload: Payload,
    pub text: String,
    pub when: When,
}

/// A message that a person sent. Adapters drop only bots' messages and service messages, and mark
/// whatever else cannot be an answer as `unreadable`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The id of the message, which is unique in its chat.
    pub id: String,
    pub from: Sender,
    /// Where the message was written. Its `thread` is set only for real threads and forum topics.
    pub place: Place,
    pub direct: bool,
    /// The characters that the person typed, without a mention of the bot at either end. A mention
    /// of a user in `mentions` is written `<@ID>`, and any other `@name`. For an unreadable message
    /// this is whatever text it has, such as a caption, which shows where it was aimed.
    pub text: String,
    /// The photos, files and voice notes that came with it. `text` is their caption, and may be
    /// empty.
    pub files: Vec<RemoteFile>,
    pub mentions: Vec<Sender>,
    pub mentions_bot: bool,
    /// Whether `text` starts with what the platform takes for a mention of a user or a group.
    pub starts_with_mention: bool,
    pub unreadable: Option<Unreadable>,
    pub quote: Option<Quote>,
    pub stamp: Stamp,
    /// When the adapter got it from the platform, by this machine's clock.
    pub received_at: Timestamp,
}

/// A file that a person sent, which stays on the platform until
/// [`Adapter::download`](crate::Adapter::download) fetches it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteFile {
    /// The name as the platform gave it, or a made-up one such as `photo.jpg`. It is not cleaned.
    pub name: String,
    /// The size in bytes, if the platform gives it.
    pub size: Option<usize>,
    /// What the adapter needs to fetch the file. It is stored, so it holds no token and works after
    /// a restart.
    pub handle: String,
}

/// The message that a reply quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    pub id: String,
    /// The quoted message's text and time, if the platform gives them, this bot wrote it, and
    /// nobody forwarded it. They identify a copy of a card that a crash left unrecorded.
    pub own: Option<(String, Stamp)>,
}
