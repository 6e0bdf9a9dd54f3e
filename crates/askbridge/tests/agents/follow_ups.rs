//! The last message of a turn, and the reply that continues it.

use askbridge_testkit::AGENT_TOKEN;
use serde_json::{Value, json};
use tokio::process::Child;

use crate::rig::{Rig, feed, finished, silence, stop};

const FLAGS: [&str; 3] = ["--follow-ups", "--binding", "direct"];

/// What the model is woken with.
async fn woken(hook: Child) -> String {
    let output = finished(hook).await;
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

async fn end_turn(rig: &Rig, event: &Value) -> Child {
    let hook = rig.hook_with(&FLAGS, event).await;
    rig.chat
        .showing(event["last_assistant_message"].as_str().unwrap())
        .await;
    hook
}

#[tokio::test]
async fn each_of_three_terminals_is_named_and_gets_its_own_reply() {
    let rig = Rig::start().await;
    let rows = [
        (
            "cart",
            json!({"type": "last-prompt", "lastPrompt": "Mend the cart"}),
        ),
        (
            "search",
            json!({"type": "ai-title", "aiTitle": "Mend the search"}),
        ),
        (
            "login",
            json!({"type": "custom-title", "customTitle": "Mend the login"}),
        ),
    ];
    let mut hooks = Vec::new();
    for (name, row) in rows {
        let transcript = rig.bridge.home().join(name);
        let later = json!({"type": "last-prompt", "lastPrompt": "yes"});
        std::fs::write(&transcript, format!("{row}\nnot JSON\n{later}\n")).unwrap();
        let mut event = stop(name, &format!("The {name} works."));
        event["transcript_path"] = json!(transcript);
        hooks.push((name, end_turn(&rig, &event).await));
    }
    for (name, hook) in hooks {
        let card = rig.chat.showing(&format!("“Mend the {name}”")).await;
        assert!(card.text.contains(&format!("The {name} works.")));
        rig.reply(&card, &format!("Can you test the {name}?"));
        let expected =
            format!("Ana read your last message there, and replied: \"Can you test the {name}?\"");
        assert!(woken(hook).await.contains(&expected));
    }
}

#[tokio::test]
async fn the_first_prompt_names_a_terminal_that_has_no_transcript_yet() {
    let rig = Rig::start().await;
    for prompt in ["Mend the cart", "yes"] {
        let typed =
            json!({"session_id": "s-1", "hook_event_name": "UserPromptSubmit", "prompt": prompt});
        silence(rig.hook(&typed).await).await;
    }
    let _hook = end_turn(&rig, &stop("s-1", "It works.")).await;
    rig.chat.showing("“Mend the cart”").await;
}

#[tokio::test]
async fn the_next_turn_supersedes_it_and_typing_withdraws_it() {
    let rig = Rig::start().await;
    let first = end_turn(&rig, &stop("s-1", "One is done.")).await;
    let ask = rig.open_ask().await;
    assert_eq!(ask["kind"], "follow_up");
    let second = end_turn(&rig, &stop("s-1", "Two is done.")).await;
    silence(first).await;
    let ask = rig.settled(&ask).await;
    assert!(ask["status"] == "superseded" && ask["effect"].is_null());

    let ask = rig.open_ask().await;
    let typed = json!({"session_id": "s-1", "hook_event_name": "UserPromptSubmit"});
    silence(rig.hook(&typed).await).await;
    silence(second).await;
    rig.chat.card(&ask, "went on in the terminal").await;

    let third = end_turn(&rig, &stop("s-1", "Three is done.")).await;
    let ask = rig.open_ask().await;
    let cleared = json!({"session_id": "s-1", "hook_event_name": "SessionEnd", "reason": "clear"});
    silence(rig.hook(&cleared).await).await;
    silence(third).await;
    rig.chat.card(&ask, "was closed in the terminal").await;
}

#[tokio::test]
async fn no_reply_is_invited_that_would_start_no_turn() {
    let rig = Rig::start().await;
    let hook = async |variable: &str, value: &str, event: &Value| {
        let mut command = rig
            .bridge
            .client(AGENT_TOKEN, &[&["hook"], &FLAGS[..]].concat());
        command.env(variable, value);
        feed(command, event).await
    };
    let mut delegating = stop("s-1", "Waiting for it.");
    delegating["background_tasks"] = json!([{"type": "subagent", "status": "running"}]);
    silence(rig.hook_with(&FLAGS, &delegating).await).await;
    silence(
        hook(
            "CLAUDE_CODE_SESSION_ATTENDED",
            "0",
            &stop("s-1", "Printed."),
        )
        .await,
    )
    .await;
    assert_eq!(rig.asks("").await.len(), 0);

    let limit = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP";
    let mut woken_turn = stop("s-1", "Two is done.");
    woken_turn["stop_hook_active"] = true.into();
    for message in ["One is done.", "Typed and done."] {
        let first = hook(limit, "1", &stop("s-1", message)).await;
        rig.reply(&rig.chat.showing(message).await, "go on");
        woken(first).await;
        let at_limit = async { silence(hook(limit, "1", &woken_turn).await).await };
        rig.chat
            .says_after("It last said: Two is done.", at_limit)
            .await;
    }
    assert_eq!(rig.asks("").await.len(), 2);
}
