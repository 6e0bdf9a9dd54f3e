//! The terminal panel, in a real pseudo-terminal.

use askbridge_testkit::{AGENT_TOKEN, BO_TOKEN};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Home, Terminal, act, bridge, id, request, run, send};

const DOWN: &str = "\u{1b}[B";

#[tokio::test]
async fn the_first_ask_is_answered_where_it_was_typed() {
    let home = Home::new();
    let ask = || home.command(&["ask", "Deploy where?", "-o", "Staging", "-o", "Production"]);
    let terminal = Terminal::open(ask(), 80);
    // A stray Enter must not take the first option.
    terminal
        .at("2. Production", &format!("\r{DOWN}{DOWN}\r"))
        .await;
    assert_eq!(
        terminal.finish().await,
        (Some(0), "Production\n".to_owned())
    );

    let terminal = Terminal::open(ask(), 80);
    terminal.at("2. Production", "\u{3}").await;
    assert_eq!(terminal.finish().await, (Some(3), String::new()));
    assert_eq!(
        run(home.command(&["list", "--json"])).await.json()["asks"][0]["status"],
        "cancelled"
    );
}

#[tokio::test]
async fn several_questions_are_answered_in_a_narrow_window() {
    let bridge = bridge().await;
    let long = "A label that is much wider than the window, in Asia";
    let questions = json!([
        {"question": "Which?\u{1b}[2J", "options": ["One", long, "Three"], "multi_select": true},
        {"question": "Where?", "options": ["Here", "There"], "allow_other": false},
        {"question": "Why?"},
    ]);
    let ask = bridge
        .api(AGENT_TOKEN)
        .ask(json!({"questions": questions}))
        .await;
    let terminal = Terminal::open(bridge.client(BO_TOKEN, &["answer"]), 30);
    let first = terminal.shows("open").await;
    assert!(
        first.contains("⟨U+001B⟩[2J") && first.contains("Asia") && first.contains("Esc"),
        "{first}"
    );
    terminal.at("> ", "1\r").await;
    terminal.at("Question 2 of 3", "back\r").await;
    terminal
        .at("Question 1 of 3", &format!("{DOWN} {DOWN} {DOWN}  \r"))
        .await;
    terminal.at("Question 2 of 3", "Mars\r").await;
    terminal.at("free", "\u{15}2\r").await;
    terminal
        .at("Question 3 of 3", "\u{1b}[200~two\rlines\u{1b}[201~\r")
        .await;
    assert_eq!(terminal.finish().await, (Some(0), String::new()));
    let answers = &bridge.api(AGENT_TOKEN).reload(&ask).await["answers"];
    let given = json!([
        answers[0]["selected"],
        answers[1]["selected"],
        answers[2]["text"]
    ]);
    assert_eq!(given, json!([["One", long], ["There"], "two\nlines"]));
}

#[tokio::test]
async fn keys_meant_for_an_ask_that_settled_never_answer_the_next() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    let (first, second) = (agent.ask(request()).await, agent.ask(request()).await);
    let terminal = Terminal::open(bridge.client(BO_TOKEN, &["answer"]), 80);
    terminal.shows("2. Production").await;
    act(&agent, &first, "cancel").await;
    terminal.at("was cancelled", "2\r").await;
    assert_eq!(terminal.finish().await.0, Some(1));
    assert_eq!(agent.reload(&second).await, second);
}

#[tokio::test]
async fn leaving_the_panel_leaves_the_ask_open() {
    let bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    let open = || Terminal::open(bridge.client(BO_TOKEN, &["answer", id(&ask)]), 80);
    let terminal = open();
    terminal.at("2. Production", "\u{1b}").await;
    assert_eq!(terminal.finish().await.0, Some(0));
    let terminal = open();
    terminal.shows("2. Production").await;
    send(&terminal.child, Signal::TERM);
    assert_eq!(terminal.finish().await.0, Some(3));
    assert_eq!(bridge.api(AGENT_TOKEN).reload(&ask).await, ask);
}

#[tokio::test]
async fn only_its_own_panel_meets_a_requirement_with_no_configuration() {
    let home = Home::new();
    let ask = || home.command(&["ask", "Go?", "-o", "Yes", "-o", "No", "--require", "Yes"]);
    let terminal = Terminal::open(ask(), 80);
    terminal.at("2. No", "1\r").await;
    assert_eq!(terminal.finish().await.0, Some(0));

    let terminal = Terminal::open(ask(), 80);
    terminal.shows("2. No").await;
    let newest = &run(home.command(&["list", "--json"])).await.json()["asks"][0];
    run(home.command(&["answer", id(newest), "Yes"]))
        .await
        .output();
    assert_eq!(terminal.finish().await.0, Some(5));
}

#[tokio::test]
async fn a_person_is_asked_for_their_token_which_is_not_shown() {
    let bridge = bridge().await;
    for inherited in ["", AGENT_TOKEN] {
        let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
        let terminal = Terminal::open(bridge.client(inherited, &["answer"]), 80);
        terminal.at("not shown): ", &format!("{BO_TOKEN}\r")).await;
        assert!(!terminal.shows("2. Production").await.contains(BO_TOKEN));
        terminal.at("> ", "2\r").await;
        assert_eq!(terminal.finish().await.0, Some(0));
        let ask = bridge.api(AGENT_TOKEN).reload(&ask).await;
        assert_eq!(ask["answered_by"][0]["person"], "bo");
    }
    let terminal = Terminal::open(bridge.client("", &["login"]), 80);
    terminal.at("not shown): ", "\u{3}").await;
    assert_eq!(terminal.finish().await, (Some(1), String::new()));
}
