//! What the engine asks of a platform.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Attachment, Controls, Place, Stamp, Style, Text, Timestamp};
use async_trait::async_trait;

use crate::examine::{Expected, Finding};
use crate::{ChannelError, ErrorKind, Inlet, Message, RemoteFile};

/// How long [`Adapter::post_file`] may take.
pub const UPLOAD_LIMIT: Duration = Duration::from_secs(60);
/// How long [`Adapter::download`] may take.
pub const DOWNLOAD_LIMIT: Duration = Duration::from_secs(60);

/// One bot login on one platform.
///
/// An adapter renders, parses and classifies errors. It never repeats or paces a call, and every
/// call but `listen`, `post_file`, `download` and `examine` ends within 20 seconds.
#[async_trait]
pub trait Adapter: Send + Sync + 'static {
    fn capabilities(&self) -> Capabilities;

    /// Hands what people do to `inlet` until the connection fails, and returns why.
    ///
    /// The engine calls it again after a pause, and drops the future to stop or to force a
    /// reconnect, which must close the socket. A connection that goes silent must be noticed.
    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError;

    /// Whether several nodes may listen at once, each getting a share of the input.
    fn listens_on_every_node(&self) -> bool {
        false
    }

    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError>;

    /// Posts a file, with `message` as its caption: two short lines, and no controls. After an
    /// uncertain result, [`Self::find`] is given that caption. This call may take a minute.
    ///
    /// The error is `Refused` if the bot may post cards in this chat, but not this file.
    async fn post_file(
        &self,
        _to: &Place,
        _message: &Outgoing,
        _file: &Attachment,
        _content: &[u8],
    ) -> Result<Posted, ChannelError> {
        Err(ChannelError::new(ErrorKind::Refused, "it takes no files"))
    }

    /// Fetches a file that a person sent. This call may take a minute.
    ///
    /// The error is `Refused` as soon as the file passes `limits::ATTACHMENT_BYTES`, and also if
    /// the platform no longer has it.
    async fn download(&self, _file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
        Err(ChannelError::new(ErrorKind::Refused, "it gives no files"))
    }

    /// Replaces a message's text and controls. Changing nothing is a success.
    async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError>;

    /// Adds an emoji to one of the bot's messages, where the platform has
    /// [`Capabilities::reactions`]. Adding one that is there already is a success.
    async fn react(&self, _at: &Place, _id: &str, _emoji: &str) -> Result<(), ChannelError> {
        Err(ChannelError::new(ErrorKind::Refused, "it has no reactions"))
    }

    /// Deletes a prompt, which a client would otherwise keep armed. Only a platform without forms
    /// has prompts.
    async fn delete(&self, _at: &Place, _id: &str) -> Result<(), ChannelError> {
        Err(ChannelError::new(
            ErrorKind::MessageGone,
            "it deletes no messages",
        ))
    }

    /// Looks for `message` in the chat's history, after a post whose result is uncertain. That post
    /// began at `since` or later. A platform without history finds nothing.
    async fn find(
        &self,
        _at: &Place,
        _message: &Outgoing,
        _since: Timestamp,
    ) -> Result<Option<Posted>, ChannelError> {
        Ok(None)
    }

    /// What people wrote at `at` from `since` on, oldest first, with the ids that `listen` gives.
    ///
    /// `at.thread` may be the id of a card that has no thread, which gives an empty list.
    /// Platforms that queue messages for `listen` return nothing.
    async fn replies(&self, _at: &Place, _since: Timestamp) -> Result<Vec<Message>, ChannelError> {
        Ok(Vec::new())
    }

    /// Whether `listen` has had the whole of a chat from `since` until now, by the platform's clock.
    /// It has not if the bot was out of the chat for a time, or could not read it.
    async fn has_heard(&self, _chat: &str, _since: Timestamp) -> Result<bool, ChannelError> {
        Ok(true)
    }

    /// Whether a message that `listen` gave turns out to be a piece of a long text, whose start went
    /// to another process. The engine asks only about a message that it is about to take.
    async fn is_piece(&self, _message: &Message) -> bool {
        false
    }

    /// The bot's direct chat with a user, on a platform where [`Self::replies`] must read it.
    async fn direct_chat(&self, _user: &str) -> Result<Option<Place>, ChannelError> {
        Ok(None)
    }

    /// Whether a user who acted in `chat` is now in `group`, which is `group:ID` or `role:ID`.
    async fn is_member(
        &self,
        _chat: &str,
        _user: &str,
        _group: &str,
    ) -> Result<bool, ChannelError> {
        Err(ChannelError::new(ErrorKind::Refused, "it has no groups"))
    }

    /// Asks the platform who the bot is, which also tries its token. A gateway has no bot.
    async fn bot(&self) -> Result<Option<Bot>, ChannelError> {
        Ok(None)
    }

    /// Checks the credentials, chats and permissions. It posts nothing and takes no input.
    async fn examine(&self, _expected: &Expected) -> Vec<Finding> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bot {
    pub id: String,
    /// What people write after `@` to reach it.
    pub name: String,
}

