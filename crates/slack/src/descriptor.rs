//! Slack's configuration keys, ids and set-up guide.

use std::sync::Arc;

use askbridge_channel::Bot;
use askbridge_channel::descriptor::{Descriptor, Guide, IdRules, Key, is_number};

use crate::{Settings, Slack};

/// The path is a link to the manifest in `config`. `cargo package` replaces it with the file.
const MANIFEST: &str = include_str!("../slack-manifest.json");

const APP_TOKEN: Key = Key::Credential {
    name: "app_token",
    label: "app-level token",
};

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "slack",
    title: "Slack",
    keys: &[Key::ApiUrl, Key::BOT_TOKEN, APP_TOKEN],
    ids: IdRules {
        is_user: |id| id.starts_with(['U', 'W']) && !id.contains([' ', ':']),
        is_chat: |id| id.starts_with(|c: char| c.is_ascii_uppercase()),
        check_thread,
        check_group: Some(check_group),
        direct_chat: str::to_owned,
    },
    guide: Some(Guide {
        create_bot,
        send_code,
        misplaced_token,
    }),
    second_listener_error: None,
    adapter: |values| {
        Ok(Arc::new(Slack::new(Settings {
            token: values.secret(Key::BOT_TOKEN)?,
            app_token: values.secret(APP_TOKEN)?,
            api_url: values.api_url(),
        })?))
    },
};

fn check_thread(id: &str) -> Result<(), &'static str> {
    (id.contains('.') && id.split('.').all(is_number))
        .then_some(())
        .ok_or("must be the first message's ts, in quotes, such as \"1700000000.000100\"")
}

fn check_group(group: &str) -> Result<(), &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
    match group.strip_prefix("group:") {
        Some(id) if id.starts_with('S') && id.bytes().all(is_allowed) => Ok(()),
        _ => Err("needs a user group's id, as in \"work:group:S012\""),
    }
}

fn create_bot() -> String {
    format!(
        "1. At https://api.slack.com/apps, create an app from this manifest:\n\n\
         {MANIFEST}\n\
         2. Install the app, and copy the bot token (xoxb-…) from OAuth & Permissions.\n\
         3. Under Basic Information, generate an app-level token (xapp-…) with the\n   \
            scope connections:write."
    )
}

fn send_code(Bot { name, .. }: &Bot, _code: &str) -> String {
    format!(
        "On Slack:\n  \
         For a direct chat, send the code in the Messages tab of the app.\n  \
         For a channel, first type  /invite @{name}  there, then send the code."
    )
}

fn misplaced_token(key: &str, token: &str) -> Option<&'static str> {
    let wrong_prefix = if key == Key::BOT_TOKEN.name() {
        "xapp-"
    } else {
        "xoxb-"
    };
    token
        .starts_with(wrong_prefix)
        .then_some("Slack's bot token starts with xoxb-, and its app-level token with xapp-")
}
