//! Block Kit's rules, and what a person sees of a message that keeps them.
//!
//! Slack does not say how it counts characters. This counts UTF-16 units, the larger measure.

use std::collections::{HashMap, HashSet};

use askbridge_core::Timestamp;
use serde_json::{Map, Value, json};

use crate::Control;

/// What is wrong with a request.
pub type Checked<T = ()> = Result<T, String>;

#[derive(Default)]
pub struct Seen {
    pub text: String,
    pub controls: Vec<Control>,
    pub notified: Vec<String>,
    pub has_link: bool,
    pub links: Vec<String>,
    pub has_markup: bool,
    /// What a modal's text box starts with.
    pub initial: Option<String>,
}

pub struct Reader<'a> {
    names: &'a HashMap<String, String>,
    seen: Seen,
}

impl<'a> Reader<'a> {
    pub fn new(names: &'a HashMap<String, String>) -> Self {
        let seen = Seen::default();
        Self { names, seen }
    }

    /// With blocks, `text` is not shown, but it still notifies.
    pub fn message(mut self, body: &Value) -> Checked<Seen> {
        let text = body["text"].as_str().unwrap_or_default();
        let has_blocks = body["blocks"] != json!([]) && !body["blocks"].is_null();
        let finds_names = body["link_names"] == true || body["parse"] == "full";
        let shown = self.mrkdwn(text, body["mrkdwn"] != false, finds_names);
        self.seen.text = if has_blocks {
            self.seen.links.clear();
            self.blocks(&body["blocks"], 50)?
        } else {
            self.seen.has_markup = body["mrkdwn"] != false;
            shown
        };
        Ok(self.seen)
    }

    /// The text of a modal is its title.
    pub fn modal(mut self, view: &Value) -> Checked<Seen> {
        ensure(view["type"] == "modal", "a view that is no modal")?;
        ensure(view.to_string().len() <= 250_000, "a view over 250 kB")?;
        optional(&view["callback_id"], 255, "callback_id")?;
        optional(&view["private_metadata"], 3000, "private_metadata")?;
        self.blocks(&view["blocks"], 100)?;
        let has_input = items(&view["blocks"]).any(|block| block["type"] == "input");
        ensure(!has_input || view["submit"].is_object(), "no submit button")?;
        for button in [&view["submit"], &view["close"]] {
            if !button.is_null() {
                plain_text(button, 24, "a modal's button")?;
            }
        }
        self.seen.text = plain_text(&view["title"], 24, "a title")?;
        Ok(self.seen)
    }

    fn blocks(&mut self, blocks: &Value, most: usize) -> Checked<String> {
        let mut lines = Vec::new();
        let mut ids = HashSet::new();
        for block in list(blocks, most, "blocks")? {
            if let Some(id) = optional(&block["block_id"], 255, "block_id")? {
                ensure(ids.insert(id), "a repeated block_id")?;
            }
            match block["type"].as_str() {
                Some("section") => lines.push(self.section(&block["text"])?),
                Some("rich_text") => lines.push(self.rich_text(block)?),
                Some("actions") => self.actions(block)?,
                Some("input") => self.input(block)?,
                kind => return Err(format!("a block of the unknown type {kind:?}")),
            }
        }
        Ok(lines.join("\n"))
    }

    fn section(&mut self, object: &Value) -> Checked<String> {
        if object["type"] != "mrkdwn" {
            return plain_text(object, 3000, "a section");
        }
        self.seen.has_markup = true;
        let text = string(&object["text"], 3000, "a section")?;
        Ok(self.mrkdwn(text, true, object["verbatim"] != true))
    }

