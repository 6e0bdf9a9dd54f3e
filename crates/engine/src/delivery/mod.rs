//! What goes out: cards, reminders, notices and webhooks. Each lane has a worker of its own, so that one
//! chat's trouble holds up no other.

mod cards;
mod chat;
mod lanes;
mod notices;
mod reminders;
mod webhooks;

pub use cards::GIVE_UP_CLOSING;
pub use lanes::Lanes;
