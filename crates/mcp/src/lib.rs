//! The MCP server: six tools over one handler, served on HTTP and on stdio.
//!
//! It stores nothing that a restart could lose. Asks, and the tasks that stand for them, live in
//! the bridge.

mod arguments;
mod ask_tool;
mod bridge;
mod call;
mod context;
mod files;
mod handler;
mod http;
mod message;
mod report;
mod seen;
mod session;
mod source;
mod stdio;
mod task;
mod tools;

pub use ask_tool::{AskTool, too_many_deferred};
pub use bridge::{Bridge, ToolError};
pub use http::Endpoint;
pub use session::Preferences;
pub use source::source;
pub use stdio::serve_stdio;
