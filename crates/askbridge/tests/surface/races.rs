//! Promises that must hold when requests arrive together, and across a crash.

use askbridge_testkit::{AGENT_TOKEN, Api, BO_TOKEN, OTHER_AGENT_TOKEN, Reply};
use futures::future::join_all;
use reqwest::Method;
use serde_json::json;

use crate::support::{act, bridge, choose, listed, problem, request, request_with};

async fn keyed(agent: &Api, key: &str, body: &str) -> Reply {
    let request = agent
        .request(Method::POST, "/v1/asks")
        .header("Idempotency-Key", key);
    Reply::to(request.body(body.to_owned())).await.unwrap()
}

fn count(replies: &[Reply], status: u16) -> usize {
    replies
        .iter()
        .filter(|reply| reply.status == status)
        .count()
}

#[tokio::test]
async fn one_key_is_one_ask_in_a_race_and_after_a_crash() {
    let mut bridge = bridge().await;
    let (agent, body) = (
        bridge.api(AGENT_TOKEN),
        r#"{"question":"Go?","context":"c"}"#,
    );
    let replies = join_all((0..16).map(|_| keyed(&agent, "k", body))).await;
    assert_eq!((count(&replies, 201), count(&replies, 200)), (1, 15));
    assert!(replies.iter().all(|reply| reply.body == replies[0].body));
    let cancelled = act(&agent, &replies[0].body, "cancel").await.body;
    bridge.crash().await;
    let again = keyed(&agent, "k", r#"{ "context": "c", "question": "Go?" }"#).await;
    assert_eq!((again.status, again.body), (200, cancelled));
    let other = keyed(&agent, "k", r#"{"question":"Stop?"}"#).await;
    assert_eq!(
        problem(&other, 422, "idempotency_key_reused"),
        ["/Idempotency-Key"]
    );
    let long = keyed(&agent, &"k".repeat(256), body).await;
    assert_eq!(problem(&long, 422, "invalid_input"), ["/Idempotency-Key"]);
    assert_eq!(listed(&agent, "").await.len(), 1);
    assert_eq!(
        keyed(&bridge.api(OTHER_AGENT_TOKEN), "k", body)
            .await
            .status,
        201
    );
}

#[tokio::test]
async fn max_open_holds_in_a_race() {
    let bridge = bridge().await;
    let (agent, body) = (
        bridge.api(OTHER_AGENT_TOKEN),
        request_with(json!({"context": "c"})),
    );
    let replies = join_all((0..16).map(|_| agent.post("/v1/asks", &body))).await;
    assert_eq!((count(&replies, 201), count(&replies, 429)), (3, 13));
    problem(&agent.post("/v1/asks", &body).await, 429, "too_many_open");
    act(&agent, &listed(&agent, "").await[0], "cancel").await;
    agent.ask(body).await;
    // An ask at the cap may still replace others.
    agent
        .ask(request_with(json!({"context": "c", "supersede": true})))
        .await;
    assert_eq!(listed(&agent, "status=pending").await.len(), 1);
}

#[tokio::test]
async fn racing_supersessions_leave_one_ask_open_and_spare_the_rest() {
    let bridge = bridge().await;
    let (agent, other) = (bridge.api(AGENT_TOKEN), bridge.api(OTHER_AGENT_TOKEN));
    let body = request_with(json!({"context": "c", "supersede": true}));
    let (theirs, unrelated) = (other.ask(body.clone()).await, agent.ask(request()).await);
    join_all((0..12).map(|_| agent.ask(body.clone()))).await;
    assert_eq!(listed(&agent, "context=c&status=pending").await.len(), 1);
    assert_eq!(listed(&agent, "status=superseded").await.len(), 11);
    assert_eq!(other.reload(&theirs).await, theirs);
    assert_eq!(agent.reload(&unrelated).await, unrelated);
}

#[tokio::test]
async fn racing_outcomes_have_one_winner_whom_all_are_told() {
    let bridge = bridge().await;
    let (agent, bo) = (bridge.api(AGENT_TOKEN), bridge.api(BO_TOKEN));
    for _ in 0..8 {
        let ask = agent.ask(request()).await;
        let replies: [Reply; 4] = tokio::join!(
            choose(&bo, &ask, "Staging"),
            choose(&bo, &ask, "Production"),
            act(&bo, &ask, "dismiss"),
            act(&agent, &ask, "cancel"),
        )
        .into();
        assert_eq!((count(&replies, 200), count(&replies, 409)), (1, 3));
        let settled = agent.reload(&ask).await;
        assert!(
            replies
                .iter()
                .all(|r| r.body == settled || r.body["ask"] == settled)
        );
    }
}
