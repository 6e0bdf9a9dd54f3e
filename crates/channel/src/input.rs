//! What people do, as adapters report it.

use askbridge_core::{Form, Payload, Place, Stamp, Timestamp};
use async_trait::async_trait;

/// The engine, as one connection's adapter sees it.
///
/// `Ok` means that the input's effect is on disk, and only then may the adapter acknowledge it.
/// Input is handed over in the order it arrived, one at a time for each chat. A repeat is harmless.
#[async_trait]
pub trait Inlet: Send + Sync + 'static {
    async fn press(&self, press: Press) -> Result<Reaction, NotRecorded>;

    async fn submit(&self, submission: Submission) -> Result<Reaction, NotRecorded>;

    async fn message(&self, message: Message) -> Result<(), NotRecorded>;

    /// Reports that the connection is up and that whatever the platform had queued has been handed
    /// over. The adapter calls it once in each `listen`.
    fn receiving(&self);

    /// Reads the note that the adapter last stored with [`Self::remember`]. The note survives a
    /// restart, so it must hold no secret.
    async fn recall(&self) -> Result<Option<String>, NotRecorded>;

    async fn remember(&self, note: String) -> Result<(), NotRecorded>;
}

/// The input was not saved, because the store is unavailable. If the platform will deliver the
/// input again, the adapter leaves it there. Otherwise it shows this error to the person who
/// pressed, or ends `listen` so that a typed message is read again from history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("That was not recorded, because the bridge cannot save right now. Please try again.")]
pub struct NotRecorded;

/// What the person who pressed or submitted gets back at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reaction {
    /// The adapter only acknowledges the input. The engine edits the card.
    Quiet,
    /// Plain text for this person alone. Adapters shorten it to their limit.
    Tell(String),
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
    /// The message that holds the control, and when it was posted.
    pub message: Option<(String, Stamp)>,
    pub payload: Payload,
    /// The indexes of the options picked in a select.
    pub picked: Vec<usize>,
}

/// A submitted [`Form`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    /// The id of the submission, under the same rules as [`Press::id`].
    pub id: String,
    pub from: Sender,
    pub chat: String,
    pub payload: Payload,
    pub text: String,
}

/// A new message that a person wrote. Adapters drop bots' and anonymous messages, edits, forwards
/// and service messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The id of the message, which is unique in its chat.
    pub id: String,
    pub from: Sender,
    /// Where the message was written. Its `thread` is set only for real threads and forum topics.
    pub place: Place,
    pub direct: bool,
    /// The text as the person typed it, without a leading mention of the bot. It is empty for a
    /// sticker, a voice note or a file, and when the platform hides the text.
    pub text: String,
    pub quote: Option<Quote>,
    pub stamp: Stamp,
    /// When the adapter got it from the platform, by this machine's clock.
    pub received_at: Timestamp,
}

/// The message that a reply quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    pub id: String,
    /// The quoted message's text and time, if the platform gives them, this bot wrote it, and
    /// nobody forwarded it. They identify a copy of a card that a crash left unrecorded.
    pub own: Option<(String, Stamp)>,
}
