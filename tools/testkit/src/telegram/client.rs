//! What a person's client does to the text that they type.

use serde_json::{Value, json};

const LONGEST: usize = 4096;

/// Longer marks come first.
const MARKS: &[(&str, &str)] = &[
    ("```", "pre"),
    ("`", "code"),
    ("**", "bold"),
    ("__", "italic"),
    ("~~", "strikethrough"),
    ("||", "spoiler"),
];

/// The messages that a text is sent as. Like Telegram Desktop, it cuts at the best break in the
/// second half of what would fit.
pub fn split(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some((end, _)) = text.char_indices().nth(LONGEST) {
        let (half, _) = text.char_indices().nth(LONGEST / 2).expect("a long text");
        let mut breaks = ["\n\n", "\n", " "].into_iter();
        let cut = breaks.find_map(|mark| text[half..end].rfind(mark));
        let (piece, rest) = text.split_at(cut.map_or(end, |at| half + at));
        pieces.push(piece.trim_end());
        text = rest.trim_start();
    }
    pieces.push(text);
    pieces
}

/// Gives a message its text, with entities in place of the markup.
pub fn write(message: &mut Value, typed: &str) {
    let (mut text, mut entities) = (String::new(), Vec::new());
    parse(typed, &mut text, &mut entities);
    let fields = message.as_object_mut().expect("a composed message");
    fields.insert("text".to_owned(), text.into());
    fields.remove("entities");
    if !entities.is_empty() {
        fields.insert("entities".to_owned(), entities.into());
    }
}

fn parse(mut typed: &str, text: &mut String, entities: &mut Vec<Value>) {
    while let Some(c) = typed.chars().next() {
        let starts_word = !text.ends_with(is_in_name);
        let found = marked(typed).or_else(|| link(typed));
        let found = found.or_else(|| mention(typed).filter(|_| starts_word));
        let Some((mut entity, inner, rest)) = found else {
            text.push(c);
            typed = &typed[c.len_utf8()..];
            continue;
        };
        let (offset, index) = (text.encode_utf16().count(), entities.len());
        match entity["type"].as_str() {
            Some("pre" | "code" | "mention") => text.push_str(inner),
            _ => parse(inner, text, entities),
        }
        entity["offset"] = offset.into();
        entity["length"] = (text.encode_utf16().count() - offset).into();
        entities.insert(index, entity);
        typed = rest;
    }
}

/// The entity that `typed` starts with, the text in it, and the text after it.
fn marked(typed: &str) -> Option<(Value, &str, &str)> {
    let (mark, kind) = MARKS.iter().find(|(mark, _)| typed.starts_with(mark))?;
    let (mut inner, rest) = typed[mark.len()..].split_once(mark)?;
    let mut entity = json!({"type": kind});
    if let Some((language, code)) = inner.split_once('\n').filter(|_| *kind == "pre")
        && !language.contains(' ')
    {
        inner = code.strip_suffix('\n').unwrap_or(code);
        if !language.is_empty() {
            entity["language"] = language.into();
        }
    }
    (!inner.is_empty()).then_some((entity, inner, rest))
}

fn link(typed: &str) -> Option<(Value, &str, &str)> {
    let (words, rest) = typed.strip_prefix('[')?.split_once(']')?;
    let (url, rest) = rest.strip_prefix('(')?.split_once(')')?;
    let entity = json!({"type": "text_link", "url": url});
    (!words.is_empty() && url.starts_with("http")).then_some((entity, words, rest))
}

/// Telegram marks any `@name`, whether or not someone has it.
fn mention(typed: &str) -> Option<(Value, &str, &str)> {
    let rest = typed.strip_prefix('@')?.trim_start_matches(is_in_name);
    let name = &typed[..typed.len() - rest.len()];
    (name.len() > 2).then_some((json!({"type": "mention"}), name, rest))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
