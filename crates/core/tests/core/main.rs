//! Reply reading and the state machine, through the crate's public functions.

mod claims;
mod deadlines;
mod examples;
mod notes;
mod quorum;
mod reactions;
mod replies;
mod scene;
mod sequences;
mod silence;
mod timers;
mod words;

use proptest::test_runner::{Config, RngSeed};

/// Property-test settings that give the same cases on every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7466),
        failure_persistence: None,
        ..Config::default()
    }
}
