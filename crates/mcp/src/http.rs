//! MCP on streamable HTTP. A session id only names a conversation, and nothing is kept under it, so
//! a restart loses nothing and any node can serve any call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use askbridge_api::receipt::sha256;
use axum::body::Body;
use axum::http::header::USER_AGENT;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Request};
use axum::response::Response;
use futures::StreamExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::handler::Handler;
use crate::session::{Session, Transport, random_id};
use crate::{Bridge, Preferences};

const SESSION_ID: &str = "mcp-session-id";

/// The HTTP endpoint, which tracks the calls in progress. Clients of the 2025 protocols cancel a
/// call in a separate request, and may leave the first one open. Without sessions, rmcp cannot
/// match the two.
///
/// Two clients of one agent that send no session id may use the same request id. Both then stop
/// waiting, and the other one gets `pending` a little early.
#[derive(Default)]
pub struct Endpoint {
    calls: Mutex<HashMap<CallKey, Weak<CancellationToken>>>,
}

/// The agent, the context in the URL, the conversation, and the request id.
type CallKey = (String, Option<String>, Option<String>, String);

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
        let session_id = head.headers.get(SESSION_ID).filter(|id| !id.is_empty());
        let conversation = session_id.map(|id| format!("mcp-{}", &sha256(id)[..32]));
        let key = |id: &Value| {
            (
                agent.to_owned(),
                preferences.context.clone(),
                conversation.clone(),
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
                conversation,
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
        let mut response = StreamableHttpService::new(handler, sessions, config)
            .handle(Request::from_parts(head, Body::from(message.to_string())))
            .await;
        // Only the 2025 protocols have `initialize`, or session ids.
        if message["method"] == "initialize"
            && let Ok(id) = HeaderValue::try_from(random_id())
        {
            response.headers_mut().insert(SESSION_ID, id);
        }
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
