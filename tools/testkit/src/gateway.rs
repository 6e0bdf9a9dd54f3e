//! A relay's gateway: it takes signed cards, and hands in replies.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use askbridge_core::Timestamp;
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::Sha256;
use tokio_util::task::AbortOnDropHandle;

use crate::{Api, Reply, eventually, serve};

/// The connection's name in [`Gateway::config`].
pub const CONNECTION: &str = "sms";
pub const TOKEN: &str = "gateway-token-41c7d09e";
const KEY: &[u8] = b"stand-in-gateway-signing-key-7466";
/// How far a webhook's time stamp may be from now, as the standard's libraries have it.
const TOLERANCE_SECONDS: i64 = 300;

/// It checks signatures with code that the bridge does not share, and stops when dropped.
pub struct Gateway {
    inner: Arc<Inner>,
    url: String,
    _server: AbortOnDropHandle<()>,
}

/// A message that the gateway accepted.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Relayed {
    pub message_id: String,
    pub chat: String,
    pub text: String,
}

#[derive(Default)]
struct Inner(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    messages: Vec<Relayed>,
    violations: Vec<String>,
    failure: Option<u16>,
}

impl Gateway {
    pub async fn start() -> Self {
        let inner = Arc::new(Inner::default());
        let routes = Router::new().route("/cards", post(receive));
        let (url, server) = serve(|_| routes.with_state(inner.clone())).await;
        Self {
            inner,
            url,
            _server: server,
        }
    }

    /// The connection's table.
    pub fn config(&self) -> String {
        let (url, secret) = (&self.url, Self::secret());
        format!(
            "\n[connections.{CONNECTION}]\nplatform = \"relay\"\npace = false\n\
             url = \"{url}/cards\"\nsecret = {secret:?}\ntoken = {TOKEN:?}\n"
        )
    }

    pub fn secret() -> String {
        format!("whsec_{}", STANDARD.encode(KEY))
    }

    /// Every request gets this status, with nothing done, until it is set to `None`.
    pub fn fail(&self, failure: Option<u16>) {
        self.inner.ledger().failure = failure;
    }

    /// The accepted messages in order, including repeats.
    pub fn messages(&self) -> Vec<Relayed> {
        self.inner.ledger().messages.clone()
    }

    /// Waits for a message that holds `text`, and returns the newest.
    pub async fn message(&self, text: &str) -> Relayed {
        let find = || self.messages().into_iter().rfind(|m| m.text.contains(text));
        eventually(&format!("the gateway gets {text:?}"), find).await
    }

    /// Requests that were not well-formed, signed webhooks.
    pub fn violations(&self) -> Vec<String> {
        self.inner.ledger().violations.clone()
    }

    /// The body of a reply that `from` sends now, in their own chat.
    pub fn reply(id: &str, from: &str, text: &str) -> Value {
        let now = Timestamp::from(SystemTime::now()).to_string();
        json!({"id": id, "chat": from, "from": from, "text": text, "sent_at": now, "direct": true})
    }

    pub async fn hand_in(bridge_url: &str, token: &str, reply: &Value) -> Reply {
        let path = format!("/v1/relay/{CONNECTION}/messages");
        Api::new(bridge_url, token).post(&path, reply).await
    }
}

impl Inner {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn receive(State(inner): State<Arc<Inner>>, headers: HeaderMap, body: String) -> Response {
    let mut ledger = inner.ledger();
    match (verify(&headers, &body), ledger.failure) {
        (Err(violation), _) => {
            ledger.violations.push(violation.to_owned());
            StatusCode::UNAUTHORIZED.into_response()
        }
        // The body is echoed, as careless gateways do, and must reach no log.
        (Ok(_), Some(status)) => {
            (StatusCode::from_u16(status).expect("a status"), body).into_response()
        }
        (Ok(message), None) => {
            ledger.messages.push(message);
            StatusCode::NO_CONTENT.into_response()
        }
    }
}

fn verify(headers: &HeaderMap, body: &str) -> Result<Relayed, &'static str> {
    let header = |name: &'static str| headers.get(name).and_then(|v| v.to_str().ok()).ok_or(name);
    let (id, at) = (header("webhook-id")?, header("webhook-timestamp")?);
    let now = Timestamp::from(SystemTime::now()).seconds();
    if !at
        .parse::<i64>()
        .is_ok_and(|at| (now - at).abs() <= TOLERANCE_SECONDS)
    {
        return Err("the time stamp is not now");
    }
    let mut mac = Hmac::<Sha256>::new_from_slice(KEY).expect("any key will do");
    mac.update([id, at, body].join(".").as_bytes());
    let is_signed = header("webhook-signature")?
        .split(' ')
        .filter_map(|signature| STANDARD.decode(signature.strip_prefix("v1,")?).ok())
        .any(|signature| mac.clone().verify_slice(&signature).is_ok());
    if !is_signed {
        return Err("the signature is wrong");
    }
    let mut event: Value = serde_json::from_str(body).map_err(|_| "the body is not JSON")?;
    if !event["type"].is_string() || !event["timestamp"].is_string() {
        return Err("the event has no type or time");
    }
    serde_json::from_value(event["data"].take()).map_err(|_| "the data is not a message")
}
