//! Tolerant input: requests, answers and relay replies.

mod answers;
mod requests;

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