impl Bot {
    pub fn new(id: &str, name: Option<&str>) -> Self {
        Self {
            id: id.to_owned(),
            name: name.unwrap_or("askbridge").to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// Tells whether one message can hold a text, both with and without markup. The text is
    /// measured after escaping, in the platform's unit. Any 400 characters must fit, and so must
    /// the start of any text that fits.
    pub fits: fn(&Text) -> bool,
    pub buttons: bool,
    /// Whether people can answer a numbered card by adding an emoji to it.
    pub reactions: bool,
    /// Whether a press can open a text box. If not, the engine posts a prompt to reply to.
    pub forms: bool,
    pub edits: bool,
    /// Whether a reply can quote a message. If not, people reply in the message's thread.
    pub quotes: bool,
    /// Whether a thread is a chat with an id of its own, and message ids are unique across chats.
    /// Input from such a thread names the thread as its chat.
    pub threads_are_chats: bool,
    /// Whether the bot sees the text of messages in shared chats that do not quote it. This may
    /// change once the adapter has connected.
    pub sees_bare_messages: bool,
    /// Whether a message in a shared chat can be shown to one person alone, while they are online.
    pub ephemeral: bool,
    pub backlog: Backlog,
    pub chat_pace: fn(&Place) -> Pace,
    pub connection_pace: Pace,
    /// The pace of [`Adapter::replies`], across all chats.
    pub read_pace: Pace,
}

impl Capabilities {
    pub fn has_history(&self) -> bool {
        self.backlog == Backlog::History
    }
}

/// How replies that were written while the bridge was away reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    /// [`Adapter::listen`] hands them over first.
    Queue,
    /// [`Adapter::replies`] reads them.
    History,
    /// The sender retries them, and the bridge cannot tell when it has finished.
    Pushed,
}

/// A rate limit: `burst` calls may go at once, and then one more after each interval of `every`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    pub burst: u32,
    pub every: Duration,
}

/// A message to post or edit, already fitted to the platform's limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Outgoing {
    /// An idempotency key, which is the same for every attempt to post this message. It has at most
    /// 25 ASCII letters and digits.
    pub key: String,
    /// The message's text. For a card, the first line differs from that of any other recent
    /// message.
    pub text: Text,
    pub controls: Option<Controls>,
    /// Whether to use the platform's simplest form, because it refused this message's markup.
    pub plain: bool,
    /// The id of a message to quote, where the platform has quotes. The post must succeed even if
    /// that message has been deleted.
    pub reply_to: Option<String>,
    /// Whether to open the reply box of the user that `text` mentions. It is set only on platforms
    /// without [`Capabilities::forms`].
    pub prompt: bool,
    /// Whether to post the message so that nobody is notified, not even by a mention.
    pub silent: bool,
    /// The only user who may see the message. It is shown in the chat if the platform can hide it
    /// from the others, and otherwise in a direct chat.
    pub private_to: Option<String>,
}

impl Outgoing {
    /// Turns a silent message's mentions into plain names, for platforms where every mention
    /// notifies. A prompt keeps its mention, which says whose reply box to open.
    pub fn without_pings(&self) -> Self {
        let mut without_pings = self.clone();
        for span in &mut without_pings.text.spans {
            if self.silent && !self.prompt && matches!(span.style, Style::Mention(_)) {
                span.style = Style::Plain;
            }
        }
        without_pings
    }
}

/// The name to upload `file` under. An image gets the extension of its media type, because
/// platforms recognise an image by its extension.
pub fn upload_name(file: &Attachment) -> String {
    let name = &file.name;
    let ending = name.rsplit_once('.').map(|(_, end)| end.to_lowercase());
    match (file.media_type.strip_prefix("image/"), ending.as_deref()) {
        (None, _) | (Some("jpeg"), Some("jpg")) => name.clone(),
        (kind, ending) if kind == ending => name.clone(),
        (Some(kind), _) => format!("{name}.{kind}"),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posted {
    pub id: String,
    /// The place as later input will name it, which may differ from how the post was addressed.
    pub place: Place,
    pub stamp: Stamp,
}
