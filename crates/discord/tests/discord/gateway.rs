//! Sessions, identifies, heartbeats and odd events.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{
    ErrorKind, Feedback, Inlet, Message, NotRecorded, Press, Scope, Submission,
};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::discord::DiscordStandIn;
use askbridge_testkit::{Call, Control, Fault, Rule, Say, StandIn, eventually};
use async_trait::async_trait;
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::{adapter, now, rig};

#[tokio::test]
async fn the_next_listen_resumes_and_gets_what_it_missed_before_it_is_receiving() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let mut said = Vec::new();
    for _ in 0..5 {
        let listening = rig.listen().await;
        let heard: Vec<_> = rig.inlet.messages().into_iter().map(|m| m.id).collect();
        assert_eq!(heard, said);
        stand_in.disconnect();
        rig.ended(listening).await;
        said.push(stand_in.say(Say::new(&rig.ana, &rig.shared, "2")));
    }
    assert_eq!(stand_in.identifies(), 1);
    rig.assert_no_violations();
}

#[tokio::test]
async fn messages_that_were_received_but_not_recorded_come_again_in_order() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    rig.inlet.fail(1);
    let said = ["a", "b", "c"].map(|text| stand_in.say(Say::new(&rig.ana, &rig.direct, text)));
    rig.ended(listening).await;
    let _listening = rig.listen().await;
    let heard: Vec<_> = rig.inlet.messages().into_iter().map(|m| m.id).collect();
    assert_eq!(heard, said);
}

#[tokio::test]
async fn a_session_that_expired_is_replaced_within_one_listen() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    stand_in.expire_sessions();
    rig.ended(listening).await;
    let _listening = rig.listen().await;
    assert_eq!(stand_in.identifies(), 2);
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_session_that_cannot_be_reached_is_given_up_and_an_outage_costs_no_identify() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    drop(rig.listen().await);
    let note = rig.inlet.note();
    rig.world().arrange(Rule::new(Fault::Down).on(Call::Listen));
    for _ in 0..6 {
        assert_eq!(
            rig.ended(rig.start_listening()).await.kind,
            ErrorKind::NotSent
        );
    }
    assert_eq!(rig.inlet.note(), note);
    rig.world().heal();
    let _listening = rig.listen().await;
    assert_eq!(stand_in.identifies(), 2);
}

#[tokio::test]
async fn a_crash_loop_runs_out_of_identifies() {
    let stand_in = DiscordStandIn::lenient().await;
    let mut rig = rig(&stand_in);
    let error = loop {
        rig.adapter = Arc::new(adapter(&stand_in));
        let before = rig.inlet.times_receiving();
        let listening = rig.start_listening();
        let settled = || listening.is_finished() || rig.inlet.times_receiving() > before;
        eventually("it connects or gives up", || settled().then_some(())).await;
        if listening.is_finished() {
            break rig.ended(listening).await;
        }
    };
    assert!((400..410).contains(&stand_in.identifies()));
    let ErrorKind::RateLimited { wait, scope } = error.kind else {
        panic!("{error:?}");
    };
    assert!(wait <= Duration::from_secs(300) && scope == Scope::Connection);
    assert!(error.reason.contains("crash loop"), "{error}");
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_note_from_a_wrong_clock_or_of_another_shape_does_not_lock_the_bot_out() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let far_ahead = json!({"identifies_full_at": i64::MAX}).to_string();
    rig.inlet.remember(far_ahead.clone()).await.unwrap();
    let error = rig.ended(rig.start_listening()).await;
    let (wait, scope) = (Duration::from_secs(300), Scope::Connection);
    assert_eq!(error.kind, ErrorKind::RateLimited { wait, scope });
    assert_ne!(rig.inlet.note(), Some(far_ahead));

    rig.inlet.remember("offset 7".to_owned()).await.unwrap();
    let _listening = rig.listen().await;
}

struct Forgetful;

#[async_trait]
impl Inlet for Forgetful {
    async fn press(&self, _: Press) -> Result<Feedback, NotRecorded> {
        Err(NotRecorded)
    }

    async fn submit(&self, _: Submission) -> Result<Feedback, NotRecorded> {
        Err(NotRecorded)
    }

