//! What every part needs and none owns: the clock, background tasks, pacing and counters.

mod clock;
mod metrics;
mod pacer;
mod tasks;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use clock::{Clock, RunningTime, TICK, Timekeeper, system_clock};
pub use metrics::Metrics;
pub use pacer::Pacer;
pub use tasks::Tasks;

/// Ignores poisoning, because no lock in the engine guards state that a panic could leave half made.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A wait that starts at `first` and doubles with each failure, up to `longest`.
pub fn backoff(failures: u32, first: Duration, longest: Duration) -> Duration {
    (first * 2u32.pow(failures.min(16))).min(longest)
}
