//! What a card says became of its prompt.

use std::io::Write;

use askbridge_testkit::support::run;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::rig::{Rig, bash, decision, feed, silence};

#[tokio::test]
async fn a_denial_of_a_command_that_the_terminal_started_is_too_late() {
    let rig = Rig::start().await;
    let path = rig.bridge.home().join("transcript");
    let mut transcript = std::fs::File::create(&path).unwrap();
    let row = json!({"type": "call-started", "name": "Bash", "input": {"command": "make"}});
    writeln!(transcript, "{row}").unwrap();
    let mut asked = bash("PermissionRequest", "make");
    asked["transcript_path"] = json!(path);
    let hook = rig.hook(&asked).await;
    let ask = rig.open_ask().await;
    rig.chat.card(&ask, "2. Deny").await;

    // The hook is stopped, so that it learns of both answers at once.
    let pid = Pid::from_raw(hook.id().unwrap() as i32).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    writeln!(transcript, "{row}").unwrap();
    rig.press(&ask, "2. Deny").await;
    assert_eq!(rig.settled(&ask).await["status"], "answered");
    kill_process(pid, Signal::CONT).unwrap();
    silence(hook).await;
    rig.chat
        .card(&ask, "Too late: it had been answered in the terminal")
        .await;
    let ask = rig.settled(&ask).await;
    assert!(ask["effect"] == "answered_in_terminal" && ask["collected_at"].is_null());
}

#[tokio::test]
async fn a_question_asked_back_reaches_the_model_and_decides_nothing() {
    let rig = Rig::start().await;
    let hook = rig.hook(&bash("PermissionRequest", "make")).await;
    let ask = rig.open_ask().await;
    rig.reply(&rig.chat.card(&ask, "1. Allow").await, "why \"make\"?");
    let told = decision(hook).await["decision"].take();
    let message = told["message"].as_str().unwrap();
    assert_eq!(told["behavior"], "deny");
    assert!(
        message.contains(r#"Ana asks first: "why \"make\"?""#),
        "{message}"
    );
    assert!(message.contains(ask["id"].as_str().unwrap()));
    assert_eq!(
        rig.chat
            .card(&ask, "The agent got the question")
            .await
            .controls,
        []
    );
    assert_eq!(rig.settled(&ask).await["status"], "cancelled");
}

#[tokio::test]
async fn a_prompt_that_no_terminal_shows_is_posted_at_once_and_does_not_wait_long() {
    let rig = Rig::start().await;
    let mut asked = bash("PermissionRequest", "make");
    let mut unattended = rig.bridge.client(AGENT_TOKEN, &["hook", "--delay", "1h"]);
    unattended.env("CLAUDE_CODE_SESSION_ATTENDED", "0");
    let hook = feed(unattended, &asked).await;
    let ask = rig.open_ask().await;
    assert_eq!(ask["timeout_seconds"], 600);
    rig.press(&ask, "1. Allow").await;
    decision(hook).await;

    asked["agent_id"] = "a-1".into();
    let flags = ["--delay", "1h", "--wait", "1s"];
    assert!(
        silence(rig.hook_with(&flags, &asked).await)
            .await
            .contains("expired")
    );
    assert_eq!(
        rig.asks("status=expired").await[0]["effect"],
        "left_to_terminal"
    );

    run(rig.bridge.client(AGENT_TOKEN, &["away"])).await;
    let hook = rig.hook_with(&flags, &asked).await;
    let ask = rig.open_ask().await;
    assert_eq!(ask["timeout_seconds"], 86_400);
    rig.chat.card(&ask, "1. Allow").await;
    run(rig.bridge.client(AGENT_TOKEN, &["here"])).await;
    silence(hook).await;
    rig.chat.card(&ask, "It now waits in the terminal").await;
}

#[tokio::test]
async fn only_its_agent_says_what_became_of_an_ask_and_only_once() {
    let rig = Rig::start().await;
    let ask = rig
        .bridge
        .api(AGENT_TOKEN)
        .ask(json!({"question": "Ship?"}))
        .await;
    for (token, effect, status) in [
        (ANA_TOKEN, "not_applied", 403),
        (AGENT_TOKEN, "done", 422),
        (AGENT_TOKEN, "applied", 409),
        (AGENT_TOKEN, "left_to_terminal", 200),
        (AGENT_TOKEN, "answered_in_terminal", 200),
    ] {
        let (api, path) = (rig.bridge.api(token), Api::path(&ask, "/effect"));
        let reply = api.post(&path, &json!({"effect": effect})).await;
        assert_eq!(reply.status, status, "{effect}: {}", reply.body);
    }
    assert_eq!(rig.settled(&ask).await["effect"], "left_to_terminal");
}
