//! Styled text as Telegram's plain text and entities.
//!
//! Entities need no escaping, but Telegram still finds `@names` and `/commands` in any text. A name
//! notifies its owner, and a tap on a command sends it. These triggers are shown as code, where
//! Telegram ignores them. If entities are refused or run out, an invisible joiner breaks each
//! trigger up.

use std::ops::Range;

use askbridge_channel::fit::utf16_len;
use askbridge_core::{Style, Text};
use serde_json::{Value, json};
use teloxide::types::{MessageEntity, MessageEntityKind, User, UserId};

const MAX_LENGTH: usize = 4096;
/// The most entities in one message. Telegram ignores any more.
const MAX_ENTITIES: usize = 100;
/// U+2060 WORD JOINER.
pub const JOINER: char = '\u{2060}';

#[derive(Default)]
pub struct Marked {
    pub text: String,
    pub entities: Vec<Value>,
}

/// Converts styled text to Telegram's text and entities. With `plain`, the result has no entities.
pub fn mark(text: &Text, plain: bool) -> Marked {
    let whole = text.unstyled();
    // Telegram refuses a blank message, which a part of a long text can be.
    if whole.trim().is_empty() {
        return to_marked(&Text::plain("…"), 0);
    }
    let triggers = triggers(&whole);
    if plain {
        return to_marked(&with_joiners(text, &triggers), 0);
    }
    let marked = to_marked(&with_code(text, &triggers), usize::MAX);
    if marked.entities.len() <= MAX_ENTITIES {
        return marked;
    }
    to_marked(&with_joiners(text, &triggers), MAX_ENTITIES)
}

pub fn fits(text: &Text) -> bool {
    let whole = text.unstyled();
    let length = utf16_len(&whole);
    length <= MAX_LENGTH && length + triggers(&whole).len() <= MAX_LENGTH
}

/// The byte ranges that Telegram might take for a mention or a command. They include every range
/// that it does take.
fn triggers(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let in_path_or_tag = |byte: &u8| b"/<>".contains(byte);
    let trigger_at = |(start, sigil): (usize, &str)| {
        let name = bytes[start + 1..].iter().take_while(|b| is_word(b)).count();
        let end = start + 1 + name;
        let (before, after) = (bytes[..start].last(), bytes.get(end));
        let is_path = sigil == "/" && before.into_iter().chain(after).any(in_path_or_tag);
        (name > 0 && !before.is_some_and(is_word) && !is_path).then_some(start..end)
    };
    let sigils = text.match_indices(['@', '/']);
    sigils.filter_map(trigger_at).collect()
}

/// Puts the triggers of `text` in code style, unless they lie in an entity that hides them already.
fn with_code(text: &Text, triggers: &[Range<usize>]) -> Text {
    rewrite(text, triggers, |style, part, _| {
        let is_hidden = match style {
            Style::Plain | Style::Bold | Style::Italic | Style::Strike => false,
            _ => entity(style, 0, 0).is_some(),
        };
        (!is_hidden).then(|| (Style::Code, part.to_owned()))
    })
}

/// Inserts a joiner after the `@` or `/` of each trigger. Links are left alone, because a joiner
/// would break them.
fn with_joiners(text: &Text, triggers: &[Range<usize>]) -> Text {
    rewrite(text, triggers, |style, part, has_sigil| {
        let (sigil, name) = part.split_at(1);
        (has_sigil && *style != Style::Link)
            .then(|| (style.clone(), format!("{sigil}{JOINER}{name}")))
    })
}

/// Lets `change` replace each part of a trigger that lies in one span. Its arguments are the span's
/// style, the part, and whether the part starts the trigger.
fn rewrite(
    text: &Text,
    triggers: &[Range<usize>],
    change: impl Fn(&Style, &str, bool) -> Option<(Style, String)>,
) -> Text {
    let mut rewritten = Text::default();
    let mut start = 0;
    for span in text.spans.iter().filter(|span| !span.text.is_empty()) {
        let end = start + span.text.len();
        let ahead = &triggers[triggers.partition_point(|trigger| trigger.end <= start)..];
        let mut pending = String::new();
        let mut copied = 0;
        for trigger in ahead.iter().take_while(|trigger| trigger.start < end) {
            let part = trigger.start.max(start) - start..trigger.end.min(end) - start;
            let has_sigil = trigger.start >= start;
            let Some((style, changed)) = change(&span.style, &span.text[part.clone()], has_sigil)
            else {
                continue;
            };
            pending.push_str(&span.text[copied..part.start]);
            copied = part.end;
            if style == span.style {
                pending.push_str(&changed);
            } else {
                rewritten.push(span.style.clone(), std::mem::take(&mut pending));
                rewritten.push(style, changed);
            }
        }
        rewritten.push(span.style.clone(), pending + &span.text[copied..]);
        start = end;
    }
    rewritten
}

/// Converts spans to at most `limit` entities. Mentions are kept before all others.
fn to_marked(text: &Text, limit: usize) -> Marked {
    let is_mention = |style: &Style| matches!(style, Style::Mention(_));
    let mentions = text.spans.iter().filter(|span| is_mention(&span.style));
    let mut room_for_others = limit.saturating_sub(mentions.count());
    let mut marked = Marked::default();
    let mut offset = 0;
    for span in &text.spans {
        let length = utf16_len(&span.text);
        match entity(&span.style, offset, length) {
            Some(entity) if is_mention(&span.style) => marked.entities.push(entity),
            Some(entity) if room_for_others > 0 => {
                room_for_others -= 1;
                marked.entities.push(entity);
            }
            _ => {}
        }
        marked.text.push_str(&span.text);
        offset += length;
    }
    marked.entities.truncate(limit);
    marked
}

/// The entity for a style. It is `None` for plain text, and for a time or a user id that Telegram
/// would refuse.
fn entity(style: &Style, offset: usize, length: usize) -> Option<Value> {
    let kind = match style {
        Style::Plain => return None,
        Style::Bold => MessageEntityKind::Bold,
        Style::Italic => MessageEntityKind::Italic,
        Style::Strike => MessageEntityKind::Strikethrough,
        Style::Code => MessageEntityKind::Code,
        Style::Pre => MessageEntityKind::Pre { language: None },
        Style::Link => MessageEntityKind::Url,
        Style::Mention(user) => MessageEntityKind::TextMention {
            user: user_with_id(user.parse().ok()?),
        },
        // This kind is newer than teloxide. `Dt` is the long date and the short time.
        Style::Time(at) => {
            let unix_time = i32::try_from(at.seconds()).ok().filter(|at| *at > 0)?;
            return Some(json!({
                "type": "date_time", "offset": offset, "length": length,
                "unix_time": unix_time, "date_time_format": "Dt",
            }));
        }
    };
    Some(json!(MessageEntity::new(kind, offset, length)))
}

/// A placeholder user for a mention. The API requires a whole user, but reads only the id.
fn user_with_id(id: u64) -> User {
    User {
        id: UserId(id),
        is_bot: false,
        first_name: String::new(),
        last_name: None,
        username: None,
        language_code: None,
        is_premium: false,
        added_to_attachment_menu: false,
    }
}
