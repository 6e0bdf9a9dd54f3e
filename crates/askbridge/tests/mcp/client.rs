//! An MCP client that shares no code with the server, so that tests see the wire.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use askbridge_testkit::Api;
use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub const OLDEST: &str = "2025-06-18";
pub const LATEST: &str = "2026-07-28";
pub const VERSIONS: [&str; 3] = [OLDEST, "2025-11-25", LATEST];
const TASKS: &str = "io.modelcontextprotocol/tasks";
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

pub struct Client {
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    /// Declares the Tasks extension in each request.
    pub tasks: bool,
    /// What it calls itself in each request of the latest version.
    pub name: &'static str,
    version: &'static str,
    session_id: OnceLock<HeaderValue>,
    wire: Wire,
}

enum Wire {
    Http(Api, String),
    Stdio {
        child: Box<Child>,
        input: tokio::sync::Mutex<ChildStdin>,
        routes: Routes,
    },
}

type Routes = Arc<Mutex<HashMap<u64, UnboundedSender<Value>>>>;

/// A request in progress. Over HTTP, dropping it closes its connection.
pub struct Call {
    id: u64,
    from: Source,
}

enum Source {
    Http(Response, Vec<u8>),
    Stdio(UnboundedReceiver<Value>),
}

impl Client {
    pub async fn http(api: Api, query: &str, version: &'static str) -> Self {
        Self::greet(Wire::Http(api, format!("/mcp{query}")), version).await
    }

    pub async fn stdio(mut command: Command, version: &'static str) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = Box::new(command.spawn().unwrap());
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let routes = Routes::default();
        let known = Arc::clone(&routes);
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                let message: Value = serde_json::from_str(&line).expect("only JSON on stdout");
                let id = message["id"]
                    .as_u64()
                    .or(message["params"]["progressToken"].as_u64());
                drop(known.lock().unwrap()[&id.unwrap()].send(message));
            }
            known.lock().unwrap().clear();
        });
        let input = child.stdin.take().unwrap().into();
        let wire = Wire::Stdio {
            child,
            input,
            routes,
        };
        Self::greet(wire, version).await
    }

    async fn greet(wire: Wire, version: &'static str) -> Self {
        let mut client = Self {
            greeting: Value::Null,
            tasks: false,
            name: "test-client",
            version,
            session_id: OnceLock::new(),
            wire,
        };
        if version == LATEST {
            client.greeting = client.request("server/discover", json!({})).await["result"].take();
        } else {
            // The extension means nothing in these versions, so declaring it must change nothing.
            let capabilities = json!({"extensions": {TASKS: {}}});
            let hello = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": info(client.name)});
            client.greeting = client.request("initialize", hello).await["result"].take();
            client.notify("notifications/initialized", json!({})).await;
        }
        client
    }

    /// The structured result of a call that must succeed.
    pub async fn tool(&self, name: &str, arguments: Value) -> Value {
        self.begin(name, arguments).await.report().await
    }

    /// The text of a call that must be a tool error.
    pub async fn refusal(&self, name: &str, arguments: Value) -> Value {
        let mut result = self.begin(name, arguments).await.reply().await["result"].take();
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].take()
    }

    pub async fn begin(&self, name: &str, arguments: Value) -> Call {
        let params = json!({"name": name, "arguments": arguments});
        self.send("tools/call", params).await
    }

    pub async fn request(&self, method: &str, params: Value) -> Value {
        self.send(method, params).await.reply().await
    }

    /// Stops waiting as this version and transport do, and lets the server learn of it.
    pub async fn give_up(&self, call: Call) {
        if self.version == LATEST && matches!(self.wire, Wire::Http(..)) {
            drop(call);
        } else {
            let params = json!({"requestId": call.id});
            self.notify("notifications/cancelled", params).await;
        }
        self.tool("get_answers", json!({})).await;
    }

    /// Closes a stdio server's input, and returns its exit code.
    pub async fn hang_up(self) -> Option<i32> {
        let Wire::Stdio {
            mut child, input, ..
        } = self.wire
        else {
            panic!("only a stdio server has an input");
        };
        drop(input);
        child.wait().await.unwrap().code()
    }

    pub async fn send(&self, method: &str, mut params: Value) -> Call {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let meta = &mut params["_meta"];
        meta["progressToken"] = id.into();
        if self.version == LATEST {
            meta["io.modelcontextprotocol/protocolVersion"] = LATEST.into();
            meta["io.modelcontextprotocol/clientInfo"] = info(self.name);
            meta["io.modelcontextprotocol/clientCapabilities"] = if self.tasks {
                json!({"extensions": {TASKS: {}}})
            } else {
                json!({})
            };
        }
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let from = match &self.wire {
            Wire::Http(api, path) => {
                let response = self.post(api, path, &message).send().await.unwrap();
                if let Some(id) = response.headers().get("Mcp-Session-Id") {
                    self.session_id
                        .set(id.clone())
                        .expect("only one session id");
                }
                Source::Http(response, Vec::new())
            }
            Wire::Stdio { input, routes, .. } => {
                let (sender, receiver) = unbounded_channel();
                routes.lock().unwrap().insert(id, sender);
                write_line(&mut *input.lock().await, &message).await;
                Source::Stdio(receiver)
            }
        };
        Call { id, from }
    }

    async fn notify(&self, method: &str, params: Value) {
        let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        match &self.wire {
            Wire::Http(api, path) => {
                let response = self.post(api, path, &message).send().await.unwrap();
                assert_eq!(response.status(), 202);
            }
            Wire::Stdio { input, .. } => write_line(&mut *input.lock().await, &message).await,
        }
    }

    fn post(&self, api: &Api, path: &str, message: &Value) -> RequestBuilder {
        let mut request = api
            .request(Method::POST, path)
            .json(message)
            .header("Accept", "application/json, text/event-stream")
            .header("MCP-Protocol-Version", self.version);
        if let Some(id) = self.session_id.get() {
            request = request.header("Mcp-Session-Id", id);
        }
        let params = &message["params"];
        let name = ["name", "taskId", "uri"]
            .iter()
            .find_map(|key| params[key].as_str());
        for (header, value) in [
            ("Mcp-Method", message["method"].as_str()),
            ("Mcp-Name", name),
        ] {
            if let Some(value) = value.filter(|_| self.version == LATEST) {
                request = request.header(header, value);
            }
        }
        request
    }
}

