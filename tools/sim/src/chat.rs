//! A platform with one chat, and the adapter that one process has for it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::{
    Adapter, Backlog, Capabilities, ChannelError, ErrorKind, Inlet, Message, Outgoing, Pace,
    Posted, Scope,
};
use askbridge_core::{Place, Stamp, Timestamp};
use async_trait::async_trait;
use tokio::sync::Notify;

use crate::Planted;
use crate::node::Life;
use crate::world::lock;

pub struct Chat {
    pub name: &'static str,
    /// `Queue` is like Telegram, and `History` like Slack and Discord.
    pub backlog: Backlog,
    pub shown: Mutex<Vec<(Posted, Outgoing)>>,
    written: Mutex<Vec<Message>>,
    /// How many of the written messages have been acknowledged, or missed.
    delivered: Mutex<usize>,
    news: Notify,
    listener: Mutex<Option<(Arc<dyn Inlet>, Life)>>,
}

pub struct ChatAdapter {
    pub chat: Arc<Chat>,
    pub life: Life,
}

impl Chat {
    pub fn new(name: &'static str, backlog: Backlog) -> Self {
        Self {
            name,
            backlog,
            shown: Mutex::default(),
            written: Mutex::default(),
            delivered: Mutex::default(),
            news: Notify::new(),
            listener: Mutex::default(),
        }
    }

    pub fn write(&self, message: impl FnOnce(usize) -> Message) {
        let mut written = lock(&self.written);
        let message = message(written.len());
        written.push(message);
        self.news.notify_waiters();
    }

    /// Where a press goes now, if anywhere.
    pub fn listener(&self) -> Option<(Arc<dyn Inlet>, Life)> {
        lock(&self.listener).clone()
    }
}

impl ChatAdapter {
    async fn call<T>(&self, name: &str, effect: impl FnOnce() -> T) -> Result<T, ChannelError> {
        let world = &self.life.world;
        let fail = |error: ChannelError| {
            world.note(format!("{}: {name} gave {:?}", self.chat.name, error.kind));
            Err(error)
        };
        self.life.pause(150).await;
        if world.strikes() {
            return fail(match world.below(3) {
                0 => ChannelError::rate_limited(Duration::from_secs(2), Scope::Chat),
                1 => ChannelError::new(ErrorKind::NotSent, "down"),
                _ => ChannelError::new(ErrorKind::Uncertain, "no response"),
            });
        }
        let result = effect();
        world.note(format!("{}: {name}", self.chat.name));
        self.life.pause(150).await;
        if world.strikes() {
            fail(ChannelError::new(
                ErrorKind::Uncertain,
                "it happened, and the response was lost",
            ))
        } else {
            Ok(result)
        }
    }

    /// Hands over the messages that are waiting, some of them twice.
    async fn deliver(&self, inlet: &dyn Inlet) -> Option<()> {
        let (chat, world) = (&self.chat, &self.life.world);
        loop {
            let next = *lock(&chat.delivered);
            let Some(mut message) = lock(&chat.written).get(next).cloned() else {
                return Some(());
            };
            self.life.pause(50).await;
            message.received_at = world.now();
            inlet.message(message).await.ok()?;
            *lock(&chat.delivered) = next + usize::from(!world.strikes());
        }
    }
}

#[async_trait]
impl Adapter for ChatAdapter {
    fn capabilities(&self) -> Capabilities {
        const PACE: Pace = Pace {
            burst: 5,
            every: Duration::from_millis(200),
        };
        Capabilities {
            fits: |_| true,
            buttons: true,
            forms: true,
            edits: true,
            quotes: true,
            threads_are_chats: false,
            sees_bare_messages: true,
            backlog: self.chat.backlog,
            chat_pace: |_| PACE,
            connection_pace: PACE,
            ephemeral: false,
            read_pace: Pace {
                burst: 5,
                every: Duration::from_millis(1400),
            },
        }
    }

    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError {
        let (chat, world) = (&self.chat, &self.life.world);
        self.life.pause(300).await;
        if chat.backlog == Backlog::History {
            *lock(&chat.delivered) = lock(&chat.written).len();
        }
        *lock(&chat.listener) = Some((Arc::clone(&inlet), self.life.clone()));
        let mut is_first = true;
        while self.deliver(&*inlet).await.is_some() && (is_first || !world.strikes()) {
            if std::mem::take(&mut is_first) {
                inlet.receiving();
            }
            tokio::time::timeout(Duration::from_secs(10), chat.news.notified())
                .await
                .ok();
            self.life.pause(0).await;
        }
        world.note(format!("{}: the socket closed", chat.name));
        *lock(&chat.listener) = None;
        ChannelError::new(ErrorKind::NotSent, "the socket closed")
    }

    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        let text = message.text.unstyled();
        let name = format!("a post of {:?}", text.lines().next().unwrap_or_default());
        self.call(&name, || {
            let mut shown = lock(&self.chat.shown);
            let posted = Posted {
                id: format!("bot-{}", shown.len()),
                place: to.clone(),
                stamp: Stamp::exact(self.life.world.now()),
            };
            shown.push((posted.clone(), message.clone()));
            posted
        })
        .await
    }

    async fn edit(&self, _: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError> {
        self.call(&format!("an edit of {id}"), || {
            for (_, shown) in lock(&self.chat.shown)
                .iter_mut()
                .filter(|(p, _)| p.id == id)
            {
                (shown.text, shown.controls) = (message.text.clone(), message.controls.clone());
            }
        })
        .await
    }

    async fn find(
        &self,
        _: &Place,
        message: &Outgoing,
        _: Timestamp,
    ) -> Result<Option<Posted>, ChannelError> {
        if self.chat.backlog != Backlog::History {
            return Ok(None);
        }
        self.call("a search", || {
            let shown = lock(&self.chat.shown);
            shown
                .iter()
                .find(|(_, shown)| shown.key == message.key)
                .map(|(posted, _)| posted.clone())
        })
        .await
    }

    async fn replies(&self, at: &Place, since: Timestamp) -> Result<Vec<Message>, ChannelError> {
        let world = &self.life.world;
        if at.thread.is_some() || world.has(Planted::SkipHistory) {
            return Ok(Vec::new());
        }
        self.call("a read of history", || {
            let mut messages = lock(&self.chat.written).clone();
            messages.retain(|message| message.stamp.at >= since);
            messages
                .iter_mut()
                .for_each(|message| message.received_at = world.now());
            messages
        })
        .await
    }
}
