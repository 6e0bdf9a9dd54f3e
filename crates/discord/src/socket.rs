//! One WebSocket to the gateway, kept alive by heartbeats.

use std::time::Duration;

use askbridge_channel::{ChannelError, Inlet, Probe};
use futures::{SinkExt, StreamExt};
use reqwest::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE, USER_AGENT,
};
use reqwest::{StatusCode, Upgraded};
use serde::Deserialize;
use serde_json::{Value, json};
use serenity::constants::{self, Opcode};
use tokio::time::{Instant, sleep_until};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::rest::Rest;
use crate::{classify, now};

/// A WebSocket to the gateway. Dropping it closes the connection without a close frame, which
/// leaves the session resumable.
pub struct Socket {
    stream: WebSocketStream<Upgraded>,
    interval: Duration,
    next_beat: Instant,
    silence_limit: Duration,
    /// When the allowance for heartbeats will be whole again.
    rested_at: Instant,
    /// When the socket will count as dead. It is set while a heartbeat is unanswered, and no other
    /// is sent meanwhile, because an answer does not say which one it is for.
    dead_at: Option<Instant>,
    /// The probes that wait for the next heartbeat, and those that the unanswered one stands for.
    waiting_probes: Vec<Probe>,
    sent_probes: Vec<Probe>,
    /// Until the session has started or caught up, the time by which it must.
    ready_by: Option<Instant>,
}

pub enum Event {
    Dispatch(Dispatch),
    /// Discord has answered a heartbeat that was sent after these probes were asked for.
    Answered(Vec<Probe>),
}

pub struct Dispatch {
    pub seq: Option<u64>,
    pub name: String,
    pub data: Value,
}

/// Why a socket can no longer be used.
pub enum End {
    Closed(Option<u16>),
    InvalidSession { resumable: bool },
    Failed(ChannelError),
}

/// The gateway takes only 120 frames a minute, so heartbeats keep to this interval after a burst.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(600);
const BURST: u32 = 10;
/// How long a heartbeat may go unanswered while a probe waits for it.
const PROBE_LIMIT: Duration = Duration::from_secs(4);
const READY_LIMIT: Duration = Duration::from_secs(15);
const LONGEST_INTERVAL: Duration = Duration::from_secs(60);

