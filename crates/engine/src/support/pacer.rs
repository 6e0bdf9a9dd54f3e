//! When the next call to a chat or a connection may go.

use std::sync::Mutex;
use std::time::Duration;

use askbridge_channel::Pace;
use tokio::time::Instant;

use super::lock;

/// No platform asks for a longer pause, and the bound keeps the arithmetic in range.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

/// A token bucket that can also be paused, and be waited on without spending a token. A lane waits
/// first and reads the ask after, so that changes made during the wait go out in one edit.
pub struct Pacer {
    pace: Option<Pace>,
    state: Mutex<State>,
}

struct State {
    /// When the bucket will be full again.
    full_at: Instant,
    paused_until: Instant,
}

impl Pacer {
    pub fn new(pace: Option<Pace>) -> Self {
        let now = Instant::now();
        Self {
            pace,
            state: Mutex::new(State {
                full_at: now,
                paused_until: now,
            }),
        }
    }

    /// Waits until a call may go, without spending a token.
    pub async fn wait(&self) {
        while let Some(wait) = self.try_pass(false) {
            tokio::time::sleep(wait).await;
        }
    }

    /// Waits until a call may go, and spends a token on it.
    pub async fn pass(&self) {
        while let Some(wait) = self.try_pass(true) {
            tokio::time::sleep(wait).await;
        }
    }

    pub fn pause(&self, wait: Duration) {
        let mut state = lock(&self.state);
        state.paused_until = state
            .paused_until
            .max(Instant::now() + wait.min(LONGEST_PAUSE));
    }

    /// How long to wait, or `None` if a call may go now.
    fn try_pass(&self, spend: bool) -> Option<Duration> {
        let now = Instant::now();
        let mut state = lock(&self.state);
        let mut wait = state.paused_until.duration_since(now);
        if let Some(Pace { burst, every }) = self.pace {
            let owed = state.full_at.duration_since(now);
            wait = wait.max(owed.saturating_sub(every * burst.saturating_sub(1)));
            if spend && wait.is_zero() {
                state.full_at = now + owed + every;
            }
        }
        (!wait.is_zero()).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_goes_at_once_and_the_rest_are_spaced() {
        let every = Duration::from_secs(3);
        let pacer = Pacer::new(Some(Pace { burst: 2, every }));
        let start = Instant::now();
        let mut seconds = Vec::new();
        for _ in 0..4 {
            pacer.wait().await;
            pacer.pass().await;
            seconds.push(start.elapsed().as_secs());
        }
        assert_eq!(seconds, [0, 0, 3, 6]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_holds_even_without_pacing() {
        let pacer = Pacer::new(None);
        let start = Instant::now();
        pacer.pause(Duration::from_secs(30));
        pacer.pause(Duration::from_secs(1));
        pacer.pass().await;
        assert_eq!(start.elapsed().as_secs(), 30);
    }
}
