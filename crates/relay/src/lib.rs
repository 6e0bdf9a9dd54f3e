//! The adapter for channels with no buttons, such as an SMS or Signal gateway.
//!
//! Cards go out as Standard Webhooks. Replies come in on the bridge's own HTTP server.

mod signature;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use askbridge_channel::{
    Adapter, Backlog, Capabilities, ChannelError, ErrorKind, Inlet, Outgoing, Pace, Posted, Scope,
};
use askbridge_core::{Place, Stamp, Text, Timestamp};
use async_trait::async_trait;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use serde_json::json;
use url::Url;

pub use signature::Secret;

/// What common SMS gateways take as one message, in UTF-16 units.
const LONGEST_TEXT: usize = 1600;
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Settings {
    pub url: Url,
    pub secret: Secret,
}

pub struct Relay {
    settings: Settings,
    client: reqwest::Client,
}

impl Relay {
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        let mut builder = reqwest::Client::builder();
        // A proxy from the environment cannot reach a gateway on this machine.
        if matches!(
            settings.url.host_str(),
            Some("localhost" | "127.0.0.1" | "[::1]")
        ) {
            builder = builder.no_proxy();
        }
        let client = builder
            .timeout(TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|_| ChannelError::new(ErrorKind::NotSent, "cannot set up TLS"))?;
        Ok(Self { settings, client })
    }
}

#[async_trait]
impl Adapter for Relay {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            fits: |text: &Text| text.unstyled().encode_utf16().count() <= LONGEST_TEXT,
            buttons: false,
            forms: false,
            edits: false,
            quotes: true,
            threads_are_chats: false,
            sees_bare_messages: true,
            backlog: Backlog::Pushed,
            chat_pace: |_| Pace {
                burst: 5,
                every: Duration::from_secs(1),
            },
            connection_pace: Pace {
                burst: 20,
                every: Duration::from_millis(50),
            },
        }
    }

    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError {
        inlet.receiving();
        std::future::pending().await
    }

    /// A message's key is its id, so the gateway can drop a repeat.
    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        let now = Timestamp::from(SystemTime::now());
        let id = format!("msg_{}", message.key);
        let data = json!({"message_id": id, "chat": to.chat, "text": message.text.unstyled()});
        let body = json!({"type": "message", "timestamp": now.to_string(), "data": data});
        let body = body.to_string();
        let request = (self.client.post(self.settings.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", &id)
            .header("webhook-timestamp", now.seconds())
            .header(
                "webhook-signature",
                self.settings.secret.sign(&id, now, &body),
            )
            .body(body);
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(Posted {
                id,
                place: to.clone(),
                stamp: Stamp::exact(now),
            }),
            Ok(response) => Err(classify(&response)),
            Err(error) if error.is_connect() => Err(ChannelError::new(
                ErrorKind::NotSent,
                "cannot connect to the gateway; check the connection's `url`",
            )),
            Err(_) => Err(ChannelError::new(
                ErrorKind::Uncertain,
                "the gateway gave no response",
            )),
        }
    }

    async fn edit(&self, _: &Place, _: &str, _: &Outgoing) -> Result<(), ChannelError> {
        Err(ChannelError::new(
            ErrorKind::MessageGone,
            "a relayed message cannot be edited",
        ))
    }
}

fn classify(response: &Response) -> ChannelError {
    let status = response.status();
    let header = response.headers().get(RETRY_AFTER);
    let wait = header.and_then(|value| value.to_str().ok()?.trim().parse().ok());
    let (kind, mend) = match (status, wait) {
        (StatusCode::TOO_MANY_REQUESTS, _) | (StatusCode::SERVICE_UNAVAILABLE, Some(_)) => {
            let wait = Duration::from_secs(wait.unwrap_or(5));
            return ChannelError::rate_limited(wait, Scope::Connection);
        }
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
            (ErrorKind::Unauthorised, "; check the connection's `secret`")
        }
        (StatusCode::GONE, _) => (ErrorKind::ChatGone, ""),
        _ if status.is_redirection() => (ErrorKind::NotSent, "; redirects are not followed"),
        // Standard Webhooks retries every other failure.
        _ => (ErrorKind::NotSent, ""),
    };
    ChannelError::new(kind, format!("the gateway answered {status}{mend}"))
}
