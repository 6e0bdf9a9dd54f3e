//! Discord's configuration keys, ids and set-up guide.

use std::sync::Arc;

use askbridge_channel::Bot;
use askbridge_channel::descriptor::{
    Descriptor, Guide, IdRules, Key, check_numeric_thread, is_number,
};

use crate::{Discord, Settings};

/// The invitation link asks for View Channel, Send Messages, Attach Files, Read Message History
/// and Send Messages in Threads.
const PERMISSIONS: u64 = 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 38;

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "discord",
    title: "Discord",
    keys: &[Key::ApiUrl, Key::BOT_TOKEN],
    ids: IdRules {
        is_user: is_number,
        is_chat: |id| is_number(id.trim_start_matches("user:")),
        check_thread: check_numeric_thread,
        check_group: Some(check_role),
        direct_chat: |user| format!("user:{user}"),
    },
    guide: Some(Guide {
        create_bot,
        send_code,
        misplaced_token: |_, _| None,
    }),
    second_listener_error: None,
    adapter: |values| {
        Ok(Arc::new(Discord::new(Settings {
            token: values.secret(Key::BOT_TOKEN)?,
            api_url: values.api_url(),
        })?))
    },
};

fn check_role(group: &str) -> Result<(), &'static str> {
    match group.strip_prefix("role:") {
        Some(id) if is_number(id) => Ok(()),
        _ => Err("needs a role's id, as in \"dc:role:123\""),
    }
}

fn create_bot() -> String {
    "1. Create an application at https://discord.com/developers/applications\n\
     2. On its Bot page, press Reset Token and copy the token.\n\
     3. Optional: turn on Message Content Intent there, so that people in a server\n   \
        can type an answer without quoting the card."
        .to_owned()
}

fn send_code(Bot { id, name }: &Bot, code: &str) -> String {
    format!(
        "On Discord, first add the bot to your server:\n  \
         https://discord.com/oauth2/authorize?client_id={id}&scope=bot+applications.commands&permissions={PERMISSIONS}\n  \
         In a direct message, send the code alone.\n  \
         In a channel or thread, mention the bot:  @{name} {code}\n  \
         Pick the entry marked APP, and not the role of the same name."
    )
}
