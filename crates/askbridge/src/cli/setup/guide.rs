//! What to do on each platform.

use crate::config::Kind;
use crate::serve::control::ConnectionView;

/// Through a link to the one in `config`, which `cargo package` replaces with the file.
const SLACK_MANIFEST: &str = include_str!("../../../slack-manifest.json");
/// View Channel, Send Messages, Attach Files, Read Message History and Send Messages in Threads.
const DISCORD_PERMISSIONS: u64 = 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 38;

/// How to make a bot and get its token.
pub fn making(platform: Kind) -> String {
    match platform {
        Kind::Telegram => {
            "Open https://t.me/BotFather, send /newbot, and copy the token.".to_owned()
        }
        Kind::Discord => {
            "1. Create an application at https://discord.com/developers/applications\n\
             2. On its Bot page, press Reset Token and copy the token.\n\
             3. Optional: turn on Message Content Intent there, so that people in a server\n   \
                can type an answer without quoting the card."
                .to_owned()
        }
        Kind::Slack => format!(
            "1. At https://api.slack.com/apps, create an app from this manifest:\n\n\
             {SLACK_MANIFEST}\n\
             2. Install the app, and copy the bot token (xoxb-…) from OAuth & Permissions.\n\
             3. Under Basic Information, generate an app-level token (xapp-…) with the\n   \
                scope connections:write."
        ),
        Kind::Relay => String::new(),
    }
}

/// How to reach a bot with a pairing code, in a way that its privacy settings let through.
pub fn sending(connection: &ConnectionView, code: &str) -> String {
    let (label, bot) = (&connection.name, connection.bot.as_ref());
    match (connection.platform, bot) {
        (Kind::Telegram, Some((_, name))) => format!(
            "On Telegram, for a direct chat, open\n  \
             https://t.me/{name}?start={code}\n\
             To add the bot to a group, open\n  \
             https://t.me/{name}?startgroup={code}\n\
             In a group or topic that has the bot, send\n  \
             /pair@{name} {code}"
        ),
        (Kind::Discord, Some((id, name))) => format!(
            "On Discord, first add the bot to your server:\n  \
             https://discord.com/oauth2/authorize?client_id={id}&scope=bot&permissions={DISCORD_PERMISSIONS}\n  \
             In a direct message, send the code alone.\n  \
             In a channel or thread, mention the bot:  @{name} {code}"
        ),
        (Kind::Slack, Some((_, name))) => format!(
            "On Slack:\n  \
             For a direct chat, send the code in the Messages tab of the app.\n  \
             For a channel, first type  /invite @{name}  there, then send the code."
        ),
        _ => format!("On {label}, send the code as a message."),
    }
}
