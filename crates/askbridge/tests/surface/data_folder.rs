//! A data folder that is in use, is damaged, is restored, or has no room.

use std::fs;

use askbridge_testkit::fixtures::copy_folder;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, until};
use serde_json::json;

use crate::BINARY;
use crate::support::{bridge, choose, config, request, run};

#[tokio::test]
async fn a_second_process_is_refused_and_harms_nothing() {
    let bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    run(bridge.command(&["serve"]))
        .await
        .is(1, "", "another askbridge is using the data folder");
    assert_eq!(
        choose(&bridge.api(BO_TOKEN), &ask, "Staging").await.body["status"],
        json!("answered")
    );
    run(bridge.command(&["stop"])).await.is(0, "", "Stopped");
}

#[tokio::test]
async fn an_answer_that_is_damaged_after_a_clean_stop_never_reopens_its_ask() {
    let mut bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    choose(&bridge.api(BO_TOKEN), &ask, "Staging").await;
    bridge.terminate().await;
    let sled = bridge.home().join("data/sled");
    let mut journal = fs::read(sled.join("journal/1")).unwrap();
    let last = journal.iter().rposition(|byte| *byte != 0).unwrap();
    journal[last] ^= 1;
    let is_refused = async |cause: &str| {
        for command in ["serve", "export"] {
            let ended = run(bridge.command(&[command])).await;
            ended.is(1, "", cause);
            ended.is(1, "", "askbridge import --open-asks cancel");
            ended.is(1, "", "Do not start the bridge on the copy");
        }
    };
    fs::write(sled.join("journal/1"), journal).unwrap();
    is_refused("journal file 1 is damaged").await;
    fs::remove_dir_all(sled.join("journal")).unwrap();
    is_refused("sled/journal is missing").await;
    fs::remove_dir_all(sled).unwrap();
    is_refused("sled/db is missing").await;
}

/// What a new event stream sends up to its first id.
async fn opening(agent: &Api, query: &str) -> String {
    let request = agent.request(reqwest::Method::GET, &format!("/v1/events{query}"));
    let (mut stream, mut text) = (request.send().await.unwrap(), String::new());
    while !text.contains("id: ") {
        text += &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap());
    }
    text
}

#[tokio::test]
async fn a_stream_that_resumes_from_after_a_restored_copy_is_told() {
    let mut bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    let (sled, copy) = (bridge.home().join("data/sled"), bridge.home().join("copy"));
    let ask_for_a_cursor = async || {
        agent.ask(request()).await;
        let text = opening(&agent, "").await;
        let id = text.lines().find_map(|line| line.strip_prefix("id: "));
        format!("?cursor={}", id.unwrap())
    };
    let kept = ask_for_a_cursor().await;
    bridge.terminate().await;
    copy_folder(&sled, &copy);
    bridge.spawn().await;
    let lost = ask_for_a_cursor().await;
    bridge.terminate().await;
    fs::remove_dir_all(&sled).unwrap();
    copy_folder(&copy, &sled);
    bridge.spawn().await;
    ask_for_a_cursor().await;
    let told = "event: stream.gap\ndata: {\"reason\":\"unknown\"}\n";
    assert!(opening(&agent, &lost).await.starts_with(told));
    assert!(!opening(&agent, &kept).await.contains("stream.gap"));
}

#[tokio::test]
async fn a_stream_that_resumes_from_before_purged_events_is_told() {
    let config = format!("retention = \"1s\"\n{}", config());
    let bridge = Bridge::start(BINARY, &config).await;
    let agent = bridge.api(AGENT_TOKEN);
    agent.ask(request()).await;
    let text = opening(&agent, "").await;
    let id = text.lines().find_map(|line| line.strip_prefix("id: "));
    let query = format!("?cursor={}", id.unwrap());
    let missed = agent.ask(request()).await;
    choose(&bridge.api(BO_TOKEN), &missed, "Staging").await;
    let is_purged = async || agent.reload(&missed).await["status"] == 404;
    until("the ask is purged", is_purged).await;
    let told = "event: stream.gap\ndata: {\"reason\":\"purged\"}\n";
    assert!(opening(&agent, &query).await.starts_with(told));
}

/// A file-size limit fails a write as a full disk does, and needs no root.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_named_loses_nothing_and_passes() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    use serde_json::Value;

    use crate::support::{listed, problem, request_with};

    let mut bridge = bridge().await;
    let (agent, bo) = (bridge.api(AGENT_TOKEN), bridge.api(BO_TOKEN));
    let presence = fs::read(bridge.home().join("data/bridge.json")).unwrap();
    let presence: Value = serde_json::from_slice(&presence).unwrap();
    let pid = Pid::from_raw(presence["pid"].as_i64().unwrap() as i32);
    let usual = getrlimit(Resource::Fsize);
    let first = agent.ask(request()).await;
    let mut kept = vec![choose(&bo, &first, "Staging").await.body];
    let size = fs::metadata(bridge.home().join("data/sled/journal/1"))
        .unwrap()
        .len();
    prlimit(
        pid,
        Resource::Fsize,
        Rlimit {
            current: Some(size + 100_000),
            ..usual
        },
    )
    .unwrap();
    let large = request_with(json!({"details": "word ".repeat(1000)}));
    let refused = loop {
        match agent.post("/v1/asks", &large).await {
            reply if reply.status == 201 => kept.push(reply.body),
            reply => break reply,
        }
    };
    problem(&refused, 503, "disk_full");
    assert!(kept.len() > 1);
    let metrics = async || {
        let request = bridge
            .api(ANA_TOKEN)
            .request(reqwest::Method::GET, "/metrics");
        request.send().await.unwrap().text().await.unwrap()
    };
    let readiness = agent.get("/readyz").await;
    assert_eq!(readiness.status, 503);
    assert!(
        readiness.body["store_error"]
            .to_string()
            .contains("is full")
    );
    assert!(metrics().await.contains("askbridge_store_up 0"));

    prlimit(pid, Resource::Fsize, usual).unwrap();
    bridge.ready().await;
    assert!(metrics().await.contains("askbridge_store_up 1"));
    kept[1] = choose(&bo, &kept[1], "Production").await.body;
    assert_eq!(kept[1]["status"], "answered");
    kept.push(agent.ask(request()).await);
    bridge.crash().await;
    let stored = listed(&agent, "limit=500").await;
    assert!(kept.iter().all(|ask| stored.contains(ask)));
}
