//! The three versions on both transports, what is listed, and what is refused.

use std::fs;

use askbridge_testkit::{AGENT_TOKEN, Bridge, Reply};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{Client, LATEST, OLDEST, VERSIONS};
use crate::{BINARY, Rig, asking, assert_chosen, assert_holds, with};

#[tokio::test]
async fn every_version_gets_a_pressed_answer_on_both_transports() {
    let rig = Rig::start().await;
    for version in VERSIONS {
        for client in rig.clients(version).await {
            let greeting = &client.greeting;
            assert_holds(&greeting["instructions"], "Use ask_user when");
            match greeting["supportedVersions"].as_array() {
                Some(all) => assert!(VERSIONS.iter().all(|v| all.contains(&json!(v)))),
                None => assert_eq!(greeting["protocolVersion"], version),
            }
            let call = client.begin("ask_user", asking("Deploy where?")).await;
            rig.press("Deploy where?", "1. Staging").await;
            let report = call.report().await;
            assert_chosen(&report, "Staging");
            let said = r#"Answered by Ana: "Deploy where?" -> "Staging""#;
            assert_holds(&report["message"], said);
            assert!(rig.reload(&report).await["collected_at"].is_string());
        }
    }
    assert_eq!(rig.cards(), 6);
    let log = rig.bridge.log();
    assert!(!log.contains("Deploy where") && !log.contains(AGENT_TOKEN));
}

#[tokio::test]
async fn six_tools_are_listed_with_plain_schemas() {
    let rig = Rig::start().await;
    for client in rig.both().await {
        let listed = client.request("tools/list", json!({})).await;
        let tools = listed["result"]["tools"].as_array().unwrap();
        let names: Vec<&Value> = tools.iter().map(|tool| &tool["name"]).collect();
        assert_eq!(
            names,
            [
                "ask_user",
                "ask_owner",
                "reply",
                "get_answers",
                "cancel_ask",
                "notify"
            ]
        );
        for tool in tools {
            assert_eq!(tool["inputSchema"]["type"], "object");
            assert_plain(&tool["inputSchema"]);
            let reads_only = tool["name"] == "get_answers";
            assert_eq!(tool["annotations"]["readOnlyHint"], reads_only);
        }
    }
}

fn assert_plain(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    for (keyword, value) in schema.as_object().unwrap() {
        match keyword.as_str() {
            "properties" => value.as_object().unwrap().values().for_each(assert_plain),
            "items" => assert_plain(value),
            "type" | "description" | "required" | "enum" => {}
            other => panic!("{other} is not plain"),
        }
    }
}

#[tokio::test]
async fn a_mistake_is_a_tool_error_whose_example_works() {
    let rig = Rig::start().await;
    for client in rig.both().await {
        let ship = || asking("Ship?");
        for (tool, arguments, said) in [
            ("ask_user", json!({}), "/questions"),
            ("ask_user", with(ship(), "binding", "x"), "only through"),
            ("ask_user", with(ship(), "context", json!([1])), "/context"),
            (
                "ask_user",
                with(ship(), "details", "x".repeat(20_001)),
                "/details",
            ),
            (
                "ask_owner",
                json!({"question": "A?", "options": ["a", "A"]}),
                "/options",
            ),
            ("get_answers", json!({"wait_seconds": -1}), "/wait_seconds"),
            ("get_answers", json!({"id": "../events"}), "/id"),
            ("cancel_ask", json!({}), "/id"),
        ] {
            let text = client.refusal(tool, arguments).await;
            assert_holds(&text, said);
            let (_, example) = text.as_str().unwrap().split_once("A valid call: ").unwrap();
            let example: Value = serde_json::from_str(example.strip_prefix(tool).unwrap()).unwrap();
            if tool.starts_with("ask_") {
                let report = client.tool(tool, with(example, "wait_seconds", 0)).await;
                assert_eq!(
                    (&report["status"], report.get("warnings")),
                    (&json!("pending"), None)
                );
            }
        }
        let unknown = client.begin("answer", json!({})).await.reply().await;
        assert_eq!(unknown["error"]["code"], -32602);
    }
    assert_eq!(rig.asks().await.len(), 4, "only the examples were stored");
}

#[tokio::test]
async fn a_models_slips_are_repaired_and_listed() {
    let rig = Rig::start().await;
    for client in rig.both().await {
        let questions = asking("Ship?")["questions"].to_string();
        let arguments =
            json!({"questions": questions, "waitSeconds": "0", "context": null, "mood": 1});
        let report = client.tool("ask_user", arguments).await;
        assert_eq!(report["questions"], json!(["Ship?"]));
        assert_eq!(report["warnings"].as_array().unwrap().len(), 2, "{report}");
    }
}

#[tokio::test]
async fn a_bad_http_request_says_what_is_wrong() {
    let rig = Rig::start().await;
    let api = rig.bridge.api(AGENT_TOKEN);
    let broken = Reply::to(api.request(Method::POST, "/mcp").body("{")).await;
    assert_eq!(broken.unwrap().body["error"]["code"], -32700);
    let huge = json!("x".repeat(2 << 20));
    assert_eq!(api.post("/mcp", &huge).await.status, 413);
    assert_eq!(api.get("/mcp").await.status, 405);
    let wait = api.post("/mcp?wait=soon", &json!({})).await;
    assert_eq!(wait.body["errors"][0]["pointer"], "/wait");
    let tool = api.post("/v1/asks?tool=ask", &asking("Ship?")).await;
    assert_eq!(tool.body["errors"][0]["pointer"], "/tool");
}

#[tokio::test]
async fn stdio_names_the_client_folder_branch_and_conversation() {
    let rig = Rig::start().await;
    let folder = rig.bridge.home().join("shop-api");
    fs::create_dir_all(folder.join(".git")).unwrap();
    fs::write(folder.join(".git/HEAD"), "ref: refs/heads/fix/cart\n").unwrap();
    let mut command = rig.bridge.client(AGENT_TOKEN, &["mcp"]);
    command.current_dir(folder);
    let client = Client::stdio(command, OLDEST).await;
    let meta = json!({"threadId": "thread-7"});
    let params = json!({"name": "ask_owner", "arguments": asking("Ship?"), "_meta": meta});
    let report = client.send("tools/call", params).await.report().await;
    assert_eq!(rig.reload(&report).await["context"], "thread-7");
    rig.open_card("From test-client, shop-api, branch fix/cart, session ")
        .await;

    let named = rig.stdio(LATEST, &["--context", "thread-7"]).await;
    let news = named.tool("get_answers", json!({})).await;
    assert_eq!(news["open"][0]["id"], report["id"]);
}

#[tokio::test]
async fn a_bridge_that_cannot_start_is_a_tool_error_with_its_reason() {
    let bridge = Bridge::prepare(BINARY, "local_agent = \"a\"\n[agents.a]\nbindigs = []\n");
    let client = Client::stdio(bridge.command(&["mcp"]), OLDEST).await;
    let text = client.refusal("ask_user", asking("Ship?")).await;
    assert_holds(&text, "bindigs");
    assert_holds(&text, "not an answer or an approval");
    assert_eq!(client.hang_up().await, Some(0));
}
