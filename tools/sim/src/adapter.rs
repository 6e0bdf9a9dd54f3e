//! The adapter that one process has for a platform, and its calls.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{
    Adapter, Backlog, Capabilities, ChannelError, ErrorKind, Inlet, Message, Outgoing, Pace,
    Posted, RemoteFile, Scope,
};
use askbridge_core::{Place, Stamp, Timestamp};
use async_trait::async_trait;

use crate::Planted;
use crate::ledger::{Download, File, content};
use crate::node::Life;
use crate::platform::{CHATS, Input, Platform};

pub struct SimAdapter {
    pub platform: Arc<Platform>,
    pub life: Life,
}

impl SimAdapter {
    pub fn require_up(&self) -> Result<(), ChannelError> {
        (self.life.world.now() >= self.platform.state().down_until)
            .then_some(())
            .ok_or_else(|| ChannelError::new(ErrorKind::NotSent, "down"))
    }

    async fn call<T>(
        &self,
        at: &Place,
        name: &str,
        effect: impl FnOnce() -> T,
    ) -> Result<T, ChannelError> {
        let (world, platform) = (&self.life.world, self.platform.name);
        let fail = |error: ChannelError| {
            world.note(format!("{platform}: {name} gave {:?}", error.kind));
            Err(error)
        };
        let is_slow = at.chat == CHATS[0] && world.now() < self.platform.state().slow_until;
        let longest = if is_slow { 8_000 } else { 150 };
        self.life.pause(longest).await;
        self.require_up()?;
        if world.strikes() {
            return fail(match world.below(3) {
                0 => ChannelError::rate_limited(Duration::from_secs(2), Scope::Chat),
                1 => ChannelError::new(ErrorKind::NotSent, "down"),
                _ => ChannelError::new(ErrorKind::Uncertain, "no response"),
            });
        }
        let result = effect();
        world.note(format!("{platform}: {name} in {}", at.chat));
        self.life.pause(longest).await;
        if world.strikes() {
            fail(ChannelError::new(
                ErrorKind::Uncertain,
                "it happened, and the response was lost",
            ))
        } else {
            Ok(result)
        }
    }
}

#[async_trait]
impl Adapter for SimAdapter {
    fn capabilities(&self) -> Capabilities {
        const PACE: Pace = Pace {
            burst: 5,
            every: Duration::from_millis(200),
        };
        Capabilities {
            fits: |_| true,
            buttons: true,
            reactions: false,
            forms: true,
            edits: true,
            quotes: true,
            threads_are_chats: false,
            sees_bare_messages: true,
            backlog: self.platform.backlog,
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
        let Err(error) = self.serve_socket(&*inlet).await;
        let name = self.platform.name;
        self.life
            .world
            .note(format!("{name}: not listening: {error}"));
        error
    }

    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        let text = message.text.unstyled();
        let name = format!("a post of {:?}", text.lines().next().unwrap_or_default());
        self.call(to, &name, || {
            let shown = &mut self.platform.state().shown;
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

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
        let deed: usize = file.handle.parse().expect("a deed's number");
        let change = |change: fn(&mut File)| {
            let mut ledger = self.life.world.ledger();
            let file = ledger.deeds[deed].file.as_mut().expect("a file");
            change(file);
            file.download
        };
        let download = change(|file| file.was_requested = true);
        match download {
            Download::Slow => self.life.pause(40_000).await,
            Download::Endless => std::future::pending().await,
            Download::Quick | Download::Gone => {}
        }
        let (host, name) = (Place::chat("files"), format!("the download of deed {deed}"));
        let fetched = self.call(&host, &name, || content(deed)).await;
        match fetched {
            Ok(_) if download == Download::Gone => {
                Err(ChannelError::new(ErrorKind::Refused, "gone"))
            }
            Ok(content) => Ok(content),
            Err(error) => {
                change(|file| file.has_failed = true);
                Err(error)
            }
        }
    }

    async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), ChannelError> {
        self.call(at, &format!("an edit of {id}"), || {
            let shown = &mut self.platform.state().shown;
            for (_, shown) in shown.iter_mut().filter(|(posted, _)| posted.id == id) {
                (shown.text, shown.controls) = (message.text.clone(), message.controls.clone());
            }
        })
        .await
    }

    async fn find(
        &self,
        at: &Place,
        message: &Outgoing,
        since: Timestamp,
    ) -> Result<Option<Posted>, ChannelError> {
        if self.platform.backlog != Backlog::History {
            return Ok(None);
        }
        self.call(at, "a search", || {
            let shown = &self.platform.state().shown;
            let mut recent = shown.iter().filter(|(posted, _)| posted.stamp.at >= since);
            let found = recent.find(|(_, shown)| shown.key == message.key);
            found.map(|(posted, _)| posted.clone())
        })
        .await
    }

    async fn replies(&self, at: &Place, since: Timestamp) -> Result<Vec<Message>, ChannelError> {
        let world = &self.life.world;
        if world.has(Planted::SkipHistory) {
            return Ok(Vec::new());
        }
        self.platform.state().read_at = world.now();
        self.call(at, &format!("a read of {:?}", at.thread), || {
            let limit = world.setting.reads_a_minute.unwrap_or(50);
            self.platform
                .admit_read(world.now(), limit)
                .map_err(|wait| ChannelError::rate_limited(wait, Scope::Connection))?;
            let updates = &self.platform.state().updates;
            let messages = updates.iter().filter_map(|update| match &update.input {
                Input::Message(message) if message.place == *at && update.at >= since => {
                    Some(Message {
                        received_at: world.clock(),
                        ..message.clone()
                    })
                }
                _ => None,
            });
            Ok(messages.collect())
        })
        .await?
    }
}
