//! Requests to use a tool. People approve only what they can see whole, on one card, apart from
//! literal credentials, which are masked before anything leaves this process.

use askbridge_api::{AskView, ResponderView};
use askbridge_core::secrets;
use askbridge_core::text::{is_blank, one_line, visible};
use serde_json::{Value, json};

use super::{Decision, sentence_end};
use crate::{Unsupported, literal};

const ALLOW: &str = "Allow";
const DENY: &str = "Deny";
/// The tools that only read the files that they name.
const READERS: [&str; 3] = ["Read", "Grep", "Glob"];
/// The most UTF-16 units in a request. It is what is left beside the card's own lines in a relay's
/// message, the shortest of any platform.
const MAX_LENGTH: usize = 840;
/// The most units in a request once escapes are counted, as Discord counts them.
const MAX_ESCAPED_LENGTH: usize = 1200;

pub fn request(
    tool: &str,
    input: &Value,
    folder: Option<&str>,
    source: &str,
) -> Result<Value, Unsupported> {
    if tool == "ExitPlanMode" {
        return Err(Unsupported::because("approving a plan also chooses a mode"));
    }
    check_showable(&json!([tool, folder, input]))?;
    if !READERS.contains(&tool) && names_secrets_file(input) {
        return Err(Unsupported::because("it may write to a secrets file"));
    }
    let input = masked(input).filter(|_| folder.and_then(secrets::mask).is_none());
    let input = input.ok_or_else(unmaskable)?;
    let mut arguments: Vec<_> = input.as_object().into_iter().flatten().collect();
    arguments.sort_by_key(|(name, _)| !matches!(name.as_str(), "command" | "file_path"));
    let place = folder.map(|folder| format!("In {}\n", literal(&one_line(folder))));
    let blocks = arguments.iter().map(|(name, value)| block(name, value));
    let details = place.into_iter().chain(blocks).collect::<String>();
    let question = format!("Allow Claude Code to use {}?", one_line(tool));
    if !fits(&[source, &details, &question].concat()) {
        return Err(Unsupported::because("it is too long for one message"));
    }
    let request = json!({
        "question": question,
        "details": Some(details).filter(|details| !details.is_empty()),
        "kind": "permission",
        "options": [{"label": ALLOW, "allow_note": false}, DENY],
        "allow_other": false,
    });
    // The bridge would mask a secret that shows only once the arguments stand together.
    if Unsupported::check(&request)?.details.as_deref() != request["details"].as_str() {
        return Err(unmaskable());
    }
    Ok(request)
}

/// Turns an `answered` ask into a decision. `None` leaves the prompt to the terminal.
pub fn decide(request: &Value, ask: &AskView) -> Option<Decision> {
    let [answer] = ask.answers.as_slice() else {
        return None;
    };
    let who = ResponderView::cite(&ask.answered_by);
    let words = answer.notes.as_deref().or(answer.text.as_deref());
    if answer.selected != [ALLOW] {
        return Some(Decision::Deny(format!(
            "{who} denied this{}",
            sentence_end(words)
        )));
    }
    if words.is_some() {
        return Some(Decision::Deny(format!(
            "This was not run, because {who} allowed it only with a note, which may be a \
             condition{}",
            sentence_end(words)
        )));
    }
    // A bridge of another version may mask more than this one expected.
    let was_shown_whole = ask.details.as_deref() == request["details"].as_str();
    (ask.can_grant() && was_shown_whole).then_some(Decision::Allow(None))
}

fn unmaskable() -> Unsupported {
    Unsupported::because("it seems to hold a secret that cannot be masked safely")
}

fn names_secrets_file(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(names_secrets_file),
        Value::Object(fields) => fields.iter().any(|(name, value)| match value.as_str() {
            Some(path) => is_path_argument(name) && secrets::is_secrets_file(path),
            None => names_secrets_file(value),
        }),
        _ => false,
    }
}

fn is_path_argument(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["path", "file", "filename"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// The input with its secrets masked, or `None` if that would hide too much or too little.
fn masked(input: &Value) -> Option<Value> {
    let first = masked_strings("", input)?;
    // A second pass, over the JSON, finds the secrets that are known by their argument's name. It
    // cannot read a command as a shell would, so it must leave that alone.
    let json = secrets::mask_for_approval(&first.to_string(), false)?;
    let second: Value = serde_json::from_str(&json).ok()?;
    (second["command"] == first["command"]).then_some(second)
}

fn masked_strings(name: &str, value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => {
            let masked = secrets::mask_for_approval(text, name == "command")?;
            (masked == *text || !is_path_argument(name)).then(|| masked.into())
        }
        Value::Array(items) => items
            .iter()
            .map(|item| masked_strings(name, item))
            .collect(),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| {
                let is_plain = secrets::mask(name).is_none();
                is_plain.then_some((name.clone(), masked_strings(name, value)?))
            };
            fields.iter().map(field).collect()
        }
        other => Some(other.clone()),
    }
}

fn check_showable(value: &Value) -> Result<(), Unsupported> {
    match value {
        Value::String(text) if visible(text) != *text => Err(Unsupported::because(
            "it holds characters that chat cannot show",
        )),
        Value::Array(items) => items.iter().try_for_each(check_showable),
        Value::Object(fields) => fields.iter().try_for_each(|(name, value)| {
            check_showable(&name.as_str().into()).and_then(|()| check_showable(value))
        }),
        _ => Ok(()),
    }
}

/// Shows one argument as a code block. The fence is longer than any run of backticks in the value,
/// so the value cannot end it.
fn block(name: &str, value: &Value) -> String {
    let text = match value {
        Value::String(text) if !is_blank(text) => text.clone(),
        other => other.to_string(),
    };
    let longest = text.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    let name = literal(one_line(name).trim_start());
    format!("\n{name}:\n{fence}\n{text}\n{fence}\n")
}

/// Whether one card can show `text` whole. It errs on the safe side of every platform's own
/// measure.
fn fits(text: &str) -> bool {
    let text = text.replace('\t', "    ");
    let length = text.encode_utf16().count();
    let escapes = text.chars().map(|c| match c {
        '&' => 2,
        c => usize::from(c.is_ascii_punctuation()),
    });
    length <= MAX_LENGTH && length + escapes.sum::<usize>() <= MAX_ESCAPED_LENGTH
}
