//! What the engine asks of a platform.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Attachment, Controls, Place, Stamp, Style, Text, Timestamp};
use async_trait::async_trait;

use crate::examine::{Expected, Finding};
use crate::{ChannelError, ErrorKind, Inlet, Message};

/// How long [`Adapter::post_file`] may take.
pub const UPLOAD_LIMIT: Duration = Duration::from_secs(60);

/// One bot login on one platform.
///
/// An adapter renders, parses and classifies errors. It never repeats or paces a call, and every
/// call but `listen`, `post_file` and `examine` ends within 20 seconds.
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
    /// It is `Refused` where the bot may post cards but not this file.
    async fn post_file(
        &self,
        _to: &Place,
        _message: &Outgoing,
        _file: &Attachment,
        _content: &[u8],
    ) -> Result<Posted, ChannelError> {
        Err(ChannelError::new(ErrorKind::Refused, "it takes no files"))
    }

    /// Replaces a message's text and controls. Changing nothing is a success.
    async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError>;

    /// Looks for `message` after a post, begun at `since` or later, that may have happened.
    /// Platforms without history find nothing.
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
    /// Whether one message can hold this text, measured after escaping, in the platform's unit,
    /// with and without markup. Any 400 characters fit, and so does the start of a text that fits.
    pub fits: fn(&Text) -> bool,
    pub buttons: bool,
    /// A press can open a text box. Without this, the engine posts a prompt to reply to.
    pub forms: bool,
    pub edits: bool,
    /// A message can be quoted in a reply. Otherwise people reply in its thread.
    pub quotes: bool,
    /// A thread is a chat with an id of its own, and message ids are unique across chats.
    /// Input from such a thread names the thread as its chat.
    pub threads_are_chats: bool,
    /// The bot sees the text of messages in shared chats that do not quote it.
    /// This may change once the adapter has connected.
    pub sees_bare_messages: bool,
    pub backlog: Backlog,
    pub chat_pace: fn(&Place) -> Pace,
    pub connection_pace: Pace,
}

/// How replies that were written while the bridge was away reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    /// [`Adapter::listen`] hands them over first.
    Queue,
    /// [`Adapter::replies`] reads them.
    History,
    /// The other side retries, and the bridge cannot tell when it has finished.
    Pushed,
}

/// `burst` calls may go at once, and after that one in each `every`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    pub burst: u32,
    pub every: Duration,
}

/// One message, already fitted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Outgoing {
    /// The same for every attempt to post this message: 25 ASCII letters and digits at most.
    pub key: String,
    /// The first line of a card's message tells it from every other recent message.
    pub text: Text,
    pub controls: Option<Controls>,
    /// The platform refused this message's markup: use the simplest form that it has.
    pub plain: bool,
    /// Quote this message where the platform has quotes, even if it has since been deleted.
    pub reply_to: Option<String>,
    /// Open the reply box of the user that `text` mentions. Only without `Capabilities::forms`.
    pub prompt: bool,
    /// Post it so that nobody is notified, not even by a mention.
    pub silent: bool,
    /// Show it to this user alone: in the chat if the platform can, else in a direct chat.
    pub private_to: Option<String>,
}

impl Outgoing {
    /// For a platform where any mention notifies: a silent message has names in their place.
    /// A prompt keeps its mention, which says whose reply box to open.
    pub fn hushed(&self) -> Self {
        let mut hushed = self.clone();
        for span in &mut hushed.text.spans {
            if self.silent && !self.prompt && matches!(span.style, Style::Mention(_)) {
                span.style = Style::Plain;
            }
        }
        hushed
    }
}

/// The name to upload `file` under. Platforms know an image by the end of its name.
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
    /// As input from there will name it, which may differ from how it was addressed.
    pub place: Place,
    pub stamp: Stamp,
}