impl Socket {
    /// Connects and waits for Hello. The upgrade runs on the HTTP client, so that requests and
    /// the socket share one set of TLS roots and proxy settings.
    pub async fn open(rest: &Rest, offered: &str, silence_limit: Duration) -> Result<Self, End> {
        let url = rest.socket_url(offered).ok_or_else(classify::unreadable)?;
        let key = generate_key();
        let request = rest
            .client
            .get(url)
            .header(USER_AGENT, constants::USER_AGENT)
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, &key);
        let response = request.send().await.map_err(classify::transport)?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(classify::response(response).await.error.into());
        }
        let accept = response.headers().get(SEC_WEBSOCKET_ACCEPT);
        if accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
            return Err(classify::unreadable().into());
        }
        let upgraded = response.upgrade().await.map_err(classify::transport)?;
        let mut stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await;

        let interval = loop {
            if let (Opcode::Hello, frame) = read(&mut stream).await? {
                break frame["d"]["heartbeat_interval"].as_f64();
            }
        };
        let interval = Duration::from_millis(interval.ok_or_else(classify::unreadable)? as u64)
            .clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        // Discord asks that the first heartbeat come after a random part of the interval.
        let jitter = interval.mul_f64((now().millis() % 1000) as f64 / 1000.0);
        Ok(Self {
            stream,
            interval,
            next_beat: Instant::now() + jitter,
            silence_limit,
            rested_at: Instant::now(),
            dead_at: None,
            waiting_probes: Vec::new(),
            sent_probes: Vec::new(),
            ready_by: Some(Instant::now() + READY_LIMIT),
        })
    }

    pub async fn send(&mut self, op: Opcode, data: Value) -> Result<(), End> {
        let frame = Message::text(json!({"op": op, "d": data}).to_string());
        self.stream.send(frame).await.map_err(|_| End::Closed(None))
    }

    /// Waits for the next event. Only while this is awaited are `inlet`'s probes taken, and
    /// heartbeats sent, which report `seq`.
    pub async fn next(
        &mut self,
        inlet: &dyn Inlet,
        seq: impl Fn() -> Option<u64>,
    ) -> Result<Event, End> {
        loop {
            if self.dead_at.is_none() && Instant::now() >= self.beat_at() {
                self.beat(seq()).await?;
            }
            let wake_at = self.dead_at.unwrap_or_else(|| self.beat_at());
            let ready_by = self.ready_by;
            let (op, mut frame) = tokio::select! {
                // Frames are read before the timers, so that an answer which arrived during a stall
                // is not taken for silence.
                biased;
                probe = inlet.next_probe(), if ready_by.is_none() => {
                    self.waiting_probes.push(probe);
                    self.next_beat = Instant::now();
                    self.dead_at = self.dead_at.map(|at| at.min(Instant::now() + PROBE_LIMIT));
                    continue;
                }
                frame = read(&mut self.stream) => frame?,
                () = sleep_until(ready_by.unwrap_or(wake_at)), if ready_by.is_some() => {
                    return Err(classify::lost("did not start the session in time").into());
                }
                () = sleep_until(wake_at) => {
                    if self.dead_at.is_some() {
                        return Err(classify::lost("stopped answering heartbeats").into());
                    }
                    continue;
                }
            };
            match op {
                Opcode::Dispatch => {
                    let name = frame["t"].as_str().unwrap_or_default().to_owned();
                    if matches!(name.as_str(), "READY" | "RESUMED") {
                        self.ready_by = None;
                    }
                    return Ok(Event::Dispatch(Dispatch {
                        seq: frame["s"].as_u64(),
                        name,
                        data: frame["d"].take(),
                    }));
                }
                Opcode::Heartbeat => self.next_beat = Instant::now(),
                Opcode::HeartbeatAck => {
                    self.dead_at = None;
                    return Ok(Event::Answered(std::mem::take(&mut self.sent_probes)));
                }
                Opcode::Reconnect => return Err(classify::lost("asked for a reconnect").into()),
                Opcode::InvalidSession => {
                    let resumable = frame["d"] == true;
                    return Err(End::InvalidSession { resumable });
                }
                _ => {}
            }
        }
    }

    fn beat_at(&self) -> Instant {
        let allowed_at = self.rested_at.checked_sub(SHORTEST_INTERVAL * BURST);
        allowed_at.map_or(self.next_beat, |at| at.max(self.next_beat))
    }

    async fn beat(&mut self, seq: Option<u64>) -> Result<(), End> {
        self.send(Opcode::Heartbeat, json!(seq)).await?;
        let now = Instant::now();
        self.sent_probes = std::mem::take(&mut self.waiting_probes);
        let limit = if self.sent_probes.is_empty() {
            self.silence_limit
        } else {
            self.silence_limit.min(PROBE_LIMIT)
        };
        self.dead_at = Some(now + limit);
        self.next_beat = now + self.interval;
        self.rested_at = self.rested_at.max(now) + SHORTEST_INTERVAL;
        Ok(())
    }
}

/// The next frame that is a JSON object with an opcode.
async fn read(stream: &mut WebSocketStream<Upgraded>) -> Result<(Opcode, Value), End> {
    loop {
        match stream.next().await {
            Some(Ok(Message::Text(text))) => {
                let frame: Value = serde_json::from_str(&text).unwrap_or_default();
                if let Ok(op) = Opcode::deserialize(&frame["op"]) {
                    return Ok((op, frame));
                }
            }
            Some(Ok(Message::Close(frame))) => {
                return Err(End::Closed(frame.map(|frame| frame.code.into())));
            }
            Some(Ok(_)) => {}
            Some(Err(_)) | None => return Err(End::Closed(None)),
        }
    }
}

impl From<ChannelError> for End {
    fn from(error: ChannelError) -> Self {
        Self::Failed(error)
    }
}
