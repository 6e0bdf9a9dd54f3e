//! Deadlines, restarts and sleeps.

use std::time::Duration;

use askbridge_core::Timestamp;
use askbridge_testkit::{Call, Fault, Rule, Say, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::in_process::InProcess;
use crate::scene::{SOON, Scene, checks, code, deadline, deploy, now, troubled, with};

on_each_platform!(
    a_draft_survives_kill_9: buttons,
    replies_typed_while_the_bridge_is_down_are_read,
    sigterm_ends_waits_and_records_a_post_in_flight,
);
on_all_at_once!(
    a_press_at_the_deadline_leaves_card_agent_and_history_agreed,
    after_a_long_gap_a_chat_is_told_once: buttons,
);

async fn a_press_at_the_deadline_leaves_card_agent_and_history_agreed(s: &mut Scene) {
    // Each press is this many milliseconds after its ask's deadline.
    let race = async |late: i64| {
        let (ask, card) = s.ask(with(deploy("ops"), "timeout_seconds", SOON)).await;
        let press_at = Timestamp::from_millis(deadline(&ask).millis() + late);
        tokio::time::sleep(press_at.since(now())).await;
        s.tap(&s.ana, &card, "1. ").await;
        let settled = s.agent.settled(&ask).await;
        let (status, words, other) = match (late, settled["status"].as_str()) {
            (..=-2000, _) | (..4000, Some("answered")) => {
                ("answered", "Answered by Ana", "expired")
            }
            _ => ("expired", "Expired", "answered"),
        };
        s.closed(&ask, status, words).await;
        assert_eq!(settled["answers"] == json!([]), status == "expired");
        assert_eq!(s.history(&ask, status).await.len(), 1);
        assert_eq!(s.history(&ask, other).await.len(), 0);
        if status == "expired" {
            s.told(&s.ana, code(&ask)).await;
        }
    };
    futures::future::join_all([-2000, -20, -5, -1, 0, 1, 5, 990, 1000, 1010, 4000].map(race)).await;
}

async fn a_draft_survives_kill_9(s: &mut Scene) {
    let (ask, card) = s.ask(checks("ops")).await;
    s.tap(&s.ana, &card, "1. ").await;
    let card = s.card(&ask, "So far: Lint").await;
    s.bridge.crash().await;
    s.tap(&s.ana, &card, "3. ").await;
    s.tap(&s.ana, &s.card(&ask, "So far: Lint, Fuzz").await, "Done")
        .await;
    s.assert_selected(&ask, &["Lint", "Fuzz"]).await;
}

async fn replies_typed_while_the_bridge_is_down_are_read(s: &mut Scene) {
    let (quoted, card) = s.ask(deploy("ops")).await;
    let (threaded, root) = s.ask(deploy("ops")).await;
    let (direct, _) = s.ask(deploy("direct")).await;
    let (topic, _) = s.ask(deploy("thread_text")).await;
    s.bridge.kill().await;
    s.reply(&s.ana, &card, "2");
    s.reply(&s.bo, &card, "1");
    s.stand_in
        .say(Say::new(&s.ana, &s.shared, "2").in_thread_of(&root));
    s.say(&s.ana, &s.direct, "2");
    s.say(&s.ana, &s.thread, "2");
    s.bridge.spawn().await;
    for ask in [quoted, threaded, direct, topic] {
        s.assert_selected(&ask, &["Production"]).await;
    }
}

async fn sigterm_ends_waits_and_records_a_post_in_flight(s: &mut Scene) {
    let slow = Fault::Delay(Duration::from_millis(700));
    s.world().arrange(Rule::new(slow).on(Call::Post).times(1));
    let agent = s.agent.clone();
    let waiting = async move { agent.post("/v1/asks?wait=300", &deploy("ops")).await };
    let waiting = tokio::spawn(waiting);
    eventually("a post begins", || (s.calls(Call::Post) == 1).then_some(())).await;
    assert_eq!(s.bridge.terminate().await, Some(0));
    let ask = waiting.await.expect("a reply").body;
    assert_eq!(ask["status"], "pending");
    s.bridge.spawn().await;
    s.bridge.ready().await;
    let recorded = s.agent.reload(&ask).await;
    assert_eq!(recorded["deliveries"][0]["state"], "sent");
    s.tap(&s.ana, &s.card(&ask, "").await, "2. ").await;
    s.assert_selected(&ask, &["Production"]).await;
    assert_eq!(s.calls(Call::Post), 1);
}

pub async fn the_deadline_passes_with_a_card_unrecorded(s: &mut Scene) {
    s.lose_the_next_post();
    let request = with(deploy("ops_text"), "timeout_seconds", SOON);
    let ask = s.agent.ask(request).await;
    let unrecorded = s.card(&ask, "").await;
    s.bridge.kill().await;
    s.reply(&s.ana, &unrecorded, "2");
    tokio::time::sleep(deadline(&ask).since(now())).await;
    s.world().heal();
    let slow = Fault::Delay(Duration::from_secs(1));
    s.world().arrange(Rule::new(slow).on(Call::History));
    s.bridge.spawn().await;
    s.assert_selected(&ask, &["Production"]).await;
}

pub async fn the_deadline_passes_while_the_bridge_is_down(s: &mut Scene) {
    let asks = three_that_expire(s).await;
    s.bridge.kill().await;
    reply_around_the_deadline(s, &asks).await;
    // Expiry must wait for a slow catch-up.
    let slow = Fault::Delay(Duration::from_secs(1));
    s.world().arrange(Rule::new(slow).on(Call::Listen).times(1));
    s.bridge.spawn().await;
    assert_only_the_timely_reply_counts(s, &asks).await;
}

pub async fn the_deadline_passes_while_the_laptop_sleeps(s: &mut Scene) {
    let asks = three_that_expire(s).await;
    s.bridge.signal(Signal::STOP);
    s.stand_in.go_silent();
    reply_around_the_deadline(s, &asks).await;
    s.bridge.signal(Signal::CONT);
    assert_only_the_timely_reply_counts(s, &asks).await;
}

async fn three_that_expire(s: &Scene) -> [Value; 3] {
    let ask = async || s.ask(with(deploy("ops"), "timeout_seconds", SOON)).await.0;
    tokio::join!(ask(), ask(), ask()).into()
}

async fn reply_around_the_deadline(s: &Scene, asks: &[Value; 3]) {
    let [timely, late, _] = asks;
    s.say(&s.ana, &s.shared, &format!("{} 2", code(timely)));
    // Telegram's stamps are whole seconds.
    let last = asks.iter().map(deadline).max().expect("a deadline");
    tokio::time::sleep((last + Duration::from_secs(1)).since(now())).await;
    s.say(&s.ana, &s.shared, &format!("{} 2", code(late)));
}

async fn assert_only_the_timely_reply_counts(s: &Scene, [timely, late, silent]: &[Value; 3]) {
    s.assert_selected(timely, &["Production"]).await;
    s.closed(late, "expired", "Expired").await;
    s.closed(silent, "expired", "Expired").await;
}

async fn after_a_long_gap_a_chat_is_told_once(s: &mut Scene<InProcess>) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.ask(deploy("ops")).await;
    s.cancel(&s.ask(deploy("direct")).await.0).await;
    s.advance(3600);
    assert_eq!(s.shown("may have missed presses").await.chat, s.shared);
    s.restart_engine().await;
    s.insist(&s.ana, &card, "1. ").await;
    s.card(&ask, "Answered by Ana").await;
    s.drain(&s.shared).await;
    assert_eq!(s.count("may have missed presses"), 1);
}

pub async fn the_default_is_announced_and_is_no_answer(s: &mut Scene) {
    let (ask, card) = s
        .ask(json!({
            "question": "Deploy where?", "options": ["Staging", "Canary (Recommended)"],
            "timeout_seconds": SOON, "on_timeout": "recommended",
        }))
        .await;
    assert!(
        card.text.contains("option 2 is taken by default"),
        "{}",
        card.text
    );
    let ask = s.closed(&ask, "defaulted", "the default was taken").await;
    assert_eq!(
        ask["defaults"][0]["selected"],
        json!(["Canary (Recommended)"])
    );
    assert_eq!(
        (&ask["answers"], &ask["answered_by"]),
        (&json!([]), &json!([]))
    );
}

pub async fn a_card_that_was_never_sent_is_undeliverable_at_the_deadline(s: &mut Scene) {
    s.world().arrange(Rule::new(Fault::Down).on(Call::Post));
    let request = with(deploy("ops"), "on_timeout", "recommended");
    let ask = s.agent.ask(with(request, "timeout_seconds", SOON)).await;
    assert_eq!(
        troubled(&s.agent, &ask).await["deliveries"][0]["state"],
        "queued"
    );
    assert_eq!(s.agent.settled(&ask).await["status"], "undeliverable");
}
