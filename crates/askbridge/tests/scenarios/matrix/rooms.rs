//! Which rooms the bot joins, posts in and trusts.

use askbridge_testkit::matrix::Synapse;
use askbridge_testkit::matrix::homeserver::Login;
use askbridge_testkit::{Call, Fault, Rule, eventually};
use serde_json::{Value, json};

use super::TWO;
use crate::scene::{SOON, Scene, deploy, risky};

on_synapse!(
    an_encrypted_room_is_told_why_and_gets_no_question,
    no_default_is_taken_in_a_room_that_was_out_of_hearing,
    only_a_configured_room_is_joined,
    a_known_persons_invitation_is_answered_with_the_bots_own_room,
    a_direct_room_is_made_once_and_again_after_its_person_leaves,
    a_room_with_a_third_person_is_not_direct,
    replies_to_a_card_that_a_crash_left_unrecorded_count,
);

pub fn encrypt(owner: &Login, room: &str) {
    let path = ["rooms", room, "state", "m.room.encryption", ""];
    owner.put(&path, json!({"algorithm": "m.megolm.v1.aes-sha2"}));
}

/// The bodies of the bot's messages and edits in a room.
pub fn said(mx: &Synapse, reader: &Login, room: &str) -> Vec<String> {
    let own = reader.history(room).into_iter();
    let own = own.filter(|event| event["sender"] == *mx.bot().user);
    own.filter_map(|event| Some(event["content"]["body"].as_str()?.to_owned()))
        .collect()
}

pub async fn joined(mx: &Synapse, room: &str) {
    let is_in = || {
        mx.bot()
            .joined_rooms()
            .iter()
            .any(|id| id == room)
            .then_some(())
    };
    eventually("the bot joins", is_in).await;
}

fn invite_to_new_room(mx: &Synapse) -> String {
    mx.moderator.create_room(json!({"invite": [mx.bot().user]}))
}

async fn bind_room(s: &mut Scene, room: &str) {
    s.bind(&format!(
        "to = [{{ connection = \"mx\", chat = {room:?} }}]"
    ))
    .await;
}

async fn an_encrypted_room_is_told_why_and_gets_no_question(s: &mut Scene, mx: &Synapse) {
    let room = invite_to_new_room(mx);
    encrypt(&mx.moderator, &room);
    bind_room(s, &room).await;
    let ask = s.agent.settled(&s.agent.ask(deploy("extra")).await).await;
    assert_eq!(ask["status"], "undeliverable");
    assert!(
        ask["deliveries"][0]["error"]
            .to_string()
            .contains("encrypted")
    );
    s.shown("This room is encrypted").await;
    let sealed = json!({"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AA"});
    mx.moderator.send(&room, "m.room.encrypted", sealed, None);
    s.bridge.crash().await;
    s.drain(&s.shared).await;
    let said = said(mx, &mx.moderator, &room);
    assert!(
        matches!(&said[..], [only] if only.contains("is encrypted")),
        "{said:?}"
    );
}

async fn no_default_is_taken_in_a_room_that_was_out_of_hearing(s: &mut Scene, mx: &Synapse) {
    let (kicked, _) = s.ask(risky("ops", SOON)).await;
    let (encrypted, _) = s.ask(risky("thread", SOON)).await;
    let (left, _) = s.ask(risky("direct", SOON)).await;
    Login::person(&s.ana.id).post(&["rooms", &mx.room(&s.direct), "leave"], json!({}));
    encrypt(&mx.moderator, &s.thread.id);
    let (room, bot) = (&s.shared.id, json!({"user_id": mx.bot().user}));
    mx.moderator.post(&["rooms", room, "kick"], bot.clone());
    let refused = s.agent.settled(&s.agent.ask(deploy("ops")).await).await;
    assert_eq!(refused["status"], "undeliverable");
    mx.moderator.post(&["rooms", room, "invite"], bot);
    joined(mx, room).await;
    for ask in [&kicked, &encrypted, &left] {
        let ask = s.agent.settled(ask).await;
        assert_eq!(ask["status"], "expired");
        assert!(ask["reason"].to_string().contains("could not be read"));
    }
    let (heard, _) = s.ask(risky("ops", 3)).await;
    s.closed(&heard, "defaulted", "default was taken").await;
    // The card was posted before the encryption, and no edit has repeated its question since.
    let said = said(mx, &mx.moderator, &s.thread.id);
    assert_eq!(said.iter().filter(|body| body.contains("Drop")).count(), 1);
}

