//! The Discord adapter: cards are messages with components, and input comes from the gateway.
//!
//! serenity builds the requests and names the protocol's parts. Its clients do not run them: the
//! HTTP client either ignores `api_url` or loses a 429's wait, and the shard runner identifies on
//! its own, reorders events and cannot be handed a session.

mod application;
mod budget;
mod classify;
mod descriptor;
mod directory;
mod download;
mod examine;
mod history;
mod interaction;
mod listen;
mod markup;
mod message;
mod names;
mod parse;
mod permissions;
mod render;
mod rest;
mod roles;
mod socket;
mod typed;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use askbridge_channel::download::within_limits;
use askbridge_channel::examine::{Expected, Finding};
use askbridge_channel::{
    Adapter, Backlog, Bot, Capabilities, ChannelError, ErrorKind, Inlet, Message, Outgoing, Pace,
    Posted, RemoteFile, UPLOAD_LIMIT, upload_name,
};
use askbridge_core::{Attachment, Place, Timestamp};
use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::Value;
use serenity::builder::{CreateAttachment, EditThread};
use serenity::http::Route;
use serenity::model::id::ChannelId;
use url::Url;

use crate::classify::code;
use crate::directory::Directory;
use crate::history::History;
use crate::listen::Gateway;
use crate::message::Reader;
use crate::rest::Rest;

pub use crate::descriptor::DESCRIPTOR;

/// One Discord bot.
pub struct Discord {
    rest: Rest,
    directory: Directory,
    history: History,
    gateway: Gateway,
}

#[derive(Debug)]
pub struct Settings {
    /// The bot token, with or without `Bot ` before it.
    pub token: SecretString,
    /// A server to use in place of `https://discord.com`. It may end in `/api` or `/api/v10`.
    pub api_url: Option<Url>,
}

const PAYLOAD_PREFIX: &str = "ocq1:";

/// The time limit of a whole call, which may take several requests.
const CALL_LIMIT: Duration = Duration::from_secs(19);

/// How far this machine's clock may be ahead of Discord's without hiding a post from `find`.
const CLOCK_MARGIN: Duration = Duration::from_secs(30);

impl Discord {
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        Ok(Self {
            rest: Rest::new(settings)?,
            directory: Directory::default(),
            history: History::default(),
            gateway: Gateway::default(),
        })
    }

    /// How long a heartbeat may go unanswered before the socket counts as dead. The default is 10 s.
    pub fn with_silence_limit(mut self, limit: Duration) -> Self {
        self.gateway.silence_limit = limit;
        self
    }

    async fn channel_for(&self, to: &Place, message: &Outgoing) -> Result<ChannelId, ChannelError> {
        match &message.private_to {
            Some(user) => self.directory.direct_chat(&self.rest, user).await,
            None => self.directory.channel(&self.rest, to).await,
        }
    }

    fn posted(&self, raw: &Value, channel: ChannelId) -> Result<Posted, ChannelError> {
        self.directory.learn_bot(&raw["author"]);
        parse::posted(raw, channel).ok_or_else(classify::unreadable)
    }

    /// Fails if the bot may not read the channel's history, for which Discord gives an empty list and
    /// no error.
    async fn check_history_is_shown(&self, channel_id: ChannelId) -> Result<(), ChannelError> {
        let channel = self.rest.get(Route::Channel { channel_id }).await?;
        let Some(server) = parse::id_in(&channel["guild_id"]) else {
            return Ok(());
        };
        let bot = self.directory.look_up_bot(&self.rest).await?;
        let bot = bot.ok_or_else(classify::unreadable)?;
        let granted = permissions::granted(&self.rest, server, bot, &channel).await?;
        let is_shown = granted.read_message_history()
            && (granted.connect() || !permissions::is_voice(&channel));
        is_shown.then_some(()).ok_or_else(classify::no_history)
    }

    /// Whether the bot wrote `raw`.
    async fn is_by_bot(&self, raw: &Value) -> Result<bool, ChannelError> {
        let bot = self.directory.look_up_bot(&self.rest).await?;
        Ok(parse::is_by(raw, bot))
    }
}

