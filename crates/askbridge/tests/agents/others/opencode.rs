//! The hook as OpenCode's plugin runs it.

use askbridge_agents::hook::Decision;
use askbridge_agents::hook::opencode::{Event, Kind};
use askbridge_testkit::AGENT_TOKEN;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Child;

use crate::rig::{Rig, piped, silence, soon};

fn event(kind: &str, properties: Value, more: Value) -> Value {
    let mut event = more;
    event["type"] = kind.into();
    event["properties"] = properties;
    event["session"] = json!({"id": "ses_1", "directory": "/srv/shop", "title": "Mend the cart"});
    event
}

fn asked(permission: &str, metadata: Value, tool: &str, args: Value) -> Value {
    let properties = json!({
        "id": "per_1", "permission": permission, "patterns": ["/etc/*"], "always": ["*"],
        "metadata": metadata,
    });
    event(
        "permission.asked",
        properties,
        json!({"call": {"tool": tool, "args": args}}),
    )
}

fn read(event: &Value) -> Event {
    Event::read(event.to_string().as_bytes()).unwrap()
}

async fn write_line(hook: &mut Child, line: impl ToString) {
    let line = line.to_string() + "\n";
    let input = hook.stdin.as_mut().unwrap();
    input.write_all(line.as_bytes()).await.unwrap();
}

async fn hook(rig: &Rig, flags: &[&str], event: &Value) -> Child {
    let arguments = [&["hook", "--client", "opencode"], flags].concat();
    let mut hook = piped(rig.bridge.client(AGENT_TOKEN, &arguments));
    write_line(&mut hook, event).await;
    hook
}

#[test]
fn a_card_shows_what_the_request_itself_leaves_out() {
    let moved = json!([{"filePath": "/srv/shop/a", "type": "move", "movePath": "/etc/b"}]);
    for (event, question, detail) in [
        (
            asked(
                "bash",
                json!({"command": "ls"}),
                "bash",
                json!({"command": "ls", "workdir": "/opt"}),
            ),
            "Run ls?",
            "/opt",
        ),
        (
            asked("crm_add", json!({}), "crm_add", json!({"name": "Bo"})),
            "Use crm_add?",
            "Bo",
        ),
        (
            asked(
                "external_directory",
                json!({}),
                "read",
                json!({"filePath": "/etc/hosts"}),
            ),
            "Use Read on /etc/hosts?",
            "/etc/*",
        ),
        (
            asked(
                "edit",
                json!({"diff": "-x\n+y\n", "files": moved}),
                "apply_patch",
                json!({}),
            ),
            "Edit a and /etc/b?",
            "moves /srv/shop/a to",
        ),
    ] {
        let Kind::Prompt(prompt) = read(&event).kind else {
            panic!("{event} is no prompt");
        };
        let request = prompt.request().unwrap();
        assert_eq!(request["question"], question);
        assert!(
            request["details"].as_str().unwrap().contains(detail),
            "{request}"
        );
    }
}

#[test]
fn a_dismissal_is_never_given_as_a_choice() {
    for (custom, url) in [
        (true, "/question/que_1/reply"),
        (false, "/question/que_1/reject"),
    ] {
        let properties =
            json!({"id": "que_1", "questions": [{"question": "Go?", "custom": custom}]});
        let event = read(&event("question.asked", properties, json!({})));
        assert_eq!(
            event.call(&Decision::Deny("No.".to_owned())).unwrap()["url"],
            url
        );
    }
}

#[test]
fn a_turn_that_the_user_ended_has_no_follow_up() {
    let ending = |info: Value| {
        read(&event(
            "session.idle",
            json!({}),
            json!({"message": {"info": info}}),
        ))
        .kind
    };
    let aborted = ending(json!({"role": "assistant", "error": {"name": "MessageAbortedError"}}));
    let refused = ending(json!({"role": "assistant", "finish": "tool-calls"}));
    let failed = ending(json!({"role": "assistant", "error": {"name": "APIError"}}));
    assert!(matches!(
        (aborted, refused, failed),
        (Kind::Ignored, Kind::Ignored, Kind::TurnFailed)
    ));
}

#[tokio::test]
async fn the_card_says_what_opencode_made_of_the_answer() {
    let rig = Rig::start().await;
    let event = asked("bash", json!({}), "bash", json!({"command": "make"}));
    for (word, effect) in [("applied", "applied"), ("refused", "not_applied")] {
        let mut hook = hook(&rig, &["--permissions"], &event).await;
        let ask = rig.answer(json!(["Allow"])).await;
        let mut lines = BufReader::new(hook.stdout.take().unwrap()).lines();
        let call: Value =
            serde_json::from_str(&soon(lines.next_line()).await.unwrap().unwrap()).unwrap();
        assert_eq!(
            call,
            json!({"url": "/permission/per_1/reply", "body": {"reply": "once"}})
        );
        write_line(&mut hook, word).await;
        silence(hook).await;
        assert_eq!(rig.settled(&ask).await["effect"], effect);
    }

    let mut quitting = hook(&rig, &["--permissions"], &event).await;
    let ask = rig.open_ask().await;
    quitting.stdin.take();
    silence(quitting).await;
    assert_eq!(rig.settled(&ask).await["effect"], "closed_in_terminal");

    let _without_permissions = hook(&rig, &[], &event).await;
    let told = rig.chat.showing("Waiting in the terminal for").await;
    assert!(told.controls.is_empty() && told.text.contains("Mend the cart"));
}
