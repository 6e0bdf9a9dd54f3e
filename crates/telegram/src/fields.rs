//! What each field of a message means for reading it.

use askbridge_channel::Unreadable;
use serde_json::Value;

/// These mark a message that someone or something else wrote, or that a timer sent.
#[rustfmt::skip]
pub const FORWARDED: &[&str] = &[
    "forward_origin", "forward_date", "via_bot", "sender_business_bot", "is_from_offline",
];

/// These mark a reply to one item of a checklist or a poll.
const PICKED: &[&str] = &["reply_to_checklist_task_id", "reply_to_poll_option_id"];

/// The objects and lists that are read, or that add nothing to the text. Any other is content that
/// is not read, such as a sticker, a poll, or a kind that is newer than this list. The remaining
/// fields are ids, flags, counts and tags.
#[rustfmt::skip]
const READ: &[&str] = &[
    "from", "sender_chat", "chat", "direct_messages_topic", "reply_to_message", "external_reply",
    "quote", "reply_to_story", "entities", "caption_entities", "link_preview_options",
];

/// How the fields of service messages start. These also cover a channel's post that Telegram copies
/// to its group.
#[rustfmt::skip]
const SERVICE: &[&str] = &[
    "boost_added", "channel_chat_created", "chat_background_set", "chat_owner_", "chat_shared",
    "checklist_tasks_", "connected_website", "delete_chat_photo", "direct_message_price_changed",
    "forum_topic_", "general_forum_topic_", "gift", "giveaway_c", "group_chat_created",
    "is_automatic_forward", "left_chat_", "managed_bot_created", "message_auto_delete_timer_changed",
    "migrate_", "new_chat_", "paid_message_price_changed", "passport_data", "pinned_message",
    "poll_option_", "proximity_alert_triggered", "refunded_payment", "successful_payment",
    "suggested_post_approv", "suggested_post_declined", "suggested_post_paid",
    "suggested_post_refunded", "supergroup_chat_created", "unique_gift", "users_shared",
    "video_chat_", "web_app_data", "write_access_allowed",
];

pub fn is_service(message: &Value) -> bool {
    let is_service = |field: &str| SERVICE.iter().any(|start| field.starts_with(start));
    fields(message).any(|(field, value)| is_set(value) && is_service(field))
}

/// Why the message's text, with the file in `file_field`, is not all that its sender sent.
pub fn unreadable(message: &Value, file_field: Option<&str>) -> Option<Unreadable> {
    let is_read = |field: &str| READ.contains(&field) || Some(field) == file_field;
    let has_more = fields(message)
        .any(|(field, value)| (value.is_object() || value.is_array()) && !is_read(field));
    let has_text = message["text"].is_string() || message["caption"].is_string();
    let is_whole = !has_more && (message["text"].is_string() || file_field.is_some());
    let is_picked = message["quote"]["is_manual"] == true || has_any(message, PICKED);
    let reasons = [
        (has_any(message, &["sender_chat"]), Unreadable::Anonymous),
        (has_any(message, FORWARDED), Unreadable::Forwarded),
        (!is_whole && !has_text, Unreadable::NoText),
        (!is_whole, Unreadable::WithAttachment),
        (is_picked, Unreadable::WithQuotation),
    ];
    let mut reasons = reasons.into_iter();
    reasons.find_map(|(applies, why)| applies.then_some(why))
}

pub fn has_any(message: &Value, fields: &[&str]) -> bool {
    fields.iter().any(|field| is_set(&message[field]))
}

fn fields(message: &Value) -> impl Iterator<Item = (&String, &Value)> {
    message.as_object().into_iter().flatten()
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}
