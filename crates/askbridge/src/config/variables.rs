//! Which environment variables a configuration refers to.

use std::collections::BTreeSet;

use toml::Value;

#[derive(Default)]
pub struct Variables {
    /// Those that hold people's tokens, which no agent is to be given.
    pub personal: BTreeSet<String>,
    pub others: BTreeSet<String>,
}

impl Variables {
    /// Finds each `${NAME}` in the text of a configuration. Text that is not TOML has none.
    pub fn named_in(source: &str) -> Self {
        let root: toml::Table = source.parse().unwrap_or_default();
        let mut found = Self::default();
        let people = root.get("people").and_then(Value::as_table);
        for person in people.into_iter().flat_map(|people| people.values()) {
            found
                .personal
                .extend(person.get("token").into_iter().flat_map(names));
        }
        let all = root.values().flat_map(names);
        found.others = all.filter(|name| !found.personal.contains(name)).collect();
        found
    }
}

fn names(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => {
            let text = text.replace("$${", "");
            let starts = text.split("${").skip(1);
            let names = starts.filter_map(|start| Some(start.split_once('}')?.0));
            names
                .filter(|name| is_variable(name))
                .map(String::from)
                .collect()
        }
        Value::Array(items) => items.iter().flat_map(names).collect(),
        Value::Table(table) => table.values().flat_map(names).collect(),
        _ => Vec::new(),
    }
}

/// A name that is neither conventional nor set may be a token, pasted in the braces.
fn is_variable(name: &str) -> bool {
    let is_conventional = |b: u8| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_';
    !name.is_empty() && name.bytes().all(is_conventional) || std::env::var_os(name).is_some()
}
