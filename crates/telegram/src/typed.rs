//! Putting back the parts of a person's message that Telegram keeps outside its text.

use serde_json::Value;

/// Writes into `text` the two kinds of entity that change its meaning. Words that were struck
/// through go between `~~`, and a link's address follows its words.
pub fn with_entities(text: &str, entities: &Value) -> String {
    let units: Vec<u16> = text.encode_utf16().collect();
    let entities = entities.as_array().into_iter().flatten();
    let mut marks: Vec<_> = entities
        .filter_map(|e| marks(e, &units))
        .flatten()
        .collect();
    marks.sort_by_key(|(at, _)| *at);

    let mut marks = marks.into_iter().peekable();
    let mut typed = String::new();
    let mut offset = 0;
    for c in text.chars() {
        while let Some((_, mark)) = marks.next_if(|(at, _)| *at <= offset) {
            typed += &mark;
        }
        typed.push(c);
        offset += c.len_utf16();
    }
    typed.extend(marks.map(|(_, mark)| mark));
    typed
}

/// The strings to insert for one entity, each with its offset in UTF-16 units.
fn marks(entity: &Value, units: &[u16]) -> Option<Vec<(usize, String)>> {
    let number = |key: &str| usize::try_from(entity[key].as_u64()?).ok();
    let start = number("offset")?;
    let end = start.checked_add(number("length")?)?;
    let words = units.get(start..end)?;
    match entity["type"].as_str()? {
        "strikethrough" => Some(vec![(start, "~~".to_owned()), (end, "~~".to_owned())]),
        "text_link" => {
            let url = entity["url"].as_str()?;
            let words = String::from_utf16_lossy(words);
            let is_shown = words.trim_end_matches('/') == url.trim_end_matches('/');
            (!is_shown).then(|| vec![(end, format!(" ({url})"))])
        }
        _ => None,
    }
}
