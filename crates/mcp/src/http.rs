//! MCP on streamable HTTP, without sessions, so that a restart loses nothing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use axum::body::Body;
use axum::http::Request;
use axum::http::header::USER_AGENT;
use axum::http::request::Parts;
use axum::response::Response;
use futures::StreamExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::handler::Handler;
use crate::session::{Session, Transport};
use crate::{Bridge, Preferences};

/// The HTTP endpoint, which tracks the calls in progress. Clients of the 2025 protocols cancel a
/// call in a separate request, and may leave the first one open. Without sessions, rmcp cannot
/// match the two.
///
/// Two clients of one agent may use the same request id. Both then stop waiting, and the other
/// one gets `pending` a little early.
#[derive(Default)]
pub struct Endpoint {
    calls: Mutex<HashMap<CallKey, Weak<CancellationToken>>>,
}

/// The agent, the context in the URL, and the request id.
type CallKey = (String, Option<String>, String);

impl Endpoint {
    /// Serves one request. The caller has checked the token, `Host` and `Origin`, and read the body
    /// as `message`.
    pub async fn serve(
        &self,
        agent: &str,
        bridge: impl Bridge,
        preferences: Preferences,
        head: Parts,
        message: &Value,
    ) -> Response {
        let key = |id: &Value| {
            (
                agent.to_owned(),
                preferences.context.clone(),
                id.to_string(),
            )
        };
        let call = match message["method"].as_str() {
            Some("tools/call") => self.begin(key(&message["id"])),
            Some("notifications/cancelled") => self.cancel(&key(&message["params"]["requestId"])),
            _ => Arc::default(),
        };
        let user_agent = head.headers.get(USER_AGENT).and_then(|h| h.to_str().ok());
        let session = Session {
            preferences,
            transport: Transport::Http {
                user_agent: user_agent.map(String::from),
            },
        };
        let (bridge, abandoned) = (Arc::new(bridge), CancellationToken::clone(&call));
        let handler = move || {
            Ok(Handler {
                bridge: Arc::clone(&bridge),
                session: session.clone(),
                abandoned: abandoned.clone(),
            })
        };
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .disable_allowed_hosts();
        let sessions = Arc::new(NeverSessionManager::default());
        let response = StreamableHttpService::new(handler, sessions, config)
            .handle(Request::from_parts(head, Body::from(message.to_string())))
            .await;
        // The call can be cancelled for as long as its response is being sent.
        response.map(|body| {
            let chunks = Body::new(body).into_data_stream();
            Body::from_stream(chunks.inspect(move |_| drop(Arc::clone(&call))))
        })
    }

    fn begin(&self, key: CallKey) -> Arc<CancellationToken> {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|_, call| call.strong_count() > 0);
        let call = calls.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        calls.insert(key, Arc::downgrade(&call));
        call
    }

    fn cancel(&self, key: &CallKey) -> Arc<CancellationToken> {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        let call = calls.remove(key).and_then(|call| call.upgrade());
        call.inspect(|call| call.cancel()).unwrap_or_default()
    }
}
