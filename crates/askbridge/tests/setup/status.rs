use askbridge_testkit::{AGENT_TOKEN, Bridge, Call, Fault, Platform, Rule, Team};
use serde_json::json;

use crate::support::{request_with, run};
use crate::{BINARY, command};

#[tokio::test]
async fn it_shows_what_waits_and_what_failed() {
    let here = Platform::telegram().await;
    let mut bridge = Bridge::start(BINARY, &(Team::on(&here).config() + "\n[people.dee]\n")).await;
    let agent = bridge.api(AGENT_TOKEN);
    for minutes in (1..=10).rev() {
        let question = format!("In \u{1b}[31m{minutes}?");
        let more =
            json!({"binding": "desk", "question": question, "timeout_seconds": minutes * 600});
        agent.ask(request_with(more)).await;
    }
    here.world()
        .arrange(Rule::new(Fault::Blocked).on(Call::Post));
    let lost = agent
        .settled(&agent.ask(request_with(json!({}))).await)
        .await;

    let status = command(&bridge, "status").await;
    let screen = status.output();
    println!("{screen}");
    let row = |start: &str| {
        let line = screen.lines().find(|line| line.starts_with(start)).unwrap();
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(row("tg "), "tg receiving");
    assert_eq!(row("desk "), "desk 0 2 1 10 ok");
    assert_eq!(row("No chat"), "No chat account yet: dee");
    assert_eq!(row("Waiting"), "Waiting: 10");
    assert!(row("#").ends_with("m1?") && !screen.contains('\u{1b}'));
    assert_eq!(row("…"), "…and 2 more.");
    let failure = row(&format!("#{}", lost["code"].as_str().unwrap()));
    assert!(failure.contains(lost["deliveries"][0]["error"].as_str().unwrap()));
    let whole = command(&bridge, "status --json").await.json();
    assert_eq!(whole["waiting"].as_array().unwrap().len(), 10);

    bridge.terminate().await;
    command(&bridge, "status").await.is(1, "", "not running");
}

#[tokio::test]
async fn the_public_keys_take_no_token() {
    let bridge = crate::support::bridge().await;
    let keys = bridge
        .api(AGENT_TOKEN)
        .get("/.well-known/jwks.json")
        .await
        .body;
    assert_eq!(command(&bridge, "keys show").await.json(), keys);
    assert_eq!(run(bridge.client("", &["keys", "show"])).await.json(), keys);
}
