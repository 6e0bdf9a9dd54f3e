//! Giving back the characters that a person typed. A client takes markup such as `__` out of the
//! text and sends an entity in its place, so that `__init__.py` arrives as `init.py`.

use std::cmp::Reverse;
use std::ops::Range;

use askbridge_channel::Sender;
use askbridge_core::Timestamp;
use serde_json::Value;

use crate::parse::sender;

/// The entities that are typed as the same mark on both sides.
const PAIRED: &[(&str, &str)] = &[
    ("bold", "**"),
    ("italic", "__"),
    ("strikethrough", "~~"),
    ("spoiler", "||"),
    ("code", "`"),
];

#[derive(Default)]
pub struct Typed {
    pub text: String,
    pub mentions: Vec<Sender>,
    /// Each mention as it is written in `text`.
    written_mentions: Vec<String>,
    /// Whether an entity of an unknown kind carries something that is not in the text.
    pub has_unread: bool,
}

/// How one entity is written.
struct Span {
    /// The UTF-16 units that it covers.
    range: Range<usize>,
    open: String,
    close: String,
    inside: Inside,
}

/// What becomes of the text in a span. Spans over the same text nest in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Inside {
    Quoted,
    Kept,
    Code,
    Replaced,
}

pub fn read(text: &str, entities: &Value) -> Typed {
    let units: Vec<u16> = text.encode_utf16().collect();
    let mut typed = Typed::default();
    let entities = entities.as_array().into_iter().flatten();
    let mut spans: Vec<Span> = entities.filter_map(|e| typed.span(e, &units)).collect();
    spans.sort_by_key(|span| (span.range.start, Reverse(span.range.end), span.inside));

    let mut spans = spans.into_iter().peekable();
    let mut open: Vec<Span> = Vec::new();
    let (written, mut offset) = (&mut typed.text, 0);
    for c in text.chars() {
        while let Some(span) = spans.next_if(|span| span.range.start <= offset) {
            write(written, &span.open, &open);
            open.push(span);
        }
        if open.iter().all(|span| span.inside != Inside::Replaced) {
            write(written, c.encode_utf8(&mut [0; 4]), &open);
        }
        offset += c.len_utf16();
        while let Some(index) = open.iter().rposition(|span| span.range.end <= offset) {
            let span = open.remove(index);
            write(written, &span.close, &open);
        }
    }
    typed
}

fn write(written: &mut String, piece: &str, open: &[Span]) {
    if open.iter().any(|span| span.inside == Inside::Quoted) {
        written.push_str(&piece.replace('\n', "\n> "));
    } else {
        written.push_str(piece);
    }
}

impl Typed {
    /// Whether `rest`, which is a part of the text, starts with a mention. Telegram also marks the
    /// start of a package's name, such as `@types/node`, as one.
    pub fn starts_with_mention(&self, rest: &str) -> bool {
        let goes_on = |c: char| c.is_alphanumeric() || matches!(c, '_' | '/' | '-');
        self.written_mentions.iter().any(|mention| {
            let after = rest.strip_prefix(mention);
            after.is_some_and(|after| !after.starts_with(goes_on))
        })
    }

    /// Returns `None` for an entity that changes nothing.
    fn span(&mut self, entity: &Value, units: &[u16]) -> Option<Span> {
        let number = |key: &str| usize::try_from(entity[key].as_u64()?).ok();
        let start = number("offset")?;
        let range = start..start.checked_add(number("length")?)?;
        let words = units.get(range.clone()).filter(|words| !words.is_empty())?;
        let is_whole = words.len() == units.len();
        let words = String::from_utf16_lossy(words);
        let (open, close, inside) = match entity["type"].as_str()? {
            // A label is read within these marks, but a key is not.
            "bold" | "code" if is_whole && is_key(&words) => return None,
            "pre" => {
                let (open, close) = fences(entity, &words, range.clone(), units);
                (open, close, Inside::Code)
            }
            "blockquote" | "expandable_blockquote" => ("> ".into(), String::new(), Inside::Quoted),
            "text_link" => {
                let url = entity["url"].as_str()?;
                if words.trim_end_matches('/') == url.trim_end_matches('/') {
                    return None;
                }
                ("[".into(), format!("]({url})"), Inside::Kept)
            }
            "text_mention" => {
                let user = sender(&entity["user"])?;
                let mention = format!("<@{}>", user.id);
                self.mentions.push(user);
                self.written_mentions.push(mention.clone());
                (mention, String::new(), Inside::Replaced)
            }
            "mention" => {
                self.written_mentions.push(words);
                return None;
            }
            "date_time" => {
                let time = i32::try_from(entity["unix_time"].as_i64()?).ok()?;
                let time = Timestamp::from_seconds(time.into()).readable();
                (String::new(), format!(" ({time})"), Inside::Kept)
            }
            // The text holds the ordinary emoji that it stands for.
            "custom_emoji" => return None,
            kind => {
                // Addresses, tags and underlining have only a kind, an offset and a length.
                self.has_unread |= entity.as_object()?.len() > 3;
                let (_, mark) = PAIRED.iter().find(|(paired, _)| *paired == kind)?;
                let inside = match kind {
                    "code" => Inside::Code,
                    _ => Inside::Kept,
                };
                ((*mark).into(), (*mark).into(), inside)
            }
        };
        Some(Span {
            range,
            open,
            close,
            inside,
        })
    }
}

/// A block of code gets its fences on lines of their own, unless it sits within a line.
fn fences(entity: &Value, code: &str, range: Range<usize>, units: &[u16]) -> (String, String) {
    let language = entity["language"].as_str().unwrap_or_default();
    let is_break = |unit: Option<&u16>| unit.is_none_or(|unit| *unit == u16::from(b'\n'));
    let is_block = is_break(units[..range.start].last()) && is_break(units.get(range.end));
    if language.is_empty() && !is_block {
        return ("```".into(), "```".into());
    }
    let close = if code.ends_with('\n') { "```" } else { "\n```" };
    (format!("```{language}\n"), close.into())
}

/// Whether the text is keys, as in `2` and `1, 3`, or a key with its label, as in `2. Production`.
fn is_key(text: &str) -> bool {
    is_only_keys(text.split_once(". ").map_or(text, |(key, _)| key))
}

pub fn is_only_keys(text: &str) -> bool {
    let is_one = |key: &str| {
        let is_number = key.len() == 2 && key.bytes().all(|byte| byte.is_ascii_digit());
        is_number || matches!(key.as_bytes(), [byte] if byte.is_ascii_alphanumeric())
    };
    let mut keys = text.trim_end_matches('.').split(',');
    keys.all(|key| is_one(key.trim()))
}
