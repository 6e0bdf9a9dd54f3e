use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::ErrorKind;
use askbridge_core::{AskId, Language, words};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Call, Fault, Rule, Say, StandIn, eventually};
use futures::FutureExt;

use crate::{adapter, rig};

/// An adapter whose long polls last a second, and count as dead after two.
fn impatient_rig(stand_in: &TelegramStandIn) -> Rig<'_> {
    let adapter = adapter(stand_in).with_timeout(Duration::from_secs(1));
    Rig::new(stand_in, Arc::new(adapter))
}

#[tokio::test]
async fn a_long_queue_is_drained_in_order_before_receiving() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let say = |_| stand_in.say(Say::new(&rig.ana, &rig.shared, "2"));
    let written: Vec<String> = (0..250).map(say).collect();
    let _listening = rig.listen().await;
    let heard: Vec<String> = rig.inlet.messages().into_iter().map(|m| m.id).collect();
    assert_eq!(heard, written);
    assert_eq!((stand_in.unconfirmed(), rig.inlet.note()), (0, None));
}

#[tokio::test]
async fn only_presses_on_different_asks_are_handed_over_together() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    // `None` is a typed message.
    for (queue, together) in [
        (&[Some(1), Some(2), Some(1), Some(3)], 2),
        (&[Some(1), Some(2), None, Some(3)], 2),
        (&[None, Some(1), Some(2), Some(3)], 1),
    ] {
        for ask in queue {
            let Some(ask) = ask else {
                stand_in.say(Say::new(&rig.ana, &rig.shared, "2"));
                continue;
            };
            let mut card = rig.card();
            card.controls.as_mut().unwrap().options[0].payload.ask = AskId::from_bits(*ask);
            let (_, shown) = rig.post(&rig.shared, &card).await;
            // This was queued before the first poll, so nobody waits for its acknowledgement.
            assert_eq!(rig.try_press(&shown, "1.").now_or_never(), None);
        }
        let (before, listening) = (rig.inlet.offered(), rig.inlet.times_receiving());
        rig.inlet.hold();
        let task = rig.start_listening();
        let offered = || Some(rig.inlet.offered() - before).filter(|count| *count > 0);
        assert_eq!(eventually("input arrives", offered).await, together);
        assert_eq!(stand_in.unconfirmed(), queue.len());
        rig.inlet.release();
        let is_drained = || (rig.inlet.times_receiving() > listening).then_some(());
        eventually("the queue is drained", is_drained).await;
        assert_eq!(rig.inlet.offered() - before, queue.len());
        task.abort();
        assert!(task.await.is_err());
    }
}

#[tokio::test]
async fn a_press_that_was_being_recorded_at_a_crash_comes_again() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    rig.inlet.hold();
    let crash = async {
        let offered = || (rig.inlet.offered() == 1).then_some(());
        eventually("the press reaches the inlet", offered).await;
        listening.abort();
        assert!(listening.await.is_err());
        assert_eq!(stand_in.unconfirmed(), 1);
        rig.inlet.release();
        drop(rig.listen().await);
    };
    tokio::join!(rig.try_press(&card, "1."), crash);
    assert_eq!((rig.inlet.offered(), rig.inlet.presses().len()), (2, 1));
}

#[tokio::test]
async fn nothing_is_confirmed_past_an_update_that_was_not_recorded() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    for text in ["first", "second"] {
        stand_in.say(Say::new(&rig.ana, &rig.direct, text));
    }
    rig.inlet.fail(1);
    let error = rig.ended(rig.start_listening()).await;
    assert_eq!(error.kind, ErrorKind::NotSent);
    assert_eq!((rig.inlet.offered(), stand_in.unconfirmed()), (1, 2));
    assert_eq!(rig.inlet.times_receiving(), 0);
}

#[tokio::test]
async fn updates_arrive_after_their_ids_start_afresh() {
    let stand_in = TelegramStandIn::start().await;
    let rig = impatient_rig(&stand_in);
    let _listening = rig.listen().await;
    let polls = rig.calls(Call::Listen);
    rig.say(Say::new(&rig.ana, &rig.direct, "1")).await;
    let confirmed = || (rig.calls(Call::Listen) >= polls + 2).then_some(());
    eventually("the confirming poll has ended", confirmed).await;

    stand_in.restart_update_ids();
    let after = rig.say(Say::new(&rig.ana, &rig.direct, "after")).await;
    assert_eq!(rig.inlet.messages()[1..], [after]);
}

#[tokio::test]
async fn a_slow_acknowledgement_holds_up_no_input() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let stuck = Fault::Delay(Duration::from_secs(600));
    rig.world()
        .arrange(Rule::new(stuck).on(Call::Feedback).times(1));
    let second = async {
        let answering = || (rig.calls(Call::Feedback) == 1).then_some(());
        eventually("the first acknowledgement is under way", answering).await;
        rig.press(&card, "2.").await;
    };
    tokio::select! {
        _ = rig.try_press(&card, "1.") => panic!("the second press had to wait"),
        () = second => assert_eq!(rig.inlet.presses().len(), 2),
    }
}

