//! Telegram's rules for a message's text, entities and keyboard, and what people then see.

use std::ops::Range;

use askbridge_core::Timestamp;
use serde_json::{Value, json};

use super::Refusal;
use crate::{Control, ShownFile};

/// Telegram accepts more entities, but ignores them.
const EFFECTIVE_ENTITIES: usize = 100;
/// The kinds that leave Telegram free to find mentions and commands in their text.
const COSMETIC: &[&str] = &[
    "bold",
    "italic",
    "underline",
    "strikethrough",
    "spoiler",
    FOLD,
];
const FOLD: &str = "expandable_blockquote";

/// The content of a `sendMessage` or `editMessageText` that Telegram accepts.
pub struct Content {
    /// As the Bot API gives it back.
    pub text: String,
    /// The bot's entities, and those that Telegram finds by itself.
    pub entities: Vec<Value>,
    pub seen: String,
    pub notified: Vec<String>,
    pub links: Vec<String>,
    pub previews: bool,
    pub controls: Vec<Control>,
}

/// An entity, by the characters that it covers.
struct Entity {
    range: Range<usize>,
    json: Value,
}

impl Content {
    /// A caption gets no preview.
    pub fn of_document(request: &Value, file: &ShownFile) -> Result<Self, Refusal> {
        if file.content.is_empty() {
            return Err(Refusal::new(400, "file must be non-empty"));
        }
        require(file.content.len() <= 50_000_000, "file is too big")?;
        let is_converted = [".gif", ".webp"].iter().any(|end| file.name.ends_with(end))
            && request["disable_content_type_detection"] != true;
        require(!is_converted, "it would become a video or a sticker")?;
        let content = Self::read(&json!({
            "text": request["caption"], "entities": request["caption_entities"],
            "link_preview_options": {"is_disabled": true},
        }))?;
        require(
            content.text.chars().count() <= 1024,
            "message caption is too long",
        )?;
        Ok(content)
    }

    pub fn read(request: &Value) -> Result<Self, Refusal> {
        let sent = request["text"].as_str().unwrap_or_default();
        require(sent.len() <= 32_768, "text is too long")?;
        let blank = |c: char| if c < ' ' && c != '\n' { ' ' } else { c };
        let chars: Vec<char> = sent.chars().map(blank).collect();
        let offsets = utf16_offsets(&chars);
        let given = list(&request["entities"])?.iter();
        let mut entities = given
            .map(|json| entity(json, &offsets))
            .collect::<Result<Vec<_>, _>>()?;
        check_nesting(&entities)?;
        entities.truncate(EFFECTIVE_ENTITIES);
        entities.extend(found_entities(&chars, &entities));
        entities.sort_by_key(|entity| entity.range.start);

        let kept = trimmed(&chars, &entities);
        require(!kept.is_empty(), "message text is empty")?;
        require(kept.len() <= 4096, "message is too long")?;
        entities.retain_mut(|entity| {
            entity.range.end = entity.range.end.min(kept.end);
            let Range { start, end } = entity.range;
            entity.json["offset"] = (offsets[start] - offsets[kept.start]).into();
            entity.json["length"] = offsets[end].saturating_sub(offsets[start]).into();
            start < end
        });

        let text: String = chars[kept.clone()].iter().collect();
        Ok(Self {
            seen: seen(&chars, kept, &entities),
            notified: entities
                .iter()
                .filter_map(|e| notified(e, &chars))
                .collect(),
            links: links(&chars, &entities),
            previews: request["link_preview_options"]["is_disabled"] != true && has_link(&text),
            controls: controls(&request["reply_markup"]["inline_keyboard"])?,
            entities: entities.into_iter().map(|entity| entity.json).collect(),
            text,
        })
    }
}

pub fn require(holds: bool, otherwise: &str) -> Result<(), Refusal> {
    if holds {
        Ok(())
    } else {
        Err(Refusal::violation(otherwise))
    }
}

/// An array, which may be left out.
pub fn list(value: &Value) -> Result<&[Value], Refusal> {
    match value {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(Refusal::violation("expected an Array")),
    }
}

