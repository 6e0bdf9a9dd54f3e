//! Mentions, reminders, escalation and quiet hours, and the policy that `check` refuses.

use std::time::Duration;

use askbridge_testkit::{Api, Bridge, CY_TOKEN, Call, Fault, Platform, Rule, Team};
use serde_json::json;

use crate::BINARY;
use crate::scene::{Scene, deploy, now, sent, until, with, with_extra};

on_each_platform!(
    failed_deliveries_escalate_at_once,
    a_step_with_no_chat_calls_under_the_card
);
on_all_at_once!(
    a_kill_repeats_no_reminder_and_no_step,
    quiet_hours_silence_cards_and_hold_reminders
);

async fn a_kill_repeats_no_reminder_and_no_step(s: &mut Scene) {
    let (topic, boss) = (
        s.destination(&s.thread, true),
        s.destination(&s.shared, true),
    );
    s.bind(&format!(
        "to = [{topic}]\nmention = [\"bo\"]\nremind_every = \"15s\"\n\
         escalate = [{{ after = \"16s\", to = [{boss}], responders = [\"cy\"] }}]"
    ))
    .await;
    let (ask, card) = s.ask(with(deploy("extra"), "timeout_seconds", 0)).await;
    assert_eq!(card.notified, std::slice::from_ref(&s.bo.id));
    s.tap(&s.cy, &card, "1. ").await;
    s.told(&s.cy, "is for Ana, Bo").await;
    assert_eq!(
        s.bridge
            .api(CY_TOKEN)
            .get(&Api::path(&ask, ""))
            .await
            .status,
        404
    );

    s.bridge.kill().await;
    tokio::time::sleep(Duration::from_secs(17)).await;
    s.bridge.spawn().await;
    let reminder = s.shown("Reminder 1").await;
    assert_eq!(reminder.notified, [s.ana.id.clone(), s.bo.id.clone()]);
    assert_eq!(reminder.chat, card.chat);
    until(&s.agent, &ask, |ask| {
        ask["deliveries"][1]["state"] == "sent"
    })
    .await;
    s.drain(&s.thread).await;
    s.bridge.crash().await;

    let escalated = s.card(&ask, "For ").await;
    assert_eq!(
        (&escalated.chat, &escalated.notified),
        (&s.shared, &vec![s.cy.id.clone()])
    );
    s.tap(&s.cy, &escalated, "1. ").await;
    s.assert_selected(&ask, &["Staging"]).await;
    s.shown_times("Answered by Cy", 2).await;
    assert_eq!((s.count("Reminder 1"), s.count("Deploy where?")), (1, 2));
    assert_eq!(s.history(&ask, "escalated").await.len(), 1);
    assert_eq!(
        s.history(&ask, "reminded").await.len(),
        s.count("Reminder ")
    );
}

async fn failed_deliveries_escalate_at_once(s: &mut Scene) {
    s.bind("escalate = [{ after = \"10m\", to = [{ person = \"ana\" }] }]")
        .await;
    s.world()
        .arrange(Rule::new(Fault::Blocked).on(Call::Post).in_chat(&s.shared));
    let ask = s.agent.ask(deploy("extra")).await;
    until(&s.agent, &ask, |ask| {
        ask["deliveries"][1]["state"] == "sent"
    })
    .await;
    let card = s.card(&ask, "Deploy where?").await;
    assert!(card.chat.direct);
    s.tap(&s.ana, &card, "1. ").await;
    s.assert_selected(&ask, &["Staging"]).await;
    s.world().arrange(Rule::new(Fault::Blocked).on(Call::Post));
    let ask = s.agent.settled(&s.agent.ask(deploy("extra")).await).await;
    assert_eq!(
        (&ask["status"], &ask["deliveries"][1]["state"]),
        (&json!("undeliverable"), &json!("failed"))
    );
}

