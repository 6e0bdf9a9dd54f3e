use std::collections::BTreeSet;
use std::fs;

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Reply};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{BINARY, config};

const CHECKED_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");

async fn described() -> (Bridge, Value) {
    let bridge = Bridge::start(BINARY, &config()).await;
    let document = bridge.api("").get("/openapi.json").await.body;
    assert_eq!(document["openapi"], "3.1.0");
    (bridge, document)
}

fn keys(object: &Value) -> BTreeSet<&String> {
    object.as_object().unwrap().keys().collect()
}

#[tokio::test]
async fn the_checked_in_copy_is_current() {
    let (_bridge, mut served) = described().await;
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        served.sort_all_objects();
        fs::write(CHECKED_IN, format!("{served:#}\n")).unwrap();
    }
    let checked_in: Value = serde_json::from_slice(&fs::read(CHECKED_IN).unwrap()).unwrap();
    assert!(
        checked_in == served,
        "docs/openapi.json is out of date: run this test with UPDATE_OPENAPI=1"
    );
}

#[tokio::test]
async fn every_route_is_named_and_wants_a_token_if_it_says_so() {
    let (bridge, document) = described().await;
    let mut names = BTreeSet::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            assert!(names.insert(operation["operationId"].as_str().unwrap()));
            let parameters = operation["parameters"].as_array().unwrap();
            let in_path = parameters.iter().filter(|p| p["in"] == "path");
            assert_eq!(in_path.count(), path.matches('{').count(), "{path}");
            let method: Method = method.to_uppercase().parse().unwrap();
            let request = bridge.api("unknown").request(method, path);
            let status = Reply::to(request).await.unwrap().status;
            assert!(
                operation["responses"][status.to_string()].is_object(),
                "{path}"
            );
            assert_eq!(status == 401, operation["security"] != json!([]), "{path}");
        }
    }
}

#[tokio::test]
async fn the_bridge_reads_every_described_field() {
    let (bridge, document) = described().await;
    let option = json!({"label": "A", "description": "D", "preview": "P", "recommended": true, "allow_note": true});
    let question = json!({
        "id": "which", "header": "H", "question": "Which?", "options": [option, {"label": "B"}],
        "multi_select": true, "allow_other": true,
    });
    let typed =
        json!({"question": "How many?", "type": "integer", "min": 1, "max": 9, "proposal": "3"});
    let request = json!({
        "questions": [question, typed], "details": "D", "binding": "desk", "context": "C", "source": "S",
        "supersede": true, "timeout_seconds": 600, "on_timeout": "no_answer", "metadata": {},
        "quorum": 1, "to": ["ana"], "attachments": [{"name": "a.txt", "text": "T"}],
        "kind": "permission", "refuse_notes": ["B"], "allow_comments": true, "allow_files": true,
        "require_attachments": true, "undo_seconds": 5, "delay_seconds": 5,
    });
    let answer = json!({"id": "which", "selected": ["A"], "text": "T", "notes": "N"});
    let accepted =
        json!({"id": "q2", "accept": true, "value": 3, "attachments": request["attachments"]});
    let both = |a: &Value, b: &Value| {
        Value::Object(
            [a, b]
                .into_iter()
                .flat_map(|v| v.as_object().unwrap().clone())
                .collect(),
        )
    };
    let schemas = &document["components"]["schemas"];
    for (sent, schema) in [
        (&request, &schemas["NewAsk"]),
        (&both(&question, &typed), &schemas["NewQuestion"]),
        (&option, &schemas["NewOption"]["anyOf"][1]),
        (&both(&answer, &accepted), &schemas["NewAnswer"]),
    ] {
        assert_eq!(keys(sent), keys(&schema["properties"]));
    }
    let parameters = document["paths"]["/v1/asks"]["post"]["parameters"]
        .as_array()
        .unwrap();
    let tool = parameters
        .iter()
        .find(|p| p["name"] == "tool")
        .expect("`tool` is described");
    for name in tool["schema"]["enum"].as_array().unwrap() {
        let path = format!("/v1/asks?tool={}", name.as_str().unwrap());
        assert_eq!(
            bridge.api(AGENT_TOKEN).post(&path, &request).await.status,
            201
        );
    }
    let ask = bridge.api(AGENT_TOKEN).ask(request).await;
    assert_eq!(ask["warnings"], json!([]));
    let (path, body) = (
        Api::path(&ask, "/answer"),
        json!({"answers": [answer, accepted]}),
    );
    assert_eq!(bridge.api(ANA_TOKEN).post(&path, &body).await.status, 200);
}
