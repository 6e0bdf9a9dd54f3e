//! Comments, proposals, typed values, files and notifications on the command line.

use std::fs;

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, Bridge, CY_TOKEN, Platform, Team};
use serde_json::json;

use crate::BINARY;
use crate::support::{Running, Terminal, answer, bridge, id, request, request_with, run};

#[tokio::test]
async fn comments_are_printed_as_they_come_and_never_as_the_answer() {
    let bridge = bridge().await;
    let line = ["ask", "Go?", "-o", "Yes", "-o", "No", "--allow-comments"];
    let asking = Running::start(bridge.client(AGENT_TOKEN, &line));
    let ask = asking.ask().await;
    let command =
        |token, verb, rest: &[&str]| run(bridge.client(token, &[&[verb, id(&ask)], rest].concat()));
    command(BO_TOKEN, "comment", &["why\u{1b}[2J", "now?"])
        .await
        .is(0, "", "is open");
    asking.says("Bo commented: “why⟨U+001B⟩[2J now?”").await;
    for _ in 0..2 {
        let keyed = ["It is due", "--idempotency-key", "k"];
        command(AGENT_TOKEN, "comment", &keyed)
            .await
            .is(0, "", "Commented");
    }
    command(CY_TOKEN, "comment", &["hello"])
        .await
        .is(1, "", "no such ask");
    command(BO_TOKEN, "answer", &["1"])
        .await
        .is(0, "", "answered");
    asking
        .finish()
        .await
        .is(0, "Yes\n", "deployer commented: “It is due”");
    command(AGENT_TOKEN, "wait", &[])
        .await
        .is(0, "Yes\n", "Bo commented");
    let shown = command(AGENT_TOKEN, "show", &[]).await;
    assert_eq!(shown.output().matches("“It is due”").count(), 1);
}

#[tokio::test]
async fn a_proposal_is_printed_exactly_and_a_value_in_its_plain_form() {
    let bridge = bridge().await;
    let proposal = ["--proposal", "Fix teh cart"];
    let integer = ["--type", "integer", "--min", "-5", "--max", "9"];
    let date = ["--type", "date", "--min", "2030-01-01"];
    for (flags, refused, reply, printed) in [
        (&proposal[..], "looks fine", "accept", "Fix teh cart\n"),
        (
            &proposal,
            "why?",
            "answer: Fix the cart\n\n\tC:\\new",
            "Fix the cart\n\n\tC:\\new\n",
        ),
        (&integer, "10", "+3", "3\n"),
        (&date, "03/04/2031", "2031-04-03", "2031-04-03\n"),
    ] {
        let asking = Running::start(bridge.client(AGENT_TOKEN, &[&["ask", "So?"], flags].concat()));
        let ask = asking.ask().await;
        let answer = |text| run(bridge.client(BO_TOKEN, &["answer", id(&ask), text]));
        answer(refused).await.is(1, "", "was not taken");
        answer(reply).await.is(0, "", "answered by Bo");
        asking.finish().await.is(0, printed, "answered by Bo");
    }
}

#[tokio::test]
async fn the_panel_asks_back_checks_a_value_and_edits_a_proposal() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    let questions = json!([
        {"question": "How many?", "type": "integer", "max": 9},
        {"question": "Title?", "proposal": "Fix the cat"},
        {"question": "Body?", "proposal": "It was empty."},
    ]);
    let ask = agent
        .ask(json!({"questions": questions, "allow_comments": true}))
        .await;
    let terminal = Terminal::open(bridge.client(BO_TOKEN, &["answer"]), 100);
    terminal.at("Esc", "of what?\r").await;
    terminal.shows("Bo commented: “of what?”").await;
    run(bridge.client(AGENT_TOKEN, &["comment", id(&ask), "Replicas"])).await;
    terminal
        .at("deployer commented: “Replicas”", "10\r\u{15}4\r")
        .await;
    // A stray Enter must not accept the proposal.
    terminal.at("Fix the cat", "\r\t\u{7f}rt\r").await;
    terminal.at("It was empty.", "accept\r").await;
    assert_eq!(terminal.finish().await.0, Some(0));
    let answers = &agent.reload(&ask).await["answers"];
    assert_eq!(
        json!([
            answers[0]["value"],
            answers[1]["text"],
            answers[2]["edited"]
        ]),
        json!([4, "Fix the cart", false])
    );
}

