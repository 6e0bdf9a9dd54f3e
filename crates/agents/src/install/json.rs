//! Editing JSON settings in place, so that comments, order and layout stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::{Malformed, NAME, Setup};

/// The accepted syntax: JSON with comments and trailing commas, and nothing looser.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> Result<(), Malformed>,
) -> Result<String, Malformed> {
    let document = CstRootNode::parse(text, &SYNTAX).map_err(|error| {
        let (line, column) = (error.line_display(), error.column_display());
        Malformed(format!("line {line}, column {column}: {}", error.kind()))
    })?;
    let root = document.object_value_or_create();
    let root = root.ok_or_else(|| Malformed("it must hold one JSON object".to_owned()))?;
    let before = document.to_string();
    change(&root)?;
    let after = Some(document.to_string()).filter(|after| *after != before);
    Ok(after.unwrap_or_else(|| text.to_owned()))
}

/// Adds, updates or removes our entry in `mcpServers`. `defaults` never replace what the user has
/// set.
pub fn server(root: &CstObject, setup: &Setup, defaults: &Value) -> Result<(), Malformed> {
    if setup.uninstall {
        if let Some(servers) = root.object_value("mcpServers")
            && let Some(entry) = servers.get(NAME)
        {
            entry.remove();
            prune(root, "mcpServers");
        }
        return Ok(());
    }
    let entry = object(&object(root, "mcpServers")?, NAME)?;
    if ["url", "httpUrl"]
        .iter()
        .any(|key| entry.get(key).is_some())
    {
        return Err(Malformed::remote_server());
    }
    let earlier = value(&entry, "args");
    let earlier = earlier.as_array().into_iter().flatten();
    let arguments = setup.server_arguments(earlier.filter_map(Value::as_str));
    set(&entry, "command", &json!(setup.program));
    set(&entry, "args", &json!(arguments));
    fill_defaults(&entry, defaults)
}

fn fill_defaults(entry: &CstObject, defaults: &Value) -> Result<(), Malformed> {
    for (key, default) in defaults.as_object().into_iter().flatten() {
        match default.as_object() {
            Some(inner) if inner.is_empty() => {}
            Some(_) => fill_defaults(&object(entry, key)?, default)?,
            None if entry.get(key).is_none() => set(entry, key, default),
            None => {}
        }
    }
    Ok(())
}

/// The object under `key`, which is made if need be.
pub fn object(parent: &CstObject, key: &str) -> Result<CstObject, Malformed> {
    check_single(parent, key)?;
    parent
        .object_value_or_create(key)
        .ok_or_else(|| Malformed::wrong_type(key, "an object"))
}

/// The list under `key`, which is made if need be.
pub fn list(parent: &CstObject, key: &str) -> Result<CstArray, Malformed> {
    check_single(parent, key)?;
    parent
        .array_value_or_create(key)
        .ok_or_else(|| Malformed::wrong_type(key, "a list"))
}

/// Fails if `key` appears twice, because the client would read the last one and we would edit the
/// first.
fn check_single(parent: &CstObject, key: &str) -> Result<(), Malformed> {
    match keys(parent).iter().filter(|name| *name == key).count() {
        0 | 1 => Ok(()),
        _ => Err(Malformed(format!("`{key}` is there twice; merge the two"))),
    }
}

pub fn keys(parent: &CstObject) -> Vec<String> {
    let properties = parent.properties();
    properties.iter().filter_map(|p| p.decoded_name()).collect()
}

pub fn value(parent: &CstObject, key: &str) -> Value {
    parent
        .get(key)
        .and_then(|found| found.to_serde_value())
        .unwrap_or_default()
}

/// The items of the list under `key`, if there is one.
pub fn items(parent: &CstObject, key: &str) -> Vec<CstNode> {
    parent
        .array_value(key)
        .map(|list| list.elements())
        .unwrap_or_default()
}

pub fn set(parent: &CstObject, key: &str, new: &Value) {
    match parent.get(key) {
        None => drop(parent.append(key, input(new))),
        Some(old) if value(parent, key) != *new => old.set_value(input(new)),
        Some(_) => {}
    }
}

/// Removes the object or list under `key` if it holds nothing, not even a comment.
pub fn prune(parent: &CstObject, key: &str) {
    let is_bare = |node: CstNode| {
        let text: String = node.to_string().split_whitespace().collect();
        matches!(text.as_str(), "{}" | "[]")
    };
    if let Some(property) = parent.get(key).filter(|p| p.value().is_some_and(is_bare)) {
        property.remove();
    }
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}
