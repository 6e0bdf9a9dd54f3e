//! Handing an ask over, dismissing it for everyone, and the delay before its cards.

use askbridge_testkit::{ANA_TOKEN, Api, BO_TOKEN, eventually};
use serde_json::json;

use crate::scene::{Scene, deploy, sent, with};

on_each_platform!(
    a_hand_over_widens_the_ask_and_sends_a_card: buttons,
    in_a_shared_chat_a_dismissal_needs_its_reason: buttons,
    a_delayed_ask_that_is_answered_posts_nothing,
);

async fn a_hand_over_widens_the_ask_and_sends_a_card(s: &mut Scene) {
    let bos_chat = s.stand_in.direct_chat(&s.bo);
    let prefix = if s.name == "dc" { "user:" } else { "" };
    let direct = format!(
        "{{ connection = {:?}, chat = \"{prefix}{}\" }}",
        s.name, s.bo.id
    );
    s.bind(&format!(
        "to = [{}, {direct}]",
        s.destination(&s.shared, true)
    ))
    .await;
    let (ask, card) = s.ask(with(deploy("extra"), "to", json!(["ana"]))).await;
    let assign = Api::path(&ask, "/assign");
    assert_eq!(
        s.bridge
            .api(BO_TOKEN)
            .post(&assign, &json!({"to": ["bo"]}))
            .await
            .status,
        403
    );
    let refused = s
        .bridge
        .api(ANA_TOKEN)
        .post(&assign, &json!({"to": ["bo", "cy"]}))
        .await;
    assert_eq!(refused.body["errors"][0]["pointer"], "/to/1");

    s.tap(&s.ana, &card, "Hand over…").await;
    let offered = eventually("Bo is offered", || {
        s.world().find(|m| m.control("To Bo").is_some())
    })
    .await;
    assert!(offered.control("To Ana").is_none());
    s.tap(&s.ana, &offered, "To Bo").await;
    assert_eq!(
        s.shown("Ana handed").await.notified,
        std::slice::from_ref(&s.bo.id)
    );
    let his = s.card(&ask, "Handed over by Ana").await;
    assert_eq!(his.chat.id, bos_chat.id);
    s.tap(&s.bo, &his, "1. ").await;
    s.assert_selected(&ask, &["Staging"]).await;
    let entry = &s.history(&ask, "assigned").await[0];
    assert_eq!(
        (&entry["person"], &entry["to"]),
        (&json!("ana"), &json!(["bo"]))
    );

    let (ask, card) = s.ask(with(deploy("ops_text"), "to", json!(["ana"]))).await;
    s.reply(&s.ana, &card, "hand over: Cy");
    s.shown("can be handed over to: bo").await;
    s.reply(&s.ana, &card, "Hand over to: Bo");
    s.shown_times("Ana handed", 2).await;
    s.reply(&s.bo, &card, "2");
    s.assert_selected(&ask, &["Production"]).await;
}

async fn in_a_shared_chat_a_dismissal_needs_its_reason(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    if s.is_telegram() {
        s.type_into(&s.ana, &card, "Dismiss", "2").await;
        s.shown("That reads as an answer").await;
    }
    s.tap(&s.bo, &card, "Dismiss").await;
    let said = || {
        s.world()
            .find(|m| m.text.contains("for everyone"))
            .map(|m| m.text)
    };
    let form = || {
        s.world()
            .take_form(&s.bo.id)
            .map(|form| form.raw.to_string())
    };
    assert!(
        eventually("a warning", || form().or_else(said))
            .await
            .contains("for everyone")
    );
    s.assert_open(&ask).await;
    s.type_into(&s.ana, &card, "Dismiss", "frozen until Monday")
        .await;
    assert_eq!(
        s.closed(&ask, "dismissed", "Dismissed by Ana").await["reason"],
        "frozen until Monday"
    );

    let (ask, card) = s.ask(deploy("direct")).await;
    s.tap(&s.ana, &card, "Dismiss").await;
    s.closed(&ask, "dismissed", "Dismissed by Ana").await;
}

async fn a_delayed_ask_that_is_answered_posts_nothing(s: &mut Scene) {
    s.bind("delay = \"10m\"").await;
    let too_long = with(
        with(deploy("extra"), "delay_seconds", 60),
        "timeout_seconds",
        60,
    );
    assert_eq!(
        s.agent.post("/v1/asks", &too_long).await.body["errors"][0]["pointer"],
        "/delay_seconds"
    );
    let at_the_desk = s.agent.ask(deploy("extra")).await;
    let answer = json!({"answers": [{"selected": ["Staging"]}]});
    assert_eq!(
        s.bridge
            .api(ANA_TOKEN)
            .post(&Api::path(&at_the_desk, "/answer"), &answer)
            .await
            .status,
        200
    );

    let brief = s.agent.ask(with(deploy("extra"), "delay_seconds", 1)).await;
    s.bridge.crash().await;
    sent(&s.agent, &brief).await;
    let called_for = s.agent.ask(deploy("extra")).await;
    assert!(called_for["delayed_until"].is_string());
    s.agent
        .post(&Api::path(&called_for, "/deliver"), &json!({}))
        .await;
    sent(&s.agent, &called_for).await;
    assert_eq!(s.count("Deploy where?"), 2);
}
