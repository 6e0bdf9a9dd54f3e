//! The gateway session: identifying or resuming, and handing events to the inlet in order.

use std::convert::Infallible;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Inlet, NotRecorded, Reaction};
use askbridge_core::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use serenity::constants::{Opcode, close_codes};
use serenity::http::Route;
use serenity::model::gateway::GatewayIntents;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use crate::budget::{self, Budget};
use crate::classify::{self, code};
use crate::directory::Directory;
use crate::parse::{self, Input};
use crate::rest::Rest;
use crate::socket::{Dispatch, End, Socket};
use crate::{lock, now, render};

/// The gateway's state that is kept from one `listen` to the next.
pub struct Gateway {
    pub silence_limit: Duration,
    session: Mutex<Option<Session>>,
    reads_content: AtomicBool,
}

#[derive(Clone)]
struct Session {
    id: String,
    url: String,
    /// The sequence number of the last event that was handled. A resume brings back any later
    /// events, even those that had been received.
    seq: u64,
    failed_resumes: u32,
}

/// The state of one socket, from its handshake until it closes.
struct Connection<'a> {
    gateway: &'a Gateway,
    rest: &'a Rest,
    directory: &'a Directory,
    inlet: &'a dyn Inlet,
    is_receiving: AtomicBool,
}

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(20);
const MAX_FAILED_RESUMES: u32 = 3;
const MAX_QUEUED: usize = 20_000;
const FOREIGN_BUTTON: &str = "This button is not one of this bridge's.";
const PRESS_AGAIN: &str = "Please press the button again.";

impl Default for Gateway {
    fn default() -> Self {
        Self {
            silence_limit: Duration::from_secs(10),
            session: Mutex::default(),
            reads_content: AtomicBool::new(true),
        }
    }
}

impl Gateway {
    pub fn reads_content(&self) -> bool {
        self.reads_content.load(Relaxed)
    }

    pub async fn listen(
        &self,
        rest: &Rest,
        directory: &Directory,
        inlet: &dyn Inlet,
    ) -> ChannelError {
        // A refused resume and a refused intent are part of the handshake, so each is followed at
        // once by one more attempt.
        loop {
            let connection = Connection {
                gateway: self,
                rest,
                directory,
                inlet,
                is_receiving: AtomicBool::new(false),
            };
            let session = self.session_to_resume();
            let was_resuming = session.is_some();
            let Err(end) = connection.run(session).await;
            let mut try_again = false;
            if ends_session(&end) {
                *lock(&self.session) = None;
                try_again = was_resuming;
            }
            if matches!(
                end,
                End::Closed(Some(close_codes::DISALLOWED_GATEWAY_INTENTS))
            ) && self.reads_content.swap(false, Relaxed)
            {
                tracing::warn!(
                    "Message Content Intent is off for this Discord bot, so in servers it reads \
                     only messages that quote or mention it"
                );
                try_again = true;
            }
            let was_up = connection.is_receiving.load(Relaxed);
            if !try_again || was_up {
                return match end {
                    End::Closed(code) => classify::close(code),
                    End::InvalidSession { .. } if !was_resuming && !was_up => {
                        classify::identified_too_soon()
                    }
                    End::InvalidSession { .. } => classify::lost("ended the session"),
                    End::Failed(error) => error,
                };
            }
        }
    }

    /// The session to resume, unless resuming has failed too often. Attempts are counted because a
    /// session whose host has gone is never refused.
    fn session_to_resume(&self) -> Option<Session> {
        let mut slot = lock(&self.session);
        slot.take_if(|session| session.failed_resumes >= MAX_FAILED_RESUMES);
        let session = slot.as_mut()?;
        session.failed_resumes += 1;
        Some(session.clone())
    }

    fn update_session(&self, change: impl FnOnce(&mut Session)) {
        lock(&self.session).as_mut().map(change);
    }
}

fn ends_session(end: &End) -> bool {
    matches!(
        end,
        End::InvalidSession { resumable: false }
            | End::Closed(Some(4003 | 4004 | 4006 | 4007 | 4009..=4014))
    )
}

