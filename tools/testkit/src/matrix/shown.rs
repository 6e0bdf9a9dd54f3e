//! What a client shows for one of the bot's events.

use serde_json::Value;

use super::homeserver::text;
use crate::{Control, Shown};

pub const DONE: &str = "✅";
const NUMBERS: [&str; 10] = ["1️⃣", "2️⃣", "3️⃣", "4️⃣", "5️⃣", "6️⃣", "7️⃣", "8️⃣", "9️⃣", "🔟"];
/// The tags that the bot means to send. Any other came from text that was not escaped.
const TAGS: [&str; 7] = ["strong", "em", "del", "code", "pre", "a", "br"];

/// Sets all that depends on a message's content, which an edit replaces.
pub fn set_content(shown: &mut Shown, content: &Value) -> Result<(), String> {
    (shown.text, shown.links) = match content["formatted_body"].as_str() {
        Some(html) => read_html(html)?,
        None => (text(&content["body"]), Vec::new()),
    };
    let mentions = content
        .get("m.mentions")
        .ok_or("a message without m.mentions")?;
    shown.silent = content["msgtype"] == "m.notice";
    let users = mentions["user_ids"].as_array().into_iter().flatten();
    shown.notified = users.map(text).collect();
    shown.controls = controls(&shown.text);
    shown.raw = content.clone();
    Ok(())
}

/// The reactions that an English card tells people to tap, each with its option's line.
fn controls(text: &str) -> Vec<Control> {
    let is_multi = text.contains("Tap each number");
    if !is_multi && !text.contains("Tap a number") {
        return Vec::new();
    }
    let option = |(emoji, key): (&str, usize)| {
        let line = text
            .lines()
            .rfind(|line| line.starts_with(&format!("{key}. ")))?;
        Some(Control {
            label: line.to_owned(),
            payload: emoji.to_owned(),
            value: is_multi.then(|| key.to_string()),
        })
    };
    let done = is_multi.then(|| Control {
        label: "Done".to_owned(),
        payload: DONE.to_owned(),
        value: None,
    });
    NUMBERS
        .into_iter()
        .zip(1..)
        .map_while(option)
        .chain(done)
        .collect()
}

fn read_html(html: &str) -> Result<(String, Vec<String>), String> {
    let (mut text, mut links) = (String::new(), Vec::new());
    let mut pieces = html.split('<');
    text += &unescape(pieces.next().unwrap_or_default());
    let mut pieces = pieces.peekable();
    while let Some(piece) = pieces.next() {
        let (tag, words) = piece.split_once('>').ok_or("an unclosed tag")?;
        let name = tag.trim_start_matches('/').split(' ').next();
        if !TAGS.contains(&name.unwrap_or_default()) {
            return Err(format!("the tag <{tag}>"));
        }
        let is_last = words.is_empty() && pieces.peek().is_none();
        if tag == "br" || (tag == "pre" && !text.is_empty()) || (tag == "/pre" && !is_last) {
            text.push('\n');
        }
        let link = tag
            .strip_prefix("a href=\"")
            .and_then(|to| to.strip_suffix('"'));
        links.extend(
            link.filter(|to| !to.starts_with("https://matrix.to/"))
                .map(unescape),
        );
        text += &unescape(words);
    }
    Ok((text, links))
}

fn unescape(text: &str) -> String {
    text.replace("&nbsp;", " ")
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&amp;", "&")
}
