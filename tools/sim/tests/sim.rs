//! A few hundred seeds, and the proof that the simulation can fail.

use askbridge_sim::{MemoryStore, Planted, run};

#[test]
fn every_promise_holds_for_300_seeds() {
    for seed in 0..300 {
        assert_eq!(
            run(seed, None).broken,
            [""; 0],
            "cargo xtask sim --replay {seed}"
        );
    }
}

/// The card's post went unrecorded, and the deadline's job was claimed before the card's.
#[test]
fn a_reply_under_an_unrecorded_card_beats_a_deadline_that_passed_in_downtime() {
    assert_eq!(run(5007, None).broken, [""; 0]);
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
