//! Votes, revocation and timers in any order, against a plain model.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use askbridge_core::*;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::scene::*;
use crate::seeded;

const PEOPLE: [&str; 5] = ["ana", "bo", "cy", "di", "ed"];
const REMIND: i64 = 150_000;
const STEPS: [i64; 2] = [200_000, 500_000];

/// Ana, Bo and Cy may answer at once. The first step adds a card and Di, and the second Ed.
pub fn team(quorum: usize) -> Scene {
    let mut scene = Scene::new(vec![question(&["yes", "no", "later"], false)]);
    let named = |names: &[&str]| {
        names
            .iter()
            .map(|n| Responder::Person((*n).into()))
            .collect()
    };
    let to = Destination {
        chat: "2".into(),
        ..scene.ask.deliveries[0].destination.clone()
    };
    let step = |index: usize, to| Escalation {
        after: Duration::from_millis(STEPS[index] as u64),
        to,
        responders: named(&PEOPLE[3 + index..4 + index]),
    };
    scene.ask.policy = Policy {
        responders: named(&PEOPLE[..3]),
        quorum,
        remind_every: Some(Duration::from_millis(REMIND as u64)),
        escalate: vec![step(0, vec![to.clone()]), step(1, vec![])],
        ..Policy::default()
    };
    scene.ask.chase.reserve = [vec![Delivery::new(to, Place::chat("2"), false)], vec![]].into();
    scene.ask.request.questions[0].allow_other = quorum == 1;
    scene.directory.bindings.get_mut("ops").unwrap().policy = scene.ask.policy.clone();
    PEOPLE.iter().for_each(|name| enrol(&mut scene, name));
    scene
}

fn enrol(scene: &mut Scene, name: &str) {
    let accounts = Vec::from_iter(in_chat(name).account);
    let person = Person {
        name: name.into(),
        accounts,
        admin: false,
    };
    scene.directory.people.insert(name.into(), person);
}

fn vote(name: &str, option: usize, by_button: bool) -> Command {
    if by_button {
        on_card(
            name,
            0,
            press(
                0,
                Action::Choose {
                    option,
                    noted: false,
                },
            ),
        )
    } else {
        Command::Answer {
            actor: by_token(name),
            via: Via::Api,
            answers: vec![chosen(&[option])],
        }
    }
}

#[derive(Default)]
struct Model {
    votes: BTreeMap<&'static str, usize>,
    revoked: BTreeSet<&'static str>,
    reminded_at: i64,
    steps: usize,
    next_step_at: i64,
    status: Option<Status>,
}

fn step(
    scene: &mut Scene,
    model: &mut Model,
    (kind, who, option, wait): (usize, usize, usize, i64),
) {
    scene.now += wait;
    // A press is given a second in transit, and an answer by token is not.
    if (DEADLINE..TOO_LATE).contains(&scene.now) {
        scene.now = TOO_LATE;
    }
    let (name, now, quorum) = (PEOPLE[who], scene.now, scene.ask.policy.quorum);
    let is_live = model.status.is_none() && now < DEADLINE;
    let may_act = is_live && who < 3 + model.steps && !model.revoked.contains(name);
    match kind {
        0..12 => {
            let verdict = scene.run(&vote(name, option, kind % 2 == 0)).verdict;
            assert_eq!(
                may_act,
                !matches!(verdict, Verdict::Refused(_)),
                "{name}: {verdict:?}"
            );
            if may_act {
                model.votes.retain(|name, _| !model.revoked.contains(name));
                model.votes.insert(name, option);
                if model.votes.values().filter(|o| **o == option).count() >= quorum {
                    model.votes.retain(|_, o| *o == option);
                    model.status = Some(Status::Answered);
                }
            }
        }
        12 if option == 0 => {
            scene.act(name, press(0, Action::Dismiss));
            model.status = model.status.or(may_act.then_some(Status::Dismissed));
        }
        12..16 => {
            scene.directory.people.remove(name);
            model.revoked.insert(name);
            if option == 1 {
                scene.run(&Command::Review);
                let is_settled = !scene.ask.is_open();
                model
                    .votes
                    .retain(|name, _| is_settled || !model.revoked.contains(name));
                // They stay away for longer than a slip.
                scene.ask.revoked_votes.clear();
                enrol(scene, name);
                model.revoked.remove(name);
            }
        }
        _ => {
            let decision = scene.run(&Command::Alarm);
            let reminds = is_live && now >= model.reminded_at + REMIND;
            assert_eq!(
                decision
                    .history
                    .iter()
                    .filter(|e| e.what == EntryKind::Reminded)
                    .count(),
                usize::from(reminds)
            );
            if is_live {
                model.votes.retain(|name, _| !model.revoked.contains(name));
                model.reminded_at = if reminds { now } else { model.reminded_at };
            }
            if is_live && model.steps < 2 && now >= model.next_step_at {
                model.steps += 1;
                model.next_step_at = now + STEPS[1] - STEPS[0];
            }
            assert!(
                decision
                    .work
                    .iter()
                    .all(|w| !matches!(w, Work::SetAlarm(at) if at.millis() <= now))
            );
        }
    }
    if model.status.is_none() && now >= DEADLINE {
        scene.expire();
        model.status = Some(Status::Expired);
    }
    let ask = &scene.ask;
    let votes = ask
        .responses
        .iter()
        .map(|r| (r.actor.name.as_str(), r.option().unwrap()));
    assert_eq!(votes.collect::<BTreeMap<_, _>>(), model.votes);
    assert_eq!(ask.responses.len(), model.votes.len(), "one vote a person");
    assert_eq!(ask.status(), model.status.unwrap_or(Status::Pending));
    assert_eq!(
        (ask.chase.steps_taken, ask.deliveries.len()),
        (model.steps, 2 + model.steps.min(1))
    );
    assert!(ask.answered_by().is_empty() || ask.answered_by().len() == quorum);
}

