//! Socket Mode.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{ErrorKind, Feedback};
use askbridge_core::{Language, words};
use askbridge_slack::Slack;
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{Call, Control, Fault, Rule, Say, Shown, StandIn, eventually};
use serde_json::json;

use crate::{form, rig, settings};

async fn told(rig: &Rig<'_>, start: &str) -> Shown {
    let shown = eventually(start, || rig.world().find(|m| m.text.starts_with(start))).await;
    assert_eq!(shown.private_to.as_ref(), Some(&rig.ana.id));
    shown
}

async fn offered(rig: &Rig<'_>, count: usize) {
    let reached = || (rig.inlet.offered() >= count).then_some(());
    eventually("input reaches the inlet", reached).await;
}

#[tokio::test]
async fn a_refresh_loses_nothing() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    for _ in 0..2 {
        stand_in.request_refresh();
        rig.press(&card, "1.").await;
        let both = || (stand_in.open_sockets() == 2).then_some(());
        eventually("a second socket opens", both).await;
        rig.press(&card, "2.").await;
        rig.inlet.probe().await;
        stand_in.close_retired();
        rig.press(&card, "1.").await;
    }
    assert!(!listening.is_finished());
    assert_eq!(rig.inlet.times_receiving(), 1);
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_refresh_that_fails_ends_listening() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    rig.world().arrange(Rule::new(Fault::Down));
    stand_in.request_refresh();
    assert_eq!(rig.ended(listening).await.kind, ErrorKind::NotSent);
}

#[tokio::test]
async fn a_silent_socket_is_noticed() {
    let stand_in = SlackStandIn::start().await;
    let adapter = Slack::new(settings(&stand_in)).unwrap();
    let adapter = adapter.with_silence_limit(Duration::from_millis(1500));
    let rig = Rig::new(&stand_in, Arc::new(adapter));
    let listening = rig.listen().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert!(!listening.is_finished(), "pings keep an idle socket alive");
    stand_in.go_silent();
    let error = rig.ended(listening).await;
    assert_eq!(error.kind, ErrorKind::NotSent);
    assert!(error.reason.contains("silent"), "{error}");
    drop(rig.listen().await);
}

#[tokio::test]
async fn being_turned_away_says_why() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    rig.world().arrange(Rule::new(Fault::Conflict).times(1));
    let error = rig.ended(rig.start_listening()).await;
    assert!(error.reason.starts_with("too_many_websockets"), "{error}");
    assert_eq!(rig.inlet.times_receiving(), 0);

    let listening = rig.listen().await;
    let disabled = json!({"type": "disconnect", "reason": "link_disabled"});
    stand_in.send_frame(&disabled).await;
    assert_eq!(rig.ended(listening).await.kind, ErrorKind::Unauthorised);
}

#[tokio::test]
async fn a_chat_waits_for_its_own_input_only() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    rig.inlet.hold();
    let says = [&rig.shared, &rig.shared, &rig.direct].map(|chat| Say::new(&rig.ana, chat, "1"));
    let ids = says.map(|say| stand_in.say(say));
    offered(&rig, 2).await;
    assert_eq!(rig.inlet.offered(), 2);
    rig.inlet.release();
    eventually("the waiting message arrives", || rig.heard(&ids[1])).await;
    assert_eq!(rig.inlet.messages()[2].id, ids[1]);
}

#[tokio::test]
async fn input_that_arrived_is_recorded_though_the_socket_closes() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    rig.inlet.hold();
    for text in ["1", "2"] {
        stand_in.say(Say::new(&rig.ana, &rig.shared, text));
    }
    stand_in.disconnect();
    offered(&rig, 1).await;
    rig.inlet.release();
    rig.ended(listening).await;
    assert_eq!(rig.inlet.messages().len(), 2);
}

#[tokio::test]
async fn a_slow_reaction_holds_up_no_press() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let never = Fault::Delay(Duration::from_secs(600));
    rig.world().arrange(Rule::new(never).on(Call::Feedback));
    rig.inlet
        .queue_feedback(Feedback::Tell("Not yours.".to_owned()));
    rig.press(&card, "1.").await;
    rig.press(&card, "2.").await;
    assert_eq!(rig.world().messages(), [card]);
}