#[tokio::test]
async fn an_answers_files_are_saved_under_names_of_their_own_and_verified() {
    let bridge = bridge().await;
    let line = ["ask", "Which log?", "--save-files", "got"];
    let asking = Running::start(bridge.client(AGENT_TOKEN, &line));
    let ask = asking.ask().await;
    let files = ["one", "two"].map(|text| json!({"name": "Makefile", "text": text}));
    answer(
        &bridge.api(BO_TOKEN),
        &ask,
        json!({"text": "these", "attachments": files}),
    )
    .await;
    asking.finish().await.is(0, "these\n", "Saved got/");
    let command = |line: &[&str]| run(bridge.client(AGENT_TOKEN, line));
    command(&["wait", id(&ask)])
        .await
        .is(0, "these\n", "File: Makefile (3 B)");
    let paths = "got/7692c3ad-Makefile\ngot/3fc4ccfe-Makefile\n";
    command(&["files", id(&ask), "got"]).await.is(0, paths, "");
    let read = |path| fs::read_to_string(bridge.home().join(path)).unwrap();
    assert_eq!(paths.lines().map(read).collect::<Vec<_>>(), ["one", "two"]);

    let agent = bridge.api(AGENT_TOKEN);
    let jwks = agent.get("/.well-known/jwks.json").await.body;
    fs::write(bridge.home().join("jwks"), jwks.to_string()).unwrap();
    let receipt = agent.reload(&ask).await["receipt"].take();
    let verify = [
        "verify",
        receipt.as_str().unwrap(),
        "--jwks",
        "jwks",
        "--any-answer",
    ];
    for (file, code, said) in [
        ("got/3fc4ccfe-Makefile", 0, "Verified"),
        ("jwks", 5, "nothing"),
    ] {
        let line = [&verify[..], &["--allow-text", "--attachment", file]].concat();
        command(&line).await.is(code, "", said);
    }
}

#[tokio::test]
async fn an_admin_cancels_and_a_responder_cannot() {
    let bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    let cancel = |token| run(bridge.client(token, &["cancel", id(&ask)]));
    assert_eq!(cancel(BO_TOKEN).await.code, Some(1));
    cancel(ANA_TOKEN).await.is(0, "", "was cancelled by Ana");
}

#[tokio::test]
async fn a_notification_a_delay_and_a_hand_over_reach_the_chat() {
    let chat = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &Team::on(&chat).config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let command = |token, line: &[&str]| run(bridge.client(token, line));
    let line = [
        "ask",
        "Go?",
        "--delay",
        "5m",
        "--undo",
        "10",
        "--kind",
        "follow_up",
        "--no-wait",
    ];
    let ask = agent
        .reload(&json!({"id": command(AGENT_TOKEN, &line).await.output()}))
        .await;
    assert!(
        ask["delayed_until"].is_string() && ask["kind"] == "follow_up",
        "{ask}"
    );

    let line = [
        "notify",
        "v1",
        "is",
        "live",
        "--silent",
        "--idempotency-key",
        "k",
    ];
    let sent = command(AGENT_TOKEN, &line).await;
    assert_eq!(command(AGENT_TOKEN, &line).await.output(), sent.output());
    assert!(chat.showing("v1 is live").await.silent);
    assert_eq!(chat.world().messages().len(), 1);
    command(AGENT_TOKEN, &["deliver", id(&ask)])
        .await
        .is(0, "", "is open");
    chat.card(&ask, "Go?").await;

    let ask = agent.ask(request_with(json!({"to": ["ana"]}))).await;
    command(ANA_TOKEN, &["assign", id(&ask), "cy"])
        .await
        .is(1, "", "/to");
    command(ANA_TOKEN, &["assign", id(&ask), "bo"])
        .await
        .is(0, "", "to bo");
    command(BO_TOKEN, &["answer", id(&ask), "1"])
        .await
        .is(0, "", "answered by Bo");
}
