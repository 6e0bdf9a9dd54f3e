//! A message event or an entry of history as a [`Message`], which is read whole or not at all.

use askbridge_channel::{Message, RemoteFile, Sender, Unreadable};
use askbridge_core::{Place, Timestamp};
use serde_json::Value;

use crate::parse::{has_file, stamp, string, thread};
use crate::{download, typed};

/// The subtypes whose text is what the person typed.
const TYPED_SUBTYPES: [&str; 3] = ["thread_broadcast", "file_share", "me_message"];
/// The starts of the subtypes that Slack writes itself, though they may name a user.
#[rustfmt::skip]
const SERVICE_SUBTYPES: [&str; 15] = [
    "assistant_", "bot_", "channel_", "document_mention", "ekm_", "group_", "huddle_", "joiner_",
    "message_", "pinned_", "reminder_", "sh_room_", "slackbot_", "tombstone", "unpinned_",
];
/// The blocks and elements that a message's `text` gives in full. A table is not among them.
#[rustfmt::skip]
const IN_TEXT: [&str; 15] = [
    "rich_text", "rich_text_section", "rich_text_list", "rich_text_quote", "rich_text_preformatted",
    "text", "link", "message_mention", "emoji", "user", "usergroup", "channel", "broadcast", "date",
    "color",
];
/// An attachment with one of these is a preview of a link in the text, which the person did not write.
const PREVIEW_MARKS: [&str; 3] = ["from_url", "original_url", "app_unfurl_url"];

/// The message that a message event asks to have read: its own, or the one whose text a person has
/// edited. Slack also reports a change for a link's preview, a new reply and the bot's own edits.
pub fn in_event(event: &Value) -> Option<&Value> {
    let changed = &event["message"];
    let is_edit = event["subtype"] == "message_changed"
        && changed["edited"].is_object()
        && changed["text"] != event["previous_message"]["text"];
    let entry = if is_edit { changed } else { event };
    (event["type"] == "message" && is_from_person(entry)).then_some(entry)
}

/// Returns `None` unless a person wrote the entry.
pub fn read(
    chat: &str,
    entry: &Value,
    bot_user: Option<&str>,
    received_at: Timestamp,
) -> Option<Message> {
    let (id, user) = (string(&entry["ts"])?, string(&entry["user"])?);
    if !is_from_person(entry) || Some(user.as_str()) == bot_user {
        return None;
    }
    let profile = &entry["user_profile"];
    let mut names = ["display_name", "real_name", "name"].into_iter();
    let typed = typed::as_typed(entry, bot_user);
    let files = download::files_in(entry);
    let unreadable = unreadable(entry, files.as_deref());
    Some(Message {
        from: Sender {
            id: user,
            name: names.find_map(|key| string(&profile[key])),
        },
        place: Place {
            chat: chat.to_owned(),
            thread: thread(entry),
        },
        direct: is_direct(chat),
        unreadable,
        text: typed.text,
        mentions: typed.mentions,
        mentions_bot: typed.mentions_bot,
        starts_with_mention: typed.starts_with_mention,
        files: files.filter(|_| unreadable.is_none()).unwrap_or_default(),
        quote: None,
        stamp: stamp(&id)?,
        id,
        received_at,
    })
}

pub fn is_direct(chat: &str) -> bool {
    chat.starts_with('D')
}

/// Whether the bot's user id is needed to read this entry. It may mention the bot, or be the bot's
/// own file, which need not have a `bot_id`.
pub fn needs_bot_user(entry: &Value) -> bool {
    let text = entry["text"].as_str().unwrap_or_default();
    is_from_person(entry) && (has_file(entry) || text.contains("<@"))
}

/// An app, such as an agent's, can post under a person's name, and then `app_id` may be the only sign.
fn is_from_person(entry: &Value) -> bool {
    let subtype = entry["subtype"].as_str().unwrap_or_default();
    !SERVICE_SUBTYPES
        .iter()
        .any(|start| subtype.starts_with(start))
        && entry["bot_id"].is_null()
        && entry["app_id"].is_null()
        && entry["user"] != "USLACKBOT"
}

