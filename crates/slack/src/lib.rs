//! The Slack adapter: Block Kit over the Web API, and input over Socket Mode.

mod api;
mod classify;
mod descriptor;
mod dial;
mod download;
mod examine;
mod hand_over;
mod history;
mod listen;
mod message;
mod parse;
mod pastes;
mod render;
mod socket;
mod typed;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::download::within_limits;
use askbridge_channel::examine::{Expected, Finding};
use askbridge_channel::{
    Adapter, Backlog, Bot, Capabilities, ChannelError, ErrorKind, Inlet, Message, Outgoing, Pace,
    Posted, RemoteFile,
};
use askbridge_core::{Attachment, Place, Timestamp};
use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use crate::api::Api;

pub use crate::descriptor::DESCRIPTOR;

const PAYLOAD_PREFIX: &str = "slq1:";
const SILENCE_LIMIT: Duration = Duration::from_secs(25);

/// One Slack app, installed in one workspace.
pub struct Slack {
    api: Arc<Api>,
    silence_limit: Duration,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The bot token, `xoxb-…`.
    pub token: SecretString,
    /// The app-level token, `xapp-…`, which opens sockets.
    pub app_token: SecretString,
    /// Replaces `https://slack.com/api`. Sockets must then be on the same host.
    pub api_url: Option<Url>,
}

impl Slack {
    /// Checks the form of the settings, without using the network.
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        Ok(Self {
            api: Arc::new(Api::new(settings)?),
            silence_limit: SILENCE_LIMIT,
        })
    }

    /// How long a socket may leave pings unanswered before it counts as dead.
    pub fn with_silence_limit(mut self, limit: Duration) -> Self {
        self.silence_limit = limit;
        self
    }
}

#[async_trait]
impl Adapter for Slack {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            fits: render::fits,
            buttons: true,
            reactions: false,
            forms: true,
            edits: true,
            quotes: false,
            threads_are_chats: false,
            sees_bare_messages: true,
            backlog: Backlog::History,
            chat_pace: |_| Pace {
                burst: 3,
                every: Duration::from_secs(1),
            },
            // Slack allows 50 edits a minute, and about half of all calls are edits.
            connection_pace: Pace {
                burst: 30,
                every: Duration::from_millis(600),
            },
            ephemeral: true,
            // Slack allows 50 reads of threads a minute, and this makes at most 48.
            read_pace: Pace {
                burst: 5,
                every: Duration::from_millis(1400),
            },
        }
    }

    fn listens_on_every_node(&self) -> bool {
        true
    }

    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError {
        listen::listen(&self.api, inlet.as_ref(), self.silence_limit).await
    }

    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        api::in_time(self.api.post(to, &message.without_pings())).await
    }

    async fn post_file(
        &self,
        to: &Place,
        message: &Outgoing,
        file: &Attachment,
        content: &[u8],
    ) -> Result<Posted, ChannelError> {
        upload::post(&self.api, to, &message.without_pings(), file, content).await
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
        within_limits(file, download::fetch(&self.api, file)).await
    }

    async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError> {
        api::in_time(self.api.edit(at, id, &message.without_pings())).await
    }

    async fn find(
        &self,
        at: &Place,
        message: &Outgoing,
        since: Timestamp,
    ) -> Result<Option<Posted>, ChannelError> {
        let found = api::in_time(history::find(&self.api, at, message, since));
        found.await.map_err(classify::without_effect)
    }

    async fn replies(&self, at: &Place, since: Timestamp) -> Result<Vec<Message>, ChannelError> {
        let replies = api::in_time(history::replies(&self.api, at, since));
        replies.await.map_err(classify::without_effect)
    }

    async fn is_piece(&self, message: &Message) -> bool {
        history::is_piece(&self.api, message).await
    }

    async fn direct_chat(&self, user: &str) -> Result<Option<Place>, ChannelError> {
        let opened = api::in_time(self.api.open_direct_chat(user)).await;
        let opened = opened.map_err(classify::without_effect)?;
        Ok(opened["channel"]["id"].as_str().map(Place::chat))
    }

    async fn is_member(&self, _: &str, user: &str, group: &str) -> Result<bool, ChannelError> {
        let members = api::in_time(self.api.members(group)).await;
        let members = members.map_err(classify::without_effect)?;
        Ok(members.iter().any(|member| member == user))
    }

    async fn examine(&self, expected: &Expected) -> Vec<Finding> {
        examine::examine(&self.api, expected).await
    }

    async fn bot(&self) -> Result<Option<Bot>, ChannelError> {
        let me = api::in_time(self.api.own_identity()).await?;
        let id = me["user_id"]
            .as_str()
            .ok_or_else(|| classify::unreadable().error)?;
        // Asking for a socket's address tries the app token, and opens nothing.
        if let Err(error) = api::in_time(self.api.socket_url()).await
            && !matches!(error.kind, ErrorKind::RateLimited { .. })
        {
            return Err(error);
        }
        Ok(Some(Bot::new(id, me["user"].as_str())))
    }
}
