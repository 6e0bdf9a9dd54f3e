//! What happens because time has passed: deadlines, reminders, escalation and retention.

mod retention;
mod timers;

pub use retention::Retention;
pub use timers::Timers;
