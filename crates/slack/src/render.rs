//! Messages and forms as Block Kit.
//!
//! Slack's `mrkdwn` has no escape for `*`, `_`, `~` or a backtick, so text goes in `rich_text` and
//! `plain_text`, which Slack does not parse. Slack does not say what it counts as a character, so
//! lengths are UTF-16 units after escaping.

use std::hash::{DefaultHasher, Hash, Hasher};

use askbridge_channel::{ChannelError, ErrorKind, Outgoing, fit, payload};
use askbridge_core::{Button, Form, Place, Span, Style, Text};
use serde_json::{Value, json};

use crate::{PAYLOAD_PREFIX, parse};

const SECTION_LIMIT: usize = 3000;
/// The limit of `text` in `chat.update`. It is applied in bytes, which is safe however Slack
/// counts.
const FALLBACK_LIMIT: usize = 4000;
const BUTTON_LIMIT: usize = 75;
const BUTTONS_IN_BLOCK: usize = 25;
const TITLE_LIMIT: usize = 24;
const LABEL_LIMIT: usize = 2000;
const INPUT_LIMIT: usize = 3000;
const METADATA_TYPE: &str = "askbridge_message";

pub fn post(to: &Place, message: &Outgoing) -> Value {
    let mut body = addressed(to, message);
    body["mrkdwn"] = false.into();
    body["unfurl_links"] = false.into();
    body["unfurl_media"] = false.into();
    body["metadata"] = json!({"event_type": METADATA_TYPE, "event_payload": {"key": message.key}});
    if !needs_no_blocks(message) {
        body["blocks"] = blocks(message);
    }
    body
}

pub fn ephemeral(to: &Place, user: &str, message: &Outgoing) -> Value {
    let mut body = addressed(to, message);
    body["user"] = user.into();
    body["blocks"] = blocks(message);
    body
}

pub fn edit(chat: &str, id: &str, message: &Outgoing) -> Value {
    let mut body = addressed(&Place::chat(chat), message);
    body["ts"] = id.into();
    // Slack refuses to replace rich text with any other block, so the plain form of an edit is rich
    // text without styles.
    let mut rich = message.clone();
    if std::mem::take(&mut rich.plain) {
        rich.text = Text::plain(message.text.unstyled());
    }
    body["blocks"] = blocks(&rich);
    body
}

/// Shares an uploaded file. A comment is always `mrkdwn`, so the plain form leaves out the file's
/// name, which the file shows anyway.
pub fn share(to: &Place, message: &Outgoing, file: &str, title: &str) -> Value {
    let mut body = json!({"channel_id": to.chat, "files": [{"id": file, "title": title}]});
    if message.plain {
        body["initial_comment"] = first_line(message).into();
    } else {
        body["blocks"] = blocks(message).to_string().into();
    }
    if let Some(thread) = &to.thread {
        body["thread_ts"] = thread.as_str().into();
    }
    body
}

/// Whether a message from history is a file with this caption. A file takes no metadata.
pub fn has_caption(entry: &Value, message: &Outgoing) -> bool {
    let text = entry["text"].as_str().unwrap_or_default();
    parse::has_file(entry) && text.lines().next() == Some(&first_line(message))
}

fn first_line(message: &Outgoing) -> String {
    escape(message.text.unstyled().lines().next().unwrap_or_default())
}

/// Builds a form's modal. It carries the place of the card, because a submission names no chat.
pub fn modal(at: &Place, form: &Form) -> Value {
    let max_length = form.max_length.clamp(1, INPUT_LIMIT);
    let mut input = json!({
        "type": "plain_text_input",
        "action_id": "text",
        "multiline": true,
        "focus_on_load": true,
        "max_length": max_length,
    });
    // An empty box is better than a shortened text that could be submitted unnoticed.
    if let Some(initial) = &form.initial
        && (1..=max_length).contains(&fit::utf16_len(initial))
    {
        input["initial_value"] = initial.as_str().into();
    }
    let short = |text: &str, limit: usize| plain_text(&fit::shorten(text, limit, measure));
    let mut blocks = Vec::new();
    if !form.question.trim().is_empty() {
        blocks.push(json!({"type": "section", "text": short(&form.question, SECTION_LIMIT)}));
    }
    blocks.push(json!({
        "type": "input",
        "block_id": "answer",
        "label": short(&form.label, LABEL_LIMIT),
        "element": input,
    }));
    json!({
        "type": "modal",
        "callback_id": payload::encode(PAYLOAD_PREFIX, &form.payload),
        "private_metadata": json!(at).to_string(),
        "title": short(&form.title, TITLE_LIMIT),
        "submit": plain_text("Send"),
        "close": plain_text("Cancel"),
        "blocks": blocks,
    })
}

