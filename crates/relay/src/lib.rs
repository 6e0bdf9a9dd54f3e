//! The adapter for channels with no buttons, such as an SMS or Signal gateway.
//!
//! Cards go out as Standard Webhooks. Replies come in on the bridge's own HTTP server.

mod descriptor;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use askbridge_channel::examine::{Expected, Finding, Subject};
use askbridge_channel::{
    Adapter, Backlog, Capabilities, ChannelError, ErrorKind, Inlet, Outgoing, Pace, Posted,
    RemoteFile, Scope,
};
use askbridge_core::{Place, Stamp, Text, Timestamp};
use askbridge_webhook::{Failure, Message, Sender};
use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::StatusCode;
use serde_json::json;

pub use askbridge_webhook::{Endpoint as Settings, Secret};

pub use crate::descriptor::DESCRIPTOR;

/// The longest text that common SMS gateways take as one message, in UTF-16 units.
const LONGEST_TEXT: usize = 1600;

pub struct Relay {
    sender: Sender,
}

impl Relay {
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        let sender = Sender::new(settings).map_err(classify)?;
        Ok(Self { sender })
    }
}

#[async_trait]
impl Adapter for Relay {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            fits: |text: &Text| text.with_backticks().encode_utf16().count() <= LONGEST_TEXT,
            buttons: false,
            reactions: false,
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
            ephemeral: false,
            read_pace: Pace {
                burst: 5,
                every: Duration::from_millis(1400),
            },
        }
    }

    fn listens_on_every_node(&self) -> bool {
        true
    }

    async fn listen(&self, inlet: Arc<dyn Inlet>) -> ChannelError {
        inlet.receiving();
        std::future::pending().await
    }

    /// A message's key is its id, so the gateway can drop a repeat.
    async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, ChannelError> {
        let now = Timestamp::from(SystemTime::now());
        let id = format!("msg_{}", message.key);
        let data =
            json!({"message_id": id, "chat": to.chat, "text": message.text.with_backticks()});
        let webhook = Message {
            id: &id,
            kind: "message",
            at: now,
            data,
        };
        self.sender.send(webhook).await.map_err(classify)?;
        Ok(Posted {
            id,
            place: to.clone(),
            stamp: Stamp::exact(now),
        })
    }

    /// A gateway sends a file's content with the reply, so its handle is that content in base 64.
    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
        let content = STANDARD.decode(&file.handle);
        content.map_err(|_| ChannelError::new(ErrorKind::Refused, "the file is not in base 64"))
    }

    async fn edit(&self, _: &Place, _: &str, _: &Outgoing) -> Result<(), ChannelError> {
        Err(ChannelError::new(
            ErrorKind::MessageGone,
            "a relayed message cannot be edited",
        ))
    }

    /// A gateway need not support `HEAD`, so most statuses show only that it can be reached.
    async fn examine(&self, _: &Expected) -> Vec<Finding> {
        let subject = Subject::Gateway;
        vec![match self.sender.probe().await {
            Ok(status) if status.is_redirection() => {
                subject.broken("`url` redirects, and cards do not follow: name the final address")
            }
            Ok(status) if (502..=504).contains(&status.as_u16()) => subject.broken(format!(
                "`url` answered {status}: check that the gateway runs"
            )),
            Ok(_) => subject.ok("`url` connects"),
            Err(failure) => subject.failed(classify(failure)),
        }]
    }
}

fn classify(failure: Failure) -> ChannelError {
    let (kind, reason) = match failure {
        Failure::Refused {
            status,
            retry_after,
        } => return refused(status, retry_after),
        Failure::NoClient => (ErrorKind::NotSent, "cannot set up TLS"),
        Failure::NoConnection(cause) => {
            return ChannelError::new(
                ErrorKind::NotSent,
                format!("cannot connect to the gateway at the connection's `url`: {cause}"),
            );
        }
        Failure::NoResponse => (ErrorKind::Uncertain, "the gateway gave no response"),
    };
    ChannelError::new(kind, reason)
}

fn refused(status: StatusCode, wait: Option<Duration>) -> ChannelError {
    let (kind, mend) = match (status, wait) {
        (StatusCode::TOO_MANY_REQUESTS, _) | (StatusCode::SERVICE_UNAVAILABLE, Some(_)) => {
            let wait = wait.unwrap_or(Duration::from_secs(5));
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
