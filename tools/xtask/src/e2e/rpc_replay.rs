//! A recorded exchange with OpenClaw, replayed against `/v1/rpc`.

use std::collections::VecDeque;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Bridge, Team};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::workspace::{Profile, Workspace};

/// These calls answer, which here only a person may do.
const BY_A_PERSON: [&str; 2] = ["6", "7"];
const VALID_ANSWER: &str = "7";

pub async fn run(workspace: &Workspace) -> Result<()> {
    let recording = fs::read_to_string(workspace.shared("cases/openclaw-rpc.txt")?)?;
    let config = Team::on_none().config();
    let bridge = Bridge::start(workspace.binary(Profile::Debug)?, &config).await;
    let mut agent = Socket::open(&bridge, AGENT_TOKEN).await?;
    let mut person = Socket::open(&bridge, ANA_TOKEN).await?;
    let (mut compared, mut refused_the_agent) = (0, false);
    for line in recording.lines() {
        let (direction, text) = line.split_once(' ').context("a line with no direction")?;
        let frame: Value = serde_json::from_str(text)?;
        let is_persons = BY_A_PERSON.iter().any(|id| frame["id"] == *id);
        if direction == ">" {
            if frame["method"] == "connect" {
                ensure!(person.call(text).await?["ok"] == true, "cannot connect");
            } else if frame["id"] == VALID_ANSWER {
                let response = agent.call(text).await?;
                ensure!(response["ok"] == false, "an agent answered: {response}");
                refused_the_agent = true;
            }
            let socket = if is_persons { &mut person } else { &mut agent };
            socket.send(text).await?;
            continue;
        }
        let got = match (frame["type"] == "event", is_persons) {
            (true, _) => agent.event().await?,
            (false, true) => person.response().await?,
            (false, false) => agent.response().await?,
        };
        ensure!(
            shape(&got) == shape(&frame),
            "recorded {frame}\n but got {got}"
        );
        compared += 1;
    }
    ensure!(refused_the_agent, "the recording has no answer");
    ensure!(agent.events.is_empty(), "extra events: {:?}", agent.events);
    println!("{compared} frames match, and the agent could not answer");
    Ok(())
}

/// The frame, with only the type of each value that differs between servers or runs.
fn shape(value: &Value) -> Value {
    let field = |(key, given): (&String, &Value)| {
        let shown = match (key.as_str(), given) {
            ("nonce" | "message" | "resolvedBy", Value::String(_)) => json!("text"),
            ("capabilities", Value::Array(_)) => json!([]),
            ("ts" | "createdAtMs", Value::Number(_)) => json!(0),
            ("expiresAtMs", Value::Number(at)) => {
                let times = at.as_i64().zip(value["createdAtMs"].as_i64());
                json!(times.map_or(0, |(expires, created)| expires - created))
            }
            _ => shape(given),
        };
        (key.clone(), shown)
    };
    match value {
        Value::Object(fields) => fields.iter().map(field).collect(),
        Value::Array(items) => items.iter().map(shape).collect(),
        _ => value.clone(),
    }
}

struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    token: &'static str,
    /// On a busy machine, an expiry can overtake a response.
    events: VecDeque<Value>,
}

impl Socket {
    async fn open(bridge: &Bridge, token: &'static str) -> Result<Self> {
        let (stream, _) = connect_async(bridge.url().replace("http", "ws") + "/v1/rpc").await?;
        let events = VecDeque::new();
        Ok(Self {
            stream,
            token,
            events,
        })
    }

    async fn call(&mut self, recorded: &str) -> Result<Value> {
        self.send(recorded).await?;
        self.response().await
    }

    async fn send(&mut self, recorded: &str) -> Result<()> {
        let frame = Message::text(recorded.replace("TOKEN", self.token));
        Ok(self.stream.send(frame).await?)
    }

    async fn event(&mut self) -> Result<Value> {
        match self.events.pop_front() {
            Some(event) => Ok(event),
            None => self.frame().await,
        }
    }

    async fn response(&mut self) -> Result<Value> {
        loop {
            match self.frame().await? {
                event if event["type"] == "event" => self.events.push_back(event),
                response => return Ok(response),
            }
        }
    }

    async fn frame(&mut self) -> Result<Value> {
        let next_text = async {
            while let Some(message) = self.stream.next().await {
                if let Message::Text(text) = message? {
                    return Ok(serde_json::from_str(&text)?);
                }
            }
            bail!("the socket closed")
        };
        let frame = tokio::time::timeout(Duration::from_secs(90), next_text).await;
        frame.context("no frame came")?
    }
}
