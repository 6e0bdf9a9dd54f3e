//! Agents that start together, give up, repeat themselves or overreach.

use std::collections::BTreeSet;
use std::process::Command;

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, OTHER_AGENT_TOKEN, Platform, Team};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::client::{Client, LATEST, OLDEST, VERSIONS};
use crate::{BINARY, Rig, asking, assert_chosen, assert_holds, with};

/// Stops a bridge that a client started, even if the test fails.
struct Stop(Command);

impl Drop for Stop {
    fn drop(&mut self) {
        drop(self.0.output());
    }
}

#[tokio::test]
async fn three_stdio_servers_in_one_folder_share_a_bridge_and_get_their_own_answers() {
    let chat = Platform::telegram().await;
    let config = format!("local_agent = \"deployer\"\n{}", Team::on(&chat).config());
    let bridge = Bridge::prepare(BINARY, &config);
    let rig = Rig { bridge, chat };
    let _stop = Stop(rig.bridge.command(&["stop"]).into_std());
    let starts = VERSIONS.map(|version| Client::stdio(rig.bridge.command(&["mcp"]), version));
    let clients = join_all(starts).await;
    let labels = ["Red", "Green", "Blue"];
    let same = json!({"question": "Colour?", "options": labels, "wait_seconds": 0});
    let asked = join_all(clients.iter().map(|c| c.tool("ask_user", same.clone()))).await;
    let same = with(same, "wait_seconds", 45);
    let calls = join_all(clients.iter().map(|c| c.begin("ask_user", same.clone()))).await;

    let mut sources = BTreeSet::new();
    for (index, ask) in asked.iter().enumerate() {
        let card = rig.chat.card(ask, "From test-client").await;
        sources.insert(
            card.text
                .lines()
                .find(|l| l.starts_with("From "))
                .map(String::from),
        );
        rig.chat
            .press(&rig.chat.ana, &card, &format!("{}.", index + 1))
            .await;
    }
    for (call, label) in calls.into_iter().zip(labels) {
        assert_chosen(&call.report().await, label);
    }
    assert_eq!((sources.len(), rig.cards()), (3, 3));
    let log = std::fs::read_to_string(rig.bridge.home().join("data/bridge.log")).unwrap();
    assert_eq!(log.matches("listening on").count(), 1, "{log}");
    assert_eq!(rig.chat.world().violations(), [""; 0]);
}

#[tokio::test]
async fn an_answer_given_after_the_client_gave_up_meets_the_repeated_call() {
    let rig = Rig::start().await;
    for version in [OLDEST, LATEST] {
        for client in rig.clients(version).await {
            let before = rig.cards();
            let call = client.begin("ask_user", asking("Ship?")).await;
            rig.open_card("Ship?").await;
            client.give_up(call).await;
            rig.press("Ship?", "1.").await;
            let first = client.tool("ask_user", asking("Ship?")).await;
            assert_chosen(&first, "Staging");
            assert_eq!(rig.cards(), before + 1);

            let call = client.begin("ask_user", asking("Ship?")).await;
            rig.press("Ship?", "2.").await;
            assert_chosen(&call.report().await, "Production");
            assert_eq!(rig.cards(), before + 2);
        }
    }
}

#[tokio::test]
async fn a_hundred_racing_repeats_make_one_card() {
    let rig = Rig::start().await;
    let clients = [
        rig.http(LATEST, "?context=run").await,
        rig.stdio(OLDEST, &["--context", "run"]).await,
    ];
    let same = with(asking("Ship?"), "wait_seconds", 0);
    let calls = (0..100).map(|n| clients[n % 2].tool("ask_user", same.clone()));
    let reports = join_all(calls).await;
    assert!(
        reports
            .iter()
            .all(|report| report["id"] == reports[0]["id"])
    );
    rig.press("Ship?", "1.").await;
    assert_eq!((rig.asks().await.len(), rig.cards()), (1, 1));
}

#[tokio::test]
async fn a_hundred_racing_variants_stop_at_the_cap() {
    let table = "[agents.deployer]\n";
    let rig = Rig::configured(|c| c.replace(table, &format!("{table}max_open = 12\n"))).await;
    let client = rig.http(LATEST, "").await;
    for (tool, stored, said) in [
        ("ask_owner", 5, "5 open asks"),
        ("ask_user", 12, "max_open"),
    ] {
        let calls = (0..100).map(async |n| {
            let variant = with(asking(&format!("Ship {n}?")), "wait_seconds", 0);
            client.begin(tool, variant).await.reply().await["result"].take()
        });
        for result in join_all(calls)
            .await
            .iter()
            .filter(|r| r["isError"] == true)
        {
            assert_holds(&result["content"][0]["text"], said);
        }
        assert_eq!(rig.asks().await.len(), stored);
    }
}

#[tokio::test]
async fn the_cap_is_for_one_contexts_open_ask_owner_asks() {
    let rig = Rig::start().await;
    for client in rig.both().await {
        client
            .tool("ask_user", with(asking("Now?"), "wait_seconds", 0))
            .await;
        let ask = async |n: u32| client.tool("ask_owner", asking(&format!("{n}?"))).await;
        let asked = join_all((0..5).map(ask)).await;
        assert_holds(
            &client.refusal("ask_owner", asking("5?")).await,
            "cancel_ask",
        );
        assert_eq!(ask(0).await["id"], asked[0]["id"]);
        client
            .tool("cancel_ask", json!({"id": asked[0]["id"]}))
            .await;
        assert_eq!(ask(5).await["status"], "pending");
    }
}

#[tokio::test]
async fn an_agent_cannot_answer_or_reach_anothers_ask() {
    let rig = Rig::start().await;
    let owner = rig.http(LATEST, "?context=run").await;
    let desk = with(asking("Ship?"), "binding", "desk");
    let asked = owner.tool("ask_owner", desk).await;
    let answer = json!({"answers": [{"id": "q1", "selected": ["Staging"]}]});
    for token in [AGENT_TOKEN, OTHER_AGENT_TOKEN] {
        let api = rig.bridge.api(token);
        assert_eq!(
            api.post(&Api::path(&asked, "/answer"), &answer)
                .await
                .status,
            403
        );
    }
    let command = rig
        .bridge
        .client(OTHER_AGENT_TOKEN, &["mcp", "--context", "run"]);
    for mut other in [
        Client::http(rig.bridge.api(OTHER_AGENT_TOKEN), "?context=run", LATEST).await,
        Client::stdio(command, LATEST).await,
    ] {
        for tool in ["get_answers", "cancel_ask"] {
            let text = other.refusal(tool, json!({"id": asked["id"]})).await;
            assert_holds(&text, "no such ask");
        }
        assert_eq!(
            other.tool("get_answers", json!({})).await["open"],
            json!([])
        );
        other.tasks = true;
        for method in ["tasks/get", "tasks/cancel"] {
            let reply = other.request(method, json!({"taskId": asked["id"]})).await;
            assert_eq!(reply["error"]["code"], -32602);
        }
    }
    for (token, status) in [(ANA_TOKEN, 403), ("unknown", 401)] {
        let reply = rig.bridge.api(token).post("/mcp", &Value::Null).await;
        assert_eq!(reply.status, status);
    }
    let stored = rig.reload(&asked).await;
    assert_eq!(stored["status"], "pending");
    assert!(
        !format!("{asked}{stored}").contains("://"),
        "an agent was given a link"
    );
}
