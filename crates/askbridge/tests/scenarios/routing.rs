//! Groups, directed asks, direct chats and shared threads.

use askbridge_testkit::{Api, BO_TOKEN, Call, Fault, Platform, Rule, Say};
use serde_json::json;

use crate::scene::{Scene, code, deploy, play, with};

on_each_platform!(
    a_press_can_overtake_the_post_to_a_person,
    a_directed_ask_is_theirs_alone,
    asks_of_one_context_share_a_thread
);

#[tokio::test]
async fn a_slack_user_group_answers() {
    play(Platform::slack().await, a_group_is_checked_at_each_press).await;
}

#[tokio::test]
async fn a_discord_role_answers() {
    play(
        Platform::lenient_discord().await,
        a_group_is_checked_at_each_press,
    )
    .await;
}

async fn a_group_is_checked_at_each_press(s: &mut Scene) {
    let member = s.stand_in.user(9, "Dee");
    let group = s.stand_in.group(1, &[&member, &s.cy]);
    s.bind(&format!(
        "responders = [\"{0}:{group}\"]\nmention = [\"{0}:{group}\"]",
        s.name
    ))
    .await;
    let (ask, card) = s.ask(deploy("extra")).await;
    assert_eq!(card.notified, [group]);
    s.say(&s.bo, &s.shared, "lunch?");
    s.drain(&s.shared).await;
    assert_eq!(s.calls(Call::Lookup), 0);

    s.stand_in.group(1, &[&member]);
    s.tap(&s.cy, &card, "1. ").await;
    s.told(&s.cy, "not a responder").await;
    s.world().arrange(Rule::new(Fault::Down).on(Call::Lookup));
    s.tap(&member, &card, "1. ").await;
    s.told(&member, "could not be checked").await;
    s.assert_open(&ask).await;
    s.world().heal();
    s.say(&member, &s.stand_in.direct_chat(&member), "pending");
    s.shown(&format!("Waiting on you: 1\n#{}", code(&ask)))
        .await;
    s.reply(&member, &card, "2");
    s.assert_selected(&ask, &["Production"]).await;
}

async fn a_directed_ask_is_theirs_alone(s: &mut Scene) {
    s.stand_in.direct_chat(&s.bo);
    let shared = s.destination(&s.shared, true);
    s.bind(&format!(
        "to = [{{ person = \"bo\" }}, {{ person = \"ana\" }}, {shared}]"
    ))
    .await;
    let (ask, _) = s.ask(with(deploy("extra"), "to", "Ana")).await;
    assert_eq!((&ask["to"], s.count("Deploy where?")), (&json!(["ana"]), 2));
    let card = s.card(&ask, "For ").await;
    assert_eq!(card.notified, std::slice::from_ref(&s.ana.id));
    s.tap(&s.bo, &card, "1. ").await;
    s.told(&s.bo, "is for Ana, so nothing changed").await;
    let answer = json!({"answers": [{"selected": ["Staging"]}]});
    assert_eq!(
        s.bridge
            .api(BO_TOKEN)
            .post(&Api::path(&ask, "/answer"), &answer)
            .await
            .status,
        403
    );
    s.say(&s.ana, &s.direct, "2");
    s.assert_selected(&ask, &["Production"]).await;
}

async fn asks_of_one_context_share_a_thread(s: &mut Scene) {
    s.bind("thread_by_context = true").await;
    let in_run = |run: &str| with(deploy("extra"), "context", run);
    let (first, root) = s.ask(in_run("run-1")).await;
    let (_, other) = s.ask(in_run("run-2")).await;
    let (second, card) = s.ask(in_run("run-1")).await;
    assert_eq!(other.reply_to.or(other.chat.thread), None);
    assert_eq!(
        card.reply_to.clone().or(card.chat.thread.clone()),
        Some(root.id.clone())
    );
    if s.name == "work" {
        s.stand_in
            .say(Say::new(&s.ana, &s.shared, "1").in_thread_of(&root));
        s.shown("not taken as an answer").await;
    }
    s.say(&s.ana, &card.chat, &format!("{} 2", code(&second)));
    s.assert_selected(&second, &["Production"]).await;
    s.assert_open(&first).await;
}

async fn a_press_can_overtake_the_post_to_a_person(s: &mut Scene) {
    s.bind("to = [{ person = \"ana\" }]").await;
    for _ in 0..10 {
        let ask = s.agent.ask(deploy("extra")).await;
        s.tap(&s.ana, &s.card(&ask, "Deploy where?").await, "1. ")
            .await;
        s.assert_selected(&ask, &["Staging"]).await;
    }
}
