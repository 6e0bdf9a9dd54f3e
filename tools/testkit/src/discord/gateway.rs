//! The gateway: Hello, identify, resume, heartbeats and numbered events.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::Uri;
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::state::{BOT, id_of};
use super::{Platform, TOKEN, rest};
use crate::{Call, Fault};

pub struct Gateway {
    pub identifies: usize,
    pub session_starts: u32,
    pub allows_content: bool,
    /// Whether an identify within 5 s of the last, even a refused one, gets Invalid Session.
    pub limits_identifies: bool,
    identified_at: Option<Instant>,
    /// How often each interaction went out on a socket, which is how often it may get a response.
    pub times_sent: HashMap<u64, u32>,
    sockets: HashMap<u64, Socket>,
    sockets_made: u64,
    sessions: HashMap<String, Session>,
}

/// Dropping it closes the connection.
struct Socket {
    frames: mpsc::UnboundedSender<Message>,
    is_silent: bool,
    is_token_revoked: bool,
    is_resume_url: bool,
    /// When each frame of the last minute arrived.
    received: Vec<Instant>,
}

struct Session {
    /// The latest, which may have closed.
    socket: u64,
    intents: u64,
    seq: u64,
    /// The latest events, for a resume.
    backlog: VecDeque<Arc<Event>>,
}

struct Event {
    name: String,
    data: String,
    interaction: Option<u64>,
}

const HEARTBEAT_MILLIS: u64 = 1500;
const IDENTIFY_GAP: Duration = Duration::from_secs(5);
const FRAMES_IN_A_MINUTE: usize = 120;
const BACKLOG: usize = 2000;
const LONGEST_FRAME: usize = 4096;
const GUILD_MESSAGES: u64 = 1 << 9;
const DIRECT_MESSAGES: u64 = 1 << 12;
const MESSAGE_CONTENT: u64 = 1 << 15;
const MEMBERS_AND_PRESENCES: u64 = 1 << 1 | 1 << 8;

