//! A connection to Codex's shared app server: JSON-RPC in WebSocket frames, on a Unix socket.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use crate::files;

const SOCKET: &str = "app-server-control/app-server-control.sock";
const CONNECT_WITHIN: Duration = Duration::from_secs(5);
const REPLY_WITHIN: Duration = Duration::from_secs(30);
/// The notifications that come in floods, none of which is needed.
const UNWANTED: [&str; 5] = [
    "item/started",
    "item/completed",
    "item/agentMessage/delta",
    "item/commandExecution/outputDelta",
    "item/reasoning/summaryTextDelta",
];

/// The server's notifications and requests. They end when the connection does.
pub type Messages = mpsc::UnboundedReceiver<Value>;
/// A message, and where its reply goes if it is a call.
type Outgoing = (Value, Option<oneshot::Sender<Value>>);

#[derive(Clone)]
pub struct Server(mpsc::UnboundedSender<Outgoing>);

impl Server {
    /// Connects to the shared server, if there is one and it runs this conversation.
    pub async fn running(thread: &str) -> Option<(Self, Messages)> {
        let connecting = async {
            let (server, messages) = Self::connect().await.ok()?;
            let is_loaded = server.loaded().await.ok()?.iter().any(|id| id == thread);
            is_loaded.then_some((server, messages))
        };
        timeout(CONNECT_WITHIN, connecting).await.ok()?
    }

    pub async fn call(&self, method: &str, params: Value) -> anyhow::Result<Value> {
        let (answer, answered) = oneshot::channel();
        drop(
            self.0
                .send((json!({"method": method, "params": params}), Some(answer))),
        );
        let reply = timeout(REPLY_WITHIN, answered).await;
        let mut reply = reply
            .ok()
            .and_then(Result::ok)
            .context("Codex does not reply")?;
        ensure!(reply["error"].is_null(), "Codex refused {method}");
        Ok(reply["result"].take())
    }

    /// Answers one of the server's requests, and returns false if the connection has ended.
    pub fn answer(&self, id: &Value, result: &Value) -> bool {
        self.0
            .send((json!({"id": id, "result": result}), None))
            .is_ok()
    }

    /// The ids of the threads that the server has in memory.
    pub async fn loaded(&self) -> anyhow::Result<Vec<String>> {
        let mut page = self.call("thread/loaded/list", json!({})).await?;
        Ok(serde_json::from_value(page["data"].take())?)
    }

    pub async fn thread(&self, id: &str) -> anyhow::Result<Value> {
        let mut read = self.call("thread/read", json!({"threadId": id})).await?;
        Ok(read["thread"].take())
    }

    async fn connect() -> anyhow::Result<(Self, Messages)> {
        let home = match std::env::var_os("CODEX_HOME").filter(|home| !home.is_empty()) {
            Some(home) => PathBuf::from(home),
            None => files::home()?.join(".codex"),
        };
        // The name is a link, and may itself be too long for a socket's address.
        let stream = UnixStream::connect(home.join(SOCKET).canonicalize()?).await?;
        // A turn comes as one frame, with all of its commands' output.
        let limits = WebSocketConfig::default()
            .max_frame_size(None)
            .max_message_size(None);
        let (socket, _) = client_async_with_config("ws://localhost/", stream, Some(limits)).await?;
        let (send, outgoing) = mpsc::unbounded_channel();
        let (incoming, messages) = mpsc::unbounded_channel();
        tokio::spawn(relay(socket, outgoing, incoming));
        let server = Self(send);
        let hello = json!({
            "clientInfo": {"name": "askbridge", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"experimentalApi": true, "optOutNotificationMethods": UNWANTED},
        });
        server.call("initialize", hello).await?;
        drop(server.0.send((json!({"method": "initialized"}), None)));
        Ok((server, messages))
    }
}

async fn relay(
    mut socket: WebSocketStream<UnixStream>,
    mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
    incoming: mpsc::UnboundedSender<Value>,
) -> Option<()> {
    let (mut calls, mut last_id) = (HashMap::new(), 0_u64);
    loop {
        tokio::select! {
            next = outgoing.recv() => {
                let (mut message, caller) = next?;
                if let Some(caller) = caller {
                    last_id += 1;
                    message["id"] = last_id.into();
                    calls.insert(last_id, caller);
                }
                socket.send(Message::text(message.to_string())).await.ok()?;
            }
            frame = socket.next() => {
                let Ok(message) = serde_json::from_slice::<Value>(&frame?.ok()?.into_data()) else {
                    continue;
                };
                if message.get("method").is_some() {
                    drop(incoming.send(message));
                } else if let Some(caller) = message["id"].as_u64().and_then(|id| calls.remove(&id)) {
                    drop(caller.send(message));
                }
            }
        }
    }
}
