//! An answer that was given in time counts, and a default needs a silence that the bridge could hear.

use std::time::Duration;

use askbridge_testkit::{Call, Fault, Rule, Say, eventually};
use serde_json::Value;
use tokio::time::sleep;

use crate::in_process::InProcess;
use crate::scene::{SOON, Scene, deadline, deploy, now, risky};

on_all_at_once!(
    a_slow_post_in_one_chat_holds_up_no_press_in_another,
    a_timely_no_outlasts_an_outage_and_a_silence_in_it_takes_no_default,
    a_refused_reply_keeps_the_default_from_being_taken,
    after_the_clock_is_set_back_cards_go_out_and_replies_count,
    with_a_slow_clock_a_timely_reply_counts,
    a_brief_jump_ahead_settles_nothing,
);

const SECOND: Duration = Duration::from_secs(1);

async fn assert_expired_because<H>(s: &Scene<H>, ask: &Value, card: &str, reason: &str) {
    let ask = s.closed(ask, "expired", card).await;
    let given = ask["reason"].as_str().expect("a reason");
    assert!(
        given.contains(reason) && given.contains("default was not taken"),
        "{given}"
    );
}

async fn a_slow_post_in_one_chat_holds_up_no_press_in_another(s: &mut Scene) {
    let (ask, card) = s.ask(risky("ops", SOON)).await;
    sleep((deadline(&ask) - 5 * SECOND).since(now())).await;
    let posts = s.calls(Call::Post);
    s.world()
        .arrange(Rule::new(Fault::Delay(8 * SECOND)).on(Call::Post).times(1));
    s.agent.ask(deploy("direct")).await;
    eventually("a post begins", || {
        (s.calls(Call::Post) > posts).then_some(())
    })
    .await;
    for text in ["one", "two", "three", "four"] {
        s.say(&s.ana, &s.direct, text);
    }
    assert!(
        s.press(&s.ana, &card, "2. ").await,
        "no acknowledgement on {}",
        s.name
    );
    s.assert_selected(&ask, &["No"]).await;
}

async fn a_timely_no_outlasts_an_outage_and_a_silence_in_it_takes_no_default(s: &mut Scene) {
    let (answered, card) = s.ask(risky("ops", SOON)).await;
    let (silent, _) = s.ask(risky("ops", SOON)).await;
    s.world().arrange(Rule::new(Fault::Down));
    s.stand_in.disconnect();
    s.bridge.readyz_says(503).await;
    s.reply(&s.ana, &card, "No");
    sleep((deadline(&silent) + 35 * SECOND).since(now())).await;
    s.assert_open(&answered).await;
    s.world().heal();
    s.assert_selected(&answered, &["No"]).await;
    assert_expired_because(s, &silent, "offline at the deadline", "could not hear").await;
}

async fn a_refused_reply_keeps_the_default_from_being_taken(s: &mut Scene) {
    let (ask, _) = s.ask(risky("direct", SOON)).await;
    s.say(&s.ana, &s.direct, "7");
    assert_expired_because(s, &ask, "Someone replied", "reply that was not taken").await;
}

async fn after_the_clock_is_set_back_cards_go_out_and_replies_count(s: &mut Scene<InProcess>) {
    let (shown, card) = s.ask(risky("ops", 600)).await;
    s.world().arrange(Rule::new(Fault::Down).on(Call::Post));
    let queued = s.agent.ask(risky("ops", 600)).await;
    crate::scene::troubled(&s.agent, &queued).await;
    s.set_back(3600);
    s.world().heal();
    let later = s.card(&queued, "").await;
    for (ask, card) in [(shown, card), (queued, later)] {
        s.stand_in.say(
            Say::new(&s.ana, &s.shared, "2")
                .quoting(&card)
                .at(now() + 3 * SECOND),
        );
        s.assert_selected(&ask, &["No"]).await;
    }
}

async fn with_a_slow_clock_a_timely_reply_counts(s: &mut Scene<InProcess>) {
    s.set_back(20 * 60);
    let (ask, _) = s.ask(risky("direct", 300)).await;
    s.say(&s.ana, &s.direct, "No");
    s.assert_selected(&ask, &["No"]).await;
}

async fn a_brief_jump_ahead_settles_nothing(s: &mut Scene<InProcess>) {
    let (during, card) = s.ask(risky("ops", 600)).await;
    let (after, later_card) = s.ask(risky("ops", 600)).await;
    s.advance(3600);
    s.reply(&s.ana, &card, "2");
    sleep(8 * SECOND).await;
    s.set_back(3600);
    s.assert_selected(&during, &["No"]).await;
    s.insist(&s.ana, &later_card, "2. ").await;
    s.assert_selected(&after, &["No"]).await;
}
