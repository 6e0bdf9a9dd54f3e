//! The Matrix adapter: numbered cards with reactions, and input by `/sync` from a saved token.

mod api;
mod classify;
mod descriptor;
mod direct;
mod event;
mod examine;
mod hand_over;
mod invites;
mod listen;
mod markup;
mod note;
mod render;
mod room;
mod send;
mod sync;
mod typed;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use askbridge_channel::download::within_limits;
use askbridge_channel::examine::{Expected, Finding};
use askbridge_channel::{
    Adapter, Backlog, Bot, Capabilities, ChannelError, Inlet, Outgoing, Pace, Posted, RemoteFile,
    UPLOAD_LIMIT,
};
use askbridge_core::{Attachment, Place, Timestamp};
use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use crate::api::Api;
use crate::classify::Failure;
use crate::direct::DirectRooms;
use crate::note::Note;

pub use crate::descriptor::DESCRIPTOR;

/// How long all the requests of one call may take.
const CALL_LIMIT: Duration = Duration::from_secs(20);
/// Each homeserver sets its own limits and says when they are reached, so this only keeps a queue
/// from arriving all at once.
const PACE: Pace = Pace {
    burst: 10,
    every: Duration::from_millis(100),
};

/// One Matrix account.
pub struct Matrix {
    api: Api,
    direct_rooms: DirectRooms,
    /// How far this process has listened. Only `listen` writes it.
    note: Mutex<Note>,
}

pub struct Settings {
    /// The homeserver.
    pub url: Url,
    pub token: SecretString,
}

impl Matrix {
    /// Makes no request, so a wrong token shows only when the adapter is first used.
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        Ok(Self {
            api: Api::new(settings)?,
            direct_rooms: DirectRooms::default(),
            note: Mutex::default(),
        })
    }

    fn note(&self) -> MutexGuard<'_, Note> {
        self.note.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Adapter for Matrix {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            fits: markup::fits,
            buttons: false,
            reactions: true,
            forms: false,
            edits: true,
            quotes: true,
            threads_are_chats: false,
            sees_bare_messages: true,
            ephemeral: false,
            backlog: Backlog::Queue,
            chat_pace: |_| PACE,
            connection_pace: PACE,
            read_pace: PACE,
        }
    }

    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError {
        let Err(failure) = listen::listen(self, inlet.as_ref()).await;
        failure.into()
    }

    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        within(CALL_LIMIT, send::post(self, to, message, None)).await
    }

    async fn post_file(
        &self,
        to: &Place,
        message: &Outgoing,
        file: &Attachment,
        content: &[u8],
    ) -> Result<Posted, ChannelError> {
        let file = Some((file, content));
        within(UPLOAD_LIMIT, send::post(self, to, message, file)).await
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
        within_limits(file, self.api.download(&file.handle)).await
    }

    async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError> {
        within(CALL_LIMIT, send::edit(&self.api, &at.chat, id, message)).await
    }

    async fn react(&self, at: &Place, id: &str, emoji: &str) -> Result<(), ChannelError> {
        within(CALL_LIMIT, send::react(&self.api, &at.chat, id, emoji)).await
    }

    async fn find(
        &self,
        at: &Place,
        message: &Outgoing,
        since: Timestamp,
    ) -> Result<Option<Posted>, ChannelError> {
        within(CALL_LIMIT, send::find(self, at, message, since)).await
    }

    async fn has_heard(&self, chat: &str, since: Timestamp) -> Result<bool, ChannelError> {
        let heard_since = self.note().rooms.get(chat).copied();
        if heard_since.is_none_or(|at| since < at) {
            return Ok(false);
        }
        within(CALL_LIMIT, room::carries_answers(&self.api, chat)).await
    }

    async fn bot(&self) -> Result<Option<Bot>, ChannelError> {
        let me = self.api.whoami().await?;
        Ok(Some(Bot::new(me.as_str(), me.as_str().strip_prefix('@'))))
    }

    async fn examine(&self, expected: &Expected) -> Vec<Finding> {
        examine::examine(&self.api, expected).await
    }
}

async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, Failure>>,
) -> Result<T, ChannelError> {
    let result = tokio::time::timeout(limit, call).await;
    Ok(result.unwrap_or_else(|_| Err(Failure::timed_out()))?)
}
