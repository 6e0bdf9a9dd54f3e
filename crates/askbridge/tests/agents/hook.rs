//! Claude Code's questions, and how a hook's wait ends.

use askbridge_testkit::support::{config, run};
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Bridge};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::BINARY;
use crate::rig::{Rig, bash, decision, event, feed, finished, silence, stop};

fn question(name: &str) -> Value {
    let options = json!([{"label": "Postgres", "description": "p"}, {"label": "SQLite"}]);
    let question = json!({"question": "Which DB?", "header": "DB", "options": options});
    event(name, "AskUserQuestion", json!({"questions": [question]}))
}

#[tokio::test]
async fn a_press_answers_the_question_even_after_a_crash() {
    let mut rig = Rig::start().await;
    let asked = question("PermissionRequest");
    let hook = rig.hook(&asked).await;
    let ask = rig.open_ask().await;
    assert_eq!(ask["timeout_seconds"], 86_400);
    rig.chat.card(&ask, "From claude-code, shop").await;
    rig.bridge.crash().await;
    rig.press(&ask, "2. SQLite").await;
    let input = json!({
        "questions": asked["tool_input"]["questions"],
        "answers": {"Which DB?": "SQLite"}, "annotations": {},
    });
    let allow = json!({"behavior": "allow", "updatedInput": input});
    assert_eq!(
        decision(hook).await,
        json!({"hookEventName": "PermissionRequest", "decision": allow})
    );
    assert!(rig.settled(&ask).await["collected_at"].is_string());
}

#[tokio::test]
async fn answers_are_keyed_by_claude_codes_own_texts() {
    let rig = Rig::start().await;
    let masked = " Use postgres://app:dummy-pass@db/x? ";
    let questions = json!([
        {"question": masked, "options": ["Yes", "No"]},
        {"question": "Extras?", "multiSelect": true, "options": ["A", "B", "C"]},
    ]);
    let input = json!({"questions": questions});
    let hook = rig
        .hook(&event("PreToolUse", "AskUserQuestion", input))
        .await;
    let extras = json!({"selected": ["A", "C"], "text": "D", "notes": "later"});
    rig.answer(json!([{"text": "The replica"}, extras])).await;
    let output = decision(hook).await;
    assert_eq!(output["hookEventName"], "PreToolUse");
    assert_eq!(output["permissionDecision"], "allow");
    let input = &output["updatedInput"];
    assert_eq!(
        input["answers"],
        json!({masked: "The replica", "Extras?": "A, C, D"})
    );
    assert_eq!(
        input["annotations"],
        json!({masked: {"notes": askbridge_api::NO_OPTION}, "Extras?": {"notes": "later"}})
    );
}

#[tokio::test]
async fn a_dismissal_is_passed_on_and_a_cancel_leaves_the_terminal() {
    let rig = Rig::start().await;
    let hook = rig.hook(&question("PermissionRequest")).await;
    let reason = json!({"reason": "You choose"});
    rig.act(&rig.open_ask().await, "/dismiss", reason).await;
    let message = "Ana dismissed this without answering: \"You choose\"";
    assert_eq!(
        decision(hook).await["decision"],
        json!({"behavior": "deny", "message": message})
    );
    let hook = rig.hook(&question("PermissionRequest")).await;
    rig.act(&rig.open_ask().await, "/cancel", json!({})).await;
    assert!(silence(hook).await.contains("was cancelled"));
}

#[tokio::test]
async fn the_card_closes_however_the_terminal_wins() {
    let rig = Rig::start().await;
    let mut answered = question("PostToolUse");
    answered["tool_input"]["answers"] = json!({"Which DB?": "Postgres"});
    let stop = stop("s-1", "Done.");
    for (way, says) in [
        ("answered", "Answered in the terminal."),
        ("turn over", "Closed in the terminal"),
        ("refused", "Closed in the terminal"),
        ("killed", "Closed in the terminal"),
    ] {
        let mut hook = rig.hook(&question("PermissionRequest")).await;
        let ask = rig.open_ask().await;
        rig.chat.card(&ask, "2. SQLite").await;
        let pid = Pid::from_raw(hook.id().unwrap() as i32).unwrap();
        match way {
            "answered" => drop(silence(rig.hook(&answered).await).await),
            "turn over" => drop(silence(rig.hook(&stop).await).await),
            "refused" => kill_process(pid, Signal::TERM).unwrap(),
            _ => drop(hook.stdout.take()),
        }
        silence(hook).await;
        assert_eq!(rig.settled(&ask).await["status"], "cancelled", "{way}");
        assert_eq!(rig.chat.card(&ask, says).await.controls, []);
    }
}

#[tokio::test]
async fn other_calls_sessions_and_subagents_leave_a_prompt_open() {
    let rig = Rig::start().await;
    let hook = rig.hook(&bash("PermissionRequest", "make")).await;
    let ask = rig.open_ask().await;
    let mut elsewhere = bash("PostToolUse", "make");
    elsewhere["session_id"] = "s-2".into();
    let subagent = json!({"session_id": "s-1", "agent_id": "a", "hook_event_name": "SubagentStop"});
    let unasked = [bash("PreToolUse", "ls"), bash("Notification", "ls")];
    for other in [bash("PostToolUse", "ls"), elsewhere, subagent]
        .iter()
        .chain(&unasked)
    {
        silence(rig.hook(other).await).await;
    }
    let markers = rig.bridge.home().join(".cache/askbridge/prompts");
    assert_eq!(markers.read_dir().unwrap().count(), 1);
    rig.press(&ask, "1. Allow").await;
    assert_eq!(decision(hook).await["decision"]["behavior"], "allow");
    assert_eq!(markers.read_dir().unwrap().count(), 0);
    assert_eq!(rig.asks("").await.len(), 1);
}