impl Call {
    pub async fn report(self) -> Value {
        let mut reply = self.reply().await;
        assert_eq!(reply["result"]["isError"], false, "{reply}");
        let text = reply["result"]["content"][0]["text"].as_str().unwrap();
        let as_text: Value = serde_json::from_str(text).unwrap();
        assert_eq!(as_text, reply["result"]["structuredContent"].take());
        as_text
    }

    pub async fn reply(mut self) -> Value {
        loop {
            let message = self.next().await;
            if message.get("method").is_none() {
                return message;
            }
        }
    }

    /// A notice of progress, or the reply.
    pub async fn next(&mut self) -> Value {
        let message = async {
            match &mut self.from {
                Source::Stdio(receiver) => receiver.recv().await.expect("a running server"),
                Source::Http(response, unread) => next_event(response, unread).await,
            }
        };
        let message = tokio::time::timeout(Duration::from_secs(90), message);
        message.await.expect("a message")
    }
}

async fn next_event(response: &mut Response, unread: &mut Vec<u8>) -> Value {
    loop {
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = unread.drain(..=end).collect();
            if let Some(data) = line.strip_prefix(b"data:") {
                return serde_json::from_slice(data).unwrap();
            }
        }
        match response.chunk().await.unwrap() {
            Some(chunk) => unread.extend(chunk),
            None => return serde_json::from_slice(unread).expect("a body of JSON"),
        }
    }
}

async fn write_line(input: &mut ChildStdin, message: &Value) {
    let line = format!("{message}\n");
    input.write_all(line.as_bytes()).await.unwrap();
}

fn info(name: &str) -> Value {
    json!({"name": name, "version": "1"})
}
