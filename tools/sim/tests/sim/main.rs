//! A few hundred seeds, and the proof that the simulation can fail.

mod deadlines;

use std::collections::HashSet;

use askbridge_core::{ExpiryCause, Role, Status};
use askbridge_sim::{LOST, MemoryStore, Planted, run};

#[test]
fn every_promise_holds_for_300_seeds() {
    let mut outcomes = HashSet::new();
    let (mut causes, mut shares_reminders) = (Vec::new(), false);
    for seed in 0..300 {
        let run = run(seed, None);
        assert_eq!(run.broken, [""; 0], "cargo xtask sim --replay {seed}");
        outcomes.extend(run.asks.iter().map(|ask| ask.status()));
        let cards = run.asks.iter().flat_map(|ask| &ask.deliveries);
        shares_reminders |= cards
            .flat_map(|card| &card.messages)
            .any(|m| m.role == Role::SharedReminder);
        causes.extend(run.asks.into_iter().filter_map(|ask| ask.outcome?.expiry));
    }
    assert!(shares_reminders);
    assert!(outcomes.contains(&Status::Answered) && outcomes.contains(&Status::Defaulted));
    assert!(causes.contains(&ExpiryCause::Offline) && causes.contains(&ExpiryCause::Refused));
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
        assert!((0..300).any(is_caught), "{planted:?} went unnoticed");
    }
}

async fn setup() -> ((), MemoryStore) {
    ((), MemoryStore::default())
}

askbridge_testkit::store_suite!(setup);
