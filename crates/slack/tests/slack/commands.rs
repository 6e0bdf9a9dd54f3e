//! The slash command.

use askbridge_channel::Feedback;
use askbridge_core::{Language, words};
use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{StandIn, eventually};
use serde_json::Value;

use crate::rig;

#[test]
fn the_manifest_offers_every_command() {
    let manifest: Value = serde_json::from_str(include_str!("../../slack-manifest.json")).unwrap();
    let names = words::command_menu(Language::English).map(|(name, _)| name);
    let hint = &manifest["features"]["slash_commands"][0]["usage_hint"];
    assert_eq!(*hint, format!("[{}]", names.join("|")));
}

#[tokio::test]
async fn a_command_among_people_counts_as_given_in_the_senders_chat_with_the_bot() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let elsewhere = stand_in.direct_chat(&stand_in.user(2, "Bo"));
    let text = "*a* <!channel> & b";
    rig.inlet.queue_feedback(Feedback::Confirm(text.to_owned()));
    let reply = stand_in.slash(&rig.ana, &elsewhere, "inbox").await.unwrap();
    assert_eq!((&*reply.text, reply.notified.len()), (text, 0));
    let command = &rig.inlet.commands()[0];
    assert_eq!(
        (&command.place, command.direct),
        (&rig.direct.place(), true)
    );
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_reply_that_is_too_late_for_the_acknowledgement_is_posted() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    rig.inlet.hold();
    rig.inlet
        .queue_feedback(Feedback::Confirm("Late.".to_owned()));
    assert_eq!(stand_in.slash(&rig.ana, &rig.shared, "help").await, None);
    rig.inlet.release();
    let reply = eventually("a reply", || rig.world().find(|m| m.text == "Late.")).await;
    assert_eq!(reply.private_to.as_ref(), Some(&rig.ana.id));
}
