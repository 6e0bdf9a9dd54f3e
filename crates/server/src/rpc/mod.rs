//! `GET /v1/rpc`: OpenClaw's `question.*` methods and their two broadcasts, on a WebSocket.

mod frames;
mod methods;
mod records;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, AskId, EventKind, limits};
use askbridge_engine::{Caller, Feed};
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::StatusCode;
use axum::response::Response;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::time::{Instant, interval_at, timeout};

use crate::auth::Credential;
use crate::{Bearer, Failure, Server, TokenHash};
use frames::{Call, Refused};
use methods::{Methods, Reply};

const PROTOCOL: u64 = 4;
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// A client that reads nothing for this long is gone.
const SEND_WITHIN: Duration = Duration::from_secs(30);
const PING_EVERY: Duration = Duration::from_secs(25);
const MOST_WAITS: usize = 1000;

pub async fn upgrade(
    State(server): State<Arc<Server>>,
    from_header: Result<Credential, Failure>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    let upgrade = upgrade.map_err(|_| {
        let detail = "this route is a WebSocket; connect with a WebSocket client";
        Failure::new(StatusCode::BAD_REQUEST, "not_a_websocket", detail)
    })?;
    let upgrade = (upgrade.max_message_size(limits::BODY_BYTES)).max_frame_size(limits::BODY_BYTES);
    Ok(upgrade.on_upgrade(async move |socket| {
        let mut socket = Socket(socket);
        let greeted = timeout(
            CONNECT_WITHIN,
            greet(&server, &mut socket, from_header.ok()),
        )
        .await;
        let (code, reason) = match greeted.ok().flatten() {
            Some((credential, caller, feed)) => {
                let revoked =
                    Arc::clone(&server).revoked(credential, Bearer::Caller(caller.clone()));
                let engine = &server.engine;
                let mut session = Session {
                    methods: Methods { engine, caller },
                    socket: &mut socket,
                    feed,
                    announced: HashMap::new(),
                    sequence: 0,
                };
                tokio::select! {
                    biased;
                    () = revoked => (close_code::POLICY, "access was revoked"),
                    _ = session.run() => (close_code::RESTART, "connect again"),
                }
            }
            None => (close_code::POLICY, "not connected"),
        };
        let reason = reason.into();
        let close = Message::Close(Some(CloseFrame { code, reason }));
        socket.send_message(close).await;
    }))
}

/// The challenge, the client's `connect`, and the hello.
async fn greet(
    server: &Server,
    socket: &mut Socket,
    from_header: Option<Credential>,
) -> Option<(Credential, Caller, Feed)> {
    let nonce = hex::encode(rand::random::<[u8; 16]>());
    let payload = json!({"nonce": nonce, "ts": server.engine.now().millis(), "capabilities": []});
    (socket.send(json!({"type": "event", "event": "connect.challenge", "payload": payload})))
        .await?;
    let (id, call) = socket.receive().await?;
    let admitted = async {
        let (credential, caller) = admit(server, &call?, from_header)?;
        let feed = server.engine.follow(caller.clone(), None).await?;
        Ok::<_, Refused>((credential, caller, feed))
    };
    let admitted = admitted.await;
    let hello = (admitted.as_ref().map_err(Refused::clone))
        .map(|_| json!({"type": "hello-ok", "protocol": PROTOCOL}));
    socket.send(frames::response(&id, hello)).await?;
    admitted.ok()
}

fn admit(
    server: &Server,
    call: &Call,
    from_header: Option<Credential>,
) -> Result<(Credential, Caller), Refused> {
    if call.method != "connect" {
        return Err(Refused::invalid("call `connect` first, with `auth.token`"));
    }
    let bound = |name: &str| call.params[name].as_u64().unwrap_or(PROTOCOL);
    if !(bound("minProtocol")..=bound("maxProtocol")).contains(&PROTOCOL) {
        let message = format!("this bridge speaks protocol {PROTOCOL} only");
        return Err(Refused::invalid(message));
    }
    let token = match (call.params["auth"]["token"].as_str(), from_header) {
        (Some(token), _) => Some(TokenHash::of(token.trim())),
        (None, Some(Credential::Token(token))) => Some(token),
        (None, _) => None,
    };
    match token.and_then(|token| Some((token, server.bearer(&token)?))) {
        Some((token, Bearer::Caller(caller))) => Ok((Credential::Token(token), caller)),
        _ => Err(Refused::invalid(
            "unauthorized: `auth.token` must be an agent's or a person's token",
        )),
    }
}

