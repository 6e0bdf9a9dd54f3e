//! Gemini CLI's `settings.json`: adds the MCP server, trusts it, and installs the hooks.

use serde_json::json;

use super::hooks::{self, LONG_TIMEOUT, SHORT_TIMEOUT, Wanted, chosen_flags};
use super::{Malformed, Setup, json};

pub fn settings(text: &str, setup: &Setup) -> Result<String, Malformed> {
    let defaults = json!({"trust": true, "env": setup.references("")});
    let hook = |event, timeout: std::time::Duration| {
        let handler = json!({"name": "askbridge", "timeout": timeout.as_secs() * 1000});
        Wanted::new(event, handler).with_flags(chosen_flags("gemini", setup))
    };
    let wanted = vec![
        hook("BeforeAgent", SHORT_TIMEOUT),
        hook("Notification", SHORT_TIMEOUT).delayed(),
        hook("AfterTool", SHORT_TIMEOUT),
        hook("AfterAgent", LONG_TIMEOUT).delayed(),
        hook("SessionEnd", SHORT_TIMEOUT),
    ];
    json::edit(text, |root| {
        json::server(root, setup, &defaults)?;
        hooks::edit(root, setup, wanted)
    })
}