async fn a_step_with_no_chat_calls_under_the_card(s: &mut Scene) {
    s.bind("escalate = [{ after = \"3s\", responders = [\"cy\"] }]")
        .await;
    let (ask, card) = s.ask(deploy("extra")).await;
    let call = s.shown("more people may now answer").await;
    assert_eq!(call.notified, std::slice::from_ref(&s.cy.id));
    assert_eq!(
        call.reply_to.clone().or(call.chat.thread.clone()),
        Some(card.id.clone())
    );
    if s.name != "work" {
        s.reply(&s.cy, &call, "in a meeting, will look later");
        s.shown("Under a reminder").await;
    }
    s.reply(&s.cy, &card, "2");
    s.assert_selected(&ask, &["Production"]).await;
}

async fn quiet_hours_silence_cards_and_hold_reminders(s: &mut Scene) {
    let hour = now().seconds() / 3600;
    let (from, to) = ((hour - 1) % 24, (hour + 2) % 24);
    s.bind(&format!(
        "mention = [\"bo\"]\nremind_every = \"1s\"\nescalate = [{{ after = \"4s\", to = [{{ person = \"ana\" }}] }}]\n\
         quiet_hours = {{ from = \"{from}:00\", to = \"{to}:00\", zone = \"UTC\" }}"
    ))
    .await;
    let ask = s.agent.ask(deploy("extra")).await;
    s.shown_times("Deploy where?", 2).await;
    sent(&s.agent, &ask).await;
    for shown in s.world().messages() {
        assert!(
            shown.silent || (s.name == "work" && shown.notified.is_empty()),
            "{shown:?}"
        );
    }
    assert_eq!(
        (s.count("Reminder"), s.history(&ask, "reminded").await),
        (0, vec![])
    );
}

#[tokio::test]
async fn bad_policy_is_an_error_at_check() {
    let here = Platform::telegram().await;
    let to = format!("to = [{}]", here.destination(&here.shared, true));
    for (table, said) in [
        ("quorum = 3", "quorum cannot be reached"),
        (
            "responders = [\"ana\", \"tg:77\"]\nquorum = 2",
            "quorum cannot be reached",
        ),
        ("remind_every = \"15m\"", "remind_every would never come"),
        (
            "remind_every = \"never\"",
            "remind_every must be a duration",
        ),
        (
            "escalate = [{ after = \"1h\", responders = [\"cy\"] }]",
            "after would never come",
        ),
        ("escalate = [{ after = \"1m\" }]", "adds nothing"),
        (
            "escalate = [{ after = \"1m\", responders = [\"zed\"] }]",
            "names no person",
        ),
        (
            &format!("escalate = [{{ after = \"1m\", {to} }}]"),
            "repeats an earlier destination",
        ),
        (
            "escalate = [{ after = \"2m\", responders = [\"cy\"] }, { after = \"1m\", responders = [\"bo\"] }]",
            "later than the step before",
        ),
        (
            "quiet_hours = { from = \"22:00\", to = \"7:00\", zone = \"Berlin\" }",
            "must name a time zone",
        ),
        (
            "quiet_hours = { from = \"10pm\", to = \"7:00\", zone = \"UTC\" }",
            "must be a time of day",
        ),
        (
            "quiet_hours = { from = \"7:00\", to = \"07:00\", zone = \"UTC\" }",
            "would never end",
        ),
        ("mention = [\"anyone\"]", "not `anyone`"),
        ("responders = [\"tg:role:1\"]", "only Slack and Discord"),
        ("language = \"fr\"", "en, es, pt, de"),
    ] {
        let bridge = Bridge::prepare(
            BINARY,
            &with_extra(&Team::on(&here), &format!("{to}\n{table}")),
        );
        let output = bridge.command(&["check"]).output().await.unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && errors.contains(said),
            "{table}: {errors}"
        );
    }
}

#[tokio::test]
async fn a_direct_chat_gives_nobody_else_a_vote() {
    let table = "to = [{ person = \"ana\" }]\ninbox = false\nquorum = 2";
    let bridge = Bridge::prepare(
        BINARY,
        &with_extra(&Team::on(&Platform::telegram().await), table),
    );
    let output = bridge.command(&["check"]).output().await.unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("quorum cannot be reached"));
}