#[tokio::test]
async fn without_a_bridge_the_terminal_keeps_the_prompt() {
    let bridge = Bridge::prepare(BINARY, "");
    let mut asked = question("PermissionRequest");
    // The terminal shows a subagent's prompt only once the hook has ended.
    asked["agent_id"] = "a-1".into();
    let down = feed(bridge.client(AGENT_TOKEN, &["hook"]), &asked).await;
    let tokenless = feed(bridge.command(&["hook"]), &asked).await;
    assert!(silence(down).await.contains("cannot reach the bridge"));
    assert!(silence(tokenless).await.contains("local_agent"));
}

#[tokio::test]
async fn a_prompt_that_opens_during_an_outage_reaches_chat_after_it() {
    let mut rig = Rig::start().await;
    rig.bridge.kill().await;
    let mut asked = bash("PermissionRequest", "make");
    let hook = rig.hook(&asked).await;
    // A subagent's hook gives up when its retries run out, so two of them outlast the first's.
    asked["agent_id"] = "a-1".into();
    for _ in 0..2 {
        silence(rig.hook(&asked).await).await;
    }
    rig.bridge.spawn().await;
    rig.bridge.ready().await;
    rig.press(&rig.open_ask().await, "1. Allow").await;
    assert_eq!(decision(hook).await["decision"]["behavior"], "allow");
    assert_eq!(rig.asks("").await.len(), 1);
}

#[tokio::test]
async fn each_dialog_is_told_once() {
    let rig = Rig::start().await;
    let input = json!({"file_path": ".env", "content": "A=b"});
    let write = |name: &str| event(name, "Write", input.clone());
    let dialog = json!({
        "session_id": "s-1", "hook_event_name": "Notification",
        "notification_type": "permission_prompt",
    });
    let mut subagents = write("PermissionRequest");
    subagents["agent_id"] = "a-1".into();
    let form = json!({
        "session_id": "s-1", "hook_event_name": "Notification",
        "notification_type": "elicitation_dialog",
    });
    for each in [
        &subagents,
        &dialog,
        &subagents,
        &write("PostToolUse"),
        &form,
    ] {
        silence(rig.hook(each).await).await;
    }
    rig.chat.showing("for an MCP server's form").await;
    assert_eq!(rig.chat.world().messages().len(), 3);
}

#[tokio::test]
async fn bad_input_is_named_and_blocks_nothing() {
    let bridge = Bridge::prepare(BINARY, "");
    let cases = [
        (json!([1]), "not a JSON object"),
        (json!({}), "`hook_event_name`"),
        (
            event("PermissionRequest", "Bash", json!("ls")),
            "`tool_input`",
        ),
    ];
    for (input, named) in cases {
        let output = finished(feed(bridge.command(&["hook"]), &input).await).await;
        // Claude Code takes 2 for a refusal.
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains(named));
    }
    let twice = json!({"questions": [{"question": "A?"}, {"question": "A?"}]});
    // Claude Code takes the status 2 of a usage error for a refusal, or for a reply to a follow-up.
    run(bridge.command(&["hook", "--delay", "30"]))
        .await
        .is(1, "", "such as 30s");
    for (input, named) in [(twice, "same text"), (json!({}), "/questions")] {
        let asked = event("PermissionRequest", "AskUserQuestion", input);
        let said = silence(feed(bridge.command(&["hook"]), &asked).await).await;
        assert!(said.contains(named), "{said}");
    }
}

#[tokio::test]
async fn only_a_named_servers_forms_reach_chat() {
    let rig = Rig::start().await;
    let mut form = crate::forms::required(&json!({"type": "string"}));
    let unnamed = feed(rig.bridge.client(AGENT_TOKEN, &["hook"]), &form).await;
    form["mcp_server_name"] = "travel2".into();
    for hook in [unnamed, rig.hook(&form).await] {
        assert!(silence(hook).await.contains("install claude --forms"));
    }
    assert_eq!(rig.asks("").await.len(), 0);
}

#[tokio::test]
async fn neither_the_hook_nor_install_takes_a_persons_token() {
    let rig = Rig::start().await;
    let hook = rig.bridge.client(ANA_TOKEN, &["hook"]);
    let said = silence(feed(hook, &question("PermissionRequest")).await).await;
    assert!(said.contains("a person's token"), "{said}");

    let mut remote = rig.bridge.client(ANA_TOKEN, &["install", "codex"]);
    remote.env_remove("ASKBRIDGE_CONFIG");
    run(remote).await.is(1, "", "a person's token");
    let stopped = Bridge::prepare(BINARY, &config());
    let install = |token: &str| run(stopped.client(token, &["install", "codex"]));
    install(ANA_TOKEN).await.is(1, "", "a person's token");
    assert!(!stopped.home().join(".codex").exists() && !rig.bridge.home().join(".codex").exists());
    assert!(install(AGENT_TOKEN).await.output().contains("Updated"));
}
