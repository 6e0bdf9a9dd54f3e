//! The time of day. The engine is given its clock, so that tests and the simulation can set it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use askbridge_core::Timestamp;

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// How often the engine looks at the clock, even when it is idle.
pub const TICK: Duration = Duration::from_secs(1);

pub fn system_clock() -> Clock {
    Arc::new(|| SystemTime::now().into())
}
