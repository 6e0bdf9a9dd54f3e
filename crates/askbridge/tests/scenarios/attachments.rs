//! Files that go with an ask.

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_core::Timestamp;
use askbridge_store::{Key, Lane, Store};
use askbridge_testkit::{
    AGENT_TOKEN, Api, Bridge, CY_TOKEN, Call, Fault, OTHER_AGENT_TOKEN, Platform, Reply, Rule, Team,
};
use reqwest::Method;
use serde_json::json;

use crate::BINARY;
use crate::in_process::InProcess;
use crate::scene::{Scene, deploy, with};

on_each_platform!(
    files_are_shown_before_the_card,
    a_refused_file_is_owned_up_to
);

const MIB: usize = 1 << 20;

async fn upload(agent: &Api, name: &str, content: Vec<u8>) -> Reply {
    let request = agent.request(Method::POST, "/v1/attachments");
    Reply::to(request.query(&[("name", name)]).body(content))
        .await
        .unwrap()
}

async fn files_are_shown_before_the_card(s: &mut Scene) {
    let mut picture = b"\x89PNG\r\n\x1a\n".to_vec();
    picture.resize(8 * MIB, 7);
    let uploaded = upload(&s.agent, "shot é.png", picture.clone()).await.body;
    let log = json!({"name": "run.log", "text": "postgres://app:dummy-pass@db.example/x"});
    let (ask, card) = s
        .ask(with(
            deploy("ops"),
            "attachments",
            json!([uploaded["id"], log]),
        ))
        .await;
    assert!(
        ask["warnings"][0]
            .as_str()
            .unwrap()
            .starts_with("/attachments/1: a secret was masked")
    );
    let files: Vec<_> = s
        .world()
        .messages()
        .into_iter()
        .filter_map(|m| m.file)
        .collect();
    assert!(files[0].content == picture && files[0].name == "shot é.png");
    assert!(!String::from_utf8_lossy(&files[1].content).contains("dummy-pass"));
    for (index, file) in files.iter().enumerate() {
        assert_eq!(ask["attachments"][index]["sha256"], sha256(&file.content));
    }
    assert_eq!(s.world().messages().last(), Some(&card));
    s.tap(&s.ana, &card, "1. ").await;
    s.assert_selected(&ask, &["Staging"]).await;
}

async fn a_refused_file_is_owned_up_to(s: &mut Scene) {
    s.world()
        .arrange(Rule::new(Fault::RefuseFiles).on(Call::Post));
    let files = json!([{"name": "a.diff", "text": "+ x"}]);
    let (_, card) = s.ask(with(deploy("ops"), "attachments", files)).await;
    assert!(card.text.contains("cannot be shown here: 1") && !card.controls.is_empty());
}

#[tokio::test]
async fn files_are_checked_and_only_readers_get_them() {
    let bridge = Bridge::start(BINARY, &Team::on_none().config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    for (name, size, status) in [
        ("a", 8 * MIB + 1, 413),
        ("a", 0, 422),
        ("../a", 1, 422),
        ("a\r\nb", 1, 422),
        ("", 1, 422),
    ] {
        assert_eq!(
            upload(&agent, name, vec![b'x'; size]).await.status,
            status,
            "{name:?}"
        );
    }
    let theirs = upload(&bridge.api(OTHER_AGENT_TOKEN), "a", vec![1])
        .await
        .body["id"]
        .clone();
    let one = json!({"name": "a", "text": "x"});
    for (files, pointer) in [
        (json!([theirs]), "/attachments/0"),
        (json!([{"name": "a", "base64": "!"}]), "/attachments/0"),
        (
            json!([one, {"name": "a/b", "text": "x"}]),
            "/attachments/1/name",
        ),
        (json!(vec![&one; 6]), "/attachments"),
    ] {
        let reply = agent
            .post("/v1/asks", &with(deploy("desk"), "attachments", files))
            .await;
        assert_eq!(reply.body["errors"][0]["pointer"], pointer);
    }
    std::fs::write(bridge.home().join("a b.html"), "<script>alert(1)</script>").unwrap();
    let flags = [
        "ask",
        "Go?",
        "-b",
        "desk",
        "--attach",
        "a b.html",
        "--no-wait",
    ];
    let id = bridge
        .client(AGENT_TOKEN, &flags)
        .output()
        .await
        .unwrap()
        .stdout;
    let path = format!(
        "/v1/asks/{}/attachments/0",
        String::from_utf8_lossy(&id).trim()
    );
    let file = agent.request(Method::GET, &path).send().await.unwrap();
    assert_eq!(file.headers()["content-type"], "text/plain; charset=utf-8");
    assert_eq!(
        file.headers()["content-disposition"],
        "attachment; filename*=UTF-8''a%20b.html"
    );
    assert_eq!(file.text().await.unwrap(), "<script>alert(1)</script>");
    assert_eq!(bridge.api(CY_TOKEN).get(&path).await.status, 404);
}

#[tokio::test]
async fn a_file_that_keeps_failing_does_not_hold_up_the_question() {
    crate::scene::play(Platform::telegram().await, async |s: &mut Scene| {
        s.world()
            .arrange(Rule::new(Fault::Down).on(Call::Post).times(7));
        let files = json!([{"name": "a.diff", "text": "+ x"}]);
        let (_, card) = s.ask(with(deploy("ops"), "attachments", files)).await;
        assert!(card.text.contains("cannot be shown here: 1"));
    })
    .await;
}

#[tokio::test]
async fn the_files_of_a_refused_ask_are_swept_away() {
    crate::scene::play(
        Platform::telegram().await,
        async |s: &mut Scene<InProcess>| {
            let files = json!([{"name": "a.diff", "text": "+ x"}, "att_unknown"]);
            let refused = s
                .agent
                .post("/v1/asks", &with(deploy("ops"), "attachments", files))
                .await;
            assert_eq!(refused.status, 422);
            let store = &s.bridge.store;
            let sweep = store
                .take_jobs(&Lane::Timers, Timestamp::MAX, Duration::ZERO, 1)
                .await
                .unwrap()
                .jobs
                .remove(0);
            store.abandon(&sweep).await;
            let key = Key::Content {
                ask: sweep.job.task.ask().unwrap().clone(),
                index: 0,
            };
            assert!(store.load(&key).await.unwrap().is_some());
            s.advance(7200);
            for _ in 0..600 {
                if store.purge(crate::scene::now(), 9).await == Ok(1) {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            assert_eq!(store.load(&key).await, Ok(None));
        },
    )
    .await;
}
