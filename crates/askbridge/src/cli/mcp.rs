//! `askbridge mcp`.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use askbridge_core::Timeout;
use askbridge_mcp::{Preferences, ToolError};
use clap::Args;

use super::wrap;
use crate::client::{McpBridge, Role};
use crate::config::parse_timeout;
use crate::exit::Exit;
use crate::terminal::say;

#[derive(Args)]
pub struct Mcp {
    /// The context of every ask, so that a later run finds this one's answers [default: the
    /// client's conversation]
    #[arg(long, env = "ASKBRIDGE_CONTEXT", value_name = "NAME")]
    context: Option<String>,
    /// The longest that one call waits before it returns `pending`, such as 10m. Keep it under the
    /// client's time-out [default: 45s, or more for a client known to allow it]
    #[arg(long, value_name = "TIME", value_parser = parse_wait)]
    wait: Option<Duration>,
    /// Serve this other MCP server instead, and send its forms to chat
    #[arg(last = true, conflicts_with = "wait")]
    command: Vec<OsString>,
}

impl Mcp {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<Exit> {
        if !self.command.is_empty() {
            wrap::run(&self.command, config, self.context).await?;
            return Ok(Exit::Success);
        }
        let tools = McpBridge {
            config: config.map(Path::to_owned),
        };
        // A client shows nothing of a server that exits, so each call reports this error again.
        let early = tools.clone();
        tokio::spawn(async move {
            if let Err(ToolError::Failure(error)) = early.client(Role::Asker).await {
                say(format!("error: {error}"));
            }
        });
        let preferences = Preferences {
            context: self.context,
            wait: self.wait,
        };
        askbridge_mcp::serve_stdio(tools, preferences).await?;
        Ok(Exit::Success)
    }
}

fn parse_wait(text: &str) -> Result<Duration, &'static str> {
    match parse_timeout(text) {
        Ok(Timeout::After(wait)) => Ok(wait),
        _ => Err("must be a duration above 0 and within a year, such as 45s or 10m"),
    }
}
