//! Payloads, Markdown, and fitting cards into messages.

mod fit;
mod layout;
mod markdown;
mod payload;
mod plan;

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

/// The length on a platform that counts UTF-16 units after escaping.
fn escaped_len(text: &str) -> usize {
    askbridge_channel::fit::utf16_len(&text.replace('&', "&amp;"))
}