#[tokio::test]
async fn a_silent_poll_is_noticed() {
    let stand_in = TelegramStandIn::start().await;
    let rig = impatient_rig(&stand_in);
    let listening = rig.listen().await;
    stand_in.go_silent();
    let id = stand_in.say(Say::new(&rig.ana, &rig.direct, "2"));
    let error = rig.ended(listening).await;
    assert!(error.reason.contains("did not answer"), "{error}");
    assert_eq!(rig.heard(&id), None);

    let _listening = rig.listen().await;
    assert!(rig.heard(&id).is_some());
}

#[tokio::test]
async fn a_conflict_names_the_second_poller_or_the_webhook() {
    let stand_in = TelegramStandIn::start().await;
    let (first, second) = (rig(&stand_in), rig(&stand_in));
    let listening = first.listen().await;
    drop(second.listen().await);
    let taken_over = first.ended(listening).await;
    assert_eq!(taken_over.kind, ErrorKind::NotSent);
    assert!(taken_over.reason.contains("second poller"), "{taken_over}");

    stand_in.world().arrange(Rule::new(Fault::Conflict));
    assert_eq!(first.ended(first.start_listening()).await, taken_over);
    stand_in.world().heal();

    stand_in.set_webhook();
    let error = first.ended(first.start_listening()).await;
    assert_eq!(error.kind, ErrorKind::Unauthorised);
    assert!(error.reason.contains("deleteWebhook"), "{error}");
}

#[tokio::test]
async fn other_chats_are_read_while_one_is_unrecorded_and_nothing_comes_twice() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    rig.inlet.hold();
    for number in 1..=3 {
        stand_in.say(Say::new(&rig.ana, &stand_in.shared_chat(number), "2"));
        let offered = || (rig.inlet.offered() == number as usize).then_some(());
        eventually("the next chat's message is handed over", offered).await;
    }
    let polls = rig.calls(Call::Listen);
    let polled = || (rig.calls(Call::Listen) > polls + 2).then_some(());
    let mut probe = Box::pin(rig.inlet.probe());
    tokio::select! {
        () = &mut probe => panic!("a probe passed input that is not recorded"),
        () = eventually("more polls", polled) => assert_eq!(stand_in.unconfirmed(), 3),
    }
    rig.inlet.release();
    probe.await;
    let confirmed = || (stand_in.unconfirmed() == 0).then_some(());
    eventually("all is confirmed", confirmed).await;
    assert_eq!(rig.inlet.offered(), 3);

    let requests = rig.world().requests();
    let polls = requests.iter().filter(|sent| sent.call == Call::Listen);
    let offsets: Vec<_> = polls.map(|poll| &poll.body["offset"]).collect();
    assert!(
        offsets.windows(2).all(|two| two[0] != two[1]),
        "{offsets:?}"
    );
}

#[tokio::test]
async fn a_probe_replaces_a_dead_poll_and_fails_if_telegram_does_not_answer() {
    let stand_in = TelegramStandIn::start().await;
    let rig = impatient_rig(&stand_in);
    let listening = rig.listen().await;
    stand_in.go_silent();
    let id = stand_in.say(Say::new(&rig.ana, &rig.direct, "2"));
    rig.inlet.probe().await;
    assert!(rig.heard(&id).is_some());

    let stuck = Fault::Delay(Duration::from_secs(600));
    rig.world().arrange(Rule::new(stuck).on(Call::Listen));
    tokio::select! {
        () = rig.inlet.probe() => panic!("a dead connection confirmed a probe"),
        error = rig.ended(listening) => assert!(error.reason.contains("did not answer")),
    }
}

#[tokio::test]
async fn a_queued_press_may_be_150_seconds_old_and_a_live_one_is_new() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    assert_eq!(rig.try_press(&card, "1.").now_or_never(), None);
    let started = tokio::time::Instant::now();
    let _listening = rig.listen().await;
    let queued = rig.inlet.presses().remove(0);
    assert!(queued.when.earliest.elapsed() >= Duration::from_secs(150));
    assert!(rig.press(&card, "2.").await.when.earliest >= started);
}

#[tokio::test]
async fn the_menu_is_set_in_each_language_and_a_failure_stops_nothing() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    rig.world().arrange(Rule::new(Fault::Down).on(Call::Other));
    let listening = rig.listen().await;
    let tried = || (rig.calls(Call::Other) == 2).then_some(());
    eventually("the menu is refused", tried).await;
    rig.say(Say::new(&rig.ana, &rig.direct, "2")).await;
    rig.world().heal();
    stand_in.disconnect();
    rig.ended(listening).await;

    let _listening = rig.listen().await;
    for language in Language::ALL {
        let menu = words::command_menu(language).map(|(name, what)| (name.to_owned(), what));
        let is_set = || (stand_in.menu(language.tag()) == menu).then_some(());
        eventually("the menu is set", is_set).await;
    }
    assert_eq!(stand_in.menu("fr"), stand_in.menu("en"));
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_conflict_with_the_poll_that_a_probe_dropped_ends_nothing() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    // The first meets the probe, and the second the long poll after it.
    for fault in [Fault::Delay(Duration::ZERO), Fault::Conflict] {
        let once = Rule::new(fault).on(Call::Listen).times(1);
        rig.world().arrange(once);
    }
    rig.inlet.probe().await;
    let settled = || (stand_in.is_listening() || listening.is_finished()).then_some(());
    eventually("it polls again", settled).await;
    rig.say(Say::new(&rig.ana, &rig.direct, "2")).await;
    assert!(!listening.is_finished());
}
