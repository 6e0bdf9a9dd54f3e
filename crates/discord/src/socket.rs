//! One WebSocket to the gateway, kept alive by heartbeats.

use std::time::Duration;

use askbridge_channel::ChannelError;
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
    /// When the socket will count as dead. It is set while a heartbeat is unanswered.
    dead_at: Option<Instant>,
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

/// The shortest time between heartbeats, since the gateway takes only 120 frames a minute.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(600);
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
            dead_at: None,
        })
    }

    pub async fn send(&mut self, op: Opcode, data: Value) -> Result<(), End> {
        let frame = Message::text(json!({"op": op, "d": data}).to_string());
        self.stream.send(frame).await.map_err(|_| End::Closed(None))
    }

    /// Waits for the next event. Heartbeats, which report `seq`, are sent only while this is
    /// awaited.
    pub async fn next(&mut self, seq: impl Fn() -> Option<u64>) -> Result<Dispatch, End> {
        loop {
            if Instant::now() >= self.next_beat {
                self.send(Opcode::Heartbeat, json!(seq())).await?;
                self.next_beat = Instant::now() + self.interval;
                self.dead_at
                    .get_or_insert(Instant::now() + self.silence_limit);
            }
            let wake_at = self
                .dead_at
                .map_or(self.next_beat, |at| at.min(self.next_beat));
            let (op, mut frame) = tokio::select! {
                // Frames are read first, so that an answer which arrived during a stall is not
                // taken for silence.
                biased;
                frame = read(&mut self.stream) => frame?,
                () = sleep_until(wake_at) => {
                    if self.dead_at == Some(wake_at) {
                        return Err(classify::lost("stopped answering heartbeats").into());
                    }
                    continue;
                }
            };
            match op {
                Opcode::Dispatch => {
                    return Ok(Dispatch {
                        seq: frame["s"].as_u64(),
                        name: frame["t"].as_str().unwrap_or_default().to_owned(),
                        data: frame["d"].take(),
                    });
                }
                Opcode::Heartbeat => self.next_beat = Instant::now(),
                Opcode::HeartbeatAck => self.dead_at = None,
                Opcode::Reconnect => return Err(classify::lost("asked for a reconnect").into()),
                Opcode::InvalidSession => {
                    let resumable = frame["d"] == true;
                    return Err(End::InvalidSession { resumable });
                }
                _ => {}
            }
        }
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
