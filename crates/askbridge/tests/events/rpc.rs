use askbridge_testkit::rpc::Socket;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, Bridge, CY_TOKEN, OTHER_AGENT_TOKEN};
use futures::SinkExt;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::{BINARY, choose_staging, config, deploy};

fn request(id: &str) -> Value {
    let options = json!([{"label": "Staging"}, {"label": "Production"}]);
    let question =
        json!({"questionId": "target", "header": "T", "question": "Where?", "options": options});
    json!({"id": id, "questions": [question], "sessionKey": "run-7"})
}

fn resolve(id: &str, given: &str) -> Value {
    json!({"id": id, "answers": {"answers": {"target": [given]}}, "resolvedBy": "ana"})
}

#[tokio::test]
async fn only_a_permitted_person_resolves_and_the_token_says_who() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let mut agent = Socket::connect(&bridge, AGENT_TOKEN).await;
    let mut bo = Socket::connect(&bridge, BO_TOKEN).await;
    let mut cy = Socket::connect(&bridge, CY_TOKEN).await;
    agent.ok("question.request", request("q1")).await;
    let requested = bo.event().await["payload"].clone();
    assert_eq!(requested["questions"], request("q1")["questions"]);
    assert_eq!(requested["sessionKey"], "run-7");
    agent
        .send("wait", "question.waitAnswer", json!({"id": "q1"}))
        .await;

    let staging = || resolve("q1", "Staging");
    let refused = agent.error("question.resolve", staging()).await;
    assert!(
        refused["message"]
            .as_str()
            .unwrap()
            .contains("never answer")
    );
    let hidden = cy.reason("question.resolve", staging()).await;
    assert_eq!(hidden, "QUESTION_NOT_FOUND");
    let free_text = bo.reason("question.resolve", resolve("q1", "Nope")).await;
    assert_eq!(free_text, "QUESTION_INVALID_ANSWER");
    bo.error("question.request", request("q2")).await;

    let answered = json!({"status": "answered", "answers": {"answers": {"target": ["Staging"]}}});
    assert_eq!(bo.ok("question.resolve", staging()).await, answered);
    assert_eq!(agent.response("wait").await["payload"], answered);
    let record = agent.ok("question.get", json!({"id": "q1"})).await;
    assert_eq!(record["question"]["resolvedBy"], "bo");
    let again = bo.reason("question.resolve", staging()).await;
    assert_eq!(again, "QUESTION_ALREADY_TERMINAL");
    cy.ok("question.list", json!({})).await;
    assert_eq!(cy.events, [] as [Value; 0]);
    let listed = bridge.api(AGENT_TOKEN).get("/v1/asks?context=run-7").await;
    assert!(listed.body["asks"][0]["collected_at"].is_string());
}

#[tokio::test]
async fn a_client_id_is_an_alias_within_its_agent_and_outlives_a_crash() {
    let mut bridge = Bridge::start(BINARY, &config()).await;
    for token in [AGENT_TOKEN, OTHER_AGENT_TOKEN] {
        let mut agent = Socket::connect(&bridge, token).await;
        agent.ok("question.request", request("q1")).await;
    }
    bridge.crash().await;
    let mut agent = Socket::connect(&bridge, AGENT_TOKEN).await;
    let repeat = agent.reason("question.request", request("q1")).await;
    assert_eq!(repeat, "QUESTION_ID_IN_USE");

    let mut ana = Socket::connect(&bridge, ANA_TOKEN).await;
    ana.error("question.resolve", resolve("q1", "Staging"))
        .await;
    let listed = ana.ok("question.list", json!({})).await;
    assert_eq!(listed["questions"].as_array().unwrap().len(), 2);
    let first = listed["questions"][0]["id"].clone();
    ana.ok("question.resolve", json!({"id": first, "cancel": true}))
        .await;
    let cancelled = json!({"id": "q1", "status": "cancelled"});
    assert_eq!(agent.event().await["payload"], cancelled);
    agent
        .error("question.request", request(first.as_str().unwrap()))
        .await;
}

#[tokio::test]
async fn asks_made_over_http_are_broadcast_and_never_found_by_their_code() {
    let mut bridge = Bridge::start(BINARY, &config()).await;
    let mut ana = Socket::connect(&bridge, ANA_TOKEN).await;
    let ask = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    let requested = ana.event().await;
    assert_eq!(requested["payload"]["id"], ask["id"]);
    assert_eq!(requested["payload"]["questions"][0]["isOther"], true);
    let by_code = ana.reason("question.get", json!({"id": ask["code"]})).await;
    assert_eq!(by_code, "QUESTION_NOT_FOUND");
    choose_staging(&bridge, &ask).await;
    let resolved = ana.event().await;
    assert_eq!(resolved["payload"]["status"], "answered");
    assert_eq!(resolved["seq"], 2);

    let open = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    ana.send("wait", "question.waitAnswer", json!({"id": open["id"]}))
        .await;
    ana.ok("question.list", json!({})).await;
    assert_eq!(bridge.terminate().await, Some(0));
    assert_eq!(ana.frame().await, None);
}

#[tokio::test]
async fn bad_frames_get_errors_and_a_bad_connect_closes_the_socket() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let auth = json!({"token": AGENT_TOKEN});
    for (method, params) in [
        ("connect", json!({"auth": {"token": "unknown"}})),
        ("connect", json!({})),
        ("connect", json!({"auth": auth, "maxProtocol": 3})),
        ("question.list", json!({"auth": auth})),
    ] {
        let mut socket = Socket::open(&bridge).await;
        socket.error(method, params).await;
        assert_eq!(socket.frame().await, None);
    }
    let mut agent = Socket::connect(&bridge, AGENT_TOKEN).await;
    agent.ok("question.request", request("q1")).await;
    for text in ["{", "[]", "7", r#"{"type": "res"}"#] {
        agent.stream.send(Message::text(text)).await.unwrap();
        assert_eq!(agent.response("").await["ok"], false);
    }
    for (method, params) in [
        ("question.forget", json!({})),
        ("question.get", json!([1])),
        ("question.request", json!("text")),
        ("question.request", json!({"questions": []})),
        ("question.request", json!({"id": 5, "questions": ["Why?"]})),
        ("question.resolve", json!({"id": "q1"})),
        ("question.waitAnswer", json!({"id": "q1", "timeoutMs": -1})),
    ] {
        agent.error(method, params).await;
    }
    let waited = agent.ok("question.waitAnswer", json!({"id": "q1", "timeoutMs": 1}));
    assert_eq!(waited.await, json!({"status": "pending"}));
    assert_eq!(bridge.api(AGENT_TOKEN).get("/v1/rpc").await.status, 400);
}