/// A close code, and the rule that the bot broke, if it broke one.
type Refusal = (u16, Option<&'static str>);

pub async fn upgrade(
    State(platform): State<Arc<Platform>>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Response {
    if uri.query() != Some("v=10&encoding=json") {
        platform.world.violation(format!("gateway address {uri}"));
    }
    let method = format!("GET {}", uri.path());
    let fault = platform
        .world
        .receive(Call::Listen, None, &method, &Value::Null);
    match fault {
        Some(Fault::Delay(delay)) => tokio::time::sleep(delay).await,
        Some(Fault::RateLimit(wait)) => return rest::rate_limited(wait),
        Some(Fault::Down) => return rest::unavailable(),
        Some(Fault::DropAfter) => return upgrade.on_upgrade(|_| async {}),
        _ => {}
    }
    upgrade.on_upgrade(move |stream| {
        let (frames, outgoing) = mpsc::unbounded_channel();
        let id = platform.state().gateway.greet(Socket {
            frames,
            is_silent: false,
            is_token_revoked: fault == Some(Fault::Unauthorised),
            is_resume_url: uri.path().ends_with("/resume"),
            received: Vec::new(),
        });
        run(platform, id, stream, outgoing)
    })
}

async fn run(
    platform: Arc<Platform>,
    id: u64,
    mut stream: WebSocket,
    mut outgoing: mpsc::UnboundedReceiver<Message>,
) {
    loop {
        tokio::select! {
            frame = outgoing.recv() => {
                let Some(frame) = frame else { break };
                if stream.send(frame).await.is_err() {
                    break;
                }
            }
            frame = stream.recv() => match frame {
                Some(Ok(Message::Text(text))) => receive(&platform, id, &text),
                Some(Ok(Message::Close(Some(CloseFrame { code: 1000 | 1001, .. })))) => {
                    let sessions = &mut platform.state().gateway.sessions;
                    sessions.retain(|_, session| session.socket != id);
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => break,
            },
        }
    }
    platform.state().gateway.sockets.remove(&id);
}

fn receive(platform: &Platform, id: u64, text: &str) {
    let mut state = platform.state();
    let (bot, server) = (state.user_json(BOT), state.server_json());
    let gateway = &mut state.gateway;
    if !gateway.is_live(id) {
        return;
    }
    let frame: Value = serde_json::from_str(text).unwrap_or_default();
    let has_session = gateway
        .sessions
        .values()
        .any(|session| session.socket == id);
    let received = &mut gateway.sockets.get_mut(&id).expect("it is live").received;
    received.retain(|at| at.elapsed() < Duration::from_secs(60));
    received.push(Instant::now());
    let is_flooding = received.len() > FRAMES_IN_A_MINUTE;
    let outcome = match frame["op"].as_u64() {
        _ if is_flooding => Err((4008, Some("over 120 frames in a minute"))),
        _ if text.len() > LONGEST_FRAME => Err((4002, Some("a frame over 4,096 bytes"))),
        Some(1) if frame["d"].is_null() || frame["d"].is_u64() => {
            gateway.send(id, &json!({"op": 11}).to_string());
            Ok(())
        }
        Some(2 | 6) if has_session => Err((4005, Some("a second identify or resume"))),
        Some(2) => {
            let ready = json!({
                "v": 10, "user": bot, "guilds": [{"id": server["id"], "unavailable": true}],
                "application": {"id": BOT.to_string(), "flags": 0},
                "resume_gateway_url": platform.socket_url("/socket/resume"),
            });
            gateway.identify(id, &frame["d"], ready, &server)
        }
        Some(6) => gateway.resume(id, &frame["d"]),
        _ => Err((4001, Some("a frame that the stand-in does not know"))),
    };
    if let Err((code, broken_rule)) = outcome {
        if let Some(rule) = broken_rule {
            platform.world.violation(format!("gateway: {rule}"));
        }
        let reason = "".into();
        if let Some(socket) = gateway.sockets.remove(&id) {
            drop(
                socket
                    .frames
                    .send(Message::Close(Some(CloseFrame { code, reason }))),
            );
        }
    }
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            identifies: 0,
            session_starts: 1000,
            allows_content: false,
            limits_identifies: true,
            identified_at: None,
            times_sent: HashMap::new(),
            sockets: HashMap::new(),
            sockets_made: 0,
            sessions: HashMap::new(),
        }
    }
}

impl Gateway {
    /// Gives an event to every session whose intents cover it, connected or not.
    pub fn dispatch(&mut self, name: &str, data: &Value) {
        let needs = match (name.starts_with("MESSAGE_"), data["guild_id"].is_null()) {
            (true, true) => DIRECT_MESSAGES,
            (true, false) => GUILD_MESSAGES,
            (false, _) => 0,
        };
        let event = Event::new(name, data);
        let covered = self
            .sessions
            .iter()
            .filter(|(_, session)| session.intents & needs == needs);
        for session in covered.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.append(&session, event.clone());
        }
    }

    pub fn send_text(&self, text: &str) {
        self.sockets
            .keys()
            .for_each(|socket| self.send(*socket, text));
    }

    pub fn is_listening(&self) -> bool {
        self.sessions
            .values()
            .any(|session| self.is_live(session.socket))
    }

    pub fn disconnect(&mut self) {
        self.sockets.clear();
    }

    pub fn expire_sessions(&mut self) {
        self.disconnect();
        self.sessions.clear();
    }

    pub fn go_silent(&mut self) {
        self.sockets
            .values_mut()
            .for_each(|socket| socket.is_silent = true);
    }

    fn greet(&mut self, socket: Socket) -> u64 {
        self.sockets_made += 1;
        self.sockets.insert(self.sockets_made, socket);
        let hello = json!({"op": 10, "d": {"heartbeat_interval": HEARTBEAT_MILLIS}});
        self.send(self.sockets_made, &hello.to_string());
        self.sockets_made
    }

    fn identify(
        &mut self,
        socket: u64,
        data: &Value,
        mut ready: Value,
        server: &Value,
    ) -> Result<(), Refusal> {
        self.identifies += 1;
        self.check_token(socket, data)?;
        let reset = (
            4004,
            Some("an identify over the daily limit, which resets the token"),
        );
        self.session_starts = self.session_starts.checked_sub(1).ok_or(reset)?;
        let last = self.identified_at.replace(Instant::now());
        if self.limits_identifies && last.is_some_and(|at| at.elapsed() < IDENTIFY_GAP) {
            self.send(socket, &json!({"op": 9, "d": false}).to_string());
            return Ok(());
        }
        let intents = data["intents"].as_u64().ok_or((4013, Some("no intents")))?;
        if !["os", "browser", "device"]
            .iter()
            .all(|key| data["properties"][key].is_string())
        {
            return Err((4002, Some("an identify without its properties")));
        }
        if intents & MEMBERS_AND_PRESENCES != 0 {
            return Err((
                4014,
                Some("a privileged intent that the bridge has no need of"),
            ));
        }
        if intents & MESSAGE_CONTENT != 0 && !self.allows_content {
            return Err((4014, None));
        }
        // In place of expiry by time, so that many restarts leave nothing behind.
        let sockets = &self.sockets;
        self.sessions
            .retain(|_, old| sockets.contains_key(&old.socket));
        let id = format!("session{socket}");
        let session = Session {
            socket,
            intents,
            seq: 0,
            backlog: VecDeque::new(),
        };
        self.sessions.insert(id.clone(), session);
        ready["session_id"] = json!(id);
        self.append(&id, Event::new("READY", &ready));
        self.append(&id, Event::new("GUILD_CREATE", server));
        Ok(())
    }

    fn resume(&mut self, socket: u64, data: &Value) -> Result<(), Refusal> {
        self.check_token(socket, data)?;
        if !self.sockets[&socket].is_resume_url {
            return Err((
                4000,
                Some("a resume that was not sent to resume_gateway_url"),
            ));
        }
        let id = data["session_id"].as_str().unwrap_or_default();
        let seen = data["seq"]
            .as_u64()
            .ok_or((4007, Some("a resume without seq")))?;
        let can_replay =
            |session: &&mut Session| seen + session.backlog.len() as u64 >= session.seq;
        let Some(session) = self.sessions.get_mut(id).filter(can_replay) else {
            self.send(socket, &json!({"op": 9, "d": false}).to_string());
            return Ok(());
        };
        let missed = session
            .seq
            .checked_sub(seen)
            .ok_or((4007, Some("a seq never sent")))?;
        let skipped = session.backlog.len() - missed as usize;
        let missed: Vec<_> = session.backlog.iter().skip(skipped).cloned().collect();
        self.sockets
            .remove(&std::mem::replace(&mut session.socket, socket));
        for (seq, event) in (seen + 1..).zip(missed) {
            // RESUMED marks the end of one replay, and is no part of the next.
            if event.name != "RESUMED" {
                self.send_event(socket, seq, &event);
            }
        }
        self.append(id, Event::new("RESUMED", &json!({})));
        Ok(())
    }

    fn check_token(&self, socket: u64, data: &Value) -> Result<(), Refusal> {
        let token = data["token"].as_str().unwrap_or_default();
        if token.strip_prefix("Bot ").unwrap_or(token) != TOKEN {
            return Err((4004, Some("a wrong token")));
        }
        if self.sockets[&socket].is_token_revoked {
            Err((4004, None))
        } else {
            Ok(())
        }
    }

    fn append(&mut self, session: &str, event: Arc<Event>) {
        let session = self.sessions.get_mut(session).expect("a session");
        session.seq += 1;
        session.backlog.push_back(event.clone());
        if session.backlog.len() > BACKLOG {
            session.backlog.pop_front();
        }
        let (socket, seq) = (session.socket, session.seq);
        self.send_event(socket, seq, &event);
    }

    fn send_event(&mut self, socket: u64, seq: u64, event: &Event) {
        if let Some(id) = event.interaction.filter(|_| self.is_live(socket)) {
            *self.times_sent.entry(id).or_default() += 1;
        }
        let Event { name, data, .. } = event;
        self.send(
            socket,
            &format!(r#"{{"op":0,"s":{seq},"t":"{name}","d":{data}}}"#),
        );
    }

    fn send(&self, socket: u64, text: &str) {
        if self.is_live(socket) {
            drop(self.sockets[&socket].frames.send(Message::text(text)));
        }
    }

    fn is_live(&self, socket: u64) -> bool {
        self.sockets
            .get(&socket)
            .is_some_and(|socket| !socket.is_silent)
    }
}

impl Event {
    fn new(name: &str, data: &Value) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            data: data.to_string(),
            interaction: id_of(&data["id"]).filter(|_| name == "INTERACTION_CREATE"),
        })
    }
}