    async fn message(&self, _: Message) -> Result<(), NotRecorded> {
        Err(NotRecorded)
    }

    async fn reaction(&self, _: askbridge_channel::Reaction) -> Result<(), NotRecorded> {
        Err(NotRecorded)
    }

    async fn echo(&self, _: askbridge_channel::Echo) -> Result<(), NotRecorded> {
        Err(NotRecorded)
    }

    async fn welcome(
        &self,
        _: &str,
        _: &str,
        _: bool,
    ) -> Result<askbridge_channel::Welcome, NotRecorded> {
        Err(NotRecorded)
    }

    async fn command(&self, _: Message) -> Result<Feedback, NotRecorded> {
        Err(NotRecorded)
    }

    async fn next_probe(&self) -> askbridge_channel::Probe {
        std::future::pending().await
    }

    fn language(&self, _: &str) -> askbridge_core::Language {
        Default::default()
    }

    fn receiving(&self) {
        panic!("it must not connect");
    }

    async fn recall(&self) -> Result<Option<String>, NotRecorded> {
        Ok(None)
    }

    async fn remember(&self, _: String) -> Result<(), NotRecorded> {
        Err(NotRecorded)
    }
}

#[tokio::test]
async fn an_identify_that_cannot_be_counted_is_not_sent() {
    let stand_in = DiscordStandIn::lenient().await;
    let error = rig(&stand_in).adapter.listen(Arc::new(Forgetful)).await;
    assert_eq!((error.kind, stand_in.identifies()), (ErrorKind::NotSent, 0));
}

#[tokio::test]
async fn discords_own_count_of_session_starts_is_heeded() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    stand_in.set_session_starts(0);
    let error = rig.ended(rig.start_listening()).await;
    let (wait, scope) = (Duration::from_secs(3600), Scope::Connection);
    assert_eq!(error.kind, ErrorKind::RateLimited { wait, scope });
    assert_eq!(stand_in.identifies(), 0);
}

#[tokio::test]
async fn a_probe_is_confirmed_only_after_earlier_input_is_recorded() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    rig.inlet.probe().await;
    rig.inlet.hold();
    let id = stand_in.say(Say::new(&rig.ana, &rig.direct, "2"));
    let mut probe = pin!(rig.inlet.probe());
    assert!(timeout(Duration::from_secs(1), &mut probe).await.is_err());
    rig.inlet.release();
    probe.await;
    assert!(rig.heard(&id).is_some());
}

#[tokio::test]
async fn probes_without_end_keep_to_the_gateways_limit() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let probing = async {
        for _ in 0..130 {
            rig.inlet.probe().await;
        }
    };
    assert!(timeout(Duration::from_secs(3), probing).await.is_err());
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_probe_of_a_dead_socket_ends_it_and_is_never_confirmed() {
    let stand_in = DiscordStandIn::lenient().await;
    let patient = adapter(&stand_in).with_silence_limit(Duration::from_secs(600));
    let rig = Rig::new(&stand_in, Arc::new(patient));
    let listening = rig.listen().await;
    stand_in.go_silent();
    tokio::select! {
        biased;
        () = rig.inlet.probe() => panic!("it was confirmed"),
        error = rig.ended(listening) => assert!(error.reason.contains("heartbeats"), "{error}"),
    }
}

#[tokio::test]
async fn a_chat_that_waits_holds_up_no_other_and_a_press_keeps_its_time() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    rig.inlet.hold();
    stand_in.say(Say::new(&rig.ana, &rig.shared, "slow"));
    let before = now();
    let meanwhile = async {
        stand_in.say(Say::new(&rig.ana, &rig.direct, "other"));
        eventually("both chats", || (rig.inlet.offered() == 2).then_some(())).await;
        let released = (Instant::now(), now());
        rig.inlet.release();
        released
    };
    let (_, (instant, time)) = tokio::join!(biased; rig.try_press(&card, "1."), meanwhile);
    let when = eventually("the press", || rig.inlet.presses().pop())
        .await
        .when;
    assert!(when.earliest <= instant);
    assert!((before..=time).contains(&when.stamp.unwrap().at));
}