#[async_trait]
impl Adapter for Discord {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            fits: markup::fits,
            buttons: true,
            reactions: false,
            forms: true,
            edits: true,
            quotes: true,
            threads_are_chats: true,
            sees_bare_messages: self.gateway.application.reads_content(),
            backlog: Backlog::History,
            chat_pace: |_| Pace {
                burst: 5,
                every: Duration::from_secs(1),
            },
            // Together these two stay under 50 calls in any second, which is Discord's limit for a bot.
            connection_pace: Pace {
                burst: 12,
                every: Duration::from_millis(40),
            },
            read_pace: Pace {
                burst: 5,
                every: Duration::from_millis(200),
            },
            // Only the response to an interaction can be hidden from the rest of a channel.
            ephemeral: false,
        }
    }

    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError {
        self.gateway
            .listen(&self.rest, &self.directory, &*inlet)
            .await
    }

    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        in_time(async {
            let channel_id = self.channel_for(to, message).await?;
            let body = render::post(channel_id, message);
            let route = Route::ChannelMessages { channel_id };
            let raw = self
                .rest
                .post(route, &body)
                .await
                .map_err(classify::of_post)?;
            self.posted(&raw, channel_id)
        })
        .await
    }

    async fn post_file(
        &self,
        to: &Place,
        message: &Outgoing,
        file: &Attachment,
        content: &[u8],
    ) -> Result<Posted, ChannelError> {
        within(UPLOAD_LIMIT, async {
            let channel_id = self.channel_for(to, message).await?;
            let body = render::post(channel_id, message);
            let file = CreateAttachment::bytes(content, upload_name(file));
            let route = Route::ChannelMessages { channel_id };
            let raw = self.rest.upload(route, &body, file).await;
            self.posted(&raw.map_err(classify::of_upload)?, channel_id)
        })
        .await
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
        within_limits(file, download::fetch(&self.rest, file)).await
    }

    async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError> {
        let gone = || ChannelError::new(ErrorKind::MessageGone, "not a Discord message id");
        let message_id = parse::id(id).ok_or_else(gone)?;
        in_time(async {
            let channel_id = self.directory.channel(&self.rest, at).await?;
            let route = Route::ChannelMessage {
                channel_id,
                message_id,
            };
            let body = render::edit(message);
            let mut edited = self.rest.patch(route, &body).await;
            // A post reopens an archived thread by itself, but an edit does not.
            if edited
                .as_ref()
                .is_err_and(|failure| failure.code == Some(code::THREAD_ARCHIVED))
            {
                let reopen = EditThread::new().archived(false);
                self.rest
                    .patch(Route::Channel { channel_id }, &reopen)
                    .await?;
                edited = self.rest.patch(route, &body).await;
            }
            edited?;
            Ok(())
        })
        .await
    }

    async fn find(
        &self,
        at: &Place,
        message: &Outgoing,
        since: Timestamp,
    ) -> Result<Option<Posted>, ChannelError> {
        let first_line = |content: &str| {
            let shown = markup::read_back(content);
            shown.trim().lines().next().map(str::to_owned)
        };
        let wanted = first_line(&markup::content(&message.text, message.plain));
        in_time(async {
            let channel = self.channel_for(at, message).await?;
            let found = self.history.read(&self.rest, channel, since - CLOCK_MARGIN);
            for raw in found.await?.unwrap_or_default() {
                let content = raw["content"].as_str().unwrap_or_default();
                if first_line(content) == wanted && self.is_by_bot(&raw).await? {
                    return Ok(parse::posted(&raw, channel));
                }
            }
            Ok(None)
        })
        .await
    }

    async fn replies(&self, at: &Place, since: Timestamp) -> Result<Vec<Message>, ChannelError> {
        in_time(async {
            let channel = self.directory.channel(&self.rest, at).await?;
            let in_thread = at.thread.is_some();
            let found = match self.history.read(&self.rest, channel, since).await {
                Err(failure) if in_thread && failure.code == Some(code::UNKNOWN_CHANNEL) => {
                    return Ok(Vec::new());
                }
                found => found?,
            };
            let Some(mut found) = found else {
                return self
                    .check_history_is_shown(channel)
                    .await
                    .map(|()| Vec::new());
            };
            found.retain(message::is_from_a_person);
            if found.is_empty() {
                return Ok(Vec::new());
            }
            self.directory.look_up_bot(&self.rest).await?;
            let direct = !in_thread && self.directory.is_direct(&self.rest, channel).await?;
            let names = &self.directory.names;
            if found.iter().any(|raw| typed::lacks_names(raw, names))
                && let Some(server) = self.directory.server(&self.rest, channel).await?
            {
                names.look_up(&self.rest, server).await?;
            }
            let mut reader = Reader::new(&self.directory);
            let read = |raw| reader.read(raw, channel, direct);
            Ok(found.iter().filter_map(read).collect())
        })
        .await
    }

    async fn direct_chat(&self, user: &str) -> Result<Option<Place>, ChannelError> {
        let channel = in_time(self.directory.direct_chat(&self.rest, user)).await?;
        Ok(Some(Place::chat(channel.to_string())))
    }

    async fn is_member(&self, chat: &str, user: &str, group: &str) -> Result<bool, ChannelError> {
        in_time(self.has_role(chat, user, group)).await
    }

    async fn examine(&self, expected: &Expected) -> Vec<Finding> {
        examine::examine(self, expected).await
    }

    async fn bot(&self) -> Result<Option<Bot>, ChannelError> {
        let me = in_time(async { Ok(self.rest.get(Route::UserMe).await?) }).await?;
        let id = me["id"].as_str().ok_or_else(classify::unreadable)?;
        Ok(Some(Bot::new(id, me["username"].as_str())))
    }
}

async fn in_time<T>(
    call: impl Future<Output = Result<T, ChannelError>>,
) -> Result<T, ChannelError> {
    within(CALL_LIMIT, call).await
}

async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, ChannelError>>,
) -> Result<T, ChannelError> {
    let result = tokio::time::timeout(limit, call).await;
    result.unwrap_or_else(|_| Err(classify::timed_out()))
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
