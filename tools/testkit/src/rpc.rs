//! A caller of the `question.*` methods, on the bridge's WebSocket.

use std::collections::VecDeque;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::Bridge;

pub struct Socket {
    pub stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// Events that arrived while a response was awaited.
    pub events: VecDeque<Value>,
}

impl Socket {
    pub async fn open(bridge: &Bridge) -> Self {
        let url = bridge.url().replace("http", "ws") + "/v1/rpc";
        let (stream, _) = connect_async(url).await.unwrap();
        let events = VecDeque::new();
        let mut socket = Self { stream, events };
        assert_eq!(socket.event().await["event"], "connect.challenge");
        socket
    }

    pub async fn connect(bridge: &Bridge, token: &str) -> Self {
        let mut socket = Self::open(bridge).await;
        let hello = socket
            .ok("connect", json!({"auth": {"token": token}}))
            .await;
        assert_eq!(hello, json!({"type": "hello-ok", "protocol": 4}));
        socket
    }

    pub async fn frame(&mut self) -> Option<Value> {
        let next = async {
            loop {
                if let Message::Text(text) = self.stream.next().await?.ok()? {
                    return serde_json::from_str(&text).unwrap();
                }
            }
        };
        let next = tokio::time::timeout(Duration::from_secs(90), next);
        next.await.expect("a frame")
    }

    pub async fn event(&mut self) -> Value {
        match self.events.pop_front() {
            Some(event) => event,
            None => self.frame().await.unwrap(),
        }
    }

    pub async fn send(&mut self, id: &str, method: &str, params: Value) {
        let frame = json!({"type": "req", "id": id, "method": method, "params": params});
        let sent = self.stream.send(Message::text(frame.to_string()));
        sent.await.unwrap();
    }

    pub async fn response(&mut self, id: &str) -> Value {
        loop {
            let frame = self.frame().await.unwrap();
            if frame["type"] == "res" {
                assert_eq!(frame["id"], id);
                return frame;
            }
            self.events.push_back(frame);
        }
    }

    pub async fn ok(&mut self, method: &str, params: Value) -> Value {
        self.send("call", method, params).await;
        let response = self.response("call").await;
        assert_eq!(response["ok"], true, "{response}");
        response["payload"].clone()
    }

    pub async fn error(&mut self, method: &str, params: Value) -> Value {
        self.send("call", method, params).await;
        let response = self.response("call").await;
        assert_eq!(response["error"]["code"], "INVALID_REQUEST", "{response}");
        response["error"].clone()
    }

    pub async fn reason(&mut self, method: &str, params: Value) -> Value {
        self.error(method, params).await["details"]["reason"].clone()
    }
}
