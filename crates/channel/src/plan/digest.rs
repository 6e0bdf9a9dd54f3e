//! The digest of what a message shows. It is stored, so it must not change with the compiler.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use askbridge_core::{Controls, Style, Text};
use sha2::{Digest, Sha256};

use crate::{Outgoing, payload};

/// The first two bytes of every digest. They tell it from an [`unstable_digest`].
const MARK: [u8; 2] = *b"a1";

/// The mark, and the start of a SHA-256 hash of the message's text and controls.
pub fn digest(message: &Outgoing) -> u64 {
    let mut fields = String::with_capacity(1024);
    let mut field = |value: &str| write!(fields, "{}:{value}", value.len()).unwrap_or_default();
    for span in &message.text.spans {
        field(&name(&span.style));
        field(if span.folded { "folded" } else { "" });
        field(&span.text);
    }
    if let Some(controls) = &message.controls {
        field(if controls.multi_select { "many" } else { "one" });
        field(&payload::encode("", &controls.menu));
        for (row, buttons) in [("option", &controls.options), ("action", &controls.actions)] {
            for button in buttons {
                field(&format!("{row} {} {}", button.ticked, button.primary));
                field(&payload::encode("", &button.payload));
                field(&button.label);
            }
        }
    }
    let mut bytes = [0; 8];
    bytes[..2].copy_from_slice(&MARK);
    bytes[2..].copy_from_slice(&Sha256::digest(fields)[..6]);
    u64::from_be_bytes(bytes)
}

fn name(style: &Style) -> Cow<'static, str> {
    match style {
        Style::Plain => "plain".into(),
        Style::Bold => "bold".into(),
        Style::Italic => "italic".into(),
        Style::Strike => "strike".into(),
        Style::Code => "code".into(),
        Style::Pre => "pre".into(),
        Style::Link => "link".into(),
        Style::Time(at) => format!("time {}", at.seconds()).into(),
        Style::Mention(who) => format!("mention {who}").into(),
        Style::Highlighted(language) => format!("pre {language}").into(),
    }
}

pub fn is_stable(digest: u64) -> bool {
    digest.to_be_bytes().starts_with(&MARK)
}

/// The digest that older records hold for a part with this text, which then had no links, languages
/// or folds. If a compiler changes this hash, a card that was half posted repeats some parts.
pub fn unstable_digest(text: &Text) -> u64 {
    let mut older = Text::default();
    for span in &text.spans {
        let style = match &span.style {
            Style::Link => Style::Plain,
            Style::Highlighted(_) => Style::Pre,
            style => style.clone(),
        };
        older.push(style, &span.text);
    }
    let spans: Vec<_> = older.spans.iter().map(|s| (&s.text, &s.style)).collect();
    let mut hasher = DefaultHasher::new();
    (spans, None::<Controls>).hash(&mut hasher);
    hasher.finish()
}
