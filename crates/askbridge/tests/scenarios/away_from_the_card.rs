//! Replies that are not under their card, or whose card can no longer be answered there.

use askbridge_testkit::{ANA_TOKEN, Api, Call, Fault, Platform, Rule, Say, Team};
use serde_json::json;

use crate::scene::{Scene, code, deploy, play, risky, with_extra};

on_each_platform!(
    a_code_that_was_sent_to_a_direct_chat_during_a_gap_counts,
    a_chat_that_left_the_binding_is_never_told_the_answer,
);

async fn a_code_that_was_sent_to_a_direct_chat_during_a_gap_counts(s: &mut Scene) {
    let (ask, _) = s.ask(risky("ops", 600)).await;
    s.bridge.kill().await;
    s.say(&s.ana, &s.direct, &format!("{} 2", code(&ask)));
    s.bridge.spawn().await;
    s.assert_selected(&ask, &["No"]).await;
}

async fn a_chat_that_left_the_binding_is_never_told_the_answer(s: &mut Scene) {
    s.bind("").await;
    let (ask, card) = s.ask(deploy("extra")).await;
    s.bridge.configure(&with_extra(&Team::on(&s.here), ""));
    s.card(&ask, "no longer gets this ask").await;
    let answer = json!({"answers": [{"text": "the secret lab"}]});
    s.bridge
        .api(ANA_TOKEN)
        .post(&Api::path(&ask, "/answer"), &answer)
        .await;
    s.stand_in.say(
        Say::new(&s.bo, &s.shared, "2")
            .quoting(&card)
            .with_file("log.txt", "x"),
    );
    s.shown(&format!("no longer gets #{}", code(&ask))).await;
    assert_eq!(s.count("secret lab"), 0);
}

#[tokio::test]
async fn on_telegram_an_armed_prompt_does_not_swallow_several_codes() {
    play(Platform::telegram().await, async |s: &mut Scene| {
        let ((first, card), (second, _)) = (s.ask(deploy("ops")).await, s.ask(deploy("ops")).await);
        s.type_into(
            &s.ana,
            &card,
            "Other…",
            &format!("{} 1\n{} 2", code(&first), code(&second)),
        )
        .await;
        s.assert_selected(&first, &["Staging"]).await;
        s.assert_selected(&second, &["Production"]).await;
    })
    .await;
}

#[tokio::test]
async fn on_slack_a_key_in_the_thread_of_a_list_gets_a_hint() {
    play(Platform::slack().await, async |s: &mut Scene| {
        let (ask, _) = s.ask(deploy("direct")).await;
        s.say(&s.ana, &s.direct, "whoami");
        s.reply(&s.ana, &s.shown("Your account is").await, "2");
        s.shown("not taken as an answer").await;
        s.assert_open(&ask).await;
    })
    .await;
}

#[tokio::test]
async fn a_failed_look_up_of_a_group_loses_no_reply() {
    play(Platform::slack().await, async |s: &mut Scene| {
        let group = s.stand_in.group(1, &[&s.cy]);
        s.bind(&format!("responders = [\"work:{group}\"]")).await;
        let (ask, card) = s.ask(risky("extra", 600)).await;
        s.world().arrange(Rule::new(Fault::Down).on(Call::Lookup));
        s.say(
            &s.cy,
            &s.stand_in.direct_chat(&s.cy),
            &format!("{} 2", code(&ask)),
        );
        s.shown("could not be checked").await;
        assert_eq!(s.history(&ask, "refused").await.len(), 1);

        s.bridge.kill().await;
        s.reply(&s.cy, &card, "2");
        s.world().heal();
        s.world()
            .arrange(Rule::new(Fault::Down).on(Call::Lookup).times(2));
        s.bridge.spawn().await;
        s.assert_selected(&ask, &["No"]).await;
    })
    .await;
}