#[tokio::test]
async fn a_presser_is_told_where_the_card_is() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let (_, card) = rig.post(chat, &rig.card()).await;
        rig.say(Say::new(&rig.ana, chat, "hm").in_thread_of(&card))
            .await;
        let (pressed, submitted) = (format!("Press {}", card.id), format!("Form {}", card.id));
        rig.inlet.queue_feedback(Feedback::Tell(pressed.clone()));
        rig.press(&card, "1.").await;
        assert_eq!(&told(&rig, &pressed).await.chat, chat);

        rig.inlet.queue_feedback(Feedback::Open(form()));
        rig.press(&card, "Other").await;
        let form = eventually("a form opens", || rig.world().take_form(&rig.ana.id)).await;
        rig.inlet.queue_feedback(Feedback::Tell(submitted.clone()));
        assert!(stand_in.submit(&rig.ana, &form, "canary").await);
        assert_eq!(&told(&rig, &submitted).await.chat, chat);
    }
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_form_that_fails_is_never_silent() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    rig.world()
        .arrange(Rule::new(Fault::Down).on(Call::Feedback).times(1));
    rig.inlet.queue_feedback(Feedback::Open(form()));
    rig.press(&card, "Other").await;
    told(&rig, "The box could not be opened").await;

    rig.inlet.queue_feedback(Feedback::Open(form()));
    rig.press(&card, "Other").await;
    let form = eventually("a form opens", || rig.world().take_form(&rig.ana.id)).await;
    rig.inlet.fail(1);
    assert!(!stand_in.submit(&rig.ana, &form, "canary").await);
    told(&rig, &words::not_recorded(Language::English)).await;
}

#[tokio::test]
async fn a_foreign_button_is_acknowledged_and_named() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let foreign = Control {
        payload: card.controls[0].payload.replace("slq1:", "slq2:"),
        ..card.controls[0].clone()
    };
    assert!(stand_in.press(&rig.ana, &card, &foreign).await);
    told(&rig, "This button is not one of this bridge's.").await;
    assert_eq!(rig.inlet.offered(), 0);
}

#[tokio::test]
async fn the_least_that_an_envelope_can_hold_is_enough() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let press = json!({
        "type": "block_actions",
        "user": {"id": "U1", "name": 7},
        "channel": {"id": "C1"},
        "message": {"blocks": [{"type": "hologram"}]},
        "actions": [{"type": "dial"}, {"action_id": card.controls[0].payload}],
    });
    let event = json!({"type": "message", "channel": "D1", "user": "U1", "ts": "5.1", "text": "2"});
    for (id, payload) in [("a", press), ("b", json!({"event": event}))] {
        let envelope = json!({"envelope_id": id, "payload": payload});
        assert!(stand_in.send_frame(&envelope).await);
    }
    let (press, message) = (&rig.inlet.presses()[0], &rig.inlet.messages()[0]);
    assert_eq!((press.chat.as_str(), &press.message), ("C1", &None));
    assert_eq!((message.text.as_str(), message.direct), ("2", true));
    assert_eq!(message.stamp.at.millis(), 5100);
}

#[tokio::test]
async fn a_press_has_slacks_own_stamp() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (posted, card) = rig.post(&rig.shared, &rig.card()).await;
    let stamp = rig.press(&card, "1.").await.when.stamp.unwrap();
    assert!(posted.stamp.precedes(&stamp));
}

#[tokio::test]
async fn a_probe_waits_for_earlier_input() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    rig.inlet.hold();
    stand_in.say(Say::new(&rig.ana, &rig.shared, "2"));
    let mut probe = Box::pin(rig.inlet.probe());
    let early = tokio::time::timeout(Duration::from_millis(300), &mut probe).await;
    assert!(early.is_err());
    rig.inlet.release();
    probe.await;
    assert_eq!(rig.inlet.messages().len(), 1);
}

#[tokio::test]
async fn a_probe_is_not_confirmed_while_one_of_two_sockets_is_dead() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    stand_in.request_refresh();
    let both = || (stand_in.open_sockets() == 2).then_some(());
    eventually("a second socket opens", both).await;
    stand_in.silence_retired();
    tokio::select! {
        biased;
        () = rig.inlet.probe() => panic!("the probe was confirmed"),
        error = rig.ended(listening) => assert!(error.reason.contains("silent"), "{error}"),
    }
}

#[tokio::test]
async fn a_gap_between_two_sockets_ends_listening() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    let slow = Fault::Delay(Duration::from_secs(10));
    rig.world().arrange(Rule::new(slow).on(Call::Listen));
    stand_in.request_refresh();
    stand_in.close_retired();
    let error = rig.ended(listening).await;
    assert!(error.reason.contains("before the next was open"), "{error}");
}
