//! What every adapter shares: the trait that it implements, the descriptor that it exports, and
//! the code that fits a presentation into chat messages.

mod adapter;
pub mod descriptor;
pub mod download;
mod error;
pub mod examine;
pub mod fit;
mod input;
pub mod layout;
pub mod markdown;
pub mod payload;
pub mod plan;
mod queue;

pub use adapter::{
    Adapter, Backlog, Bot, Capabilities, DOWNLOAD_LIMIT, Outgoing, Pace, Posted, UPLOAD_LIMIT,
    upload_name,
};
pub use askbridge_core::reply::Unreadable;
pub use error::{ChannelError, ErrorKind, Scope};
pub use input::{
    Echo, Feedback, Inlet, Message, NotRecorded, Press, Probe, Quote, Reaction, ReactionChange,
    RemoteFile, Sender, Submission, Welcome, When,
};
pub use queue::InputQueue;
