use std::time::Duration;

use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, Browser, Platform, Reply, Say, Team,
};
use futures::{SinkExt, StreamExt};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::Message;

use crate::support::{bridge, choose, problem, request};
use crate::{BINARY, command, logs};

/// Well under the longest wait, so only a revocation can end one in time.
const SOON: Duration = Duration::from_secs(60);

async fn events(request: RequestBuilder) -> JoinHandle<()> {
    let stream = request.send().await.unwrap().error_for_status().unwrap();
    tokio::spawn(async { drop(stream.text().await.unwrap()) })
}

async fn rpc(bridge: &Bridge, token: &str) -> JoinHandle<()> {
    let url = bridge.url().replace("http", "ws") + "/v1/rpc";
    let (mut socket, _) = connect_async(url).await.unwrap();
    let params = json!({"auth": {"token": token}});
    let hello = json!({"type": "req", "id": "1", "method": "connect", "params": params});
    socket.send(Message::text(hello.to_string())).await.unwrap();
    let is_welcome = |frame: Message| frame.to_text().unwrap().contains("hello-ok");
    while !is_welcome(socket.next().await.unwrap().unwrap()) {}
    tokio::spawn(async move { while let Some(Ok(_)) = socket.next().await {} })
}

/// A wait, an event stream and an RPC socket, each of which runs until the bridge ends it.
async fn listen(bridge: &Bridge, token: &str, ask: &Value) -> Vec<JoinHandle<()>> {
    let api = bridge.api(token);
    let wait = Reply::to(api.request(Method::GET, &Api::path(ask, "?wait=300")));
    vec![
        tokio::spawn(async { assert!([401, 404].contains(&wait.await.unwrap().status)) }),
        events(api.request(Method::GET, "/v1/events")).await,
        rpc(bridge, token).await,
    ]
}

async fn assert_end(listeners: Vec<JoinHandle<()>>) {
    for listener in listeners {
        let ended = tokio::time::timeout(SOON, listener).await;
        ended.expect("it ends").unwrap();
    }
}

#[tokio::test]
async fn revoking_a_person_or_their_token_ends_all_that_they_have_open() {
    for line in ["person rotate bo", "person remove bo"] {
        let config = Team::on_none().config();
        let bridge = Bridge::start(BINARY, &config).await;
        let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
        let browser = Browser::sign_in(&bridge, BO_TOKEN).await;
        let mut revoked = listen(&bridge, BO_TOKEN, &ask).await;
        revoked.push(events(browser.request(Method::GET, "/v1/events")).await);
        let kept = listen(&bridge, ANA_TOKEN, &ask).await;
        assert!(!revoked.iter().any(JoinHandle::is_finished));

        command(&bridge, line).await.output();
        assert_end(revoked).await;
        assert_eq!(
            browser
                .request(Method::GET, "/inbox/asks")
                .send()
                .await
                .unwrap()
                .status(),
            401
        );
        let bo = bridge.api(BO_TOKEN);
        assert_eq!(choose(&bo, &ask, "Staging").await.status, 401);
        assert!(!kept.iter().any(JoinHandle::is_finished), "{line}");
        kept.iter().for_each(JoinHandle::abort);
    }
}

#[tokio::test]
async fn rotating_an_agents_token_ends_its_waits_and_keeps_its_asks() {
    let bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    let revoked = listen(&bridge, AGENT_TOKEN, &ask).await;
    let rotated = command(&bridge, "agent rotate deployer").await;
    assert_end(revoked).await;
    let agent = bridge.api(rotated.output());
    assert_eq!(agent.reload(&ask).await["status"], "pending");
}

#[tokio::test]
async fn a_person_taken_off_a_binding_stops_seeing_its_asks() {
    let config = Team::on_none().config();
    let bridge = Bridge::start(BINARY, &config).await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    let mut listeners = listen(&bridge, BO_TOKEN, &ask).await;
    bridge.configure(&config.replace(r#"["ana", "bo"]"#, r#"["ana"]"#));
    logs(&bridge, "reloaded the configuration", 1).await;
    listeners.truncate(1);
    assert_end(listeners).await;
    let bo = bridge.api(BO_TOKEN);
    assert_eq!(choose(&bo, &ask, "Staging").await.status, 404);
}

#[tokio::test]
async fn a_removed_person_can_neither_press_nor_type_on_an_open_ask() {
    let telegram = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &Team::on(&telegram).config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request()).await;
    let card = telegram.card(&ask, "Staging").await;
    command(&bridge, "person remove bo").await.output();
    telegram.press(&telegram.bo, &card, "1. Staging").await;
    telegram
        .stand_in
        .say(Say::new(&telegram.bo, &telegram.shared, "1").quoting(&card));
    telegram.press(&telegram.ana, &card, "2. Production").await;
    let answer = &agent.settled(&ask).await["answers"][0];
    assert_eq!(answer["selected"], json!(["Production"]));
    let history = agent.get(&Api::path(&ask, "/history")).await.body;
    let entries = history["entries"].as_array().unwrap().iter();
    assert_ne!(entries.filter(|e| e["event"] == "refused").count(), 0);
}

#[tokio::test]
async fn too_few_responders_stop_no_removal_and_are_named() {
    let bridge = Bridge::start(BINARY, &Team::on_none().config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let alone = agent.ask(request()).await;
    command(&bridge, "binding set ops quorum=2").await.output();
    let together = agent.ask(request()).await;
    let names = |text: &str| {
        [&alone, &together].map(|ask| text.contains(&format!("#{}", ask["code"].as_str().unwrap())))
    };

    let removed = command(&bridge, "person remove bo").await;
    removed.is(0, "", "bindings.ops.quorum cannot be reached");
    assert_eq!(names(&removed.stderr), [false, true]);
    assert_eq!(bridge.api(BO_TOKEN).get("/v1/asks").await.status, 401);
    let refused = agent.post("/v1/asks", &request()).await;
    assert_eq!(problem(&refused, 422, "invalid_input"), ["/binding"]);
    command(&bridge, "check")
        .await
        .is(1, "", "short of responders");
    command(&bridge, "binding set ops quorum=1").await.output();
    command(&bridge, "check").await.output();

    let denied = command(&bridge, "binding deny ops ana").await;
    denied.is(0, "", "bindings.ops.responders is empty");
    assert_eq!(names(&denied.stderr), [true, true]);
    assert_eq!(agent.post("/v1/asks", &request()).await.status, 422);
    command(&bridge, "binding allow ops cy").await.output();
    agent.ask(request()).await;
}

#[tokio::test]
async fn a_removed_persons_paired_direct_chat_gets_no_more_asks() {
    for here in Team::on_all_three().await.platforms {
        let bridge = Bridge::start(BINARY, &Team::on(&here).config()).await;
        let pairing = crate::support::Running::start(bridge.command(&["pair", "--binding=ops"]));
        let (code, chat) = (
            crate::code_of(&pairing).await,
            here.stand_in.direct_chat(&here.bo),
        );
        crate::send(&here, &here.bo, &chat, &code, "To answer a card").await;
        pairing.finish().await.output();
        let chats = async || {
            let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
            ask["deliveries"].as_array().unwrap().len()
        };
        assert_eq!(chats().await, 2);
        command(&bridge, "person remove bo").await.output();
        assert_eq!(chats().await, 1, "on {}", here.name);
    }
}