    fn rich_text(&mut self, block: &Value) -> Checked<String> {
        let mut text = String::new();
        let mut ends_its_line = false;
        for part in list(&block["elements"], usize::MAX, "rich text parts")? {
            let is_code = part["type"] == "rich_text_preformatted";
            let is_known = is_code || part["type"] == "rich_text_section";
            ensure(is_known, "an unknown part of rich text")?;
            let language = optional(&part["language"], usize::MAX, "language")?;
            ensure(is_code || language.is_none(), "a language outside code")?;
            if !text.is_empty() && !ends_its_line {
                text.push('\n');
            }
            for element in list(&part["elements"], usize::MAX, "rich text elements")? {
                let is_text = element["type"] == "text" || element["type"] == "link";
                ensure(
                    is_text || !is_code,
                    "a code block that holds more than text",
                )?;
                self.seen.has_markup |=
                    is_code || element["type"] != "text" || !element["style"].is_null();
                text += &self.inline(element)?;
            }
            ends_its_line = !is_code && text.ends_with('\n');
        }
        Ok(text)
    }

    fn inline(&mut self, element: &Value) -> Checked<String> {
        for (style, on) in element["style"].as_object().into_iter().flatten() {
            let is_known = ["bold", "italic", "strike", "code"].contains(&style.as_str());
            ensure(is_known && on.is_boolean(), "an unknown style")?;
        }
        let field = |key: &str| string(&element[key], usize::MAX, key);
        Ok(match element["type"].as_str() {
            Some("text") => field("text")?.to_owned(),
            Some("user") => self.notify(field("user_id")?),
            Some("usergroup") => self.notify(&format!("group:{}", field("usergroup_id")?)),
            Some("broadcast") => self.notify(field("range")?),
            Some("link") => {
                self.seen.has_link = true;
                let address = string(&element["url"], 3000, "a link")?;
                self.seen.links.push(address.to_owned());
                field("text").or(field("url"))?.to_owned()
            }
            Some("date") => {
                field("format")?;
                let seconds = element["timestamp"].as_i64().ok_or("a date with no time")?;
                Timestamp::from_seconds(seconds).readable()
            }
            kind => return Err(format!("rich text of the unknown type {kind:?}")),
        })
    }

    fn actions(&mut self, block: &Value) -> Checked {
        let mut ids = HashSet::new();
        for button in list(&block["elements"], 25, "buttons")? {
            ensure(button["type"] == "button", "an unknown control")?;
            let style = button["style"].as_str();
            let is_known = matches!(style, None | Some("primary" | "danger"));
            ensure(is_known, "an unknown button style")?;
            let id = optional(&button["action_id"], 255, "action_id")?;
            ensure(id.is_none() || ids.insert(id), "a repeated action_id")?;
            let value = optional(&button["value"], 2000, "a button's value")?;
            self.seen.controls.push(Control {
                label: plain_text(&button["text"], 75, "a button's label")?,
                payload: value.or(id).unwrap_or_default().to_owned(),
                value: None,
            });
        }
        Ok(())
    }

    fn input(&mut self, block: &Value) -> Checked {
        let element = &block["element"];
        plain_text(&block["label"], 2000, "an input's label")?;
        ensure(element["type"] == "plain_text_input", "an unknown input")?;
        optional(&element["action_id"], 255, "action_id")?;
        let most = element["max_length"].as_u64().unwrap_or(3000);
        ensure((1..=3000).contains(&most), "max_length is out of range")?;
        let initial = optional(&element["initial_value"], usize::MAX, "initial_value")?;
        let length = initial.map_or(0, |text| text.encode_utf16().count());
        ensure(length as u64 <= most, "initial_value is over max_length")?;
        self.seen.initial = initial.map(str::to_owned);
        Ok(())
    }

    /// `<…>` and emoji are read even when `styles` is off.
    fn mrkdwn(&mut self, text: &str, styles: bool, finds_names: bool) -> String {
        self.seen.has_link |= text.contains("http://") || text.contains("https://");
        for word in ["everyone", "channel", "here"] {
            if finds_names && text.contains(&format!("@{word}")) {
                self.notify(word);
            }
        }
        let mut pieces = text.split('<');
        let mut shown = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let Some((inside, after)) = piece.split_once('>') else {
                shown += &format!("<{piece}");
                continue;
            };
            let (target, label) = inside.split_once('|').unwrap_or((inside, inside));
            shown += &match target.strip_prefix(['@', '!']) {
                Some(who) if !who.starts_with("date^") => {
                    self.notify(&who.replace("subteam^", "group:"))
                }
                None if target.starts_with("http") => {
                    self.seen.links.push(decode(target));
                    label.to_owned()
                }
                _ => label.to_owned(),
            };
            shown += after;
        }
        for marker in ['*', '_', '~', '`'] {
            if styles && shown.matches(marker).count() > 1 {
                shown = shown.replacen(marker, "", 2);
            }
        }
        decode(&with_emoji(&shown))
    }

    fn notify(&mut self, who: &str) -> String {
        if !self.seen.notified.iter().any(|known| known == who) {
            self.seen.notified.push(who.to_owned());
        }
        format!("@{}", self.names.get(who).map_or(who, String::as_str))
    }
}

