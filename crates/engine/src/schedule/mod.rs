//! What happens because time has passed: deadlines, reminders, escalation and retention.

mod expiry;
mod retention;
mod timers;

pub use expiry::expiry_hold;
pub use retention::Retention;
pub use timers::Timers;
