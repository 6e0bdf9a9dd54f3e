//! A whole conversation through the official Rust SDK's client, with a card on every platform.

use askbridge_testkit::{AGENT_TOKEN, Bridge, McpClient, Say, Team, until};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::{BINARY, asking, assert_chosen, assert_holds};

const REASON: &str = "Because the schema changed";

/// An agent that repeats its call when that is cut off, and the bridge that it calls.
struct Agent {
    bridge: Bridge,
    kills: bool,
    last: (&'static str, Value),
    call: AbortOnDropHandle<Value>,
}

impl Agent {
    fn begin(
        bridge: &Bridge,
        (tool, arguments): (&'static str, Value),
    ) -> AbortOnDropHandle<Value> {
        let command = bridge.client(AGENT_TOKEN, &["mcp", "--context", "run", "--wait", "90s"]);
        AbortOnDropHandle::new(tokio::spawn(async move {
            McpClient::start(command).await.call(tool, arguments).await
        }))
    }

    fn call(&mut self, tool: &'static str, arguments: Value) {
        self.last = (tool, arguments);
        self.call = Self::begin(&self.bridge, self.last.clone());
    }

    /// Ends a step. With `kills`, the MCP server and the bridge get SIGKILL, any result is lost, and
    /// the call is made again.
    async fn step(&mut self) {
        if self.kills {
            self.call.abort();
            self.bridge.crash().await;
            self.call = Self::begin(&self.bridge, self.last.clone());
        }
    }

    async fn result(&mut self) -> Value {
        (&mut self.call).await.unwrap()
    }

    /// Waits until the only ask is as `wanted`, and returns it.
    async fn ask_once(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let api = self.bridge.api(AGENT_TOKEN);
        let list = async || api.get("/v1/asks").await.body["asks"].take();
        until(what, async || wanted(&list().await[0])).await;
        let mut asks = list().await;
        assert_eq!(asks.as_array().unwrap().len(), 1, "{asks}");
        asks[0].take()
    }
}

async fn converse(platform: &str, kills: bool) {
    let team = Team::on_all_three().await;
    let here = team.platforms.iter().find(|p| p.name == platform).unwrap();
    let bridge = Bridge::start(BINARY, &team.config()).await;
    let last = ("ask_user", asking("Deploy where?"));
    let mut agent = Agent {
        call: Agent::begin(&bridge, last.clone()),
        bridge,
        kills,
        last,
    };
    let ask = agent.ask_once("it is asked", Value::is_object).await;
    let card = here.card(&ask, "2. Production").await;
    assert!(card.control("Ask back").is_some(), "{:?}", card.controls);
    agent.step().await;

    let why = Say::new(&here.ana, &here.shared, "why?").quoting(&card);
    here.stand_in.say(why);
    agent.step().await;
    agent
        .ask_once("Ana's comment is stored", |ask| {
            ask["comments"][0].is_object()
        })
        .await;
    agent.step().await;
    let asked_back = agent.result().await;
    assert_eq!(asked_back["status"], "pending");
    assert_eq!(asked_back["answers"], json!([]));
    assert_holds(&asked_back["message"], r#"Ana commented: "why?""#);

    let seen = &asked_back["comments_seen"];
    agent.call(
        "reply",
        json!({"id": ask["id"], "text": REASON, "comments_seen": seen}),
    );
    agent
        .ask_once("the reply is stored", |ask| ask["comments"][1].is_object())
        .await;
    agent.step().await;
    for platform in &team.platforms {
        platform.showing(REASON).await;
    }
    agent.step().await;

    let card = here.card(&ask, "2. Production").await;
    here.press(&here.ana, &card, "1.").await;
    agent
        .ask_once("it is answered", |ask| ask["status"] == "answered")
        .await;
    agent.step().await;
    let answered = agent.result().await;
    assert_chosen(&answered, "Staging");
    assert_eq!(answered["answered_by"].as_array().unwrap().len(), 1);

    let ask = agent
        .ask_once("it is collected", |ask| ask["collected_at"].is_string())
        .await;
    let comments = ask["comments"].as_array().unwrap().iter();
    let comments: Value = comments.map(|c| json!([c["from"], c["text"]])).collect();
    assert_eq!(comments, json!([["person", "why?"], ["agent", REASON]]));
    for platform in &team.platforms {
        assert_eq!(platform.world().violations(), [""; 0]);
    }
}

macro_rules! on_each_platform {
    ($($module:ident $name:literal),*) => {$(
        mod $module {
            #[tokio::test]
            async fn ana_asks_why_reads_the_reply_and_presses() {
                super::converse($name, false).await;
            }

            #[tokio::test]
            async fn a_kill_at_each_step_loses_and_repeats_no_comment() {
                super::converse($name, true).await;
            }
        }
    )*};
}

on_each_platform!(telegram "tg", slack "work", discord "dc");
