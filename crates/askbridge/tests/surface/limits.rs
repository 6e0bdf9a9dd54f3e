//! The caps on callers, and `/metrics`.

use std::time::Duration;

use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, Call, Fault, OTHER_AGENT_TOKEN, Platform, Rule,
    Team,
};
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");

async fn limited(limits: &str) -> Bridge {
    Bridge::start(
        BINARY,
        &format!("[limits]\n{limits}\n{}", Team::on_none().config()),
    )
    .await
}

async fn send(bridge: &Bridge, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(bridge.url().trim_start_matches("http://"))
        .await
        .unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {AGENT_TOKEN}\r\n\r\n")
}

async fn metrics(bridge: &Bridge) -> String {
    let response = bridge
        .api(ANA_TOKEN)
        .request(Method::GET, "/metrics")
        .send()
        .await;
    response.unwrap().text().await.unwrap()
}

async fn until_measured(bridge: &Bridge, line: &str) {
    for _ in 0..1200 {
        if metrics(bridge).await.lines().any(|found| found == line) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("no {line} in {}", metrics(bridge).await);
}

#[tokio::test]
async fn one_callers_flood_holds_up_no_other() {
    let bridge = limited("requests_per_second = 1").await;
    let agent = bridge.api(AGENT_TOKEN);
    let replies = futures::future::join_all((0..60).map(|_| agent.get("/v1/asks"))).await;
    let refused = replies.iter().find(|reply| reply.status == 429).unwrap();
    assert_eq!(
        (&refused.body["code"], &refused.headers["retry-after"]),
        (&json!("rate_limited"), &"1".parse().unwrap())
    );
    assert!(replies.iter().filter(|reply| reply.status == 200).count() >= 10);
    assert_eq!(bridge.api(ANA_TOKEN).get("/v1/asks").await.status, 200);
    let listed = bridge
        .client(AGENT_TOKEN, &["list"])
        .output()
        .await
        .unwrap();
    assert!(listed.status.success(), "the command waits its turn");
}

#[tokio::test]
async fn a_strangers_flood_does_not_fail_the_health_check() {
    let bridge = limited("requests_per_second = 1").await;
    let stranger = bridge.api("");
    while stranger.get("/v1/asks").await.status != 429 {}
    for _ in 0..20 {
        assert_eq!(stranger.get("/healthz").await.status, 200);
    }
}

#[tokio::test]
async fn waiters_and_streams_past_their_caps_are_refused_and_nothing_is_lost() {
    let bridge = limited("waiters = 1\nstreams = 1").await;
    let (agent, request) = (
        bridge.api(AGENT_TOKEN),
        json!({"question": "Go?", "binding": "desk"}),
    );
    let wait = Api::path(&agent.ask(request.clone()).await, "?wait=300");
    let held = (
        send(&bridge, &get(&wait)).await,
        send(&bridge, &get("/v1/events")).await,
    );
    until_measured(&bridge, "askbridge_waiters 1.0").await;
    until_measured(&bridge, "askbridge_streams 1.0").await;
    for path in [&wait, "/v1/events"] {
        let reply = agent.get(path).await;
        assert_eq!((reply.status, &reply.body["code"]), (503, &json!("busy")));
    }
    let made = agent.post("/v1/asks?wait=300", &request).await;
    assert_eq!(
        (made.status, &made.body["status"]),
        (201, &json!("pending"))
    );
    drop(held);
    until_measured(&bridge, "askbridge_waiters 0.0").await;
    until_measured(&bridge, "askbridge_refusals_total{limit=\"waiters\"} 2").await;
}

#[tokio::test]
async fn slow_clients_are_dropped_and_make_room() {
    let bridge = limited("connections = 2\nslow_client_seconds = 5").await;
    let mut said = Vec::new();
    // A connection of the start-up check may still be counted.
    while !said.starts_with(b"HTTP/1.1 503") {
        let mut slow = [
            send(&bridge, "GET /healthz HTTP/1.1\r\nhos").await,
            send(&bridge, "").await,
        ];
        said.clear();
        send(&bridge, "")
            .await
            .read_to_end(&mut said)
            .await
            .unwrap();
        for stream in &mut slow {
            let closed =
                tokio::time::timeout(Duration::from_secs(25), stream.read_to_end(&mut Vec::new()))
                    .await;
            assert!(closed.is_ok(), "a slow client was kept");
        }
    }
    assert_eq!(bridge.api("").get("/healthz").await.status, 200);
}

#[tokio::test]
async fn connections_that_show_no_token_make_way_for_an_agent() {
    let bridge = limited("connections = 16\nslow_client_seconds = 600").await;
    let mut stream = send(&bridge, &get("/v1/events")).await;
    let mut idle = Vec::new();
    for _ in 0..20 {
        idle.push(send(&bridge, "GET /healthz HTTP/1.1\r\nhos").await);
    }
    tokio::time::sleep(Duration::from_secs(3)).await;
    let request = json!({"question": "Go?", "binding": "desk"});
    bridge.api(AGENT_TOKEN).ask(request).await;
    // The oldest connection has shown a token, so it is not the one that was closed.
    let mut said = Vec::new();
    while !String::from_utf8_lossy(&said).contains("ask.requested") {
        assert_ne!(stream.read_buf(&mut said).await.unwrap(), 0);
    }
}

#[tokio::test]
async fn a_reader_that_stalls_gives_up_its_stream() {
    let bridge = limited("slow_client_seconds = 2").await;
    let _stalled = send(&bridge, &get("/v1/events")).await;
    until_measured(&bridge, "askbridge_streams 1.0").await;
    let large = json!({"question": "Go?", "binding": "desk", "details": "🙂".repeat(20_000), "timeout_seconds": 0.001});
    for _ in 0..60 {
        bridge.api(AGENT_TOKEN).ask(large.clone()).await;
    }
    until_measured(&bridge, "askbridge_streams 0.0").await;
}

#[tokio::test]
async fn metrics_follow_the_asks_and_hold_what_the_alerts_name() {
    let here = Platform::telegram().await;
    let config = format!("[limits]\nstreams = 1\n{}", Team::on(&here).config());
    let bridge = Bridge::start(BINARY, &config).await;
    let agent = bridge.api(AGENT_TOKEN);
    for (token, status) in [("", 401), (AGENT_TOKEN, 403), (BO_TOKEN, 403)] {
        assert_eq!(bridge.api(token).get("/metrics").await.status, status);
    }
    let request = json!({"question": "Deploy where?", "options": ["Staging"]});
    let ask = agent.ask(request.clone()).await;
    here.press(&here.ana, &here.card(&ask, "").await, "1. ")
        .await;
    here.world()
        .arrange(Rule::new(Fault::Blocked).on(Call::Post));
    agent.settled(&agent.ask(request).await).await;
    agent
        .ask(json!({"question": "Why?", "binding": "desk"}))
        .await;
    let _streams = (
        send(&bridge, &get("/v1/events")).await,
        send(&bridge, &get("/v1/events")).await,
    );
    for line in [
        "askbridge_open_asks 1.0",
        "askbridge_time_to_answer_seconds_count 1",
        "askbridge_asks_settled_total{status=\"undeliverable\"} 1",
        "askbridge_delivery_lag_seconds_count{connection=\"tg\"} 1",
        "askbridge_delivery_failures_total{connection=\"tg\"} 1",
        "askbridge_connection_receiving{connection=\"tg\"} 1",
        "askbridge_refusals_total{limit=\"streams\"} 1",
    ] {
        until_measured(&bridge, line).await;
    }
    let text = metrics(&bridge).await;
    let alerts = include_str!("../../../../config/deploy/alerts.yml");
    let words = alerts.split(|c: char| !c.is_alphanumeric() && c != '_');
    for name in words.filter(|word| word.starts_with("askbridge_")) {
        assert!(text.contains(&format!("\n{name}")), "no {name} in {text}");
    }
}

#[tokio::test]
async fn only_the_agent_that_holds_its_share_is_refused() {
    let bridge = limited("waiters = 8\nstreams = 8").await;
    let (agent, other) = (bridge.api(AGENT_TOKEN), bridge.api(OTHER_AGENT_TOKEN));
    let request = json!({"question": "Go?", "binding": "desk"});
    let wait = Api::path(&agent.ask(request.clone()).await, "?wait=300");
    let mut held = Vec::new();
    for _ in 0..8 {
        held.push(send(&bridge, &get(&wait)).await);
        held.push(send(&bridge, &get("/v1/events")).await);
    }
    for limit in ["waiters", "streams"] {
        until_measured(
            &bridge,
            &format!("askbridge_refusals_total{{limit=\"{limit}\"}} 1"),
        )
        .await;
    }
    assert!(
        agent
            .get(&wait)
            .await
            .body
            .to_string()
            .contains("its whole share of `waiters`")
    );
    let own_wait = Api::path(&other.ask(request).await, "?wait=0.05");
    assert_eq!(other.get(&own_wait).await.status, 200);
    assert_eq!(
        other
            .request(Method::GET, "/v1/events")
            .send()
            .await
            .unwrap()
            .status(),
        200
    );
}

#[tokio::test]
async fn uploads_that_never_end_get_no_other_agents_refused() {
    let bridge = limited("").await;
    let head = format!(
        "POST /v1/attachments?name=a HTTP/1.1\r\nhost: localhost\r\ncontent-length: 8000000\r\nauthorization: Bearer {AGENT_TOKEN}\r\n\r\n"
    );
    let unfinished = head + &"x".repeat(4 << 20);
    let mut held = Vec::new();
    for _ in 0..10 {
        held.push(send(&bridge, &unfinished).await);
    }
    while !metrics(&bridge).await.contains("limit=\"bodies\"") {}
    let upload = bridge
        .api(OTHER_AGENT_TOKEN)
        .request(Method::POST, "/v1/attachments?name=b");
    assert_eq!(
        upload.body(vec![0; 5 << 20]).send().await.unwrap().status(),
        201
    );
}

#[tokio::test]
async fn an_agent_that_has_stored_its_allowance_is_refused_alone() {
    let config = Team::on_none().config().replace(
        "[agents.deployer]",
        "[agents.deployer]\nmax_mib_per_day = 1",
    );
    let bridge = Bridge::start(BINARY, &config).await;
    for (token, second) in [(AGENT_TOKEN, 429), (OTHER_AGENT_TOKEN, 201)] {
        let agent = bridge.api(token);
        let upload = agent
            .request(Method::POST, "/v1/attachments?name=a")
            .body(vec![0; 400 << 10]);
        let upload: serde_json::Value = upload.send().await.unwrap().json().await.unwrap();
        // Each ask keeps a copy of its own.
        let request = json!({"question": "Go?", "binding": "desk", "attachments": [upload["id"]]});
        agent.ask(request.clone()).await;
        let reply = agent.post("/v1/asks", &request).await;
        assert_eq!(reply.status, second);
        assert_eq!(reply.body["code"] == "over_allowance", second == 429);
    }
}

#[tokio::test]
async fn pages_of_large_asks_end_early_and_leave_none_out() {
    let bridge = limited("").await;
    let agent = bridge.api(AGENT_TOKEN);
    let large = json!({"question": "Go?", "binding": "desk", "details": "🙂".repeat(20_000)});
    futures::future::join_all((0..40).map(|_| agent.ask(large.clone()))).await;
    let first = agent.get("/v1/asks?limit=500").await.body;
    let cursor = first["next_cursor"].as_str().expect("a further page");
    let second = agent
        .get(&format!("/v1/asks?limit=500&cursor={cursor}"))
        .await
        .body;
    let count = |page: &serde_json::Value| page["asks"].as_array().unwrap().len();
    assert_eq!(
        (count(&first) + count(&second), &second["next_cursor"]),
        (40, &json!(null))
    );
}

#[tokio::test]
async fn the_token_for_metrics_reads_nothing_else() {
    let bridge = limited("[metrics]\ntoken = \"metrics-token-41c7\"").await;
    let prometheus = bridge.api("metrics-token-41c7");
    for (path, status) in [
        ("/metrics", 200),
        ("/v1/asks", 403),
        ("/v1/events", 403),
        ("/v1/audit", 403),
    ] {
        assert_eq!(
            prometheus
                .request(Method::GET, path)
                .send()
                .await
                .unwrap()
                .status(),
            status,
            "{path}"
        );
    }
}
