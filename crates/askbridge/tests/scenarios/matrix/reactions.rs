//! Answering by reaction.

use std::time::Duration;

use askbridge_testkit::matrix::Synapse;
use askbridge_testkit::{Platform, Team, eventually};
use serde_json::json;

use super::{DONE, ONE, THREE, TWO, paced};
use crate::drafts::firsts;
use crate::scene::{SOON, Scene, checks, deadline, deploy, now, risky, three_questions, with};

on_synapse!(
    a_reaction_answers,
    a_reply_and_a_reaction_made_while_the_bridge_is_down_are_read,
    a_timely_reaction_beats_the_default,
    one_ask_on_matrix_and_telegram_closes_in_both,
    only_cards_whose_every_key_has_an_emoji_get_reactions,
    a_reaction_to_an_earlier_question_never_answers_a_later_one,
    done_sends_exactly_the_ticks_that_stand,
    done_is_refused_if_a_tick_beside_it_was_never_read,
    a_reaction_to_the_edit_of_a_card_counts,
    taking_a_reaction_back_undoes_a_held_answer,
    taking_a_reaction_back_withdraws_a_vote,
    other_reactions_and_other_people_change_nothing,
    synapses_own_rate_limit_delays_cards_and_loses_none,
);

async fn a_reaction_answers(s: &mut Scene, mx: &Synapse) {
    for binding in ["ops", "thread", "direct"] {
        let (ask, card) = s.ask(deploy(binding)).await;
        eventually("the reactions", || {
            (mx.offered(&card) == [ONE, TWO]).then_some(())
        })
        .await;
        mx.react(&s.ana, &card, TWO);
        let ask = s.closed(&ask, "answered", "Answered by Ana").await;
        assert_eq!(ask["answers"][0]["selected"], json!(["Production"]));
        let account = s.account(&s.ana);
        let ana = json!([{"person": "ana", "account": account, "name": "Ana", "via": "button"}]);
        assert_eq!(ask["answered_by"], ana);
        let late = async { mx.retract(&s.ana, &card, TWO) };
        s.says_after("already answered by Ana", late).await;
    }
}

async fn a_reply_and_a_reaction_made_while_the_bridge_is_down_are_read(
    s: &mut Scene,
    mx: &Synapse,
) {
    let (first, first_card) = s.ask(deploy("ops")).await;
    let (second, second_card) = s.ask(deploy("ops")).await;
    let (third, third_card) = s.ask(deploy("ops")).await;
    s.bridge.kill().await;
    s.reply(&s.bo, &first_card, "1");
    mx.react(&s.ana, &second_card, TWO);
    mx.react(&s.ana, &third_card, ONE);
    mx.retract(&s.ana, &third_card, ONE);
    s.revive().await;
    s.assert_selected(&first, &["Staging"]).await;
    s.assert_selected(&second, &["Production"]).await;
    s.assert_open(&third).await;
}

async fn a_timely_reaction_beats_the_default(s: &mut Scene, mx: &Synapse) {
    let (timely, card) = s.ask(risky("ops", SOON)).await;
    let (late, late_card) = s.ask(risky("ops", SOON)).await;
    s.bridge.kill().await;
    mx.react(&s.ana, &card, TWO);
    tokio::time::sleep(deadline(&late).since(now()) + Duration::from_secs(2)).await;
    mx.react(&s.ana, &late_card, ONE);
    s.revive().await;
    s.assert_selected(&timely, &["No"]).await;
    s.closed(&late, "expired", "Expired").await;
    let (silent, _) = s.ask(risky("ops", 3)).await;
    s.closed(&silent, "defaulted", "default was taken").await;
}

async fn one_ask_on_matrix_and_telegram_closes_in_both(s: &mut Scene, _: &Synapse) {
    let platforms = vec![s.here.clone(), Platform::telegram().await];
    let team = Team { platforms };
    s.bridge.configure(&paced(&team.config()));
    s.bridge.crash().await;
    for here in &team.platforms {
        let (ask, _) = s.ask(deploy("ops")).await;
        here.press(&here.bo, &here.card(&ask, "").await, "1.").await;
        let ask = s.agent.settled(&ask).await;
        assert_eq!(ask["answered_by"][0]["account"], here.account(&here.bo));
        for platform in &team.platforms {
            assert_eq!(platform.card(&ask, "Answered by Bo").await.controls, []);
        }
    }
}