#[tokio::test]
async fn a_silent_socket_is_noticed_and_what_it_swallowed_is_recovered() {
    let stand_in = DiscordStandIn::lenient().await;
    let impatient = adapter(&stand_in).with_silence_limit(Duration::from_secs(2));
    let rig = Rig::new(&stand_in, Arc::new(impatient));
    let listening = rig.listen().await;
    stand_in.go_silent();
    let id = stand_in.say(Say::new(&rig.ana, &rig.direct, "2"));
    let error = rig.ended(listening).await;
    assert!(error.reason.contains("heartbeats"), "{error}");
    let _listening = rig.listen().await;
    assert!(rig.heard(&id).is_some());
}

#[tokio::test]
async fn a_slow_store_is_not_taken_for_a_silent_socket() {
    let stand_in = DiscordStandIn::lenient().await;
    let impatient = adapter(&stand_in).with_silence_limit(Duration::from_secs(2));
    let rig = Rig::new(&stand_in, Arc::new(impatient));
    let _listening = rig.listen().await;
    rig.inlet.hold();
    stand_in.say(Say::new(&rig.ana, &rig.direct, "1"));
    tokio::time::sleep(Duration::from_secs(4)).await;
    rig.inlet.release();
    rig.say(Say::new(&rig.ana, &rig.direct, "2")).await;
    assert_eq!(rig.inlet.messages().len(), 2);
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_slow_acknowledgement_does_not_hold_up_the_next_press() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let stuck = Fault::Delay(Duration::from_secs(600));
    rig.world()
        .arrange(Rule::new(stuck).on(Call::Feedback).times(1));
    let second = async {
        eventually("a response", || {
            (rig.calls(Call::Feedback) == 1).then_some(())
        })
        .await;
        rig.try_press(&card, "2.").await
    };
    assert_eq!(
        tokio::join!(rig.try_press(&card, "1."), second),
        (false, true)
    );
}

#[tokio::test]
async fn a_press_that_does_not_decode_is_refused_in_private() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let card = rig.card();
    let (_, shown) = rig.post(&rig.shared, &card).await;
    let menu = askbridge_channel::payload::encode("ocq1:", &card.controls.unwrap().menu);
    for (payload, value) in [("other:1", None), (&*menu, Some("-1")), (&*menu, None)] {
        let control = Control {
            label: String::new(),
            payload: payload.to_owned(),
            value: value.map(str::to_owned),
        };
        assert!(stand_in.press(&rig.ana, &shown, &control).await);
        let told = rig.world().messages().pop().unwrap();
        assert_eq!(told.text, "This button is not one of this bridge's.");
        assert_eq!(told.private_to.as_ref(), Some(&rig.ana.id));
    }
    assert_eq!((rig.inlet.offered(), rig.world().messages().len()), (0, 4));
}

#[tokio::test]
async fn events_with_only_the_fields_that_matter_count() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, shown) = rig.post(&rig.shared, &rig.card()).await;
    let interaction = |kind: u8, data| json!({"id": 5, "type": kind, "token": "t", "channel_id": "6", "user": {"id": "7"}, "data": data});
    let custom_id = &shown.controls[0].payload;
    let in_label = json!([{"type": 18, "component": {"value": "typed"}}]);
    let modal = json!({"custom_id": custom_id, "components": in_label});
    stand_in.send_event(
        "INTERACTION_CREATE",
        interaction(3, json!({"custom_id": custom_id})),
    );
    stand_in.send_event("INTERACTION_CREATE", interaction(5, modal));
    let at = now();
    let message = json!({
        "id": "8", "channel_id": "6", "guild_id": "9", "author": {"id": "7"}, "content": "2",
        "timestamp": at.to_string(), "attachments": "of a new shape",
    });
    stand_in.send_event("MESSAGE_CREATE", message);

    let message = eventually("the message", || rig.heard("8")).await;
    assert_eq!(
        (&*message.text, message.direct, message.stamp.at),
        ("2", false, at)
    );
    let press = &rig.inlet.presses()[0];
    assert_eq!((&*press.id, &*press.chat, &*press.from.id), ("5", "6", "7"));
    assert_eq!(rig.inlet.submissions()[0].text, "typed");
}
