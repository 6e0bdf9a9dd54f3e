//! The requests of Codex's shared server, and its hooks when it runs without that server.

use askbridge_agents::hook::codex::{Outcome, Request, Wanted, as_users_message, next_turn};
use askbridge_agents::hook::{Answered, Decision};
use askbridge_api::AskView;
use askbridge_testkit::AGENT_TOKEN;
use serde_json::{Value, json};

use super::{go_away, printed, waiting};
use crate::rig::{Rig, bash, decision, event, silence, stop};

const COMMAND: &str = "item/commandExecution/requestApproval";
const FLAGS: [&str; 6] = [
    "--client",
    "codex",
    "--permissions",
    "--follow-ups",
    "--delay",
    "1h",
];

fn request(method: &str, mut params: Value) -> Request {
    params["threadId"] = "thread".into();
    params["turnId"] = "turn".into();
    params["itemId"] = "item".into();
    Request::read(method, params).unwrap()
}

/// The body of the request's ask, or else what the terminal is said to wait for.
fn ask(request: &Request, turn: Value) -> Value {
    match request.wanted(&turn, Some("/srv/shop".to_owned())) {
        Wanted::Prompt(prompt) => prompt.request().unwrap(),
        Wanted::InTerminal(subject) => subject.into(),
    }
}

#[test]
fn only_the_systems_own_shell_is_left_out_of_a_command() {
    for (command, question) in [
        ("/bin/bash -lc 'npm test'", "Run npm test?"),
        ("/tmp/bash -lc 'npm test'", "Run /tmp/bash -lc 'npm test'?"),
        (
            "/bin/bash -lc 'npm test' more",
            "Run /bin/bash -lc 'npm test' more?",
        ),
    ] {
        let request = request(COMMAND, json!({"command": command}));
        assert_eq!(ask(&request, Value::Null)["question"], question);
    }
}

#[test]
fn a_card_shows_what_a_later_codex_adds_and_offers_only_what_codex_does() {
    let params = json!({
        "command": "ls", "cwd": "/srv/elsewhere", "environmentId": "production",
        "alsoGrants": "the moon", "availableDecisions": ["accept", "cancel"],
    });
    let shown = ask(&request(COMMAND, params), Value::Null);
    for text in ["/srv/elsewhere", "production", "the moon"] {
        assert!(shown["details"].as_str().unwrap().contains(text), "{shown}");
    }
    assert_eq!(shown["options"].as_array().unwrap().len(), 2);
    let refusable = request(
        COMMAND,
        json!({"command": "ls", "availableDecisions": ["cancel"]}),
    );
    assert_eq!(ask(&refusable, Value::Null), "a permission");
    assert!(Request::read("account/chatgptAuthTokens/refresh", json!({})).is_none());
}

#[test]
fn an_edit_shows_each_addition_deletion_and_move_or_is_not_offered() {
    let change =
        |path: &str, kind: Value, diff: &str| json!({"path": path, "kind": kind, "diff": diff});
    let changes = [
        change("/srv/shop/a", json!({"type": "add"}), "one\ntwo"),
        change("/srv/shop/b", json!({"type": "delete"}), "three\n"),
        change(
            "/srv/shop/c",
            json!({"type": "update", "move_path": "/etc/d"}),
            "@@\n-x\n+y\n",
        ),
    ];
    let edit = request("item/fileChange/requestApproval", json!({}));
    let shown = ask(
        &edit,
        json!({"items": [{"id": "item", "changes": changes}]}),
    );
    let diff = "--- /dev/null\n+++ /srv/shop/a\n+one\n+two\n--- /srv/shop/b\n+++ /dev/null\n-three\n\
                --- /srv/shop/c\n+++ /etc/d\n@@\n-x\n+y\n";
    assert!(shown["details"].as_str().unwrap().contains(diff), "{shown}");
    assert_eq!(shown["question"], "Edit a and 3 more files?");
    assert_eq!(ask(&edit, json!({"items": []})), "permission to edit files");
}

