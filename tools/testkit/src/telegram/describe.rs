//! The methods that describe the bot and its chats.

use serde_json::{Value, json};

use super::api::known_chat;
use super::content::require;
use super::{BOT_ID, Platform, Refusal, SECRET, bot_user};

pub fn describe(platform: &Platform, method: &str, body: &Value) -> Result<Value, Refusal> {
    let state = platform.state();
    match method {
        "getMe" => {
            let mut me = bot_user();
            me["can_join_groups"] = true.into();
            me["can_read_all_group_messages"] = (!state.privacy_mode).into();
            me["supports_inline_queries"] = false.into();
            me["has_main_web_app"] = false.into();
            Ok(me)
        }
        "getWebhookInfo" => {
            // People do put the token in a webhook's address.
            let url = state
                .has_webhook
                .then(|| format!("https://hook.example/{SECRET}"));
            Ok(json!({
                "url": url.unwrap_or_default(), "has_custom_certificate": false,
                "pending_update_count": state.queue.len(),
            }))
        }
        "getChat" => state.chats.in_full(known_chat(body)?),
        "getChatMember" => {
            require(
                body["user_id"] == BOT_ID,
                "only an admin bot can rely on seeing others",
            )?;
            let status = state.chats.status_of_bot(known_chat(body)?)?;
            Ok(json!({"status": status, "user": bot_user()}))
        }
        _ => state.chats.reachable(known_chat(body)?).map(|()| json!(3)),
    }
}