/// The UTF-16 offset of each character, and of the end.
fn utf16_offsets(chars: &[char]) -> Vec<u64> {
    let mut offsets = vec![0];
    for (index, c) in chars.iter().enumerate() {
        offsets.push(offsets[index] + c.len_utf16() as u64);
    }
    offsets
}

fn entity(json: &Value, offsets: &[u64]) -> Result<Entity, Refusal> {
    let is_complete = match json["type"].as_str().unwrap_or_default() {
        "code" | "url" => true,
        "pre" => json["language"].is_null() || json["language"].is_string(),
        "text_link" => {
            let address = json["url"].as_str().unwrap_or_default();
            let host = address.split('/').nth(2).unwrap_or_default();
            require(host.contains('.'), "wrong HTTP URL")?;
            true
        }
        "text_mention" => json["user"]["id"].as_i64().is_some_and(|id| id > 0),
        "date_time" => {
            let format = json["date_time_format"].as_str().unwrap_or_default();
            let time = json["unix_time"].as_i64().unwrap_or(0);
            (1..=i32::MAX.into()).contains(&time)
                && (format == "r" || format.chars().all(|c| "wdDtT".contains(c)))
        }
        kind => COSMETIC.contains(&kind),
    };
    require(is_complete, "can't parse entities: bad type or field")?;
    let range = || {
        let (offset, length) = (json["offset"].as_u64()?, json["length"].as_u64()?);
        let end = offsets.binary_search(&offset.checked_add(length)?).ok()?;
        Some(offsets.binary_search(&offset).ok()?..end)
    };
    let outside = "can't parse entities: one ends inside a UTF-16 symbol, or after the text";
    Ok(Entity {
        range: range().ok_or_else(|| Refusal::violation(outside))?,
        json: json.clone(),
    })
}

/// Telegram drops an entity that crosses a quotation's edge, and a quotation inside another. Here
/// that is refused.
fn check_nesting(entities: &[Entity]) -> Result<(), Refusal> {
    for fold in entities.iter().filter(|e| e.json["type"] == FOLD) {
        let Range { start, end } = fold.range;
        for other in entities.iter().filter(|e| !std::ptr::eq(*e, fold)) {
            let is_apart = other.range.end <= start || end <= other.range.start;
            let is_inside = start <= other.range.start && other.range.end <= end;
            let may_nest = is_inside && other.json["type"] != FOLD;
            require(is_apart || may_nest, "an entity crosses a quotation")?;
        }
    }
    Ok(())
}

/// The `@names` and `/commands` that Telegram finds outside code and other such entities.
fn found_entities(chars: &[char], given: &[Entity]) -> Vec<Entity> {
    let is_word = |c: &char| c.is_alphanumeric() || *c == '_';
    let is_name = |c: &&char| c.is_ascii() && is_word(c);
    let is_hidden = |range: &Range<usize>| {
        given.iter().any(|entity| {
            let overlaps = entity.range.start < range.end && range.start < entity.range.end;
            overlaps && hides(entity)
        })
    };
    let found_at = |start: usize| {
        let (kind, lengths, stoppers) = match chars[start] {
            '@' => ("mention", 3..=32, ""),
            '/' => ("bot_command", 1..=64, "/<>"),
            _ => return None,
        };
        let length = chars[start + 1..].iter().take_while(is_name).count();
        let range = start..start + 1 + length;
        let mut neighbours = chars[..start]
            .last()
            .into_iter()
            .chain(chars.get(range.end));
        let stands_alone = !neighbours.any(|c| is_word(c) || stoppers.contains(*c));
        (stands_alone && lengths.contains(&length) && !is_hidden(&range)).then(|| Entity {
            range,
            json: json!({"type": kind}),
        })
    };
    (0..chars.len()).filter_map(found_at).collect()
}

/// Whether Telegram looks for nothing in an entity's text. It ignores a bot's `url` entities.
fn hides(entity: &Entity) -> bool {
    let kind = entity.json["type"].as_str().unwrap_or_default();
    kind != "url" && !COSMETIC.contains(&kind)
}

