//! Sending and receiving frames on a WebSocket. Each method returns `None` when the socket should
//! be closed.

use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use serde_json::Value;
use tokio::time::timeout;

use super::frames::{self, Call, Refused};

/// A client that reads nothing for this long is disconnected.
const SEND_WITHIN: Duration = Duration::from_secs(30);

pub struct Socket(pub WebSocket);

impl Socket {
    /// Waits for the next request, and returns its id and its call. It is safe to cancel.
    pub async fn receive(&mut self) -> Option<(Value, Result<Call, Refused>)> {
        loop {
            match self.0.recv().await?.ok()? {
                Message::Close(_) => return None,
                Message::Ping(_) | Message::Pong(_) => {}
                message => return Some(frames::read(&message.into_data())),
            }
        }
    }

    pub async fn send(&mut self, frame: Value) -> Option<()> {
        self.send_message(Message::text(frame.to_string())).await
    }

    pub async fn send_message(&mut self, message: Message) -> Option<()> {
        timeout(SEND_WITHIN, self.0.send(message)).await.ok()?.ok()
    }
}
