//! A bridge, Ana in its chat, and Claude Code's side of a hook.

use std::process::{Output, Stdio};
use std::time::Duration;

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Platform, Say, Shown, Team};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use crate::BINARY;

pub struct Rig {
    pub bridge: Bridge,
    pub chat: Platform,
}

impl Rig {
    pub async fn start() -> Self {
        Self::of(&Team::on(&Platform::telegram().await)).await
    }

    pub async fn of(team: &Team) -> Self {
        Self {
            bridge: Bridge::start(BINARY, &team.config()).await,
            chat: team.platforms[0].clone(),
        }
    }

    pub async fn hook(&self, event: &Value) -> Child {
        self.hook_with(&["--forms", "travel"], event).await
    }

    pub async fn hook_with(&self, flags: &[&str], event: &Value) -> Child {
        let arguments = [&["hook"], flags].concat();
        feed(self.bridge.client(AGENT_TOKEN, &arguments), event).await
    }

    /// Ana writes in the chat of `card`, and quotes it.
    pub fn reply(&self, card: &Shown, text: &str) {
        let say = Say::new(&self.chat.ana, &card.chat, text);
        self.chat.stand_in.say(say.quoting(card));
    }

    pub async fn asks(&self, query: &str) -> Vec<Value> {
        asks(&self.bridge.api(AGENT_TOKEN), query).await
    }

    pub async fn open_ask(&self) -> Value {
        open_ask(&self.bridge.api(AGENT_TOKEN)).await
    }

    pub async fn press(&self, ask: &Value, label: &str) {
        let card = self.chat.card(ask, label).await;
        assert!(self.chat.press(&self.chat.ana, &card, label).await);
    }

    /// Ana answers the open ask, each question with a label or an answer's own fields.
    pub async fn answer(&self, answers: Value) -> Value {
        let ask = self.open_ask().await;
        let each = |(index, answer): (usize, &Value)| {
            let mut answer = match answer {
                Value::String(label) => json!({"selected": [label]}),
                fields => fields.clone(),
            };
            answer["id"] = ask["questions"][index]["id"].clone();
            answer
        };
        let answers: Value = answers
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
            .map(each)
            .collect();
        self.act(&ask, "/answer", json!({"answers": answers})).await;
        ask
    }

    pub async fn act(&self, ask: &Value, verb: &str, body: Value) {
        let token = if verb == "/cancel" {
            AGENT_TOKEN
        } else {
            ANA_TOKEN
        };
        let api = self.bridge.api(token);
        let reply = api.post(&Api::path(ask, verb), &body).await;
        assert_eq!(reply.status, 200, "{}", reply.body);
    }

    pub async fn settled(&self, ask: &Value) -> Value {
        self.bridge.api(AGENT_TOKEN).settled(ask).await
    }
}

async fn asks(api: &Api, query: &str) -> Vec<Value> {
    let list = api.get(&format!("/v1/asks?{query}")).await.body;
    list["asks"].as_array().expect("a list").clone()
}

/// The newest, once there is one.
pub async fn open_ask(api: &Api) -> Value {
    soon(async {
        loop {
            if let Some(ask) = asks(api, "status=pending").await.first() {
                return ask.clone();
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await
}

/// The limit ends a hang, and measures nothing.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    let limited = tokio::time::timeout(Duration::from_secs(90), future);
    limited.await.expect("it never happened")
}

pub fn piped(mut command: Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(Stdio::piped()).spawn().expect("the binary")
}

pub async fn feed(command: Command, event: &Value) -> Child {
    let mut child = piped(command);
    let mut input = child.stdin.take().unwrap();
    input.write_all(event.to_string().as_bytes()).await.unwrap();
    child
}

pub async fn finished(child: Child) -> Output {
    soon(child.wait_with_output()).await.unwrap()
}

/// The `hookSpecificOutput` of a hook that succeeds.
pub async fn decision(hook: Child) -> Value {
    let output = finished(hook).await;
    assert!(output.status.success(), "{output:?}");
    let printed: Value = serde_json::from_slice(&output.stdout).expect("one JSON value");
    printed["hookSpecificOutput"].clone()
}

/// The standard error of a hook that succeeds and prints nothing.
pub async fn silence(hook: Child) -> String {
    let output = finished(hook).await;
    assert!(output.status.success(), "{output:?}");
    assert!(output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

pub fn event(name: &str, tool: &str, input: Value) -> Value {
    json!({
        "session_id": "s-1", "cwd": "/srv/shop", "hook_event_name": name,
        "tool_name": tool, "tool_input": input,
    })
}

/// The end of a turn in the conversation `session`.
pub fn stop(session: &str, message: &str) -> Value {
    json!({
        "session_id": session, "cwd": "/srv/shop", "hook_event_name": "Stop",
        "last_assistant_message": message,
    })
}

pub fn bash(name: &str, command: &str) -> Value {
    event(name, "Bash", json!({"command": command}))
}
