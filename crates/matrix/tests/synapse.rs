//! The adapter suite against a real Synapse, which `cargo xtask e2e matrix` starts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use askbridge_channel::{ErrorKind, Inlet, ReactionChange, Unreadable};
use askbridge_core::{AddedReaction, Timestamp};
use askbridge_matrix::{Matrix, Settings};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::matrix::Synapse;
use askbridge_testkit::{Call, Say, SayKind, StandIn, adapter_suite, eventually};

async fn setup() -> (Synapse, Matrix) {
    let synapse = Synapse::start().await;
    let settings: HashMap<_, _> = synapse.settings().into_iter().collect();
    let settings = Settings {
        url: settings["url"].parse().unwrap(),
        token: settings["token"].clone().into(),
    };
    (synapse, Matrix::new(settings).unwrap())
}

adapter_suite!(basic #[ignore = "needs Synapse"] setup);

#[tokio::test]
#[ignore = "needs Synapse"]
async fn a_reaction_and_its_removal_arrive_after_a_disconnect_and_unknown_events() {
    let (synapse, matrix) = setup().await;
    let rig = Rig::new(&synapse, Arc::new(matrix));
    let listening = rig.listen().await;
    let (posted, shown) = rig.post(&rig.shared, &rig.card()).await;
    for _ in ["new", "there already"] {
        let added = rig.adapter.react(&posted.place, &posted.id, "1️⃣").await;
        assert_eq!(added, Ok(()));
    }
    assert_eq!(synapse.offered(&shown), ["1️⃣"]);
    let cut = || {
        synapse.disconnect();
        listening.is_finished().then_some(())
    };
    eventually("listen ends", cut).await;
    assert_eq!(rig.ended(listening).await.kind, ErrorKind::Uncertain);

    synapse.send_unknown();
    let id = synapse.react(&rig.ana, &shown, "1️⃣");
    let _listening = rig.listen().await;
    synapse.retract(&rig.ana, &shown, "1️⃣");
    let both = || Some(rig.inlet.reactions()).filter(|all| all.len() == 2);
    let changes = eventually("both changes", both).await.into_iter();
    let added = AddedReaction {
        id: id.clone(),
        message: posted.id,
        emoji: "1️⃣".to_owned(),
        is_in_doubt: false,
    };
    assert_eq!(
        changes.map(|reaction| reaction.change).collect::<Vec<_>>(),
        [ReactionChange::Added(added), ReactionChange::Removed { id }]
    );
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn an_edit_is_marked_and_a_notice_is_dropped() {
    let (synapse, matrix) = setup().await;
    let rig = Rig::new(&synapse, Arc::new(matrix));
    let _listening = rig.listen().await;
    let (posted, shown) = rig.post(&rig.shared, &rig.card()).await;
    let reply = |kind| {
        Say::new(&rig.ana, &rig.shared, "2")
            .quoting(&shown)
            .kind(kind)
    };
    synapse.say(reply(SayKind::FromBot));
    let edit = rig.say(reply(SayKind::Edit)).await;
    assert_eq!(edit.unreadable, Some(Unreadable::Edited));
    assert_eq!(edit.quote.map(|quote| quote.id), Some(posted.id));
    assert_eq!(rig.inlet.messages().len(), 1);
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn more_than_one_sync_holds_is_read_whole_and_in_order() {
    let (synapse, matrix) = setup().await;
    let rig = Rig::new(&synapse, Arc::new(matrix));
    drop(rig.listen().await);
    let say = |number: u32| synapse.say(Say::new(&rig.ana, &rig.shared, &number.to_string()));
    let ids: Vec<String> = (0..230).map(say).collect();
    let _listening = rig.listen().await;
    let heard = rig.inlet.messages().into_iter().map(|message| message.id);
    assert_eq!(heard.collect::<Vec<_>>(), ids);
    assert!(rig.calls(Call::History) > 1);
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn after_a_token_that_the_homeserver_does_not_know_recent_messages_are_read() {
    let (synapse, matrix) = setup().await;
    let rig = Rig::new(&synapse, Arc::new(matrix));
    drop(rig.listen().await);
    let note = rig
        .inlet
        .note()
        .unwrap()
        .replace(r#""since":""#, r#""since":"x"#);
    rig.inlet.remember(note).await.unwrap();
    let yesterday = Timestamp::from(SystemTime::now()) - Duration::from_secs(86_400);
    synapse.say(Say::new(&rig.ana, &rig.shared, "old").at(yesterday));
    let recent = synapse.say(Say::new(&rig.ana, &rig.shared, "recent"));
    let _listening = rig.listen().await;
    assert_eq!(rig.inlet.messages(), [rig.heard(&recent).unwrap()]);
    assert_eq!(
        rig.adapter.has_heard(&rig.shared.id, yesterday).await,
        Ok(false)
    );
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn a_sync_that_is_made_again_is_not_answered_from_synapses_cache() {
    let (synapse, matrix) = setup().await;
    let rig = Rig::new(&synapse, Arc::new(matrix));
    drop(rig.listen().await);
    synapse.say(Say::new(&rig.ana, &rig.direct, "1"));
    rig.inlet.fail(1);
    rig.ended(rig.start_listening()).await;
    let later = synapse.say(Say::new(&rig.ana, &rig.direct, "2"));
    let _listening = rig.start_listening();
    let heard = || (rig.inlet.times_receiving() == 2).then(|| rig.heard(&later));
    assert!(eventually("it receives", heard).await.is_some());
    rig.inlet.probe().await;
}
