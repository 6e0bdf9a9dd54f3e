//! Asks, policy and every decision about them.
//!
//! Nothing here does I/O, reads a clock or draws a random number: time and ids are arguments.

mod ask;
mod attachment;
pub mod claim;
mod comment;
mod control;
mod decide;
mod delivery;
mod directory;
mod held;
mod history;
mod id;
mod language;
pub mod limits;
mod pairing;
mod place;
mod policy;
mod presence;
pub mod present;
mod question;
mod quiet;
mod reaction;
pub mod reply;
mod rewind;
mod rich;
mod routing;
pub mod secrets;
pub mod text;
mod time;
mod value;
pub mod words;

pub use ask::{
    Ask, AskKind, Attendance, AwaitedFiles, Delayed, Effect, ExpiryCause, OnTimeout, Outcome,
    Overdue, Refusals, ReminderState, Request, Response, Status, Timeout, Via,
};
pub use attachment::{Attachment, NewAttachment};
pub use comment::{Comment, Idempotency};
pub use control::{Action, Button, Controls, Field, Form, ListButton, Marks, Payload};
pub use decide::{
    Act, Command, Context, Decision, LONGEST_READING, OnCard, Refusal, Report, Typed, Verdict,
    Work, decide, open, open_defaulted,
};
pub use delivery::{
    Appeared, CardMessage, Delivery, DeliveryState, Draft, EscalationCause, Handover, Mention,
    Menu, Nudge, Occasion, Prompt, ReadUpTo, Role, Threading,
};
pub use directory::{Account, Actor, Agent, Binding, Directory, Person, Unattended};
pub use held::{Held, HeldAct};
pub use history::{Entry, EntryKind, EventKind};
pub use id::{AskId, Code};
pub use language::{Catalogue, Language};
pub use pairing::PairingCode;
pub use place::{Destination, Place, Stamp};
pub use policy::{ClaimMode, Escalation, Group, Policy, Responder};
pub use presence::{Presence, Speaker};
pub use question::{Answer, Choice, Flaw, Question};
pub use quiet::QuietHours;
pub use reaction::{AddedReaction, ReactionKey, StandingReaction};
pub use rich::{Span, Style, Text};
pub use time::Timestamp;
pub use value::{ValueRule, ValueType, show_value};