/// Whether an update may put the `new` blocks in place of the `old`. Only rich text replaces rich
/// text.
pub fn may_replace(old: &Value, new: &Value) -> bool {
    let is_rich = |blocks: &Value| items(blocks).any(|block| block["type"] == "rich_text");
    !is_rich(old) || is_rich(new) || items(new).next().is_none()
}

/// The action that pressing `control` sends. A control that no block holds gets a made-up id.
pub fn action(blocks: &Value, control: &Control) -> Value {
    let buttons =
        items(blocks).flat_map(|block| items(&block["elements"]).map(move |b| (block, b)));
    let mut buttons = buttons.filter(|(_, button)| button["type"] == "button");
    let Some((block, button)) = buttons.find(|(_, button)| button["value"] == control.payload)
    else {
        return json!({"type": "button", "block_id": "other", "action_id": "other"});
    };
    let mut action = button.clone();
    action["block_id"] = block["block_id"].clone();
    action
}

/// The `state` of a modal with `text` in its box.
pub fn filled_in(view: &Value, text: &str) -> Value {
    let mut values = Map::new();
    for block in items(&view["blocks"]).filter(|block| block["type"] == "input") {
        let action = block["element"]["action_id"].as_str().unwrap_or("made-up");
        let value = Some(text).filter(|text| !text.is_empty());
        let field = json!({action: {"type": "plain_text_input", "value": value}});
        values.insert(
            block["block_id"].as_str().unwrap_or("made-up").into(),
            field,
        );
    }
    json!({"values": values})
}

fn plain_text(object: &Value, most: usize, what: &str) -> Checked<String> {
    ensure(object["type"] == "plain_text", "text that is not plain")?;
    let text = decode(string(&object["text"], most, what)?);
    Ok(match object["emoji"].as_bool() {
        Some(false) => text,
        _ => with_emoji(&text),
    })
}

fn with_emoji(text: &str) -> String {
    text.replace(":smile:", "😄")
}

fn decode(text: &str) -> String {
    let pieces = text.split("&amp;");
    let pieces = pieces.map(|piece| piece.replace("&lt;", "<").replace("&gt;", ">"));
    pieces.collect::<Vec<_>>().join("&")
}

fn string<'a>(value: &'a Value, most: usize, what: &str) -> Checked<&'a str> {
    let text = value.as_str().ok_or_else(|| format!("{what} is missing"))?;
    match text.encode_utf16().count() {
        0 => Err(format!("{what} is empty")),
        length if length > most => Err(format!("{what} has {length} characters, over {most}")),
        _ => Ok(text),
    }
}

fn optional<'a>(value: &'a Value, most: usize, what: &str) -> Checked<Option<&'a str>> {
    let checked = (!value.is_null()).then(|| string(value, most, what));
    checked.transpose()
}

fn list<'a>(value: &'a Value, most: usize, what: &str) -> Checked<&'a [Value]> {
    match value.as_array() {
        Some(all) if (1..=most).contains(&all.len()) => Ok(all),
        _ => Err(format!("no {what}, or too many")),
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn ensure(holds: bool, otherwise: &str) -> Checked {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rich_text_replaces_rich_text() {
        let [rich, section] = ["rich_text", "section"].map(|kind| json!([{"type": kind}]));
        assert!(!may_replace(&rich, &section));
        assert!(may_replace(&rich, &rich) && may_replace(&section, &rich));
    }
}
