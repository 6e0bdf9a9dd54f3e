//! Socket Mode: tickets, envelopes and acknowledgements.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::watch;

use super::{ACK_LIMIT, APP_ID, BOT_USER, Platform, TEAM_ID, TICKET};
use crate::Call;

const MOST_SOCKETS: usize = 10;
/// How long Slack waits before each repeat of an event that was not acknowledged.
const RETRY_AFTER: [Duration; 3] = [ACK_LIMIT, Duration::from_secs(60), Duration::from_secs(300)];

#[derive(Default)]
pub struct Sockets {
    open: BTreeMap<u64, Socket>,
    /// Unused tickets, each with whether its socket will be turned away.
    tickets: HashMap<String, bool>,
    /// Every envelope that was made, and its acknowledgement's payload once it has one, which is
    /// usually null.
    acknowledged: HashMap<String, watch::Sender<Option<Value>>>,
    counter: u64,
    pub last_input: Option<Value>,
}

struct Socket {
    orders: UnboundedSender<Order>,
    silent: bool,
    retired: bool,
}

enum Order {
    Send(String),
    GoSilent,
}

impl Sockets {
    pub fn issue_ticket(&mut self, turned_away: bool) -> String {
        let ticket = format!("{TICKET}-{}", self.next_number());
        self.tickets.insert(ticket.clone(), turned_away);
        ticket
    }

    pub fn count(&self) -> usize {
        self.open.values().filter(|socket| !socket.silent).count()
    }

    pub fn close_all(&mut self) {
        self.open.clear();
    }

    pub fn close_retired(&mut self) {
        self.open.retain(|_, socket| !socket.retired);
    }

    pub fn silence(&mut self, only_retired: bool) {
        let sockets = self.open.values_mut();
        for socket in sockets.filter(|socket| socket.retired || !only_retired) {
            socket.silent = true;
            let _ = socket.orders.send(Order::GoSilent);
        }
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn watch(&mut self, envelope: &Value) -> Option<watch::Receiver<Option<Value>>> {
        let id = envelope["envelope_id"].as_str()?.to_owned();
        Some(self.acknowledged.entry(id).or_default().subscribe())
    }
}

impl Platform {
    pub fn envelope(&self, kind: &str, payload: Value) -> Value {
        json!({
            // The bridge remembers these ids, so an earlier stand-in must not have used this one.
            "envelope_id": format!("envelope-{}-{:x}", self.sockets().next_number(), rand::random::<u64>()),
            "type": kind,
            "accepts_response_payload": payload["type"] == "view_submission" || kind == "slash_commands",
            "payload": payload,
        })
    }

    pub fn event_envelope(&self, chat: &str, mut event: Value) -> Value {
        let direct = chat.starts_with('D');
        event["channel"] = chat.into();
        event["channel_type"] = if direct { "im" } else { "channel" }.into();
        event["event_ts"] = event["ts"].clone();
        let payload = json!({
            "type": "event_callback",
            "team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event_id": format!("Ev{}", self.sockets().next_number()),
            "authorizations": [{"team_id": TEAM_ID, "user_id": BOT_USER, "is_bot": true}],
            "event": event,
        });
        let mut envelope = self.envelope("events_api", payload);
        envelope["retry_attempt"] = 0.into();
        envelope["retry_reason"] = "".into();
        envelope
    }

    /// The event for any change to a message.
    pub fn changed(&self, message: Value, previous: Value) -> Value {
        json!({
            "type": "message",
            "subtype": "message_changed",
            "hidden": true,
            "ts": self.workspace().new_ts(None),
            "message": message,
            "previous_message": previous,
        })
    }

    /// Slack may pick any socket. This picks the oldest, which a bot is likeliest to neglect.
    pub fn send(&self, frame: &Value) -> bool {
        let mut sockets = self.sockets();
        sockets.watch(frame);
        let Some(socket) = sockets.open.values().find(|socket| !socket.silent) else {
            return false;
        };
        self.world.emit(frame);
        socket.orders.send(Order::Send(frame.to_string())).is_ok()
    }

    /// Returns the payload of the acknowledgement, if that came in time.
    pub async fn send_and_wait(&self, frame: &Value) -> Option<Value> {
        let watching = self.sockets().watch(frame);
        let is_sent = self.send(frame);
        let mut watching = watching.filter(|_| is_sent)?;
        let payload = acknowledgement(&mut watching, ACK_LIMIT).await?;
        if !payload.is_null() && frame["accepts_response_payload"] != true {
            self.world
                .violation("a response to an envelope that accepts none");
        }
        Some(payload)
    }