/// `files` is `None` if one of them cannot be fetched.
fn unreadable(entry: &Value, files: Option<&[RemoteFile]>) -> Option<Unreadable> {
    let mut attachments = entry["attachments"].as_array().into_iter().flatten();
    let text = entry["text"].as_str().unwrap_or_default();
    let mut fields = entry.as_object().into_iter().flatten();
    let has_more = files.is_none() || fields.any(|(name, value)| holds_more(name, value));
    let has_files = files.is_some_and(|files| !files.is_empty());
    if entry["edited"].is_object() {
        Some(Unreadable::Edited)
    } else if attachments.any(|attachment| attachment["is_share"] == true) {
        Some(Unreadable::Forwarded)
    } else if text.trim().is_empty() && (has_more || !has_files) {
        Some(Unreadable::NoText)
    } else {
        has_more.then_some(Unreadable::WithAttachment)
    }
}

/// Whether a field of a message holds something that the person sent, other than its text and files.
fn holds_more(name: &str, value: &Value) -> bool {
    let mut items = value.as_array().into_iter().flatten();
    match name {
        _ if value.is_null() => false,
        "subtype" => !TYPED_SUBTYPES.iter().any(|typed| value == typed),
        "blocks" => typed::elements(value)
            .iter()
            .any(|element| !IN_TEXT.iter().any(|kind| element["type"] == *kind)),
        // A pasted table comes as an attachment.
        "attachments" => items.any(|one| PREVIEW_MARKS.iter().all(|mark| one[mark].is_null())),
        "files" | "x_files" => false,
        "file" | "comment" | "item" | "room" => true,
        // Other people add these.
        "reactions" | "replies" => false,
        // Slack often adds ids, flags and profiles, and sends content as lists of objects.
        _ => items.any(Value::is_object),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// What becomes of a typed `1` that also has these fields. `None` means that it is dropped.
    fn verdict(fields: &Value) -> Option<Option<Unreadable>> {
        let mut entry = json!({"type": "message", "user": "U1", "text": "1", "ts": "1.000001"});
        for (name, value) in fields.as_object().unwrap() {
            entry[name] = value.clone();
        }
        read("D1", &entry, None, Timestamp::EPOCH).map(|message| message.unreadable)
    }

    #[test]
    fn each_field_is_read_or_makes_the_message_unreadable() {
        let rich = |part: &str, element: &str| {
            let part = json!({"type": part, "elements": [{"type": element}]});
            json!({"blocks": [{"type": "rich_text", "elements": [part]}]})
        };
        let preview = json!({"from_url": "https://a.example", "text": "Yes"});
        let table = json!({"fallback": "[no preview available]", "blocks": [{"type": "table"}]});
        let whole = [
            json!({"subtype": "thread_broadcast", "root": {"text": "Deploy?"}}),
            json!({"subtype": "me_message"}),
            json!({"files": [{"id": "F1", "mode": "snippet"}], "x_files": ["F1"]}),
            json!({"text": "", "files": [{"id": "F1", "file_access": "check_file_info"}]}),
            json!({"attachments": [preview], "files": [], "file": null}),
            json!({"reactions": [{"name": "eyes"}], "pinned_to": ["D1"], "new_flag": true}),
            rich("rich_text_quote", "text"),
            rich("rich_text_preformatted", "link"),
        ];
        let partial = [
            json!({"attachments": [preview, table]}),
            json!({"blocks": [{"type": "table"}]}),
            json!({"subtype": "file_share", "files": [{"id": "F1", "mode": "quip"}]}),
            json!({"files": [{"id": "F1", "mode": "hosted"}, {"id": "F2", "mode": "external"}]}),
            json!({"x_files": ["F1"]}),
            json!({"subtype": "hologram"}),
            json!({"holograms": [{"depth": 3}]}),
            rich("rich_text_section", "canvas"),
        ];
        let nobodys = [
            json!({"bot_id": "B1"}),
            json!({"app_id": "A1"}),
            json!({"user": "USLACKBOT"}),
            json!({"subtype": "channel_join"}),
        ];
        let shared = json!({"attachments": [{"is_share": true, "from_url": "https://a.example"}]});
        for (samples, expected) in [
            (&whole[..], Some(None)),
            (&partial, Some(Some(Unreadable::WithAttachment))),
            (&nobodys, None),
            (&[shared], Some(Some(Unreadable::Forwarded))),
            (&[json!({"edited": {}})], Some(Some(Unreadable::Edited))),
            (&[json!({"text": ""})], Some(Some(Unreadable::NoText))),
        ] {
            for fields in samples {
                assert_eq!(verdict(fields), expected, "{fields}");
            }
        }
    }
}