#[test]
fn questions_are_answered_by_id_and_a_secret_stays_in_the_terminal() {
    let asking = |is_secret: bool| {
        let question =
            json!({"id": "q", "header": "", "question": "Which?", "isSecret": is_secret});
        request(
            "item/tool/requestUserInput",
            json!({"questions": [question]}),
        )
    };
    assert_eq!(ask(&asking(true), Value::Null), "a secret");
    assert_eq!(
        ask(&asking(false), Value::Null)["questions"][0]["question"],
        "Which?"
    );
    let (given, notes) = (vec!["Blue".to_owned()], Some("if cheap".to_owned()));
    let reply = asking(false).reply(&Decision::Answers(vec![Answered { given, notes }]));
    let answers = json!({"q": {"answers": ["Blue", "user_note: if cheap"]}});
    assert_eq!(reply.unwrap().result, json!({"answers": answers}));
}

#[test]
fn a_turn_has_no_outcome_until_its_end_is_recorded() {
    assert!(Outcome::of(&json!({"status": "interrupted", "completedAt": null})).is_none());
    let failed = Outcome::of(&json!({"status": "failed", "completedAt": 1}));
    assert!(matches!(failed, Some(Outcome::Failed)));
}

#[tokio::test]
async fn only_a_person_who_may_grant_speaks_as_the_user() {
    let rig = Rig::start().await;
    let open = rig
        .bridge
        .api(AGENT_TOKEN)
        .ask(json!({"question": "Go?"}))
        .await;
    rig.answer(json!([{"text": "no"}])).await;
    let answered = rig.settled(&open).await;
    let (mut local, mut relayed, mut dismissed) =
        (answered.clone(), answered.clone(), answered.clone());
    local["answered_by"][0]["via"] = "local".into();
    relayed["answered_by"][0]["untrusted"] = true.into();
    dismissed["status"] = "dismissed".into();
    dismissed["dismissed_by"] = answered["answered_by"][0].clone();
    let denial = Decision::Deny("their own words".to_owned());
    for (ask, is_quoted, starts_turn) in [
        (answered, true, true),
        (local, false, false),
        (relayed, false, false),
        (dismissed, true, false),
        (open, false, true),
    ] {
        let ask: AskView = serde_json::from_value(ask).unwrap();
        let said = as_users_message(&denial, &ask);
        assert_eq!(said.as_ref() == Some(&denial), is_quoted, "{ask:?}");
        assert_eq!(
            next_turn(&json!({}), &denial, &ask).is_some(),
            starts_turn,
            "{ask:?}"
        );
    }
}

/// The event, in a conversation that was started from `source`.
fn started_from(rig: &Rig, source: &str, mut event: Value) -> Value {
    let path = rig.bridge.home().join(source);
    let first_line = json!({"type": "session_meta", "payload": {"source": source}});
    std::fs::write(&path, format!("{first_line}\n")).unwrap();
    event["transcript_path"] = json!(path);
    event
}

#[tokio::test]
async fn without_its_server_chat_is_asked_only_while_away() {
    let rig = Rig::start().await;
    let hook = async |event| {
        rig.hook_with(&FLAGS, &started_from(&rig, "cli", event))
            .await
    };
    silence(hook(bash("PermissionRequest", "make")).await).await;
    silence(hook(bash("PermissionRequest", "ls")).await).await;
    silence(hook(bash("PostToolUse", "ls")).await).await;
    waiting(&rig, 1).await;
    go_away(&rig).await;
    rig.chat
        .showing("Waiting in the terminal for permission: Run make")
        .await;

    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** End Patch";
    let asking = hook(event(
        "PermissionRequest",
        "apply_patch",
        json!({"command": patch}),
    ))
    .await;
    let ask = rig.open_ask().await;
    rig.chat.card(&ask, "Edit a and b?").await;
    rig.press(&ask, "1. Allow").await;
    assert_eq!(
        decision(asking).await["decision"],
        json!({"behavior": "allow"})
    );

    let in_script = started_from(&rig, "exec", stop("s-2", "Scripted."));
    silence(rig.hook_with(&FLAGS, &in_script).await).await;
    let asking = hook(stop("s-1", "Built.")).await;
    rig.answer(json!([{"text": "ship it"}])).await;
    let output = printed(asking).await;
    assert_eq!(output["decision"], "block");
    assert!(output["reason"].as_str().unwrap().contains(r#""ship it""#));
    let is_unwanted = |text: &str| text.contains("Run ls") || text.contains("Scripted.");
    assert_eq!(
        rig.chat.world().find(|shown| is_unwanted(&shown.text)),
        None
    );
}
