//! Cursor's hooks.

use serde_json::{Value, json};
use tokio::process::Child;

use super::{go_away, printed, waiting};
use crate::rig::{Rig, silence};

async fn hook(
    rig: &Rig,
    flags: &[&str],
    conversation: &str,
    name: &str,
    mut event: Value,
) -> Child {
    event["hook_event_name"] = name.into();
    event["conversation_id"] = conversation.into();
    event["workspace_roots"] = json!(["/srv/shop"]);
    let flags = [&["--client", "cursor", "--delay", "1h"], flags].concat();
    rig.hook_with(&flags, &event).await
}

#[tokio::test]
async fn a_finish_is_told_unless_the_user_goes_on_within_the_delay() {
    let rig = Rig::start().await;
    let run = async |id, name, event| silence(hook(&rig, &[], id, name, event).await).await;
    for (id, status) in [
        ("cart", "completed"),
        ("search", "completed"),
        ("login", "aborted"),
    ] {
        run(
            id,
            "beforeSubmitPrompt",
            json!({"prompt": format!("Mend the {id}")}),
        )
        .await;
        run(id, "afterAgentResponse", json!({"text": "A private word."})).await;
        run(id, "stop", json!({"status": status})).await;
    }
    run("search", "beforeSubmitPrompt", json!({"prompt": "more"})).await;
    waiting(&rig, 1).await;
    go_away(&rig).await;
    let told = rig.chat.showing("Finished").await;
    assert!(told.text.contains("Mend the cart") && !told.text.contains("private"));
    run("login", "stop", json!({"status": "error"})).await;
    rig.chat.showing("ended early").await;
    assert_eq!(rig.chat.world().messages().len(), 2);
}

#[tokio::test]
async fn while_away_a_reply_is_the_next_message_and_no_bridge_holds_nothing_up() {
    let mut rig = Rig::start().await;
    go_away(&rig).await;
    let (flags, completed) = (["--follow-ups"], json!({"status": "completed"}));
    silence(
        hook(
            &rig,
            &flags,
            "c",
            "afterAgentResponse",
            json!({"text": "Built."}),
        )
        .await,
    )
    .await;
    let stopping = hook(&rig, &flags, "c", "stop", completed.clone()).await;
    let ask = rig.answer(json!([{"text": "ship it"}])).await;
    assert_eq!(
        (&ask["kind"], &ask["details"]),
        (&json!("follow_up"), &json!("Built."))
    );
    let message = printed(stopping).await["followup_message"].take();
    assert!(message.as_str().unwrap().contains(r#""ship it""#));

    rig.bridge.kill().await;
    silence(hook(&rig, &flags, "c", "stop", completed).await).await;
    silence(hook(&rig, &flags, "c", "sessionEnd", json!({})).await).await;
    let notes = rig.bridge.home().join(".cache/askbridge/conversations");
    assert_eq!(notes.read_dir().unwrap().count(), 0);
}
