//! The gateway session: identifying or resuming, and queueing its events for the inlet.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Inlet, InputQueue, NotRecorded, Probe};
use futures::{StreamExt, stream};
use secrecy::ExposeSecret;
use serde_json::json;
use serenity::constants::{Opcode, close_codes};
use serenity::http::Route;
use serenity::model::gateway::GatewayIntents;
use tokio::time::{sleep, timeout};

use crate::application::Application;
use crate::budget::{self, Budget};
use crate::directory::Directory;
use crate::interaction::Interaction;
use crate::message::{self, Reader};
use crate::rest::Rest;
use crate::socket::{Dispatch, End, Event, Socket};
use crate::{classify, lock, now};

/// The gateway's state that is kept from one `listen` to the next.
pub struct Gateway {
    pub silence_limit: Duration,
    pub application: Application,
    session: Mutex<Option<Session>>,
}

#[derive(Clone)]
struct Session {
    id: String,
    url: String,
    /// The sequence number of the event up to which all are recorded. A resume brings back any later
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
    /// Whether the gateway has just refused the Message Content Intent, which outweighs the flags.
    is_intent_refused: bool,
    is_ready: AtomicBool,
}

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(20);
const MAX_FAILED_RESUMES: u32 = 3;

impl Default for Gateway {
    fn default() -> Self {
        Self {
            silence_limit: Duration::from_secs(10),
            session: Mutex::default(),
            application: Application::default(),
        }
    }
}

impl Gateway {
    pub async fn listen(
        &self,
        rest: &Rest,
        directory: &Directory,
        inlet: &dyn Inlet,
    ) -> ChannelError {
        // A refused resume, a refused intent and an identify that met someone else's are part of
        // the handshake, so each is followed by one more attempt.
        let (mut is_intent_refused, mut was_too_soon) = (false, false);
        loop {
            let connection = Connection {
                gateway: self,
                rest,
                directory,
                inlet,
                is_intent_refused,
                is_ready: AtomicBool::new(false),
            };
            let session = self.session_to_resume();
            let was_resuming = session.is_some();
            let Err(end) = connection.run(session).await;
            if ends_session(&end) {
                *lock(&self.session) = None;
            }
            let in_handshake = !connection.is_ready.load(Relaxed);
            match end {
                End::Closed(Some(close_codes::DISALLOWED_GATEWAY_INTENTS))
                    if self.application.reads_content() =>
                {
                    self.application.set_reads_content(false);
                    is_intent_refused = true;
                    if !in_handshake {
                        return classify::lost("took the Message Content Intent away");
                    }
                }
                _ if in_handshake && was_resuming && ends_session(&end) => {}
                End::InvalidSession { .. } if in_handshake && !was_resuming => {
                    if std::mem::replace(&mut was_too_soon, true) {
                        return classify::identified_too_soon();
                    }
                }
                End::InvalidSession { .. } => return classify::lost("ended the session"),
                End::Closed(code) => return classify::close(code),
                End::Failed(error) => return error,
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
        let handshake = async {
            match session {
                Some(session) => self.resume(session).await,
                None => self.identify().await,
            }
        };
        let too_slow = |_| classify::lost("did not finish the handshake in time");
        let (socket, url) = timeout(HANDSHAKE_LIMIT, handshake)
            .await
            .map_err(too_slow)??;
        let mut queue = InputQueue::default();
        let end = self.receive(socket, &url, &mut queue).await;
        queue.drain().await;
        end
    }

    /// Reads the socket while the queue works, so that a slow store delays no heartbeat.
    async fn receive<'q>(
        &'q self,
        socket: Socket,
        url: &str,
        queue: &mut InputQueue<'q>,
    ) -> Result<Infallible, End> {
        // A stream keeps its place when the other branch wins, so no heartbeat is cut off half sent.
        let events = stream::unfold(socket, |mut socket| async move {
            let seq = || Some(lock(&self.gateway.session).as_ref()?.seq);
            Some((socket.next(self.inlet, seq).await, socket))
        });
        let (mut events, mut reader) = (pin!(events), Reader::new(self.directory));
        loop {
            tokio::select! {
                Some(recorded) = queue.advance() => recorded?,
                Some(event) = events.next() => match event? {
                    Event::Dispatch(event) => self.dispatch(&event, url, &mut reader, queue)?,
                    Event::Answered(probes) => {
                        queue.after_all(|| probes.into_iter().for_each(Probe::confirm));
                    }
                },
            }
        }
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
        let limit = &offer["session_start_limit"];
        budget::check_session_starts(limit)?;
        let application = &self.gateway.application;
        let prepare = async {
            if !self.is_intent_refused {
                application.prepare(self.rest).await;
            }
        };
        tokio::join!(prepare, sleep(budget.pause(limit, now())));
        let url = offer["url"].as_str().ok_or_else(classify::unreadable)?;
        let mut socket = Socket::open(self.rest, url, self.gateway.silence_limit).await?;

        let mut intents = GatewayIntents::GUILDS
            | GatewayIntents::GUILD_MESSAGES
            | GatewayIntents::DIRECT_MESSAGES;
        intents.set(GatewayIntents::MESSAGE_CONTENT, application.reads_content());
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

    fn dispatch<'q>(
        &'q self,
        event: &Dispatch,
        url: &str,
        reader: &mut Reader<'_>,
        queue: &mut InputQueue<'q>,
    ) -> Result<(), ChannelError> {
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
                self.report_ready(queue);
            }
            "RESUMED" => {
                self.gateway
                    .update_session(|session| session.failed_resumes = 0);
                self.report_ready(queue);
            }
            "MESSAGE_UPDATE" if !message::is_edited(data) => {}
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" => {
                if let Some(message) = reader.read_live(data) {
                    let chat = message.place.chat.clone();
                    queue.push(&chat, None, async move {
                        self.inlet.message(message).await.map_err(|NotRecorded| {
                            let reason = "a message could not be saved, and will be read again";
                            ChannelError::new(ErrorKind::NotSent, reason)
                        })
                    })?;
                }
            }
            "INTERACTION_CREATE" => {
                if let Some(interaction) = Interaction::read(data) {
                    let chat = interaction.chat.clone();
                    queue.push(&chat, interaction.ask(), async move {
                        interaction.hand_over(self.rest, self.inlet).await;
                        Ok(())
                    })?;
                }
            }
            name => self.directory.names.learn_from_event(name, data),
        }
        if let Some(seq) = event.seq {
            queue.after_all(move || self.gateway.update_session(|session| session.seq = seq));
        }
        Ok(())
    }

    fn report_ready<'q>(&'q self, queue: &mut InputQueue<'q>) {
        if !self.is_ready.swap(true, Relaxed) {
            queue.after_all(|| self.inlet.receiving());
        }
    }
}