async fn only_a_configured_room_is_joined(s: &mut Scene, mx: &Synapse) {
    let (other, wanted) = (invite_to_new_room(mx), invite_to_new_room(mx));
    let stranger = json!({"is_direct": true, "invite": [mx.bot().user]});
    let direct = mx.moderator.create_room(stranger);
    s.drain(&s.shared).await;
    bind_room(s, &wanted).await;
    joined(mx, &wanted).await;
    let rooms = mx.bot().joined_rooms();
    assert!(!rooms.contains(&other) && !rooms.contains(&direct));
}

async fn a_known_persons_invitation_is_answered_with_the_bots_own_room(
    s: &mut Scene,
    mx: &Synapse,
) {
    let invitation = json!({"is_direct": true, "invite": [mx.bot().user]});
    let theirs = Login::person(&s.bo.id).create_room(invitation);
    let greeting = s.told(&s.bo, "Please use this chat").await;
    s.say(&s.bo, &greeting.chat, "inbox");
    s.told(&s.bo, "signs you in").await;
    assert!(!mx.bot().joined_rooms().contains(&theirs));
}

async fn a_direct_room_is_made_once_and_again_after_its_person_leaves(s: &mut Scene, mx: &Synapse) {
    s.bind("to = [{ person = \"bo\" }]").await;
    let mut rooms = Vec::new();
    for leaves in [false, true, false] {
        let (ask, card) = s.ask(deploy("extra")).await;
        s.say(&s.bo, &card.chat, "the canary");
        s.assert_text(&ask, "the canary").await;
        rooms.push(mx.room(&card.chat));
        if leaves {
            Login::person(&s.bo.id).post(&["rooms", &mx.room(&card.chat), "leave"], json!({}));
        }
        s.bridge.crash().await;
    }
    assert!(rooms[0] == rooms[1] && rooms[1] != rooms[2]);
    let path = ["rooms", &rooms[2], "state", "m.room.power_levels", ""];
    let levels = mx.bot().get(&path, &[]);
    let is_closed = |level: &Value| level.as_i64() > Some(0);
    assert!(is_closed(&levels["invite"]) && is_closed(&levels["events"]["m.room.encryption"]));
    assert_eq!(levels["users"][&s.bo.id], Value::Null);
}

async fn a_room_with_a_third_person_is_not_direct(s: &mut Scene, mx: &Synapse) {
    let room = mx.room(&s.direct);
    mx.bot()
        .post(&["rooms", &room, "invite"], json!({"user_id": s.cy.id}));
    s.say(&s.ana, &s.direct, "inbox");
    s.shown("is for you alone").await;
    s.ask(deploy("direct")).await;
    assert_ne!(mx.room(&s.direct), room);
    assert!(
        said(mx, mx.bot(), &room)
            .iter()
            .all(|body| !body.contains("Deploy"))
    );
}

async fn replies_to_a_card_that_a_crash_left_unrecorded_count(s: &mut Scene, mx: &Synapse) {
    for binding in ["ops", "direct"] {
        s.lose_the_next_post();
        s.world().arrange(Rule::new(Fault::Down).on(Call::Listen));
        s.stand_in.disconnect();
        let ask = s.agent.ask(deploy(binding)).await;
        let card = s.card(&ask, "").await;
        s.bridge.kill().await;
        if card.chat.direct {
            s.say(&s.ana, &card.chat, "production");
        } else {
            mx.react(&s.ana, &card, TWO);
        }
        // The card's own job cannot find it, so only the sync can.
        s.world().heal();
        s.world().arrange(Rule::new(Fault::Down).on(Call::History));
        s.revive().await;
        let ask = s.agent.settled(&ask).await;
        s.world().heal();
        s.assert_selected(&ask, &["Production"]).await;
    }
    assert_eq!(s.world().messages().len(), 2);
}