/// Telegram drops white space at the end, and at the start up to the first entity.
fn trimmed(chars: &[char], entities: &[Entity]) -> Range<usize> {
    let is_ink = |c: &char| !matches!(c, ' ' | '\n');
    let end = chars.iter().rposition(is_ink).map_or(0, |last| last + 1);
    let first_ink = chars.iter().position(is_ink).unwrap_or(0);
    let first_entity = entities.first().map_or(end, |entity| entity.range.start);
    first_ink.min(first_entity)..end
}

/// Times are drawn from their entities, and a word joiner is not drawn at all.
fn seen(chars: &[char], kept: Range<usize>, entities: &[Entity]) -> String {
    let mut seen = String::new();
    let mut next = kept.start;
    for entity in entities {
        if let Some(time) = entity.json["unix_time"].as_i64() {
            seen.extend(&chars[next.min(entity.range.start)..entity.range.start]);
            seen.push_str(&Timestamp::from_seconds(time).readable());
            next = entity.range.end;
        }
    }
    seen.extend(&chars[next..kept.end]);
    seen.replace('\u{2060}', "")
}

fn notified(entity: &Entity, chars: &[char]) -> Option<String> {
    match entity.json["type"].as_str()? {
        "text_mention" => Some(entity.json["user"]["id"].to_string()),
        "mention" => Some(chars[entity.range.clone()][1..].iter().collect()),
        _ => None,
    }
}

/// The targets of `text_link` entities, and the addresses that Telegram finds by itself. One of
/// those takes in a closing bracket that follows it, and is dropped if it touches code or a link.
fn links(chars: &[char], entities: &[Entity]) -> Vec<String> {
    let given = |e: &Entity| Some((e.range.start, e.json["url"].as_str()?.to_owned()));
    let mut links: Vec<_> = entities.iter().filter_map(given).collect();
    let mut start = 0;
    for word in chars.split(|c| c.is_whitespace() || "<>\"".contains(*c)) {
        let end = start + word.len();
        let is_hidden = entities.iter().any(|entity| {
            let overlaps = entity.range.start < end && start < entity.range.end;
            overlaps
                && matches!(
                    entity.json["type"].as_str(),
                    Some("code" | "pre" | "text_link")
                )
        });
        let word: String = word.iter().collect();
        let schemes = ["https://", "http://", "tg://", "ton://", "ftp://"];
        if !is_hidden && schemes.iter().any(|scheme| word.starts_with(scheme)) {
            links.push((start, word));
        }
        start = end + 1;
    }
    links.sort();
    links.into_iter().map(|(_, address)| address).collect()
}

/// Telegram takes a bare domain for a link too.
fn has_link(text: &str) -> bool {
    text.as_bytes().windows(4).any(|bytes| {
        let is_domain = bytes[0].is_ascii_alphanumeric()
            && bytes[1] == b'.'
            && bytes[2..].iter().all(u8::is_ascii_alphabetic);
        is_domain || bytes.starts_with(b"://")
    })
}

/// Telegram drops some surplus buttons without a word. Here that is refused.
fn controls(keyboard: &Value) -> Result<Vec<Control>, Refusal> {
    let mut controls = Vec::new();
    for row in list(keyboard)? {
        require(
            (1..=8).contains(&list(row)?.len()),
            "a row needs 1 to 8 buttons",
        )?;
        for button in list(row)? {
            let label = button["text"].as_str().unwrap_or_default();
            let payload = button["callback_data"].as_str().unwrap_or_default();
            let style = button["style"].as_str().unwrap_or("primary");
            require(!label.trim().is_empty(), "a button has no text")?;
            require((1..=64).contains(&payload.len()), "BUTTON_DATA_INVALID")?;
            let styles = ["primary", "success", "danger"];
            require(styles.contains(&style), "invalid button style specified")?;
            controls.push(Control {
                label: label.to_owned(),
                payload: payload.to_owned(),
                value: None,
            });
        }
    }
    let bytes: usize = controls
        .iter()
        .map(|c| c.label.len() + c.payload.len())
        .sum();
    require(
        controls.len() <= 100 && bytes <= 8192,
        "reply markup is too long",
    )?;
    Ok(controls)
}
