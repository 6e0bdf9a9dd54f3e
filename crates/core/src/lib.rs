//! Asks, policy and every decision about them.
//!
//! Nothing here does I/O, reads a clock or draws a random number: time and ids are arguments.

mod control;
mod id;
mod place;
mod rich;
mod time;

pub use control::{Action, Button, Controls, Field, Form, Marks, Payload};
pub use id::{AskId, Code};
pub use place::{Destination, Place, Stamp};
pub use rich::{Span, Style, Text};
pub use time::Timestamp;
