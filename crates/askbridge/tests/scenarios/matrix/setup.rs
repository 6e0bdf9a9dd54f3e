//! `init`, invitations and `doctor`.

use askbridge_testkit::matrix::Synapse;
use askbridge_testkit::matrix::homeserver::Login;
use askbridge_testkit::support::{Home, Running, run};
use askbridge_testkit::{Chat, eventually};
use serde_json::json;

use super::ONE;
use super::rooms::{encrypt, joined};
use crate::scene::Scene;

on_synapse!(
    init_pairs_a_room_that_the_bot_was_invited_to_before,
    an_invitation_is_used_from_an_encrypted_direct_chat,
    doctor_names_what_is_wrong_with_each_room,
);

async fn init_pairs_a_room_that_the_bot_was_invited_to_before(s: &mut Scene, mx: &Synapse) {
    s.bridge.kill().await;
    for is_direct in [false, true] {
        let settings =
            json!({"preset": "private_chat", "is_direct": is_direct, "invite": [mx.bot().user]});
        let chat = Chat {
            id: Login::person(&s.bo.id).create_room(settings),
            ..Chat::default()
        };
        let home = Home::new();
        let mut init = home.command(&["init", "--listen", "127.0.0.1:0"]);
        for (key, value) in s.stand_in.settings() {
            init.args([format!("--{key}"), value]);
        }
        let init = Running::start(init);
        let code = format!("PAIR-{}", init.says("PAIR-").await);
        joined(mx, &chat.id).await;
        s.say(&s.bo, &chat, &code);
        let card = || {
            s.world()
                .find(|m| m.chat == chat && m.text.contains("test question"))
        };
        mx.react(&s.bo, &eventually("the test question", card).await, ONE);
        let ran = init.finish().await;
        assert!(ran.stderr.contains("All set"), "{ran:?}");
        assert_eq!(
            ran.stderr.contains("in a direct chat."),
            is_direct,
            "{ran:?}"
        );
        run(home.command(&["doctor"])).await.output();
    }
}

async fn an_invitation_is_used_from_an_encrypted_direct_chat(s: &mut Scene, mx: &Synapse) {
    let invited = run(s
        .bridge
        .command(&["person", "invite", "dee", "--binding", "ops"]))
    .await;
    let mut words = invited.output().split_whitespace();
    let code = words.find(|word| word.starts_with("PAIR-")).unwrap();
    let dee = s.stand_in.user(4, "Dee");
    let login = Login::person(&dee.id);
    let room = login.create_room(json!({"preset": "trusted_private_chat"}));
    encrypt(&login, &room);
    let path = ["rooms", &room, "state", "m.room.member", &mx.bot().user];
    login.put(&path, json!({"membership": "invite", "is_direct": true}));
    s.shown("This room is encrypted").await;
    let greeting = s.told(&dee, "send it here").await;
    s.say(&dee, &greeting.chat, code);
    s.told(&dee, "Welcome, Dee").await;
}

async fn doctor_names_what_is_wrong_with_each_room(s: &mut Scene, mx: &Synapse) {
    run(s.bridge.command(&["doctor"])).await.output();
    encrypt(&mx.moderator, &s.shared.id);
    let path = ["rooms", &s.thread.id, "state", "m.room.power_levels", ""];
    let mut levels = mx.moderator.get(&path, &[]);
    levels["events_default"] = 50.into();
    mx.moderator.put(&path, levels);
    let to = ["!absent:localhost", "@nobody:localhost"]
        .map(|chat| format!("{{ connection = \"mx\", chat = {chat:?} }}"));
    s.bind(&format!("to = [{}]", to.join(", "))).await;
    let ran = run(s.bridge.command(&["doctor"])).await;
    assert_ne!(ran.code, Some(0));
    for fault in [
        "is encrypted",
        "may not write",
        "not in the room",
        "no such user",
    ] {
        assert!(ran.stdout.contains(fault), "no {fault:?} in {ran:?}");
    }
}