impl Connection<'_> {
    async fn run(&self, session: Option<Session>) -> Result<Infallible, End> {
        let deadline = Instant::now() + HANDSHAKE_LIMIT;
        let too_slow = |_| classify::lost("did not finish the handshake in time");
        let handshake = async {
            match session {
                Some(session) => self.resume(session).await,
                None => self.identify().await,
            }
        };
        let (mut socket, url) = timeout_at(deadline, handshake).await.map_err(too_slow)??;

        // The socket is read while the inlet works, so that a slow store delays no heartbeat.
        let (queue, mut queued) = mpsc::channel(MAX_QUEUED);
        let read = async move {
            let seq = || {
                lock(&self.gateway.session)
                    .as_ref()
                    .map(|session| session.seq)
            };
            let mut is_up = false;
            loop {
                let event = if is_up {
                    socket.next(seq).await?
                } else {
                    timeout_at(deadline, socket.next(seq))
                        .await
                        .map_err(too_slow)??
                };
                is_up |= matches!(event.name.as_str(), "READY" | "RESUMED");
                let overrun = |_| classify::lost("sends events faster than they can be saved");
                queue.try_send((event, now())).map_err(overrun)?;
            }
        };
        let hand_over = async {
            while let Some((event, received_at)) = queued.recv().await {
                self.handle(&event, &url, received_at)
                    .await
                    .map_err(|NotRecorded| {
                        let reason = "a message could not be saved, and will be read again";
                        ChannelError::new(ErrorKind::NotSent, reason)
                    })?;
                if let Some(seq) = event.seq {
                    self.gateway.update_session(|session| session.seq = seq);
                }
            }
            Ok::<(), ChannelError>(())
        };
        // What arrived before the socket ended is still handed over.
        let (end, ()) = tokio::try_join!(async { Ok(read.await) }, hand_over)?;
        end
    }

    async fn resume(&self, session: Session) -> Result<(Socket, String), End> {
        let mut socket = Socket::open(self.rest, &session.url, self.gateway.silence_limit).await?;
        let token = self.rest.token.expose_secret();
        let resume = json!({"token": token, "session_id": session.id, "seq": session.seq});
        socket.send(Opcode::Resume, resume).await?;
        Ok((socket, session.url))
    }

    async fn identify(&self) -> Result<(Socket, String), End> {
        let budget = Budget::load(self.inlet, now()).await?;
        let offer = match self.rest.get(Route::GatewayBot).await {
            Err(failure) if failure.is_not_found() => self.rest.get(Route::Gateway).await,
            offer => offer,
        };
        let offer = offer.map_err(ChannelError::from)?;
        budget::check_session_starts(&offer["session_start_limit"])?;
        let url = offer["url"].as_str().ok_or_else(classify::unreadable)?;
        let mut socket = Socket::open(self.rest, url, self.gateway.silence_limit).await?;

        let mut intents = GatewayIntents::GUILDS
            | GatewayIntents::GUILD_MESSAGES
            | GatewayIntents::DIRECT_MESSAGES;
        intents.set(
            GatewayIntents::MESSAGE_CONTENT,
            self.gateway.reads_content(),
        );
        let identify = json!({
            "token": self.rest.token.expose_secret(),
            "intents": intents.bits(),
            "properties": {"os": std::env::consts::OS, "browser": "askbridge", "device": "askbridge"},
        });
        // The identify is counted just before it is sent, so that an outage uses none of the
        // budget.
        budget.spend(self.inlet, now()).await?;
        socket.send(Opcode::Identify, identify).await?;
        Ok((socket, url.to_owned()))
    }

    async fn handle(
        &self,
        event: &Dispatch,
        url: &str,
        received_at: Timestamp,
    ) -> Result<(), NotRecorded> {
        let data = &event.data;
        match event.name.as_str() {
            "READY" => {
                self.directory.learn_bot(&data["user"]);
                *lock(&self.gateway.session) = data["session_id"].as_str().map(|id| Session {
                    id: id.to_owned(),
                    url: data["resume_gateway_url"]
                        .as_str()
                        .unwrap_or(url)
                        .to_owned(),
                    seq: 0,
                    failed_resumes: 0,
                });
                self.report_receiving();
            }
            "RESUMED" => {
                self.gateway
                    .update_session(|session| session.failed_resumes = 0);
                self.report_receiving();
            }
            "MESSAGE_CREATE" => {
                if let Some(message) = parse::live_message(data, self.directory.bot(), received_at)
                {
                    self.inlet.message(message).await?;
                }
            }
            "INTERACTION_CREATE" => self.handle_interaction(data).await,
            _ => {}
        }
        Ok(())
    }

    fn report_receiving(&self) {
        if !self.is_receiving.swap(true, Relaxed) {
            self.inlet.receiving();
        }
    }

    async fn handle_interaction(&self, data: &Value) {
        let Some(interaction) = parse::interaction(data) else {
            return;
        };
        let reaction = match interaction.input {
            Some(Input::Press(press)) => self.inlet.press(press).await,
            Some(Input::Submission(submission)) => match self.inlet.submit(submission).await {
                // Discord lets no modal follow a modal.
                Ok(Reaction::Open(_)) => Ok(Reaction::Tell(PRESS_AGAIN.to_owned())),
                reaction => reaction,
            },
            None => Ok(Reaction::Tell(FOREIGN_BUTTON.to_owned())),
        };
        let reaction = reaction.unwrap_or_else(|error| Reaction::Tell(error.to_string()));
        let (rest, body) = (self.rest.clone(), render::reaction(&reaction));
        // The response gets a task of its own, so that it neither delays the next input nor ends
        // with the socket.
        tokio::spawn(async move {
            let route = Route::InteractionResponse {
                interaction_id: interaction.id,
                token: &interaction.token,
            };
            if let Err(failure) = rest.post(route, &body).await
                && failure.code != Some(code::ALREADY_ACKNOWLEDGED)
            {
                tracing::warn!(reason = %failure.error, "a press on Discord was not acknowledged");
            }
        });
    }
}
