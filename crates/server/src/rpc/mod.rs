//! `GET /v1/rpc`: OpenClaw's `question.*` methods and their two broadcasts, on a WebSocket.

mod frames;
mod methods;
mod records;
mod session;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::limits;
use askbridge_engine::{Caller, Feed};
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocketUpgrade, close_code};
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;
use tokio::time::timeout;

use crate::auth::Credential;
use crate::caps::Slot;
use crate::{Bearer, Failure, Server, TokenHash};
use frames::{Call, Refused};
use methods::Methods;
use session::Session;
use socket::Socket;

const READ_BUFFER: usize = 8 << 10;
const PROTOCOL: u64 = 4;
const CONNECT_WITHIN: Duration = Duration::from_secs(10);

pub async fn upgrade(
    State(server): State<Arc<Server>>,
    from_header: Result<Credential, Failure>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    let upgrade = upgrade.map_err(|_| {
        let detail = "this route is a WebSocket; connect with a WebSocket client";
        Failure::new(StatusCode::BAD_REQUEST, "not_a_websocket", detail)
    })?;
    let upgrade = upgrade
        .max_message_size(limits::BODY_BYTES)
        .max_frame_size(limits::BODY_BYTES)
        .read_buffer_size(READ_BUFFER);
    Ok(upgrade.on_upgrade(async move |socket| {
        let mut socket = Socket(socket);
        let connected = timeout(
            CONNECT_WITHIN,
            handshake(&server, &mut socket, from_header.ok()),
        )
        .await;
        let (code, reason) = match connected.ok().flatten() {
            Some((credential, caller, feed, _slots)) => {
                let revoked =
                    Arc::clone(&server).revoked(credential, Bearer::Caller(caller.clone()));
                let mut session = Session::new(
                    Methods {
                        server: &server,
                        caller,
                    },
                    &mut socket,
                    feed,
                );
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

/// Sends the challenge, checks the client's `connect` call, and replies with the hello.
async fn handshake(
    server: &Server,
    socket: &mut Socket,
    from_header: Option<Credential>,
) -> Option<(Credential, Caller, Feed, [Slot; 2])> {
    let nonce = hex::encode(rand::random::<[u8; 16]>());
    let payload = json!({"nonce": nonce, "ts": server.engine.now().millis(), "capabilities": []});
    socket
        .send(json!({"type": "event", "event": "connect.challenge", "payload": payload}))
        .await?;
    let (id, call) = socket.receive().await?;
    let admitted = async {
        let (credential, caller) = admit(server, &call?, from_header)?;
        let slots = [
            server.take_one(&server.caps.streams, &caller)?,
            server.take_one(&server.caps.sockets, &caller)?,
        ];
        let feed = server.engine.asks.follow(caller.clone(), None).await?;
        Ok::<_, Refused>((credential, caller, feed, slots))
    };
    let admitted = admitted.await;
    let hello = admitted
        .as_ref()
        .map_err(Refused::clone)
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