async fn only_cards_whose_every_key_has_an_emoji_get_reactions(s: &mut Scene, mx: &Synapse) {
    let labels = |count: usize| {
        ('a'..)
            .take(count)
            .map(|c| format!("Host {c}"))
            .collect::<Vec<_>>()
    };
    let without = [
        with(deploy("ops"), "options", labels(11)),
        with(deploy("ops"), "options", ["2 hours", "1 day"]),
        deploy("ops_text"),
    ];
    let mut cards = Vec::new();
    for request in without {
        cards.push(s.ask(request).await);
    }
    let (ask, ten) = s.ask(with(deploy("ops"), "options", labels(10))).await;
    eventually("ten reactions", || {
        (mx.offered(&ten).len() == 10).then_some(())
    })
    .await;
    for (ask, card) in cards {
        assert!(mx.offered(&card).is_empty() && !card.text.contains("Tap"));
        s.says_after("chooses nothing", async { mx.react(&s.ana, &card, ONE) })
            .await;
        s.assert_open(&ask).await;
    }
    mx.react(&s.ana, &ten, "🔟");
    s.assert_selected(&ask, &["Host j"]).await;
}

async fn a_reaction_to_an_earlier_question_never_answers_a_later_one(s: &mut Scene, mx: &Synapse) {
    let (ask, first) = s.ask(three_questions("ops")).await;
    mx.react(&s.ana, &first, ONE);
    mx.react(&s.ana, &first, TWO);
    s.shown("That is an earlier question").await;
    let second = s.card(&ask, "question 2 of 3").await;
    mx.react(&s.ana, &second, TWO);
    s.card(&ask, "question 3 of 3").await;

    // Taking an answer back has its question asked again.
    let retract = async { mx.retract(&s.ana, &second, TWO) };
    s.card(&ask, "Moved on").await;
    eventually("both have moved on", || {
        (s.count("Moved on") == 2).then_some(())
    })
    .await;
    s.says_after("question 2 of 3", retract).await;
    eventually("three have moved on", || {
        (s.count("Moved on") == 3).then_some(())
    })
    .await;
    mx.react(&s.ana, &s.card(&ask, "question 2 of 3").await, ONE);
    mx.react(&s.ana, &s.card(&ask, "question 3 of 3").await, TWO);
    assert_eq!(firsts(&s.answers(&ask).await), ["Staging", "Now", "Sales"]);
}

async fn done_sends_exactly_the_ticks_that_stand(s: &mut Scene, mx: &Synapse) {
    let (ask, card) = s.ask(checks("ops")).await;
    let all = [ONE, TWO, THREE, DONE];
    eventually("the reactions", || (mx.offered(&card) == all).then_some(())).await;
    mx.react(&s.bo, &card, TWO);
    mx.react(&s.ana, &card, DONE);
    s.shown("Ana: Not taken").await;
    mx.retract(&s.ana, &card, DONE);
    for emoji in [THREE, TWO, ONE] {
        mx.react(&s.ana, &card, emoji);
    }
    s.shown("Ana: Tap any others").await;
    s.bridge.crash().await;
    mx.retract(&s.ana, &card, TWO);
    mx.react(&s.ana, &card, DONE);
    s.assert_selected(&ask, &["Lint", "Fuzz"]).await;
    assert_eq!(s.count("Ana: Tap any others"), 1);
}

