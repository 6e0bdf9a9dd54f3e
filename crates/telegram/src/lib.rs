//! The Telegram adapter: cards with inline keyboards, and input by long polling.

mod classify;
mod client;
mod descriptor;
mod download;
mod examine;
mod fields;
mod holds;
mod identity;
mod listen;
mod markup;
mod menu;
mod parse;
mod poll;
mod recent;
mod render;
mod typed;
mod upload;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use askbridge_channel::download::within_limits;
use askbridge_channel::examine::{Expected, Finding};
use askbridge_channel::{
    Adapter, Backlog, Bot, Capabilities, ChannelError, ErrorKind, Inlet, Outgoing, Pace, Posted,
    RemoteFile, UPLOAD_LIMIT,
};
use askbridge_core::{Attachment, Place, Timestamp};
use async_trait::async_trait;
use secrecy::SecretString;
use teloxide::payloads::GetMe;
use url::Url;

use crate::classify::Failure;
use crate::client::{Client, Request};
use crate::identity::Identity;
use crate::menu::Menu;

pub use crate::descriptor::DESCRIPTOR;

/// Part of the reason that `listen` gives when another program polls for the same bot.
const SECOND_POLLER: &str = "a second poller is using this bot token";

/// What every button's payload starts with.
const PAYLOAD_PREFIX: &str = "tgq1:";

/// One Telegram bot.
pub struct Telegram {
    client: Client,
    identity: Mutex<Identity>,
    menu: Menu,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub token: SecretString,
    /// A Bot API server to use in place of Telegram's own.
    pub api_url: Option<Url>,
}

impl Telegram {
    /// Makes no request, so a wrong token shows only when the adapter is first used.
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        Ok(Self {
            identity: Mutex::new(Identity::from_token(&settings.token)),
            client: Client::new(settings)?,
            menu: Menu::default(),
        })
    }

    /// Sets how long a call may take, 15 s by default. A long poll is held for as long, and
    /// counts as dead after twice that.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.client.timeout = timeout;
        self
    }

    fn identity(&self) -> MutexGuard<'_, Identity> {
        self.identity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends what `render` makes, and follows a group that has moved. `limit` covers both attempts.
    async fn send(
        &self,
        to: &Place,
        message: &Outgoing,
        limit: Duration,
        render: impl Fn(&Place, &Outgoing) -> Result<Request, ChannelError>,
    ) -> Result<Posted, ChannelError> {
        let (to, message) = render::address(to, message);
        let sending = async {
            match self.send_once(&to, &render(&to, &message)?, limit).await {
                Err(Failure::Migrated(chat)) => {
                    tracing::warn!(
                        "Telegram group {} is now supergroup {chat}: put that id in the configuration",
                        to.chat
                    );
                    let moved = Place::chat(chat.to_string());
                    let request = render(&moved, &render::without_quote(&message))?;
                    self.send_once(&moved, &request, limit).await
                }
                sent => sent,
            }
        };
        match tokio::time::timeout(limit, sending).await {
            Ok(sent) => sent.map_err(ChannelError::from),
            Err(_) => Err(classify::timed_out()),
        }
    }

    async fn send_once(
        &self,
        to: &Place,
        request: &Request,
        limit: Duration,
    ) -> Result<Posted, Failure> {
        let sent = self.client.call_within(request, limit).await?;
        parse::posted(&sent, to, now()).ok_or_else(|| classify::unreadable().into())
    }
}

#[async_trait]
impl Adapter for Telegram {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            fits: markup::fits,
            buttons: true,
            reactions: false,
            forms: false,
            edits: true,
            quotes: true,
            threads_are_chats: false,
            sees_bare_messages: self.identity().sees_bare_messages,
            backlog: Backlog::Queue,
            chat_pace,
            // This keeps within Telegram's limit of 30 calls in any second.
            connection_pace: Pace {
                burst: 10,
                every: Duration::from_millis(50),
            },
            ephemeral: false,
            // A bot has no history to read, so `replies` makes no call.
            read_pace: Pace {
                burst: 1,
                every: Duration::ZERO,
            },
        }
    }

    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError {
        let Err(error) = listen::listen(self, inlet.as_ref()).await;
        error
    }

    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        self.send(to, message, self.client.timeout, render::post)
            .await
    }

    async fn post_file(
        &self,
        to: &Place,
        message: &Outgoing,
        file: &Attachment,
        content: &[u8],
    ) -> Result<Posted, ChannelError> {
        let began = Instant::now();
        if upload::suits_a_photo(file, content) {
            let photo = |to: &Place, message: &Outgoing| upload::photo(to, message, file, content);
            match self.send(to, message, UPLOAD_LIMIT, photo).await {
                Err(error) if error.kind == ErrorKind::Refused => {
                    tracing::warn!("a picture goes to Telegram as a file: {error}");
                }
                sent => return sent,
            }
        }
        let document =
            |to: &Place, message: &Outgoing| upload::document(to, message, file, content);
        let limit = UPLOAD_LIMIT.saturating_sub(began.elapsed());
        self.send(to, message, limit, document).await
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
        within_limits(file, download::fetch(&self.client, file)).await
    }

    async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError> {
        match self.client.call(&render::edit(at, id, message)?).await {
            Ok(_) | Err(Failure::NotModified) => Ok(()),
            // A supergroup numbers its messages afresh, so this id would name another one there.
            Err(Failure::Migrated(_)) => Err(ChannelError::new(
                ErrorKind::MessageGone,
                "group chat was upgraded to a supergroup chat, so its old messages cannot be edited",
            )),
            Err(Failure::Other(error)) => Err(error),
        }
    }

    async fn delete(&self, at: &Place, id: &str) -> Result<(), ChannelError> {
        self.client.call(&render::delete(at, id)?).await?;
        Ok(())
    }

    async fn examine(&self, expected: &Expected) -> Vec<Finding> {
        examine::examine(&self.client, expected).await
    }

    async fn bot(&self) -> Result<Option<Bot>, ChannelError> {
        let me = self.client.call(&Request::new(&GetMe::new())).await?;
        let id = me["id"].as_u64().ok_or_else(classify::unreadable)?;
        Ok(Some(Bot::new(&id.to_string(), me["username"].as_str())))
    }
}

impl fmt::Debug for Telegram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Telegram").finish_non_exhaustive()
    }
}

/// Telegram allows about one call a second in a direct chat, and 20 a minute in a group.
fn chat_pace(place: &Place) -> Pace {
    let (burst, seconds) = if is_direct(place) { (3, 1) } else { (5, 4) };
    Pace {
        burst,
        every: Duration::from_secs(seconds),
    }
}

/// A direct chat's id is its user's id, and only those ids are positive.
fn is_direct(place: &Place) -> bool {
    place.chat.parse::<u64>().is_ok()
}

fn now() -> Timestamp {
    SystemTime::now().into()
}
