//! The adapter trait, and fitting a presentation into chat messages.

mod adapter;
mod error;
pub mod examine;
pub mod fit;
mod input;
pub mod layout;
pub mod markdown;
pub mod payload;
pub mod plan;

pub use adapter::{
    Adapter, Backlog, Bot, Capabilities, Outgoing, Pace, Posted, UPLOAD_LIMIT, upload_name,
};
pub use error::{ChannelError, ErrorKind, Scope};
pub use input::{Inlet, Message, NotRecorded, Press, Quote, Reaction, Sender, Submission};
