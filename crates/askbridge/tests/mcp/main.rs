//! The real binary as an MCP server, on HTTP and on stdio.

mod agents;
mod client;
mod comments;
mod conversations;
mod files;
mod joining;
mod later;
mod official;
mod outcomes;
mod protocol;
mod sites;
mod tasks;
mod waiting;

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Platform, Shown, Team, eventually};
use serde_json::{Value, json};

use client::{Client, LATEST};

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");

/// A bridge with one chat.
struct Rig {
    bridge: Bridge,
    chat: Platform,
}

impl Rig {
    async fn start() -> Self {
        Self::configured(|config| config).await
    }

    async fn configured(change: impl FnOnce(String) -> String) -> Self {
        let chat = Platform::telegram().await;
        let bridge = Bridge::start(BINARY, &change(Team::on(&chat).config())).await;
        Self { bridge, chat }
    }

    async fn http(&self, version: &'static str, query: &str) -> Client {
        Client::http(self.bridge.api(AGENT_TOKEN), query, version).await
    }

    async fn stdio(&self, version: &'static str, flags: &[&str]) -> Client {
        let arguments = [&["mcp"], flags].concat();
        Client::stdio(self.bridge.client(AGENT_TOKEN, &arguments), version).await
    }

    /// One on each transport, each in a context of its own.
    async fn clients(&self, version: &'static str) -> [Client; 2] {
        let context = format!("?context={}", rand::random::<u64>());
        [
            self.http(version, &context).await,
            self.stdio(version, &[]).await,
        ]
    }

    async fn both(&self) -> [Client; 2] {
        self.clients(LATEST).await
    }

    /// Waits for a card that holds `text` and can be answered.
    async fn open_card(&self, text: &str) -> Shown {
        let wanted = |shown: &Shown| shown.text.contains(text) && !shown.controls.is_empty();
        eventually(text, || self.chat.world().find(wanted)).await
    }

    /// Presses as Ana, and waits for the card to close.
    async fn press(&self, text: &str, label: &str) -> Shown {
        let card = self.open_card(text).await;
        self.chat.press(&self.chat.ana, &card, label).await;
        let closed = || {
            self.chat
                .world()
                .message(&card.id)
                .filter(|c| c.controls.is_empty())
        };
        eventually("the card closes", closed).await
    }

    /// Comments as Ana.
    async fn comment(&self, ask: &Value, text: &str) {
        let (ana, path) = (self.bridge.api(ANA_TOKEN), Api::path(ask, "/comments"));
        let reply = ana.post(&path, &json!({"text": text})).await;
        assert_eq!(reply.status, 201, "{}", reply.body);
    }

    fn cards(&self) -> usize {
        let messages = self.chat.world().messages();
        messages.iter().filter(|m| m.private_to.is_none()).count()
    }

    async fn asks(&self) -> Vec<Value> {
        let list = self.bridge.api(AGENT_TOKEN);
        let list = list.get("/v1/asks?limit=500").await.body;
        list["asks"].as_array().unwrap().clone()
    }

    async fn reload(&self, report: &Value) -> Value {
        self.bridge.api(AGENT_TOKEN).reload(report).await
    }
}

fn asking(question: &str) -> Value {
    let options = json!([{"label": "Staging"}, {"label": "Production", "recommended": true}]);
    json!({"questions": [{"question": question, "options": options}]})
}

fn with(mut arguments: Value, key: &str, value: impl Into<Value>) -> Value {
    arguments[key] = value.into();
    arguments
}

#[track_caller]
fn assert_holds(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|t| t.contains(part)), "{text}");
}

#[track_caller]
fn assert_chosen(report: &Value, label: &str) {
    assert_eq!(report["status"], "answered", "{report}");
    assert_eq!(report["answers"][0]["selected"], json!([label]));
    assert_eq!(report["answered_by"][0]["person"], "ana");
    assert_eq!(report.get("cancelled"), None);
}
