//! What Discord demands of a request's body. An error names the rule that was broken.
//!
//! Lengths are counted in UTF-16 units, the stricter of the two units that Discord is said to use.
//! Fields and components that the stand-in cannot show are refused too.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::state::{id_of, list};
use crate::upload::Upload;

type Verdict = Result<(), String>;

const SHARED: [&str; 4] = ["content", "components", "flags", "allowed_mentions"];
const COMMAND: u64 = 2;
const SUBMISSION: u64 = 5;
pub const SUPPRESS_EMBEDS: u64 = 1 << 2;
pub const EPHEMERAL: u64 = 1 << 6;
pub const SUPPRESS_NOTIFICATIONS: u64 = 1 << 12;

pub fn new_message(body: &Value, upload: Option<&Upload>) -> Verdict {
    let own = ["nonce", "enforce_nonce", "message_reference", "attachments"];
    match (list(&body["attachments"]), upload) {
        ([], None) => {}
        ([listed], Some(upload)) => {
            let part = id_of(&listed["id"]).map(|id| format!("files[{id}]"));
            require(
                part.as_ref() == Some(&upload.part),
                "an attachment with no file",
            )?;
            text(listed, "filename", 1..=1024)?;
        }
        _ => return Err("attachments that do not match the files".to_owned()),
    }
    only_keys(body, &[&SHARED[..], &own].concat())?;
    text(body, "content", 1..=2000)?;
    optional_text(body, "nonce", 1..=25)?;
    message(body, SUPPRESS_EMBEDS | SUPPRESS_NOTIFICATIONS)
}

pub fn edit(body: &Value) -> Verdict {
    only_keys(body, &SHARED)?;
    optional_text(body, "content", 1..=2000)?;
    message(body, SUPPRESS_EMBEDS)
}

pub fn response(body: &Value, to_kind: u64) -> Verdict {
    let data = &body["data"];
    match body["type"].as_u64() {
        Some(4) => {
            only_keys(data, &SHARED)?;
            text(data, "content", 1..=2000)?;
            message(data, SUPPRESS_EMBEDS | EPHEMERAL | SUPPRESS_NOTIFICATIONS)
        }
        Some(6) if to_kind != COMMAND => Ok(()),
        Some(9) if to_kind != SUBMISSION => modal(data),
        kind => Err(format!("a response of type {kind:?}")),
    }
}

pub fn command(body: &Value) -> Verdict {
    let name = text(body, "name", 1..=32)?;
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    require(name.chars().all(is_allowed), "a command's name")?;
    text(body, "description", 1..=100)?;
    let translations = &body["description_localizations"];
    for (locale, _) in translations.as_object().into_iter().flatten() {
        text(translations, locale, 1..=100)?;
    }
    Ok(())
}

/// Other keys may be present with a value that means nothing.
pub fn only_keys(object: &Value, known: &[&str]) -> Verdict {
    let object = object.as_object().ok_or("the body is not an object")?;
    for (key, value) in object {
        let is_empty =
            value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty);
        require(
            is_empty || known.contains(&key.as_str()),
            &format!("unknown field {key}"),
        )?;
    }
    Ok(())
}

fn message(body: &Value, allowed_flags: u64) -> Verdict {
    let flags = body["flags"].as_u64().unwrap_or(0);
    require(flags & !allowed_flags == 0, "flags that cannot be set here")?;
    for kind in ["users", "roles"] {
        let ids = list(&body["allowed_mentions"][kind]);
        let is_parsed = list(&body["allowed_mentions"]["parse"])
            .iter()
            .any(|parsed| parsed == kind);
        require(ids.len() <= 100, "over 100 allowed mentions")?;
        require(
            ids.iter().all(|id| id_of(id).is_some()),
            "an allowed mention is no id",
        )?;
        require(
            ids.is_empty() || !is_parsed,
            "mentions are both parsed and listed",
        )?;
    }
    let rows = list(&body["components"]);
    require(rows.len() <= 5, "over five rows")?;
    let mut ids = HashSet::new();
    for row in rows {
        let components = list(&row["components"]);
        require(row["type"] == 1, "a component outside a row")?;
        require(
            (1..=5).contains(&components.len()),
            "a row of none or over five",
        )?;
        for component in components {
            require(
                ids.insert(text(component, "custom_id", 1..=100)?),
                "a repeated custom_id",
            )?;
            match component["type"].as_u64() {
                Some(2) => button(component)?,
                Some(3) if components.len() == 1 => select(component)?,
                kind => return Err(format!("a component of type {kind:?} in this row")),
            }
        }
    }
    Ok(())
}

fn button(button: &Value) -> Verdict {
    text(button, "label", 1..=80)?;
    require(
        matches!(button["style"].as_u64(), Some(1..=4)),
        "a button's style",
    )
}

fn select(select: &Value) -> Verdict {
    let options = list(&select["options"]);
    require(
        (1..=25).contains(&options.len()),
        "a select of none or over 25",
    )?;
    optional_text(select, "placeholder", 1..=150)?;
    let mut values = HashSet::new();
    for option in options {
        text(option, "label", 1..=100)?;
        optional_text(option, "description", 1..=100)?;
        require(
            values.insert(text(option, "value", 1..=100)?),
            "a repeated value",
        )?;
    }
    let count = |key: &str| select[key].as_u64().unwrap_or(1) as usize;
    let defaults = options
        .iter()
        .filter(|option| option["default"] == true)
        .count();
    let least_most = count("min_values").max(defaults).max(1);
    require(
        (least_most..=options.len()).contains(&count("max_values")),
        "a select's max_values",
    )
}

fn modal(modal: &Value) -> Verdict {
    text(modal, "custom_id", 1..=100)?;
    text(modal, "title", 1..=45)?;
    let labels = list(&modal["components"]);
    require(
        (1..=5).contains(&labels.len()),
        "a modal of none or over five components",
    )?;
    for label in labels {
        let input = &label["component"];
        require(
            label["type"] == 18 && input["type"] == 4,
            "not a text input in a label",
        )?;
        text(label, "label", 1..=45)?;
        optional_text(label, "description", 1..=100)?;
        require(
            matches!(input["style"].as_u64(), Some(1 | 2)),
            "a text input's style",
        )?;
        text(input, "custom_id", 1..=100)?;
        require(input["label"].is_null(), "a label inside a label")?;
        optional_text(input, "placeholder", 1..=100)?;
        optional_text(input, "value", 1..=4000)?;
        let most = input["max_length"].as_u64().unwrap_or(4000) as usize;
        let filled = input["value"]
            .as_str()
            .map_or(0, |value| value.chars().count());
        require(
            (filled.max(1)..=4000).contains(&most),
            "a text input's max_length",
        )?;
    }
    Ok(())
}

fn text<'a>(
    object: &'a Value,
    key: &str,
    length: RangeInclusive<usize>,
) -> Result<&'a str, String> {
    let text = object[key].as_str().filter(|text| !text.trim().is_empty());
    let text = text.ok_or(format!("{key} is missing or blank"))?;
    let units = text.encode_utf16().count();
    require(
        length.contains(&units),
        &format!("{key} measures {units}, outside {length:?}"),
    )?;
    Ok(text)
}

fn optional_text(object: &Value, key: &str, length: RangeInclusive<usize>) -> Verdict {
    if !object[key].is_null() {
        text(object, key, length)?;
    }
    Ok(())
}

fn require(holds: bool, otherwise: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}