    pub fn send_until_acknowledged(self: &Arc<Self>, mut envelope: Value) {
        let mut watching = self.sockets().watch(&envelope).expect("an envelope");
        self.send(&envelope);
        let platform = self.clone();
        let retries = async move {
            for (attempt, wait) in (1..).zip(RETRY_AFTER) {
                if acknowledgement(&mut watching, wait).await.is_some() {
                    return;
                }
                envelope["retry_attempt"] = Value::from(attempt);
                envelope["retry_reason"] = "timeout".into();
                platform.send(&envelope);
            }
        };
        self.runtime
            .spawn(self.stopped.clone().run_until_cancelled_owned(retries));
    }

    pub fn retire_sockets(&self) {
        let frame = json!({"type": "disconnect", "reason": "refresh_requested"});
        for socket in self.sockets().open.values_mut() {
            socket.retired = true;
            self.world.emit(&frame);
            let _ = socket.orders.send(Order::Send(frame.to_string()));
        }
    }

    fn take_acknowledgement(&self, text: &str) {
        let frame: Value = serde_json::from_str(text).unwrap_or_default();
        let id = frame["envelope_id"].as_str().unwrap_or_default();
        let payload = &frame["payload"];
        if !payload.is_null() {
            self.world
                .receive(Call::Feedback, None, "acknowledgement", &frame);
        }
        match self.sockets().acknowledged.get(id) {
            Some(acknowledged) => drop(acknowledged.send_replace(Some(payload.clone()))),
            None => self
                .world
                .violation(format!("a frame that acknowledges nothing: {text}")),
        }
    }
}

async fn acknowledgement(
    watching: &mut watch::Receiver<Option<Value>>,
    limit: Duration,
) -> Option<Value> {
    let waited = tokio::time::timeout(limit, watching.wait_for(Option::is_some)).await;
    waited.ok()?.ok()?.clone()
}

pub async fn upgrade(
    State(platform): State<Arc<Platform>>,
    Path(ticket): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let Some(turned_away) = platform.sockets().tickets.remove(&ticket) else {
        platform
            .world
            .violation("a socket was opened with a used or unknown ticket");
        return StatusCode::UNAUTHORIZED.into_response();
    };
    upgrade.on_upgrade(move |stream| async move {
        let session = session(&platform, stream, turned_away);
        platform.stopped.run_until_cancelled(session).await;
    })
}

async fn session(platform: &Platform, mut stream: WebSocket, turned_away: bool) {
    if turned_away || platform.sockets().count() >= MOST_SOCKETS {
        let frame = json!({"type": "disconnect", "reason": "too_many_websockets"});
        platform.world.emit(&frame);
        let _ = stream.send(Message::text(frame.to_string())).await;
        return;
    }
    let (orders, mut to_do) = mpsc::unbounded_channel();
    let number = {
        let mut sockets = platform.sockets();
        let hello = json!({
            "type": "hello",
            "num_connections": sockets.count() + 1,
            "connection_info": {"app_id": APP_ID},
        });
        platform.world.emit(&hello);
        let _ = orders.send(Order::Send(hello.to_string()));
        let number = sockets.next_number();
        let socket = Socket {
            orders,
            silent: false,
            retired: false,
        };
        sockets.open.insert(number, socket);
        number
    };
    let went_silent = converse(platform, &mut stream, &mut to_do).await;
    if went_silent {
        // The socket is held unread, since reading would answer pings.
        while to_do.recv().await.is_some() {}
    }
    platform.sockets().open.remove(&number);
}

/// Returns whether it ended because the socket is to go silent.
async fn converse(
    platform: &Platform,
    stream: &mut WebSocket,
    to_do: &mut UnboundedReceiver<Order>,
) -> bool {
    loop {
        tokio::select! {
            biased;
            order = to_do.recv() => match order {
                Some(Order::Send(text)) => {
                    if stream.send(Message::text(text)).await.is_err() {
                        return false;
                    }
                }
                Some(Order::GoSilent) => return true,
                None => {
                    let _ = stream.send(Message::Close(None)).await;
                    return false;
                }
            },
            frame = stream.recv() => match frame {
                Some(Ok(Message::Text(text))) => platform.take_acknowledgement(&text),
                Some(Ok(Message::Binary(_))) => platform.world.violation("a binary frame"),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                Some(Ok(Message::Close(_)) | Err(_)) | None => return false,
            },
        }
    }
}
