//! Codex's `config.toml` and `hooks.json`.

use serde_json::json;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::hooks::{self, LONG_TIMEOUT, SHORT_TIMEOUT, Wanted, chosen_flags};
use super::{Malformed, NAME, Setup, json};
use crate::hook::codex::QUESTION_TOOL;

const SERVERS: &str = "mcp_servers";
/// The most seconds that Codex gives a hook at the end of a session.
const LAST_TIMEOUT: u64 = 3;

pub fn hooks(text: &str, setup: &Setup) -> Result<String, Malformed> {
    let hook = |event, timeout: u64| {
        Wanted::new(event, json!({"timeout": timeout})).with_flags(chosen_flags("codex", setup))
    };
    let (short, long) = (SHORT_TIMEOUT.as_secs(), LONG_TIMEOUT.as_secs());
    let wanted = vec![
        hook("UserPromptSubmit", short).delayed(),
        hook("PermissionRequest", long).delayed(),
        hook("PreToolUse", short).matching(QUESTION_TOOL).delayed(),
        hook("PostToolUse", short),
        hook("Stop", long).delayed(),
        hook("SessionEnd", LAST_TIMEOUT),
    ];
    json::edit(text, |root| hooks::edit(root, setup, wanted))
}

pub fn server(text: &str, setup: &Setup) -> Result<String, Malformed> {
    let mut document = text.parse::<DocumentMut>().map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|byte| *byte == b'\n').count() + 1;
        Malformed(format!("line {line}: {}", error.message()))
    })?;
    let before = document.to_string();
    if setup.uninstall {
        remove(&mut document)
    } else {
        add(&mut document, setup)?
    }
    Ok(match document.to_string() {
        after if after == before => text.to_owned(),
        // `toml_edit` writes bare line feeds, so the file's own line endings are restored.
        after if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        after => after,
    })
}

fn add(document: &mut DocumentMut, setup: &Setup) -> Result<(), Malformed> {
    // `toml_edit` would move the file's last comments below a new table, so they are kept aside.
    let last_comments = document.trailing().as_str().unwrap_or_default().to_owned();
    let servers = table(document.as_table_mut(), SERVERS)?;
    let is_new = !servers.contains_key(NAME);
    let entry = table(servers, NAME)?;
    if entry.contains_key("url") {
        return Err(Malformed::remote_server());
    }
    let earlier = strings(entry, "args");
    let arguments = setup.server_arguments(earlier.iter().map(String::as_str));
    if entry.get("command").and_then(Item::as_str) != Some(&setup.program) {
        set(entry, "command", setup.program.as_str().into());
    }
    if arguments != earlier {
        set(entry, "args", Array::from_iter(arguments).into());
    }
    // Codex gives a server only the variables that are listed.
    let mut variables = strings(entry, "env_vars");
    let is_missing = |name: &&String| !variables.contains(name);
    let missing: Vec<String> = setup.variables.iter().filter(is_missing).cloned().collect();
    if !missing.is_empty() {
        variables.extend(missing);
        set(entry, "env_vars", Array::from_iter(variables).into());
    }
    // Without this setting, each question needs an approval, which `codex exec` refuses.
    if !entry.contains_key("default_tools_approval_mode") {
        set(entry, "default_tools_approval_mode", "approve".into());
    }
    if let Some(entry) = document[SERVERS][NAME].as_table_mut()
        && is_new
        && last_comments.contains('#')
    {
        let comments = last_comments.trim_end();
        entry.decor_mut().set_prefix(format!("{comments}\n\n"));
        entry.set_position(Some(isize::MAX));
        document.set_trailing("");
    }
    Ok(())
}

fn remove(document: &mut DocumentMut) {
    let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    let Some(Item::Table(entry)) = servers.and_then(|servers| servers.remove(NAME)) else {
        return;
    };
    // `toml_edit` removes the comments above a table with it, but they are the user's, so they are
    // put back.
    let above = entry.decor().prefix().and_then(|prefix| prefix.as_str());
    if let Some(comments) = above.filter(|text| text.contains('#')) {
        let last = document.trailing().as_str().unwrap_or_default();
        let trailing = format!("{}\n{last}", comments.trim_end());
        document.set_trailing(trailing);
    }
}

/// The table under `key`, which is made if need be.
fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, Malformed> {
    if !parent.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(key, Item::Table(new));
    }
    let table = parent.get_mut(key).and_then(Item::as_table_like_mut);
    table.ok_or_else(|| Malformed::wrong_type(key, "a table"))
}

fn strings(entry: &dyn TableLike, key: &str) -> Vec<String> {
    let items = entry
        .get(key)
        .and_then(Item::as_array)
        .into_iter()
        .flatten();
    items.filter_map(Value::as_str).map(String::from).collect()
}

/// Sets `key`, and keeps the comments around its earlier value.
fn set(entry: &mut dyn TableLike, key: &str, mut new: Value) {
    match entry.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(entry.insert(key, Item::Value(new))),
    }
}
