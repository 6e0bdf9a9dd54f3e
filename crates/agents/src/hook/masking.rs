//! Masking the literal credentials in a tool's arguments, before anything leaves this process.

use askbridge_core::secrets;
use serde_json::Value;

use crate::Unsupported;

pub fn unmaskable() -> Unsupported {
    Unsupported::because("it seems to hold a secret that cannot be masked safely")
}

pub fn names_secrets_file(value: &Value) -> bool {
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
pub fn masked(input: &Value) -> Option<Value> {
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
