use std::collections::BTreeMap;
use std::time::Duration;

use askbridge_testkit::{
    AGENT_TOKEN, Api, BO_TOKEN, Bridge, CY_TOKEN, OTHER_AGENT_TOKEN, Platform, Team,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{BINARY, choose_staging, config, deploy};

struct Stream {
    response: reqwest::Response,
    unread: Vec<u8>,
    cursor: String,
}

impl Stream {
    async fn open(api: &Api, query: &str, last_event_id: &str) -> Self {
        let request = api.request(Method::GET, &format!("/v1/events{query}"));
        let request = request.header("Last-Event-ID", last_event_id);
        let response = request
            .timeout(Duration::from_secs(120))
            .send()
            .await
            .unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let mut stream = Self {
            response,
            unread: Vec::new(),
            cursor: String::new(),
        };
        let opening = stream.frame().await.unwrap();
        assert!(!stream.cursor.is_empty() && !opening.contains_key("data"));
        stream
    }

    async fn frame(&mut self) -> Option<BTreeMap<String, String>> {
        loop {
            if let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") {
                let text = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
                let fields: BTreeMap<_, _> = text
                    .lines()
                    .filter_map(|line| line.split_once(':'))
                    .map(|(name, value)| (name.to_owned(), value.trim().to_owned()))
                    .collect();
                self.cursor.clone_from(&fields["id"]);
                return Some(fields);
            }
            self.unread.extend(self.response.chunk().await.unwrap()?);
        }
    }

    /// The data of the next event, which must be of this kind and about this ask.
    async fn expect(&mut self, kind: &str, ask: &Value) -> Value {
        loop {
            let frame = self.frame().await.expect("an event");
            if let Some(data) = frame.get("data") {
                let data: Value = serde_json::from_str(data).unwrap();
                assert_eq!((&*frame["event"], &data["id"]), (kind, &ask["id"]));
                return data;
            }
        }
    }
}

#[tokio::test]
async fn a_late_replay_shows_each_event_as_it_was_live() {
    let telegram = Platform::telegram().await;
    let mut bridge = Bridge::start(BINARY, &Team::on(&telegram).config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let mut live = Stream::open(&agent, "", "").await;
    let start = live.cursor.clone();
    let ask = agent.ask(deploy()).await;
    assert_eq!(live.expect("ask.requested", &ask).await, ask);
    let delivered = live.expect("ask.delivered", &ask).await;
    assert_eq!(delivered["status"], "pending");
    assert_eq!(delivered["deliveries"][0]["state"], "sent");
    choose_staging(&bridge, &ask).await;
    let resolved = live.expect("ask.resolved", &ask).await;
    assert_eq!(resolved["answers"][0]["selected"], json!(["Staging"]));
    let collected = agent.post(&Api::path(&ask, "/collect"), &json!({})).await;
    assert!(collected.body["collected_at"].is_string());
    bridge.crash().await;

    let mut late = Stream::open(&agent, &format!("?cursor={start}"), "").await;
    assert_eq!(late.expect("ask.requested", &ask).await, ask);
    let after_first = late.cursor.clone();
    assert_eq!(late.expect("ask.delivered", &ask).await, delivered);
    assert_eq!(late.expect("ask.resolved", &ask).await, resolved);
    let mut browser = Stream::open(&agent, &format!("?cursor={start}"), &after_first).await;
    browser.expect("ask.delivered", &ask).await;
}

#[tokio::test]
async fn a_stream_starts_at_the_present_and_resumes_over_many_pages() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let (agent, other) = (bridge.api(AGENT_TOKEN), bridge.api(OTHER_AGENT_TOKEN));
    agent.ask(deploy()).await;
    let cursor = Stream::open(&agent, "", "").await.cursor;
    futures::future::join_all((0..70).map(|_| other.ask(deploy()))).await;
    let mut asks = Vec::new();
    for _ in 0..40 {
        asks.push(agent.ask(deploy()).await);
    }
    let mut stream = Stream::open(&agent, "", &cursor).await;
    for ask in &asks {
        stream.expect("ask.requested", ask).await;
    }
}

#[tokio::test]
async fn a_person_sees_only_what_both_policies_let_them_read() {
    let only_cy = "\n[bindings.own]\nresponders = [\"cy\", \"bo\"]\n\
        [agents.third]\ntoken = \"third-token-0001\"\nbindings = [\"own\"]\n";
    let mut bridge = Bridge::start(BINARY, &(config() + only_cy)).await;
    let mut cy = Stream::open(&bridge.api(CY_TOKEN), "", "").await;
    let start = cy.cursor.clone();
    let first = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    let second = bridge.api("third-token-0001").ask(deploy()).await;
    cy.expect("ask.requested", &second).await;

    bridge.configure(&(config() + &only_cy.replace(", \"bo\"", "")));
    bridge.crash().await;
    let sentinel = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    let mut bo = Stream::open(&bridge.api(BO_TOKEN), "", &start).await;
    bo.expect("ask.requested", &first).await;
    bo.expect("ask.requested", &sentinel).await;
    assert_eq!(bridge.api("unknown").get("/v1/events").await.status, 401);
}

#[tokio::test]
async fn a_quiet_stream_is_kept_alive_and_ends_cleanly_on_a_stop() {
    let mut bridge = Bridge::start(BINARY, &config()).await;
    let mut stream = Stream::open(&bridge.api(AGENT_TOKEN), "", "").await;
    assert!(!stream.frame().await.unwrap().contains_key("data"));
    assert_eq!(bridge.terminate().await, Some(0));
    while stream.frame().await.is_some() {}
}

#[tokio::test]
async fn a_cursor_that_this_store_never_gave_is_named() {
    let (original, other) = (
        Bridge::start(BINARY, &Team::on_none().config()).await,
        Bridge::start(BINARY, &Team::on_none().config()).await,
    );
    other
        .api(AGENT_TOKEN)
        .ask(json!({"question": "Go?", "binding": "desk"}))
        .await;
    let opening = async |bridge: &Bridge, path: &str, until: &str| {
        let request = bridge.api(AGENT_TOKEN).request(reqwest::Method::GET, path);
        let (mut response, mut text) = (request.send().await.unwrap(), String::new());
        while !text.contains(until) {
            text += &String::from_utf8_lossy(&response.chunk().await.unwrap().unwrap());
        }
        text
    };
    let text = opening(&other, "/v1/events", "retry").await;
    let cursor = text
        .lines()
        .find_map(|line| line.strip_prefix("id: "))
        .unwrap();
    let path = format!("/v1/events?cursor={cursor}");
    assert!(
        opening(&original, &path, "reason")
            .await
            .contains("stream.gap\ndata: {\"reason\":\"unknown\"}")
    );
    other
        .api(AGENT_TOKEN)
        .ask(json!({"question": "Go?", "binding": "desk"}))
        .await;
    assert!(
        !opening(&other, &path, "ask.requested")
            .await
            .contains("stream.gap")
    );
}
