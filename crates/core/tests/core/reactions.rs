//! Reactions on a numbered card.

use std::collections::BTreeSet;
use std::time::Duration;

use askbridge_core::*;
use proptest::prelude::*;

use crate::scene::*;

const EMOJI: [&str; 4] = ["1️⃣", "2\u{20e3}", "3️⃣", "✅"];

/// Its second card is numbered, and offers reactions.
fn scene(questions: Vec<Question>) -> Scene {
    let mut scene = Scene::new(questions);
    scene.ask.deliveries[1].destination.buttons = true;
    scene
}

fn id(name: &str, turn: u32, emoji: usize) -> String {
    format!("{name}/{turn}/{emoji}")
}

fn react(scene: &mut Scene, name: &str, turn: u32, emoji: usize) -> Verdict {
    let act = Act::React(AddedReaction {
        id: id(name, turn, emoji),
        message: format!("m{turn}"),
        emoji: EMOJI[emoji].to_owned(),
        is_in_doubt: false,
    });
    scene.run(&on_card(name, 1, act)).verdict
}

fn retract(scene: &mut Scene, name: &str, turn: u32, emoji: usize) -> Verdict {
    let id = id(name, turn, emoji);
    scene.run(&on_card(name, 1, Act::Retract { id })).verdict
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn what_is_held_is_exactly_the_ticks_that_stand(
        taps in prop::collection::vec((prop::sample::select(&["ana", "bo", "cy"][..]), 0..4usize), 1..40),
    ) {
        let mut scene = scene(vec![question(&["a", "b", "c"], true)]);
        scene.ask.policy.undo = Duration::from_secs(60);
        let mut standing = BTreeSet::new();
        for (name, emoji) in taps {
            let was_held = scene.ask.held.is_some();
            if standing.insert((name, emoji)) {
                react(&mut scene, name, 0, emoji);
            } else {
                standing.remove(&(name, emoji));
                retract(&mut scene, name, 0, emoji);
            }
            let ticks_of = |name| (0..3).filter(|o| standing.contains(&(name, *o))).collect::<Vec<_>>();
            let held = scene.ask.held.as_ref().and_then(Held::response);
            if !was_held {
                let sends = emoji == 3 && name != "cy" && standing.contains(&(name, 3));
                let sent = Some(ticks_of(name)).filter(|ticks| sends && !ticks.is_empty());
                prop_assert_eq!(held.map(|held| held.answers[0].selected.clone()), sent);
            }
            if let Some(held) = held {
                let name = if held.actor.name == "ana" { "ana" } else { "bo" };
                let rests_on = held.answers[0].selected.iter().chain(&[3]);
                prop_assert!(rests_on.into_iter().all(|emoji| standing.contains(&(name, *emoji))));
            }
        }
    }
}

#[test]
fn a_reaction_counts_only_for_the_message_that_shows_the_present_question() {
    let mut scene = scene(vec![question(&["a", "b"], false); 2]);
    react(&mut scene, "ana", 0, 0);
    assert_eq!(
        react(&mut scene, "ana", 0, 1),
        Verdict::Refused(Refusal::EarlierQuestion)
    );
    scene.run(&scene.posted(1));
    retract(&mut scene, "ana", 0, 1);
    assert_eq!(scene.ask.deliveries[1].question(), 1);
    retract(&mut scene, "ana", 0, 0);
    assert_eq!(scene.ask.deliveries[1].question(), 0);
    assert_eq!(
        react(&mut scene, "ana", 1, 0),
        Verdict::Refused(Refusal::EarlierQuestion)
    );
    for turn in [2, 3] {
        scene.run(&scene.posted(1));
        react(&mut scene, "ana", turn, 1);
    }
    assert_eq!(scene.ask.answers(), [chosen(&[1]), chosen(&[1])]);
}

#[test]
fn taking_a_reaction_back_undoes_a_vote_that_waits_behind_a_veto() {
    let mut scene = scene(vec![question(&["a", "b"], false)]);
    (scene.ask.policy.quorum, scene.ask.policy.undo) = (2, Duration::from_secs(60));
    for name in ["ana", "bo"] {
        let person = Person {
            name: name.into(),
            accounts: Vec::from_iter(in_chat(name).account),
            admin: false,
        };
        scene.directory.people.insert(name.into(), person);
    }
    react(&mut scene, "ana", 0, 0);
    assert_eq!(react(&mut scene, "bo", 0, 0), Verdict::Held);
    assert_eq!(scene.act("ana", press(0, Action::Dismiss)), Verdict::Held);
    assert_eq!(retract(&mut scene, "bo", 0, 0), Verdict::Undone);
    scene.act("ana", press(0, Action::Undo));
    assert!(scene.ask.is_open() && scene.ask.held.is_none());
}

#[test]
fn a_tick_that_stands_keeps_the_default_away() {
    for (is_retracted, status) in [(false, Status::Expired), (true, Status::Defaulted)] {
        let mut scene = scene(vec![question(&["a", "b"], true)]);
        scene.ask.request.on_timeout = OnTimeout::Recommended;
        react(&mut scene, "ana", 0, 1);
        if is_retracted {
            retract(&mut scene, "ana", 0, 1);
        }
        scene.now = DEADLINE;
        scene.expire();
        assert_eq!(scene.ask.status(), status);
    }
}
