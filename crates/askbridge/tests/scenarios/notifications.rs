//! Notifications, which are delivered as cards are and are no asks.

use askbridge_testkit::{Api, Call, Fault, OTHER_AGENT_TOKEN, Reply, Rule};
use reqwest::Method;
use serde_json::json;

use crate::scene::{Scene, list};

on_each_platform!(
    a_notification_is_delivered_once_and_answers_nothing,
    an_agent_may_have_a_hundred_undelivered,
);

async fn a_notification_is_delivered_once_and_answers_nothing(s: &mut Scene) {
    let body = json!({
        "text": "Deployed with PGPASSWORD=k9Xv2mQz7", "details": "**42** tests", "binding": "direct",
        "silent": true, "attachments": [{"name": "log.txt", "text": "ok"}],
    });
    let agent = s.agent.clone();
    let send = async || {
        let request = agent
            .request(Method::POST, "/v1/notifications")
            .header("Idempotency-Key", "k");
        Reply::to(request.json(&body)).await.unwrap()
    };
    s.world().arrange(Rule::new(Fault::Down).on(Call::Post));
    let first = send().await;
    assert_eq!(
        (first.status, &first.body["deliveries"][0]["state"]),
        (201, &json!("queued"))
    );
    s.bridge.crash().await;
    s.world().heal();
    let again = send().await;
    assert_eq!((again.status, &again.body["id"]), (200, &first.body["id"]));
    let shown = s.shown("Deployed with").await;
    assert!(
        shown.text.contains("42 tests")
            && !shown.text.contains("k9Xv2mQz7")
            && shown.controls.is_empty()
    );
    assert_eq!(shown.silent, s.name != "work");
    assert!(s.shown("log.txt").await.file.is_some());

    let (ask, _) = s
        .ask(json!({"question": "Which branch?", "binding": "direct"}))
        .await;
    s.reply(&s.ana, &shown, "thanks");
    s.shown("is only a notification").await;
    s.assert_open(&ask).await;
    assert_eq!(list(&s.agent.get("/v1/asks").await.body["asks"]).len(), 1);
    let id = first.body["id"].as_str().unwrap();
    let path = format!("/v1/notifications/{id}");
    assert_eq!(
        s.agent.get(&path).await.body["deliveries"][0]["state"],
        "sent"
    );
    assert_eq!(s.bridge.api(OTHER_AGENT_TOKEN).get(&path).await.status, 404);
    let as_ask = json!({"id": id.replace("ntf_", "ask_")});
    assert_eq!(s.agent.get(&Api::path(&as_ask, "")).await.status, 404);
    assert_eq!(s.count("Deployed with"), 1);
}

async fn an_agent_may_have_a_hundred_undelivered(s: &mut Scene) {
    s.world().arrange(Rule::new(Fault::Down).on(Call::Post));
    let body = json!({"text": "Step done"});
    for _ in 0..100 {
        assert_eq!(s.agent.post("/v1/notifications", &body).await.status, 201);
    }
    assert_eq!(
        s.agent.post("/v1/notifications", &body).await.body["code"],
        "too_many_undelivered"
    );
    assert_eq!(
        s.bridge
            .api(OTHER_AGENT_TOKEN)
            .post("/v1/notifications", &body)
            .await
            .status,
        201
    );
    let blank = s
        .agent
        .post("/v1/notifications", &json!({"text": ""}))
        .await;
    assert_eq!(blank.body["errors"][0]["pointer"], "/text");
}
