//! A new bot with its default settings: its intent, its identifies and its commands.

use std::sync::Arc;

use askbridge_channel::{Feedback, Inlet};
use askbridge_testkit::discord::DiscordStandIn;
use askbridge_testkit::{Call, Fault, Rule};
use serde_json::json;

use crate::{adapter, rig};

#[tokio::test]
async fn it_connects_with_one_identify_and_a_quick_restart_waits_its_turn() {
    let stand_in = DiscordStandIn::start().await;
    let mut rig = rig(&stand_in);
    // The release stored this note.
    let note = json!({"identifies_full_at": 0}).to_string();
    rig.inlet.remember(note).await.unwrap();
    for identifies in [1, 2] {
        rig.adapter = Arc::new(adapter(&stand_in));
        drop(rig.listen().await);
        assert!(!rig.adapter.capabilities().sees_bare_messages);
        assert_eq!(stand_in.identifies(), identifies);
    }
    rig.assert_no_violations();
}

#[tokio::test]
async fn it_connects_when_the_flags_cannot_be_read() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    // The first call asks for the gateway's address, and must pass.
    let pass = Rule::new(Fault::Conflict).on(Call::Other).times(1);
    rig.world().arrange(pass);
    rig.world()
        .arrange(Rule::new(Fault::Down).on(Call::Other).times(1));
    let _listening = rig.listen().await;
    assert!(!rig.adapter.capabilities().sees_bare_messages);
    assert_eq!(stand_in.identifies(), 2);
    rig.assert_no_violations();
}

#[tokio::test]
async fn an_identify_that_follows_another_programs_is_tried_again() {
    let stand_in = DiscordStandIn::start().await;
    drop(rig(&stand_in).listen().await);
    drop(rig(&stand_in).listen().await);
    assert_eq!(stand_in.identifies(), 3);
}

#[tokio::test]
async fn commands_are_added_once_and_replace_no_others() {
    let stand_in = DiscordStandIn::lenient().await;
    stand_in.add_command("help", "Someone else's");
    stand_in.add_command("roll", "Roll dice");
    let others = stand_in.commands();
    let rig = rig(&stand_in);
    let calls = |verb: &str| {
        let requests = rig.world().requests().into_iter();
        requests
            .filter(|sent| sent.method.starts_with(verb) && sent.method.ends_with("/commands"))
            .count()
    };
    for _ in 0..2 {
        drop(rig.listen().await);
        stand_in.expire_sessions();
    }
    assert_eq!((calls("GET"), calls("POST")), (1, 5));
    drop(crate::rig(&stand_in).listen().await);
    assert_eq!((calls("GET"), calls("POST")), (2, 5));

    let commands = stand_in.commands();
    assert_eq!(commands[..2], others);
    assert_eq!(commands[2]["description"], "List what waits on you");
    let translated = &commands[2]["description_localizations"];
    for locale in ["de", "es-ES", "es-419", "pt-BR"] {
        assert!(translated[locale].is_string() && translated[locale] != translated["en-US"]);
    }
    rig.assert_no_violations();
}

#[tokio::test]
async fn commands_that_cannot_be_added_stop_no_listening_and_are_added_in_the_next_session() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let other = |fault, times| Rule::new(fault).on(Call::Other).times(times);
    rig.world().arrange(other(Fault::Conflict, 2));
    rig.world().arrange(other(Fault::Down, 1));
    drop(rig.listen().await);
    assert_eq!(stand_in.commands().len(), 0);
    stand_in.expire_sessions();
    drop(rig.listen().await);
    assert_eq!(stand_in.commands().len(), 6);
}

#[tokio::test]
async fn only_the_bridges_own_commands_are_answered() {
    let stand_in = DiscordStandIn::start().await;
    stand_in.add_command("roll", "Roll dice");
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    assert!(!stand_in.run_command(&rig.ana, &rig.shared, "roll").await);
    for chat in [&rig.shared, &rig.direct] {
        rig.inlet
            .queue_feedback(Feedback::Confirm("Nothing".to_owned()));
        assert!(stand_in.run_command(&rig.ana, chat, "pending").await);
        let command = rig.inlet.commands().pop().unwrap();
        assert_eq!((&*command.text, command.direct), ("pending", chat.direct));
        assert_eq!(
            (command.place, &command.from.id),
            (chat.place(), &rig.ana.id)
        );
    }
    assert_eq!(rig.inlet.offered(), 2);
    rig.assert_no_violations();
}
