//! Telegram's configuration keys, ids and set-up guide.

use std::sync::Arc;

use askbridge_channel::Bot;
use askbridge_channel::descriptor::{
    Descriptor, Guide, IdRules, Key, check_numeric_thread, is_number,
};

use crate::{SECOND_POLLER, Settings, Telegram};

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "telegram",
    title: "Telegram",
    keys: &[Key::ApiUrl, Key::BOT_TOKEN],
    ids: IdRules {
        is_user: is_number,
        is_chat: |id| is_number(id.trim_start_matches('-')) || id.starts_with('@'),
        check_thread: check_numeric_thread,
        check_group: None,
        direct_chat: str::to_owned,
    },
    guide: Some(Guide {
        create_bot,
        send_code,
        misplaced_token: |_, _| None,
    }),
    second_listener_error: Some(SECOND_POLLER),
    adapter: |values| {
        Ok(Arc::new(Telegram::new(Settings {
            token: values.secret(Key::BOT_TOKEN)?,
            api_url: values.api_url(),
        })?))
    },
};

fn create_bot() -> String {
    "Open https://t.me/BotFather, send /newbot, and copy the token.".to_owned()
}

fn send_code(Bot { name, .. }: &Bot, code: &str) -> String {
    format!(
        "On Telegram, for a direct chat, open\n  \
         https://t.me/{name}?start={code}\n\
         To add the bot to a group, open\n  \
         https://t.me/{name}?startgroup={code}\n\
         In a group or topic that has the bot, send\n  \
         /pair@{name} {code}"
    )
}
