//! Limits identifies across restarts, because Discord resets the token of a bot that makes more
//! than 1,000 in a day, and refuses one that comes within 5 s of another.
//!
//! It is a token bucket, stored as the time at which it will be full again. Any 24 hours hold at
//! most 400 + 288 identifies.

use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Inlet, NotRecorded, Scope};
use askbridge_core::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    identifies_full_at: Timestamp,
    #[serde(default)]
    identified_at: Timestamp,
}

/// Discord's 5 s, and a margin for the time that an identify takes to get there.
pub const IDENTIFY_WINDOW: Duration = Duration::from_millis(5500);

const BURST: u32 = 400;
const REFILL: Duration = Duration::from_secs(5 * 60);

/// The number of session starts left unused, for another program that uses the token at the same
/// moment.
const RESERVE: u64 = 5;

impl Budget {
    /// Loads the budget, and fails if it allows no identify now.
    pub async fn load(inlet: &dyn Inlet, now: Timestamp) -> Result<Self, ChannelError> {
        let note = inlet.recall().await.map_err(cannot_count)?;
        let mut budget: Self = note
            .and_then(|note| serde_json::from_str(&note).ok())
            .unwrap_or_default();
        // A clock that was once far ahead must not lock the bot out until that date.
        let empty = now + REFILL * BURST;
        if budget.identifies_full_at > empty {
            budget.identifies_full_at = empty;
            budget.save(inlet).await?;
        }
        match budget.wait(now) {
            Duration::ZERO => Ok(budget),
            wait => Err(exhausted(
                wait,
                "the bridge has connected to Discord hundreds of times today",
            )),
        }
    }

    /// How long the next identify must wait for the last, given Discord's `session_start_limit`.
    pub fn pause(self, limit: &Value, now: Timestamp) -> Duration {
        let in_window = limit["max_concurrency"].as_u64().unwrap_or(1);
        let gap = IDENTIFY_WINDOW.div_f64(in_window.max(1) as f64);
        gap.saturating_sub(now.since(self.identified_at))
    }

    /// Counts an identify, which may be sent once this has returned.
    pub async fn spend(self, inlet: &dyn Inlet, now: Timestamp) -> Result<(), ChannelError> {
        self.after_identify(now).save(inlet).await
    }

    fn after_identify(self, now: Timestamp) -> Self {
        Self {
            identifies_full_at: self.identifies_full_at.max(now) + REFILL,
            identified_at: now,
        }
    }

    fn wait(self, now: Timestamp) -> Duration {
        self.identifies_full_at.since(now + REFILL * (BURST - 1))
    }

    async fn save(self, inlet: &dyn Inlet) -> Result<(), ChannelError> {
        let note = serde_json::json!(self).to_string();
        inlet.remember(note).await.map_err(cannot_count)
    }
}

/// Fails if Discord's own count of session starts is nearly used up. That count also covers other
/// programs and a lost data folder.
pub fn check_session_starts(limit: &Value) -> Result<(), ChannelError> {
    if limit["remaining"]
        .as_u64()
        .is_none_or(|left| left > RESERVE)
    {
        return Ok(());
    }
    let wait = limit["reset_after"]
        .as_u64()
        .map_or(REFILL, Duration::from_millis);
    let wait = wait.clamp(Duration::from_secs(1), Duration::from_secs(24 * 60 * 60));
    Err(exhausted(
        wait,
        "the bot has used up today's session starts",
    ))
}

fn exhausted(wait: Duration, what: &str) -> ChannelError {
    let minutes = wait.as_secs().div_ceil(60).max(1);
    let scope = Scope::Connection;
    ChannelError::new(
        ErrorKind::RateLimited { wait, scope },
        format!(
            "{what}; the next identify waits {minutes} min, because Discord resets a bot's token \
             after 1,000 in a day. Look for a crash loop, or another program that uses this token"
        ),
    )
}

fn cannot_count(_: NotRecorded) -> ChannelError {
    ChannelError::new(
        ErrorKind::NotSent,
        "not connecting to Discord while the store is unavailable, since identifies must be counted",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_was_set_back_costs_one_window_at_most() {
        let now = Timestamp::from_seconds(1_800_000_000);
        let pause_at = |at| {
            Budget::default()
                .after_identify(now)
                .pause(&Value::Null, at)
        };
        assert_eq!(pause_at(now - REFILL), IDENTIFY_WINDOW);
        assert_eq!(pause_at(now + IDENTIFY_WINDOW), Duration::ZERO);
    }

    #[test]
    fn a_restart_every_second_stays_well_under_the_daily_limit() {
        let mut budget = Budget::default();
        let mut allowed = Vec::new();
        for second in 0..3 * 86_400 {
            let now = Timestamp::from_seconds(1_800_000_000 + second);
            if budget.wait(now).is_zero() {
                budget = budget.after_identify(now);
                allowed.push(second);
            }
        }
        assert_eq!(allowed[..400], (0..400).collect::<Vec<_>>());
        let in_day_from = |start: &i64| {
            let day = *start..=start + 86_400;
            allowed.iter().filter(|at| day.contains(at)).count()
        };
        assert_eq!(allowed.iter().map(in_day_from).max(), Some(688));
    }
}
