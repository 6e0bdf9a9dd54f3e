//! A few hundred seeds, and the proof that the simulation can fail.

mod conversation;
mod deadlines;

use std::collections::HashSet;

use askbridge_core::{Answer, EntryKind, ExpiryCause, Role, Status};
use askbridge_sim::{LOST, MemoryStore, Planted, run};

#[test]
fn every_promise_holds_for_300_seeds() {
    let mut outcomes = HashSet::new();
    let mut shares_reminders = false;
    let (mut causes, mut answers, mut entries) = (Vec::new(), Vec::new(), Vec::new());
    for seed in 0..300 {
        let run = run(seed, None);
        assert_eq!(run.broken, [""; 0], "cargo xtask sim --replay {seed}");
        outcomes.extend(run.asks.iter().map(|ask| ask.status()));
        let cards = run.asks.iter().flat_map(|ask| &ask.deliveries);
        shares_reminders |= cards
            .flat_map(|card| &card.messages)
            .any(|m| m.role == Role::SharedReminder);
        answers.extend(run.asks.iter().flat_map(|ask| ask.answers()));
        entries.extend(run.history.into_iter().map(|entry| entry.what));
        causes.extend(run.asks.into_iter().filter_map(|ask| ask.outcome?.expiry));
    }
    assert!(shares_reminders);
    assert!(outcomes.contains(&Status::Answered) && outcomes.contains(&Status::Defaulted));
    for cause in [
        ExpiryCause::Offline,
        ExpiryCause::Refused,
        ExpiryCause::Commented,
        ExpiryCause::Undone,
    ] {
        assert!(causes.contains(&cause), "nothing expired as {cause:?}");
    }
    let kinds: [fn(&Answer) -> bool; 3] = [
        |answer| answer.value.is_some(),
        |answer| answer.text.is_some() && answer.value.is_none(),
        |answer| !answer.files.is_empty(),
    ];
    assert!(kinds.iter().all(|kind| answers.iter().any(kind)));
    assert!(entries.contains(&EntryKind::Discarded));
    assert!(
        entries
            .iter()
            .any(|what| matches!(what, EntryKind::Assigned { .. }))
    );
}

/// Each of these once broke a promise, and needs several rare faults at once.
#[test]
fn every_promise_holds_for_the_rare_seeds() {
    for seed in [
        314, 548, 584, 906, 1036, 1256, 1603, 1859, 1867, 6008, 7432, 9966,
    ] {
        let broken = run(seed, None).broken;
        assert_eq!(broken, [""; 0], "cargo xtask sim --replay {seed}");
    }
}

#[test]
fn a_hold_of_30_seconds_loses_answers() {
    let broken = |seed| run(seed, Some(Planted::HoldFor30Seconds)).broken;
    assert!((0..300).flat_map(broken).any(|what| what.ends_with(LOST)));
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..12 {
        let trace = run(seed, None).trace;
        assert!(
            trace.len() > 30 && trace == run(seed, None).trace,
            "seed {seed}"
        );
    }
}

#[test]
fn each_planted_fault_is_caught() {
    for planted in Planted::ALL {
        let is_caught = |seed| !run(seed, Some(planted)).broken.is_empty();
        let seed = (0..1000).find(|seed| is_caught(*seed));
        println!("{planted:?} is caught by seed {seed:?}");
        assert!(seed.is_some(), "{planted:?} went unnoticed");
    }
}

async fn setup() -> ((), MemoryStore) {
    ((), MemoryStore::default())
}

askbridge_testkit::store_suite!(setup);
