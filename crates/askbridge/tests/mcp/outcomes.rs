//! What the model is told about an answer that is more, or less, than a choice.

use std::process::Stdio;

use askbridge_testkit::support::answer;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, CY_TOKEN};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::client::LATEST;
use crate::{Rig, asking, assert_holds, with};

#[tokio::test]
async fn text_in_place_of_an_option_is_never_a_reason_to_go_on() {
    let rig = Rig::start().await;
    for client in rig.both().await {
        for (request, is_warned) in [
            (asking("Ship?"), true),
            (json!({"question": "Name?"}), false),
        ] {
            let asked = client.tool("ask_owner", request).await;
            answer(&rig.bridge.api(ANA_TOKEN), &asked, json!({"text": "Heron"})).await;
            let report = client.tool("get_answers", json!({"id": asked["id"]})).await;
            let message = report["message"].as_str().unwrap();
            assert_eq!(
                message.contains("No option was chosen"),
                is_warned,
                "{message}"
            );
            assert_eq!(message.contains("Go on"), !is_warned, "{message}");
        }
    }
}

#[tokio::test]
async fn dissent_and_the_bridges_reason_for_an_expiry_are_passed_on() {
    let rig =
        Rig::configured(|config| config.replace(r#""ana", "bo""#, r#""ana", "bo", "cy""#)).await;
    let client = rig.http(LATEST, "").await;
    let request = with(with(asking("Ship?"), "binding", "desk"), "wait_seconds", 0);
    let vote = async |ask: &Value, token: &str, given: Value| {
        answer(&rig.bridge.api(token), ask, given).await
    };
    let report = async |ask: &Value| {
        client
            .tool("get_answers", json!({"id": ask["id"], "wait_seconds": 45}))
            .await
    };
    let asked = client
        .tool("ask_user", with(request.clone(), "quorum", 2))
        .await;
    vote(
        &asked,
        CY_TOKEN,
        json!({"selected": ["Staging"], "notes": "risky"}),
    )
    .await;
    for token in [ANA_TOKEN, BO_TOKEN] {
        vote(&asked, token, json!({"selected": ["Production"]})).await;
    }
    let told = r#"Cy voted for "Staging" instead (note: "risky")."#;
    assert_holds(&report(&asked).await["message"], told);

    let asked = client
        .tool("ask_user", with(request, "timeout_seconds", 5))
        .await;
    vote(&asked, ANA_TOKEN, json!({"selected": ["Nowhere"]})).await;
    assert_holds(
        &report(&asked).await["message"],
        "The bridge adds: a responder sent",
    );
}

#[tokio::test]
async fn half_a_surrogate_pair_is_repaired_on_stdio() {
    let rig = Rig::start().await;
    let mut command = rig.bridge.client(AGENT_TOKEN, &["mcp"]);
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": LATEST,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "ask_owner", "arguments": asking("Ship HALF"), "_meta": meta});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let line = format!("{call}\n").replace("HALF", r"\ud83d");
    server
        .stdin
        .as_mut()
        .unwrap()
        .write_all(line.as_bytes())
        .await
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let reply: Value = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
    let report = &reply["result"]["structuredContent"];
    assert_eq!(report["questions"], json!(["Ship \u{FFFD}"]), "{reply}");
    assert_holds(&report["warnings"][0], "surrogate");
}