async fn done_is_refused_if_a_tick_beside_it_was_never_read(s: &mut Scene, mx: &Synapse) {
    let (ask, card) = s.ask(checks("ops")).await;
    s.bridge.kill().await;
    for emoji in [ONE, TWO, DONE] {
        mx.react(&s.ana, &card, emoji);
    }
    mx.retract(&s.ana, &card, TWO);
    mx.react(&s.ana, &card, THREE);
    s.revive().await;
    s.shown("remove your ✅").await;
    s.tap(&s.ana, &card, "Done").await;
    s.assert_selected(&ask, &["Lint", "Fuzz"]).await;
}

async fn a_reaction_to_the_edit_of_a_card_counts(s: &mut Scene, mx: &Synapse) {
    s.bind("quorum = 2").await;
    let (ask, mut card) = s.ask(deploy("extra")).await;
    mx.react(&s.ana, &card, TWO);
    s.card(&ask, "1 of 2 (Ana)").await;
    let mut events = mx.bot().history(&s.shared.id).into_iter();
    let edit = events.rfind(|event| event["content"]["m.new_content"].is_object());
    card.id = edit.unwrap()["event_id"].as_str().unwrap().to_owned();
    mx.react(&s.bo, &card, TWO);
    s.assert_selected(&ask, &["Production"]).await;
}

async fn taking_a_reaction_back_undoes_a_held_answer(s: &mut Scene, mx: &Synapse) {
    s.bind("undo = \"6s\"").await;
    let (ask, card) = s.ask(deploy("extra")).await;
    for is_down in [false, true] {
        s.says_after("Ana has answered", async { mx.react(&s.ana, &card, TWO) })
            .await;
        if is_down {
            s.bridge.kill().await;
        }
        mx.retract(&s.ana, &card, TWO);
        if is_down {
            tokio::time::sleep(Duration::from_secs(7)).await;
            s.revive().await;
        }
        s.shown_times("Undone", 1 + usize::from(is_down)).await;
        s.card(&ask, "Tap a number").await;
    }
    let id = mx.react(&s.ana, &card, ONE);
    s.card(&ask, "Ana has answered").await;
    mx.moderator.redact(&s.shared.id, &id);
    s.assert_selected(&ask, &["Staging"]).await;
}

async fn taking_a_reaction_back_withdraws_a_vote(s: &mut Scene, mx: &Synapse) {
    s.bind("quorum = 2").await;
    let (ask, card) = s.ask(deploy("extra")).await;
    mx.react(&s.ana, &card, ONE);
    s.shown("Ana: Your vote").await;
    mx.retract(&s.ana, &card, ONE);
    mx.react(&s.bo, &card, ONE);
    s.card(&ask, "1 of 2 (Bo)").await;
    mx.react(&s.bo, &card, TWO);
    mx.retract(&s.bo, &card, TWO);
    s.told(&s.bo, "counts only if you remove it and add it again")
        .await;
    mx.react(&s.bo, &card, TWO);
    mx.retract(&s.bo, &card, ONE);
    mx.react(&s.ana, &card, TWO);
    s.assert_selected(&ask, &["Production"]).await;
}

async fn other_reactions_and_other_people_change_nothing(s: &mut Scene, mx: &Synapse) {
    let (ask, card) = s.ask(deploy("ops")).await;
    for (user, emoji) in [(&s.cy, "👍"), (&s.cy, ONE), (&s.ana, "👍"), (&s.ana, "🎉")] {
        mx.react(user, &card, emoji);
    }
    s.drain(&s.shared).await;
    s.assert_open(&ask).await;
    assert_eq!(
        (s.count("not a responder"), s.count("chooses nothing")),
        (1, 1)
    );
    assert_eq!(s.world().messages().len(), 4);
}

async fn synapses_own_rate_limit_delays_cards_and_loses_none(s: &mut Scene, mx: &Synapse) {
    mx.bot().set_exempt(false);
    let mut asks = Vec::new();
    for _ in 0..4 {
        asks.push(s.ask(deploy("ops")).await);
    }
    for (ask, card) in &asks {
        mx.react(&s.ana, card, ONE);
        s.assert_selected(ask, &["Staging"]).await;
    }
    assert!(s.bridge.log().contains("rate limited"));
    assert_eq!(s.world().messages().len(), asks.len());
}
