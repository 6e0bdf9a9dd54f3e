//! What Slack makes of a message that a person types.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{BOT_USER, TEAM_ID};
use crate::{Say, SayKind};

const EMOJI: &[(&str, &str)] = &[
    ("1\u{fe0f}\u{20e3}", "one"),
    ("2\u{fe0f}\u{20e3}", "two"),
    ("3\u{fe0f}\u{20e3}", "three"),
    ("😀", "grinning"),
    ("👍", "+1"),
    ("👎", "-1"),
    ("🚀", "rocket"),
];

/// People's names, by their ids.
type Names = HashMap<String, String>;

/// The `text` and `blocks` of a message.
pub fn content(typed: &str, names: &Names) -> Value {
    let (text, parts) = compose(typed, names);
    json!({"text": text, "blocks": [{"type": "rich_text", "block_id": "typed", "elements": parts}]})
}

pub fn message(say: &Say, ts: &str, names: &Names) -> Value {
    let mut message = content(&say.text, names);
    for (key, value) in [
        ("type", "message"),
        ("user", &say.user.id),
        ("team", TEAM_ID),
        ("ts", ts),
    ] {
        message[key] = value.into();
    }
    match say.kind {
        SayKind::Text => {}
        SayKind::Media => {
            message["subtype"] = "file_share".into();
            message["text"] = "".into();
            message["files"] = json!([{"id": "F00000001", "mode": "quip", "filetype": "quip"}]);
            remove(&mut message, "blocks");
        }
        SayKind::Edit => message["edited"] = json!({"user": say.user.id, "ts": ts}),
        SayKind::Forward => {
            let shared = json!({"is_share": true, "is_msg_unfurl": true, "text": message["text"]});
            message["attachments"] = json!([shared]);
            message["text"] = "".into();
            remove(&mut message, "blocks");
        }
        // An app that posts with a person's token, which need not get a `bot_id`.
        SayKind::FromBot => message["app_id"] = "AANOTHER".into(),
        SayKind::Anonymous => {
            message["subtype"] = "bot_message".into();
            message["bot_id"] = "BWORKFLOW".into();
            message["username"] = say.user.name.as_str().into();
            remove(&mut message, "user");
        }
    }
    message
}

fn remove(message: &mut Value, key: &str) {
    message.as_object_mut().expect("an object").remove(key);
}

/// A message's `text`, and the elements of its rich text block.
fn compose(typed: &str, names: &Names) -> (String, Vec<Value>) {
    let mut lines = Vec::new();
    let mut parts = Vec::new();
    for line in typed.split('\n') {
        let numbered = line
            .split_once(". ")
            .and_then(|(n, item)| Some((n.parse().ok()?, item)));
        let (marker, list, item) = match (numbered, line.strip_prefix("- ")) {
            (Some((number @ 1..=999u32, item)), _) => {
                let list = json!({"style": "ordered", "offset": number - 1});
                (format!("{number}. "), Some(list), item)
            }
            (_, Some(item)) => ("• ".to_owned(), Some(json!({"style": "bullet"})), item),
            _ => (String::new(), None, line),
        };
        let mut text = marker;
        let mut elements = Vec::new();
        for piece in item.split_inclusive(' ') {
            let word = piece.trim_end_matches(' ');
            let space = &piece[word.len()..];
            let (written, element) =
                special(word, names).unwrap_or_else(|| (escape(word), plain(word)));
            text += &(written + space);
            elements.extend([element, plain(space)]);
        }
        elements.retain(|element| element["text"] != "");
        let section = json!({"type": "rich_text_section", "elements": elements});
        parts.push(match list {
            Some(mut list) => {
                list["type"] = "rich_text_list".into();
                list["elements"] = json!([section]);
                list
            }
            None => section,
        });
        lines.push(text);
    }
    (lines.join("\n"), parts)
}

fn special(word: &str, names: &Names) -> Option<(String, Value)> {
    if let Some((emoji, name)) = EMOJI.iter().find(|(emoji, _)| *emoji == word) {
        let code_points = emoji.chars().map(|c| format!("{:04x}", u32::from(c)));
        let unicode = code_points.collect::<Vec<_>>().join("-");
        let element = json!({"type": "emoji", "name": name, "unicode": unicode});
        return Some((format!(":{name}:"), element));
    }
    let people = names.iter().map(|(id, name)| (id.as_str(), name.as_str()));
    let mut users = people.chain([(BOT_USER, "askbridge")]);
    if let Some((id, _)) = users.find(|(_, name)| word.strip_prefix('@') == Some(name)) {
        return Some((format!("<@{id}>"), json!({"type": "user", "user_id": id})));
    }
    if word.contains(['<', '>', '|']) {
        return None;
    }
    if word.starts_with("https://") || word.starts_with("http://") {
        let element = json!({"type": "link", "url": word});
        return Some((format!("<{}>", escape(word)), element));
    }
    let is_address = [".com", ".example"].iter().any(|end| word.ends_with(end));
    let scheme = if word.contains('@') {
        "mailto:"
    } else {
        "http://"
    };
    is_address.then(|| {
        let element = json!({"type": "link", "url": format!("{scheme}{word}"), "text": word});
        (format!("<{scheme}{0}|{0}>", escape(word)), element)
    })
}

fn plain(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn escape(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        c => c.to_string(),
    });
    escaped.collect()
}
