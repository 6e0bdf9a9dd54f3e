//! Styled text as Telegram's plain text and entities.
//!
//! Entities need no escaping, but Telegram still finds `@names`, `/commands` and addresses such as
//! `tg://…` in any text. A name notifies its owner, a tap on a command sends it, and such an address
//! acts inside an app. These triggers are shown as code, where Telegram ignores them. If entities
//! are refused or run out, an invisible joiner breaks each trigger up.

use std::ops::Range;

use askbridge_channel::fit::utf16_len;
use askbridge_core::{Span, Style, Text};
use serde_json::{Value, json};
use teloxide::types::{MessageEntity, MessageEntityKind, User, UserId};
use url::Url;

const MAX_LENGTH: usize = 4096;
/// The most entities in one message. Telegram ignores any more.
const MAX_ENTITIES: usize = 100;
/// The schemes besides the web's that Telegram makes clickable.
const SCHEMES: [&str; 4] = ["tg", "ton", "tonsite", "ftp"];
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
    // Each trigger may gain a joiner, and there are fewer of them than characters.
    length <= MAX_LENGTH / 2
        || length <= MAX_LENGTH && length + triggers(&whole).len() <= MAX_LENGTH
}

/// The byte ranges that Telegram might take for a mention, a command or a scheme. They include
/// every range that it does take.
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
    let scheme_before = |(colon, _): (usize, &str)| {
        let letters = bytes[..colon].iter().rev();
        let start = colon - letters.take_while(|b| b.is_ascii_alphabetic()).count();
        let is_scheme = |scheme: &&str| text[start..colon].eq_ignore_ascii_case(scheme);
        SCHEMES.iter().any(is_scheme).then_some(start..colon + 1)
    };
    let sigils = text.match_indices(['@', '/']).filter_map(trigger_at);
    let schemes = text.match_indices("://").filter_map(scheme_before);
    let mut triggers: Vec<_> = sigils.chain(schemes).collect();
    triggers.sort_by_key(|trigger| trigger.start);
    triggers.dedup_by(|next, last| next.start < last.end);
    triggers
}

/// Puts the triggers of `text` in code style, unless they lie in an entity that hides them already.
fn with_code(text: &Text, triggers: &[Range<usize>]) -> Text {
    rewrite(text, triggers, |span, part, _| {
        let is_hidden = match span.style {
            Style::Plain | Style::Bold | Style::Italic | Style::Strike => false,
            _ => entity(span, 0, 0).is_some(),
        };
        (!is_hidden).then(|| (Style::Code, part.to_owned()))
    })
}

/// Inserts a joiner after the first character of each trigger. Links are left alone, because a
/// joiner would break them.
fn with_joiners(text: &Text, triggers: &[Range<usize>]) -> Text {
    rewrite(text, triggers, |span, part, has_sigil| {
        let (sigil, name) = part.split_at(1);
        (has_sigil && address(span).is_none())
            .then(|| (span.style.clone(), format!("{sigil}{JOINER}{name}")))
    })
}

/// Lets `change` replace each part of a trigger that lies in one span. Its arguments are the span,
/// the part, and whether the part starts the trigger.
fn rewrite(
    text: &Text,
    triggers: &[Range<usize>],
    change: impl Fn(&Span, &str, bool) -> Option<(Style, String)>,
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
            let Some((style, changed)) = change(span, &span.text[part.clone()], has_sigil) else {
                continue;
            };
            pending.push_str(&span.text[copied..part.start]);
            copied = part.end;
            if style == span.style {
                pending.push_str(&changed);
            } else {
                rewritten.push_span(span.part(span.style.clone(), &std::mem::take(&mut pending)));
                rewritten.push_span(span.part(style, &changed));
            }
        }
        pending.push_str(&span.text[copied..]);
        rewritten.push_span(span.part(span.style.clone(), &pending));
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
    marked.entities.extend(folds(text).take(room_for_others));
    room_for_others -= marked.entities.len();
    let mut offset = 0;
    for span in &text.spans {
        let length = utf16_len(&span.text);
        match entity(span, offset, length) {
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

/// An entity for each run of folded spans. Any other entity may lie inside it.
fn folds(text: &Text) -> impl Iterator<Item = Value> {
    let mut end = 0;
    let runs = text.spans.chunk_by(|a, b| a.folded == b.folded);
    runs.filter_map(move |run| {
        let length: usize = run.iter().map(|span| utf16_len(&span.text)).sum();
        end += length;
        let fold =
            json!({"type": "expandable_blockquote", "offset": end - length, "length": length});
        run[0].folded.then_some(fold)
    })
}

/// The address of a link. Telegram refuses one whose host has no dot.
fn address(span: &Span) -> Option<&str> {
    let address = span.link()?;
    let url = Url::parse(address).ok()?;
    url.host_str()?.contains('.').then_some(address)
}

/// The entity for a span's style. It is `None` for plain text, and for a time, an address or a user
/// id that Telegram would refuse.
fn entity(span: &Span, offset: usize, length: usize) -> Option<Value> {
    let kind = match &span.style {
        Style::Plain => return None,
        Style::Bold => MessageEntityKind::Bold,
        Style::Italic => MessageEntityKind::Italic,
        Style::Strike => MessageEntityKind::Strikethrough,
        Style::Code => MessageEntityKind::Code,
        Style::Pre => MessageEntityKind::Pre { language: None },
        Style::Highlighted(language) => MessageEntityKind::Pre {
            language: Some((*language).to_owned()),
        },
        // Telegram ignores a `url` entity, and would guess where the address ends.
        Style::Link => {
            let url = address(span)?;
            return Some(
                json!({"type": "text_link", "offset": offset, "length": length, "url": url}),
            );
        }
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
