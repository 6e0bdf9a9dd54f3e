//! An agent's webhook receiver, which records every request and answers as it is told.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::{eventually, serve};

pub const WEBHOOK_SECRET: &str = "whsec_YXNrYnJpZGdlIHRlc3Qgd2ViaG9vayBrZXkgMDAwMSE=";

pub struct Receiver {
    url: String,
    state: Arc<Mutex<State>>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
    /// What it was answered with. `None`: it was left hanging.
    pub status: Option<u16>,
}

struct State {
    status: Option<u16>,
    headers: Vec<(&'static str, &'static str)>,
    received: Vec<Received>,
}

impl Receiver {
    /// Answers 204 until it is told otherwise.
    pub async fn start() -> Self {
        let state = Arc::new(Mutex::new(State {
            status: Some(204),
            headers: Vec::new(),
            received: Vec::new(),
        }));
        let shared = Arc::clone(&state);
        let receive = move |uri: Uri, headers: HeaderMap, body: String| {
            let mut state = shared.lock().unwrap();
            let (status, extra) = (state.status, AppendHeaders(state.headers.clone()));
            state.received.push(Received {
                path: uri.path().to_owned(),
                headers,
                body,
                at: Instant::now(),
                status,
            });
            async move {
                match status {
                    Some(code) => (StatusCode::from_u16(code).unwrap(), extra).into_response(),
                    None => std::future::pending().await,
                }
            }
        };
        let (url, _server) = serve(|_| Router::new().fallback(receive)).await;
        Self {
            url,
            state,
            _server,
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// `config`, with this receiver's path `/events` as the agent's webhook.
    pub fn subscribe(&self, agent: &str, config: &str) -> String {
        let url = format!("{}/events", self.url);
        format!("{config}\n[agents.{agent}.webhook]\nurl = {url:?}\nsecret = {WEBHOOK_SECRET:?}\n")
    }

    pub fn answer(&self, status: u16, headers: &[(&'static str, &'static str)]) {
        let mut state = self.state.lock().unwrap();
        (state.status, state.headers) = (Some(status), headers.to_vec());
    }

    pub fn hang(&self) {
        self.state.lock().unwrap().status = None;
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }

    /// Waits for an event of this kind about this ask that was answered with `status`.
    pub async fn expect(&self, kind: &str, ask: &Value, status: Option<u16>) -> Received {
        let is_wanted = |received: &Received| {
            let event = received.json();
            event["type"] == kind && event["data"]["id"] == ask["id"] && received.status == status
        };
        let what = format!("{kind} is received and answered with {status:?}");
        eventually(&what, || self.received().into_iter().find(is_wanted)).await
    }
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().expect("an ASCII header")
    }
}
