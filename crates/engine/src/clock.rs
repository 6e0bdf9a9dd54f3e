//! The time, and noticing that the machine has slept.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use askbridge_core::Timestamp;

use crate::{Engine, lock};

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// How often the engine looks at the clock, even when idle.
pub const TICK: Duration = Duration::from_secs(1);
/// A longer time between two looks means that the process was not running.
const SLEPT: Duration = Duration::from_millis(2500);

pub fn system_clock() -> Clock {
    Arc::new(|| SystemTime::now().into())
}

pub struct Wakefulness(Mutex<Times>);

struct Times {
    woke_at: Timestamp,
    looked_at: Timestamp,
}

impl Wakefulness {
    pub fn new(now: Timestamp) -> Self {
        Self(Mutex::new(Times {
            woke_at: now,
            looked_at: now,
        }))
    }
}

impl Engine {
    /// When the process started or last woke. Whoever notices a sleep first, a timer included,
    /// marks every connection as behind before acting on the time.
    pub(crate) fn woke_at(&self, now: Timestamp) -> Timestamp {
        let mut times = lock(&self.wakefulness.0);
        if now.since(times.looked_at) > SLEPT {
            tracing::info!(
                seconds = now.since(times.looked_at).as_secs(),
                "woke from a sleep"
            );
            times.woke_at = now;
            lock(&self.connections)
                .values()
                .for_each(|connection| connection.reconnect(now));
        }
        times.looked_at = now;
        times.woke_at
    }
}
