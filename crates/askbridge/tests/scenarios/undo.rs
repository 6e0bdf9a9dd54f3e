//! Answers that are held, so that their writers can undo them.

use askbridge_testkit::{ANA_TOKEN, Api, BO_TOKEN, Call, Fault, Rule, Say};
use serde_json::json;

use crate::scene::{SOON, Scene, code, deploy, risky, until, with};

on_each_platform!(
    an_undone_answer_never_reaches_the_agent: buttons,
    cancelling_discards_what_is_held,
    a_bare_undo_counts_beside_other_asks,
    a_veto_wins_over_the_held_vote,
    a_vote_keeps_its_file_when_it_is_repeated,
);
on_all_at_once!(
    a_held_answer_survives_a_kill_and_beats_the_deadline,
    an_undo_that_was_typed_while_the_bridge_was_down_counts,
    an_undo_takes_back_a_reply_whose_file_is_on_its_way,
);

async fn an_undone_answer_never_reaches_the_agent(s: &mut Scene) {
    s.bind("undo = \"5m\"").await;
    let (ask, card) = s.ask(with(deploy("extra"), "undo_seconds", 1)).await;
    s.reply(&s.ana, &card, "answer: the secret lab");
    let held = s.card(&ask, "Ana has answered").await;
    assert!(held.text.contains("the secret lab") && held.text.contains("300 s"));
    s.tap(&s.bo, &card, "1. ").await;
    s.told(&s.bo, "only they can undo").await;
    let answer = json!({"answers": [{"selected": ["Staging"]}]});
    let refused = s
        .bridge
        .api(BO_TOKEN)
        .post(&Api::path(&ask, "/answer"), &answer)
        .await;
    assert_eq!(refused.body["code"], "held");
    s.tap(&s.bo, &held, "Undo").await;
    let seen = s.agent.reload(&ask).await;
    assert!(seen["held_until"].is_string() && seen["status"] == "pending");

    s.tap(&s.ana, &held, "Undo").await;
    s.card(&ask, "Answer by").await;
    // What a program sends is never held.
    let answered = s
        .bridge
        .api(ANA_TOKEN)
        .post(&Api::path(&ask, "/answer"), &answer)
        .await;
    assert_eq!(answered.body["status"], "answered");
    let history = s.agent.get(&Api::path(&ask, "/history")).await.body;
    assert!(!format!("{seen}{history}{}{}", refused.body, answered.body).contains("secret lab"));
    assert_eq!(s.history(&ask, "undone").await[0]["person"], "ana");
}

async fn cancelling_discards_what_is_held(s: &mut Scene) {
    let (ask, card) = s.ask(with(deploy("ops"), "undo_seconds", 300)).await;
    s.tap(&s.bo, &card, "2. ").await;
    let cancel = Api::path(&ask, "/cancel");
    assert_eq!(
        s.bridge
            .api(BO_TOKEN)
            .post(&cancel, &json!({}))
            .await
            .status,
        403
    );
    assert_eq!(
        s.bridge
            .api(ANA_TOKEN)
            .post(&cancel, &json!({}))
            .await
            .status,
        200
    );
    let ask = s.closed(&ask, "cancelled", "Cancelled by Ana").await;
    assert_eq!(ask["answers"], json!([]));
    s.shown("Bo, what you gave for").await;
}

async fn a_veto_wins_over_the_held_vote(s: &mut Scene) {
    s.bind("quorum = 2\nundo = \"5m\"").await;
    let (ask, card) = s.ask(deploy("extra")).await;
    s.tap(&s.ana, &card, "2. ").await;
    s.tap(&s.bo, &card, "2. ").await;
    s.card(&ask, "Bo has answered").await;
    assert_eq!(
        s.agent.reload(&ask).await["votes"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    s.reply(&s.ana, &card, "dismiss");
    s.card(&ask, "Ana has dismissed").await;
    s.reply(&s.ana, &card, "undo");
    s.card(&ask, "Bo has answered").await;
    let vetoed = s
        .bridge
        .api(ANA_TOKEN)
        .post(&Api::path(&ask, "/dismiss"), &json!({}))
        .await;
    assert_eq!(vetoed.body["status"], "dismissed");
    s.card(&ask, "What Bo gave was not sent").await;
}

async fn a_held_answer_survives_a_kill_and_beats_the_deadline(s: &mut Scene) {
    let (ask, card) = s
        .ask(with(risky("ops", SOON), "undo_seconds", SOON + 2))
        .await;
    s.tap(&s.ana, &card, "2. ").await;
    s.bridge.crash().await;
    s.assert_selected(&ask, &["No"]).await;
    assert!(s.agent.reload(&ask).await["receipt"].is_string());
}

async fn an_undo_that_was_typed_while_the_bridge_was_down_counts(s: &mut Scene) {
    let (ask, card) = s.ask(with(deploy("direct"), "undo_seconds", 4)).await;
    s.tap(&s.ana, &card, "2. ").await;
    s.bridge.kill().await;
    s.say(&s.ana, &s.direct, "undo");
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    s.bridge.spawn().await;
    let ask = until(&s.agent, &ask, |ask| ask["held_until"].is_null()).await;
    assert_eq!(ask["status"], "pending");

    let (ask, _) = s.ask(with(deploy("ops"), "undo_seconds", 4)).await;
    s.say(&s.ana, &s.direct, &format!("{} 2", code(&ask)));
    until(&s.agent, &ask, |ask| ask["held_until"].is_string()).await;
    s.bridge.kill().await;
    s.say(&s.ana, &s.direct, &format!("{} undo", code(&ask)));
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    s.bridge.spawn().await;
    let ask = until(&s.agent, &ask, |ask| ask["held_until"].is_null()).await;
    assert_eq!(ask["status"], "pending");
}

async fn an_undo_takes_back_a_reply_whose_file_is_on_its_way(s: &mut Scene) {
    let (ask, _) = s.ask(with(deploy("direct"), "allow_files", true)).await;
    let slow = std::time::Duration::from_secs(8);
    s.world()
        .arrange(Rule::new(Fault::Delay(slow)).on(Call::Download).times(1));
    s.stand_in
        .say(Say::new(&s.ana, &s.direct, "2").with_file("log.txt", "x"));
    s.say(&s.ana, &s.direct, "undo");
    s.shown("Undone.").await;
    tokio::time::sleep(slow + slow / 4).await;
    s.assert_open(&ask).await;
}

async fn a_vote_keeps_its_file_when_it_is_repeated(s: &mut Scene) {
    s.bind("quorum = 2").await;
    let (ask, card) = s.ask(with(deploy("extra"), "allow_files", true)).await;
    s.stand_in.say(
        Say::new(&s.ana, &s.shared, "2")
            .quoting(&card)
            .with_file("log.txt", "x"),
    );
    s.shown("Your vote on").await;
    s.tap(&s.ana, &card, "2. ").await;
    s.tap(&s.bo, &card, "2. ").await;
    assert_eq!(
        s.answers(&ask).await[0]["attachments"][0]["name"],
        "log.txt"
    );
}

async fn a_bare_undo_counts_beside_other_asks(s: &mut Scene) {
    s.ask(deploy("direct")).await;
    let (ask, card) = s.ask(with(deploy("direct"), "undo_seconds", 300)).await;
    s.tap(&s.ana, &card, "2. ").await;
    s.say(&s.ana, &s.direct, "undo");
    s.shown(&format!("Nothing of yours was sent for #{}", code(&ask)))
        .await;
}