/// Whether one message can hold `text`. One section must be enough, since that is the message's
/// plain form.
pub fn fits(text: &Text) -> bool {
    let lengths = text.spans.iter().map(|span| measure(&span.text));
    lengths.sum::<usize>() <= SECTION_LIMIT
}

pub fn check(message: &Outgoing) -> Result<(), ChannelError> {
    let reason = match &message.text {
        text if text.is_empty() => "no_text: the message is empty",
        text if !fits(text) => "msg_too_long: the text does not fit one message",
        _ => return Ok(()),
    };
    Err(ChannelError::new(ErrorKind::Refused, reason))
}

/// Whether a message from history was posted with this key. Slack may drop metadata, and a plain
/// message may have no blocks, so either mark will do.
pub fn has_key(message: &Value, key: &str) -> bool {
    let metadata = &message["metadata"];
    let block_id = message["blocks"][0]["block_id"].as_str();
    (metadata["event_type"] == METADATA_TYPE && metadata["event_payload"]["key"] == key)
        || block_id.is_some_and(|id| id.starts_with(&block_prefix(key)))
}

fn block_prefix(key: &str) -> String {
    format!("askbridge.{key}.")
}

fn addressed(to: &Place, message: &Outgoing) -> Value {
    let fallback = fit::shorten_text(&message.text, fits_fallback);
    let mut body = json!({"channel": to.chat, "text": top_level(&fallback), "parse": "none"});
    if let Some(thread) = &to.thread {
        body["thread_ts"] = thread.as_str().into();
    }
    body
}

/// Whether to post with no blocks at all, which is the last resort. Slack turns `:name:` in such a
/// post into an emoji even with markup off, so a text that may hold one keeps its section.
fn needs_no_blocks(message: &Outgoing) -> bool {
    let may_be_emoji = |word: &str| word.matches(':').count() > 1;
    message.plain
        && message.controls.is_none()
        && fits_fallback(&message.text)
        && !message.text.unstyled().split_whitespace().any(may_be_emoji)
}

fn fits_fallback(text: &Text) -> bool {
    top_level(text).len() <= FALLBACK_LIMIT
}

/// The `text` of a message, which notifications and screen readers use.
fn top_level(text: &Text) -> String {
    let pieces = text.spans.iter().map(|span| match mentioned(span) {
        Some(Mentioned::User(user)) => format!("<@{user}>"),
        Some(Mentioned::Group(group)) => format!("<!subteam^{group}>"),
        None if span.link().is_some() => format!("<{}>", escape(&span.text)),
        None => escape(&span.text),
    });
    pieces.collect()
}

fn blocks(message: &Outgoing) -> Value {
    let mut blocks = vec![if message.plain {
        json!({"type": "section", "text": plain_text(&message.text.unstyled())})
    } else {
        json!({"type": "rich_text", "elements": rich_text(&message.text)})
    }];
    if let Some(controls) = &message.controls {
        let options = controls.options.chunks(BUTTONS_IN_BLOCK);
        for row in options.chain(controls.actions.chunks(BUTTONS_IN_BLOCK)) {
            let buttons: Value = row.iter().map(button).collect();
            blocks.push(json!({"type": "actions", "elements": buttons}));
        }
    }
    // Slack asks for new block ids whenever a message changes.
    let mut hasher = DefaultHasher::new();
    message.hash(&mut hasher);
    let (prefix, version) = (block_prefix(&message.key), hasher.finish());
    for (index, block) in blocks.iter_mut().enumerate() {
        block["block_id"] = format!("{prefix}{index}.{version:016x}").into();
    }
    blocks.into()
}

