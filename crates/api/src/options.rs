//! Reading the options of a question.

use askbridge_core::text::{fold, is_blank};
use askbridge_core::{Choice, limits, secrets};
use serde_json::Value;

use crate::fields::{Fields, Findings, Located};
use crate::guards;

/// Options that other tools add for their own free-text box, folded and without punctuation.
const CATCH_ALLS: &[&str] = &[
    "other",
    "other please specify",
    "other specify",
    "other type your answer",
    "other type your own",
    "type something",
    "type your own answer",
    "chat about this",
];
/// The most options that are read, which leaves room for catch-alls beside a full list of real
/// ones.
const MOST_BEFORE_FOLDING: usize = limits::OPTIONS + 5;

pub fn read_all(given: Located<'_>, allow_other: bool, findings: &mut Findings) -> Vec<Choice> {
    let pointer = given.pointer.clone();
    let too_many = format!("has too many options; give {} at most", limits::OPTIONS);
    let Some(given) = given.parse_embedded_json(findings) else {
        return Vec::new();
    };
    match &*given.value {
        Value::String(text) if is_blank(text) => return Vec::new(),
        // `"a, b"` may be one option or two, and `3` a label or a count.
        Value::String(_) | Value::Number(_) | Value::Bool(_) => {
            findings.mistake(&pointer, r#"must be a list, such as ["Yes", "No"]"#);
            return Vec::new();
        }
        Value::Array(items) if items.len() > MOST_BEFORE_FOLDING => {
            findings.mistake(&pointer, too_many);
            return Vec::new();
        }
        _ => {}
    }
    let mut options: Vec<Choice> = Vec::new();
    for item in given
        .list(MOST_BEFORE_FOLDING, findings)
        .unwrap_or_default()
    {
        let Some(option) = read_option(&item, findings) else {
            continue;
        };
        let label = fold(&option.label);
        if allow_other && is_catch_all(&label) {
            findings.warn(
                &item.pointer,
                "left out, since people can always choose Other…",
            );
        } else if options.iter().any(|earlier| fold(&earlier.label) == label) {
            findings.mistake(
                &item.pointer,
                "repeats an earlier label; make each one differ",
            );
        } else {
            options.push(option);
        }
    }
    if options.len() > limits::OPTIONS {
        findings.mistake(&pointer, too_many);
    }
    options
}

fn read_option(item: &Located<'_>, findings: &mut Findings) -> Option<Choice> {
    let mut option = match &*item.value {
        Value::Object(object) => read_option_fields(Fields::new(object, &item.pointer), findings),
        Value::Null | Value::Array(_) => {
            return item.refuse(findings, "must be a label, or an object with a `label`");
        }
        _ => labelled(item.text(limits::NAME, findings)?),
    };
    if is_blank(&option.label) {
        return item.refuse(findings, "has no visible label; give one");
    }
    if secrets::mask(&option.label).is_some() {
        findings.warn(
            &item.pointer,
            "the label seems to hold a secret, so people see it masked",
        );
    }
    option.recommended |= Choice::without_recommendation(&option.label).is_some();
    Some(option)
}

fn read_option_fields(mut fields: Fields<'_>, findings: &mut Findings) -> Choice {
    let here = fields.pointer.clone();
    let mut description = fields.masked_text(&["description"], limits::DESCRIPTION, findings);
    // The first of these keys that is present gives the label. They need not agree, since a `value`
    // often differs from its `label`.
    let mut names = ["label", "title", "name", "text", "value", "key", "id"].into_iter();
    let label = match names.find(|name| fields.has(&[name])) {
        Some(name) => fields.text(&["label", name], limits::NAME, findings),
        None => {
            let short = description.take_if(|text| text.chars().count() <= limits::NAME);
            short.inspect(|_| findings.warn(&format!("{here}/description"), "used as the label"))
        }
    };
    let option = Choice {
        label: label.unwrap_or_default(),
        description,
        preview: fields.masked_text(&["preview", "markdown"], limits::PREVIEWS, findings),
        recommended: fields.flag(&["recommended"], findings).unwrap_or(false),
        refuses_note: fields.flag(&["allow_note"], findings) == Some(false),
    };
    fields.refuse_near_misses(guards::IN_OPTION, findings);
    fields.warn_of_unread(findings);
    option
}

pub fn labelled(label: String) -> Choice {
    Choice {
        label,
        ..Choice::default()
    }
}

fn is_catch_all(folded: &str) -> bool {
    let words = folded.split(|c: char| c.is_whitespace() || ".:(),-–—".contains(c));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    folded == "next →" || CATCH_ALLS.contains(&words.join(" ").as_str())
}
