//! The delay at the desk, and saying that one is away from it.

use askbridge_testkit::support::run;
use askbridge_testkit::{AGENT_TOKEN, BO_TOKEN, OTHER_AGENT_TOKEN, Say, User};
use serde_json::json;

use crate::rig::{Rig, bash, decision, event, silence};

const DELAY: [&str; 2] = ["--delay", "1h"];

async fn is_away(rig: &Rig, token: &str) -> bool {
    rig.bridge.api(token).get("/v1/away").await.body["away"]
        .as_bool()
        .unwrap()
}

async fn send(rig: &Rig, user: &User, command: &str, reply: &str) {
    let say = Say::new(user, &rig.chat.stand_in.direct_chat(user), command);
    rig.chat
        .says_after(reply, async { rig.chat.stand_in.say(say) })
        .await;
}

#[tokio::test]
async fn a_prompt_answered_within_the_delay_posts_nothing() {
    let rig = Rig::start().await;
    let secret = event(
        "PermissionRequest",
        "Write",
        json!({"file_path": ".env", "content": "A=b"}),
    );
    let told = rig.hook_with(&DELAY, &secret).await;
    let asked = rig
        .hook_with(&DELAY, &bash("PermissionRequest", "make"))
        .await;
    let ask = rig.open_ask().await;
    let markers = rig.bridge.home().join(".cache/askbridge/prompts");
    let are_waiting = || (markers.read_dir().ok()?.count() == 2).then_some(());
    askbridge_testkit::eventually("both hooks wait", are_waiting).await;
    let mut written = secret.clone();
    written["hook_event_name"] = "PostToolUse".into();
    for (hook, ran) in [(asked, bash("PostToolUse", "make")), (told, written)] {
        silence(rig.hook(&ran).await).await;
        silence(hook).await;
    }
    assert_eq!(rig.settled(&ask).await["effect"], "answered_in_terminal");
    // A chat's cards go out in order, so anything that was sent shows before this one.
    let _later = rig.hook(&bash("PermissionRequest", "ls")).await;
    rig.chat.showing("Run ls?").await;
    assert_eq!(rig.chat.world().messages().len(), 1);
}

#[tokio::test]
async fn away_posts_delayed_cards_and_outlasts_a_crash() {
    let mut rig = Rig::start().await;
    let secret = event(
        "PermissionRequest",
        "Write",
        json!({"file_path": ".env", "content": "A=b"}),
    );
    let _told = rig.hook_with(&DELAY, &secret).await;
    let hook = rig
        .hook_with(&DELAY, &bash("PermissionRequest", "make"))
        .await;
    let ask = rig.open_ask().await;
    send(&rig, &rig.chat.cy, "/away", "No binding names you").await;
    assert!(!is_away(&rig, AGENT_TOKEN).await);
    send(&rig, &rig.chat.ana, "/away", "You are away").await;
    rig.chat.showing("Waiting in the terminal").await;
    rig.press(&ask, "1. Allow").await;
    decision(hook).await;

    rig.bridge.crash().await;
    let api = rig.bridge.api(AGENT_TOKEN);
    let delayed = || api.ask(json!({"question": "Ship?", "delay_seconds": 60}));
    rig.chat.card(&delayed().await, "Ship?").await;
    send(&rig, &rig.chat.ana, "/here", "You are back").await;
    assert!(delayed().await["delayed_until"].is_string());
}

#[tokio::test]
async fn the_latest_word_counts_whether_from_a_shell_or_from_chat() {
    let rig = Rig::start().await;
    let shell = async |token: &str, command: &str| {
        run(rig.bridge.client(token, &[command]))
            .await
            .is(0, "", "elay");
    };
    let states = async || {
        (
            is_away(&rig, AGENT_TOKEN).await,
            is_away(&rig, OTHER_AGENT_TOKEN).await,
        )
    };
    shell(AGENT_TOKEN, "away").await;
    assert_eq!(states().await, (true, false));
    send(&rig, &rig.chat.ana, "/here", "You are back").await;
    assert_eq!(states().await, (false, false));
    shell(BO_TOKEN, "away").await;
    send(&rig, &rig.chat.ana, "/here", "You are back").await;
    assert_eq!(states().await, (true, true));
    shell(AGENT_TOKEN, "here").await;
    assert_eq!(states().await, (false, true));

    let api = rig.bridge.api(AGENT_TOKEN);
    let refused = api.post("/v1/away", &json!({"away": "soon"})).await;
    assert!(refused.status == 422 && refused.body.to_string().contains("/away"));
    assert_eq!(api.get("/v1/away?binding=secret").await.status, 403);
}