fn rich_text(text: &Text) -> Vec<Value> {
    let is_pre = |span: &Span| span.style.is_block();
    let mut parts = Vec::new();
    for (index, run) in text
        .spans
        .chunk_by(|a, b| is_pre(a) == is_pre(b))
        .enumerate()
    {
        let mut run = run.to_vec();
        let mut part = if let Style::Highlighted(language) = run[0].style {
            json!({"type": "rich_text_preformatted", "language": language})
        } else if is_pre(&run[0]) {
            json!({"type": "rich_text_preformatted"})
        } else {
            // The code block before this section has already ended its line.
            if index > 0 && run[0].text.starts_with('\n') {
                run[0].text.remove(0);
            }
            json!({"type": "rich_text_section"})
        };
        run.retain(|span| !span.text.is_empty());
        if !run.is_empty() {
            part["elements"] = run.iter().map(inline).collect();
            parts.push(part);
        }
    }
    parts
}

fn inline(span: &Span) -> Value {
    match (mentioned(span), span.link()) {
        (Some(Mentioned::User(id)), _) => return json!({"type": "user", "user_id": id}),
        (Some(Mentioned::Group(id)), _) => return json!({"type": "usergroup", "usergroup_id": id}),
        (None, Some(address)) => return json!({"type": "link", "url": address}),
        (None, None) => {}
    }
    let styled = |style: &str| json!({"type": "text", "text": span.text, "style": {style: true}});
    match span.style {
        Style::Bold => styled("bold"),
        Style::Italic => styled("italic"),
        Style::Strike => styled("strike"),
        Style::Code => styled("code"),
        Style::Time(at) => json!({
            "type": "date",
            "timestamp": at.seconds(),
            "format": "{date_short} {time}",
            "fallback": span.text,
        }),
        Style::Plain | Style::Pre | Style::Highlighted(_) | Style::Mention(_) | Style::Link => {
            json!({"type": "text", "text": span.text})
        }
    }
}

enum Mentioned<'a> {
    User(&'a str),
    Group(&'a str),
}

/// The user or group that a span mentions. Its id must be ASCII letters and digits, since anything
/// else could be read as markup or get the message refused.
fn mentioned(span: &Span) -> Option<Mentioned<'_>> {
    let Style::Mention(who) = &span.style else {
        return None;
    };
    let (id, mentioned) = match who.strip_prefix("group:") {
        Some(id) => (id, Mentioned::Group(id)),
        None => (who.as_str(), Mentioned::User(who)),
    };
    let is_id = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_id.then_some(mentioned)
}

fn button(button: &Button) -> Value {
    let payload = payload::encode(PAYLOAD_PREFIX, &button.payload);
    let mut element = json!({
        "type": "button",
        "text": plain_text(&fit::button_label(button, BUTTON_LIMIT, measure)),
        "action_id": payload,
        "value": payload,
    });
    if button.primary {
        element["style"] = "primary".into();
    }
    element
}

/// Builds a `plain_text` object. `<` and `>` mean nothing there, but Slack still decodes its three
/// entities, so those are escaped.
fn plain_text(text: &str) -> Value {
    let text = text
        .replace("&amp;", "&amp;amp;")
        .replace("&lt;", "&amp;lt;")
        .replace("&gt;", "&amp;gt;");
    json!({"type": "plain_text", "text": text, "emoji": false})
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn measure(text: &str) -> usize {
    fit::utf16_len(&escape(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_known_by_either_mark() {
        let message = Outgoing {
            key: "key12".to_owned(),
            text: Text::plain("Deploy?"),
            ..Outgoing::default()
        };
        let body = post(&Place::chat("C1"), &message);
        for mark in ["metadata", "blocks"] {
            let stored = json!({mark: body[mark]});
            assert!(has_key(&stored, "key12") && !has_key(&stored, "key1"));
        }
    }
}