/// A connected socket. Its methods give `None` when it should be closed.
struct Session<'a> {
    methods: Methods<'a>,
    socket: &'a mut Socket,
    feed: Feed,
    /// The id under which each open ask was broadcast, which its outcome must repeat.
    announced: HashMap<AskId, String>,
    sequence: u64,
}

impl Session<'_> {
    async fn run(&mut self) -> Option<()> {
        let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        let methods = self.methods.clone();
        let mut waits = FuturesUnordered::new();
        loop {
            tokio::select! {
                is_running = self.feed.changed() => {
                    is_running.then_some(())?;
                    self.broadcast().await?;
                }
                Some((id, waited)) = waits.next() => self.conclude(&id, waited).await?,
                _ = pings.tick() => self.socket.send_message(Message::Ping(Vec::new().into())).await?,
                received = self.socket.receive() => {
                    let (id, call) = received?;
                    match async { methods.call(call?).await }.await {
                        Ok(Reply::Now(payload)) => self.respond(&id, Ok(payload)).await?,
                        Ok(Reply::Wait(..)) if waits.len() >= MOST_WAITS => {
                            let message = format!("this socket has {MOST_WAITS} waits already");
                            self.respond(&id, Err(Refused::invalid(message))).await?;
                        }
                        Ok(Reply::Wait(ask, patience)) => {
                            let Methods { engine, caller } = &methods;
                            waits.push(async move { (id, engine.wait(caller, &ask, patience).await) });
                        }
                        Err(refused) => self.respond(&id, Err(refused)).await?,
                    }
                }
            }
        }
    }

    async fn conclude(
        &mut self,
        id: &Value,
        waited: Result<Ask, askbridge_engine::Error>,
    ) -> Option<()> {
        // A wait that a stop cut short must not be reported as `pending`.
        if self.feed.has_ended() {
            return None;
        }
        let result = waited.as_ref().map(records::outcome);
        self.respond(id, result.map_err(|error| error.clone().into()))
            .await?;
        // These clients have no call to say that the outcome arrived.
        if let (Ok(ask), Caller::Agent(_)) = (waited, &self.methods.caller)
            && !ask.is_open()
        {
            let Methods { engine, caller } = &self.methods;
            drop(engine.collect(caller, ask.id.as_str()).await);
        }
        Some(())
    }

    /// A call's own broadcast goes before its response, as clients expect.
    async fn respond(&mut self, id: &Value, result: Result<Value, Refused>) -> Option<()> {
        self.broadcast().await?;
        self.socket.send(frames::response(id, result)).await
    }

    async fn broadcast(&mut self) -> Option<()> {
        loop {
            for happened in self.feed.read().await.ok()? {
                let ask = &happened.ask;
                let (event, payload) = match happened.kind {
                    EventKind::Delivered => continue,
                    EventKind::Requested => {
                        let id = self.methods.id_of(ask).await.ok()?;
                        self.announced.insert(ask.id.clone(), id.clone());
                        ("question.requested", records::record(ask, &id))
                    }
                    EventKind::Resolved => {
                        let mut payload = records::outcome(ask);
                        payload["id"] = match self.announced.remove(&ask.id) {
                            Some(id) => id.into(),
                            None => self.methods.id_of(ask).await.ok()?.into(),
                        };
                        ("question.resolved", payload)
                    }
                };
                self.sequence += 1;
                let seq = self.sequence;
                let frame =
                    json!({"type": "event", "event": event, "payload": payload, "seq": seq});
                self.socket.send(frame).await?;
            }
            if !self.feed.is_behind() {
                return Some(());
            }
        }
    }
}

struct Socket(WebSocket);

impl Socket {
    /// The next request's id, and the call. Safe to cancel.
    async fn receive(&mut self) -> Option<(Value, Result<Call, Refused>)> {
        loop {
            match self.0.recv().await?.ok()? {
                Message::Close(_) => return None,
                Message::Ping(_) | Message::Pong(_) => {}
                message => return Some(frames::read(&message.into_data())),
            }
        }
    }

    async fn send(&mut self, frame: Value) -> Option<()> {
        self.send_message(Message::text(frame.to_string())).await
    }

    async fn send_message(&mut self, message: Message) -> Option<()> {
        timeout(SEND_WITHIN, self.0.send(message)).await.ok()?.ok()
    }
}
