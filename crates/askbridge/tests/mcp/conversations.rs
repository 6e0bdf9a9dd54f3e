//! An answer reaches only the conversation that asked.

use askbridge_testkit::support::choose;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN};
use serde_json::{Value, json};

use crate::client::{Client, LATEST, OLDEST, VERSIONS};
use crate::{Rig, asking, assert_chosen, assert_holds, with};

async fn ask_user(client: &Client) -> Value {
    client
        .tool("ask_user", with(asking("Ship?"), "wait_seconds", 0))
        .await
}

#[tokio::test]
async fn two_http_clients_of_one_agent_share_only_what_ask_owner_asked() {
    for version in VERSIONS {
        let rig = Rig::start().await;
        let (one, two) = (rig.http(version, "").await, rig.http(version, "").await);
        let (first, second) = (ask_user(&one).await, ask_user(&two).await);
        assert_ne!(first["id"], second["id"], "{version}");
        let deferred = one.tool("ask_owner", asking("Later?")).await;
        let in_the_shared_context = with(asking("Old?"), "context", "mcp");
        let old = rig
            .bridge
            .api(AGENT_TOKEN)
            .post("/v1/asks?tool=ask_user", &in_the_shared_context)
            .await;
        for ask in [&first, &deferred, &old.body] {
            assert_eq!(
                choose(&rig.bridge.api(ANA_TOKEN), ask, "Staging")
                    .await
                    .status,
                200
            );
        }
        let news = two.tool("get_answers", json!({})).await;
        assert_eq!(news["asks"].as_array().unwrap().len(), 1, "{news}");
        assert_eq!(news["asks"][0]["id"], deferred["id"]);
        assert_eq!(rig.reload(&second).await["status"], "pending");
    }
}

#[tokio::test]
async fn a_session_id_names_its_conversation_across_a_restart() {
    let mut rig = Rig::start().await;
    let client = rig.http(OLDEST, "").await;
    let asked = ask_user(&client).await;
    rig.bridge.crash().await;
    assert_eq!(ask_user(&client).await["id"], asked["id"]);
    choose(&rig.bridge.api(ANA_TOKEN), &asked, "Staging").await;
    assert_chosen(
        &client.tool("get_answers", json!({})).await["asks"][0],
        "Staging",
    );
}

#[tokio::test]
async fn with_no_conversation_ask_user_joins_nothing() {
    let rig = Rig::start().await;
    let client = rig.http(LATEST, "").await;
    assert_ne!(ask_user(&client).await["id"], ask_user(&client).await["id"]);
    let api = rig.bridge.api(AGENT_TOKEN);
    assert_eq!(
        api.post("/v1/asks?tool=ask_user", &asking("Ship?"))
            .await
            .status,
        201
    );
}

#[tokio::test]
async fn a_persons_token_reads_nothing_on_stdio() {
    let rig = Rig::start().await;
    let ask = rig.bridge.api(AGENT_TOKEN).ask(asking("Ship?")).await;
    let client = Client::stdio(rig.bridge.client(ANA_TOKEN, &["mcp"]), LATEST).await;
    for (tool, arguments) in [
        ("get_answers", json!({})),
        ("get_answers", json!({"id": ask["id"]})),
        ("ask_user", asking("Go?")),
    ] {
        assert_holds(
            &client.refusal(tool, arguments).await,
            "unset ASKBRIDGE_TOKEN",
        );
    }
}