#[test]
fn votes_revocation_and_timers_agree_with_the_model_in_any_order() {
    let wait = prop::sample::select(&[0, 0, 1, 30_000, 150_000][..]);
    let steps = prop::collection::vec((0..22usize, 0..5usize, 0..3usize, wait), 1..50);
    let mut runner = TestRunner::new(seeded(1));
    let mut reached = std::collections::HashSet::new();
    for run in 0..2000 {
        let mut scene = team(2 + run % 2);
        let mut model = Model {
            next_step_at: STEPS[0],
            ..Model::default()
        };
        for next in steps.new_tree(&mut runner).unwrap().current() {
            step(&mut scene, &mut model, next);
        }
        reached.insert((scene.ask.status(), model.steps));
    }
    assert!(reached.len() >= 10, "only {reached:?} were reached");
}

#[test]
fn a_vote_lapses_with_the_account_that_gave_it() {
    let mut scene = team(2);
    scene.run(&vote("ana", 0, true));
    scene
        .directory
        .people
        .get_mut("ana")
        .unwrap()
        .accounts
        .clear();
    assert_eq!(scene.run(&vote("bo", 0, true)).verdict, Verdict::Voted(0));
}

#[test]
fn a_reply_that_is_read_late_does_not_undo_a_later_vote() {
    let mut scene = team(2);
    scene.now = 60_000;
    scene.run(&vote("ana", 1, true));
    let late = scene.run(&on_card("ana", 1, typed("1", 30_000)));
    assert_eq!(late.verdict, Verdict::Refused(Refusal::Stale));
    assert_eq!(scene.ask.votes_for(1).count(), 1);
}

#[test]
fn a_note_outlasts_a_second_press_and_reaches_the_answer() {
    let mut scene = team(2);
    scene.run(&on_card("ana", 1, typed("1 note: after five", 1000)));
    scene.run(&vote("ana", 0, true));
    scene.run(&vote("bo", 0, true));
    assert_eq!(
        scene.ask.answers()[0].notes.as_deref(),
        Some("ana: after five")
    );
}

#[test]
fn a_vote_that_was_confirmed_outlasts_a_reply_from_before() {
    let mut scene = team(2);
    scene.run(&vote("ana", 1, true));
    scene.run(&vote("bo", 0, true));
    scene.now = 60_000;
    scene.run(&vote("ana", 1, true));
    scene.run(&on_card("ana", 1, typed("1", 30_000)));
    assert!(scene.ask.is_open());
}

#[test]
fn a_note_written_after_voting_reaches_the_answer() {
    let mut scene = team(2);
    scene.run(&vote("ana", 0, true));
    scene.act(
        "ana",
        Act::Submit {
            question: 0,
            field: Field::Note,
            text: "after the backup".into(),
        },
    );
    scene.run(&vote("bo", 0, true));
    assert_eq!(
        scene.ask.answers()[0].notes.as_deref(),
        Some("ana: after the backup")
    );
}

#[test]
fn a_vote_counts_again_if_its_voter_is_soon_put_back() {
    for (away_for, status) in [(60_000, Status::Answered), (601_000, Status::Pending)] {
        let mut scene = Scene::new(vec![question(&["Deploy", "Hold"], false)]);
        scene.ask.policy.quorum = 2;
        ["ana", "bo"]
            .into_iter()
            .for_each(|name| enrol(&mut scene, name));
        scene.run(&vote("ana", 0, true));
        scene.directory.people.remove("ana");
        scene.run(&vote("bo", 0, true));
        assert!(scene.ask.is_open());
        scene.now += away_for;
        enrol(&mut scene, "ana");
        scene.run(&Command::Review);
        assert_eq!(scene.ask.status(), status);
    }
}
