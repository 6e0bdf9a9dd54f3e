//! The bot token's scopes, which are the manifest's, and the methods that need each.

use serde_json::Value;

const MANIFEST: &str = include_str!("../../slack-manifest.json");

pub struct Scopes(pub Vec<String>);

impl Default for Scopes {
    fn default() -> Self {
        let mut manifest: Value = serde_json::from_str(MANIFEST).expect("a valid manifest");
        let scopes = manifest["oauth_config"]["scopes"]["bot"].take();
        Self(serde_json::from_value(scopes).expect("a list of scopes"))
    }
}

impl Scopes {
    pub fn allow(&self, method: &str, chat: &str) -> bool {
        let needed = match method {
            "conversations.open" => "im:write",
            "files.info" => "files:read",
            "usergroups.users.list" => "usergroups:read",
            _ if method.starts_with("conversations.") && chat.starts_with('D') => "im:history",
            _ if method.starts_with("conversations.") => "channels:history",
            _ if method.starts_with("chat.") => "chat:write",
            _ if method.starts_with("files.") => "files:write",
            _ => return true,
        };
        self.0.iter().any(|scope| scope == needed)
    }
}
