//! Stand-ins for the chat platforms, and the suites that adapters and stores pass.
//!
//! Nothing here ships in the binary.

pub mod adapter_suite;
pub mod discord;
pub mod slack;
mod stand_in;
pub mod strategies;
pub mod telegram;
mod world;

pub use stand_in::{Chat, Say, SayKind, StandIn, User, drop_connection, serve};
pub use world::{Call, Control, Fault, OpenForm, Request, Rule, Shown, World, eventually};
