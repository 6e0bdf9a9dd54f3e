//! Agents that share a chat take turns in it.

use std::time::Duration;

use askbridge_testkit::{Call, Fault, OTHER_AGENT_TOKEN, Rule};

use crate::scene::{Scene, code, deploy, sent, with};

on_each_platform!(
    one_agents_backlog_holds_up_no_other,
    a_long_card_is_never_parted_by_another_agents,
    cards_that_close_together_are_each_edited_once
);

async fn one_agents_backlog_holds_up_no_other(s: &mut Scene) {
    let slow = Fault::Delay(Duration::from_millis(300));
    s.world().arrange(Rule::new(slow).on(Call::Post));
    futures::future::join_all((0..100).map(|_| s.agent.ask(deploy("ops")))).await;
    let other = s.bridge.api(OTHER_AGENT_TOKEN);
    let ask = other.ask(deploy("ops")).await;
    let before = s.count("deployer asks");
    let card = s.card(&ask, "").await;
    let place = s
        .world()
        .messages()
        .iter()
        .position(|shown| shown.id == card.id);
    assert!(
        place <= Some(before + 2),
        "it came at {place:?}, and was asked at {before}"
    );
}

async fn a_long_card_is_never_parted_by_another_agents(s: &mut Scene) {
    let slow = Fault::Delay(Duration::from_millis(100));
    s.world().arrange(Rule::new(slow).on(Call::Post));
    let long = with(
        deploy("ops"),
        "details",
        "A line of the plan.\n\n".repeat(900),
    );
    let other = s.bridge.api(OTHER_AGENT_TOKEN);
    let asks = tokio::join!(s.agent.ask(long.clone()), other.ask(long));
    tokio::join!(sent(&s.agent, &asks.0), sent(&other, &asks.1));
    let heading = format!("#{} ", code(&asks.0));
    let mut owners: Vec<bool> = s
        .world()
        .messages()
        .iter()
        .map(|shown| shown.text.starts_with(&heading))
        .collect();
    assert!(owners.len() > 2);
    owners.dedup();
    assert_eq!(owners.len(), 2);
}

async fn cards_that_close_together_are_each_edited_once(s: &mut Scene) {
    let asks = futures::future::join_all((0..20).map(|_| s.ask(deploy("ops")))).await;
    futures::future::join_all(asks.iter().map(|(ask, _)| s.cancel(ask))).await;
    s.shown_times("Cancelled by the agent", asks.len()).await;
    s.drain(&s.shared).await;
    assert_eq!(s.calls(Call::Edit), asks.len());
}
