//! The keys of one table, however it was written: under a header, inline or with dotted keys.

use anyhow::Context;
use askbridge_core::text::{excerpt, is_blank, one_line};
use askbridge_core::{Account, Place};
use toml_edit::{Array, InlineTable, Item, Key, TableLike, Value};

use super::{is_same_name, prefix, raw, spelled};

pub struct Entry<'a>(&'a mut dyn TableLike);

/// Escapes `${`, so that the text is read back unchanged. Otherwise a name from a chat could read
/// an environment variable.
pub fn literal(text: &str) -> Value {
    text.replace("${", "$${").into()
}

impl<'a> Entry<'a> {
    pub(super) fn of(item: &'a mut Item) -> anyhow::Result<Self> {
        let table = item.as_table_like_mut();
        table.map(Self).context("it is not a table")
    }

    /// Returns the value as it is written, without filling in variables.
    pub fn text(&self, key: &str) -> Option<String> {
        text(self.get(key)?.as_value()?)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is(&self, key: &str) -> bool {
        self.get(key).and_then(Item::as_bool) == Some(true)
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        let values = self.get(key).and_then(Item::as_array);
        values.into_iter().flatten().filter_map(text).collect()
    }

    pub fn lists(&self, key: &str, wanted: &str) -> bool {
        self.list(key)
            .iter()
            .any(|present| is_same(present, wanted))
    }

    pub fn has_token(&self) -> bool {
        forms_of("token").iter().any(|key| self.get(key).is_some())
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.replace(&[key.to_owned()], key, value.into());
    }

    /// Sets a list of tables, with each on a line of its own. An empty list is left out.
    pub fn set_tables(&mut self, key: &str, tables: impl Iterator<Item = InlineTable>) {
        let mut list = Array::new();
        for table in tables {
            list.push_formatted(Value::from(table).decorated("\n  ", ""));
        }
        list.set_trailing_comma(true);
        list.set_trailing("\n");
        if list.is_empty() {
            self.unset(key);
        } else {
            self.set(key, list);
        }
    }

    /// Gives a person an account, and the name that they chose in the chat if they have none yet.
    pub fn add_account(&mut self, account: &Account, own_name: Option<&str>) {
        if let Some(name) = own_name.filter(|name| !is_blank(name) && !self.has("name")) {
            self.set("name", literal(&excerpt(&one_line(name), 64)));
        }
        self.include("accounts", &account.to_string());
    }

    /// Sets a secret in one form, such as `token` with `_file`, and removes its other forms.
    pub fn set_secret(&mut self, secret: &str, form: &str, value: &str) {
        self.replace(
            &forms_of(secret),
            &format!("{secret}{form}"),
            literal(value),
        );
    }

    pub fn unset(&mut self, key: &str) {
        self.0.remove(&spelled(self.0, key));
    }

    /// Adds to a list, unless it is there already.
    pub fn include(&mut self, key: &str, wanted: &str) {
        if !self.lists(key, wanted) {
            self.push(key, literal(wanted));
        }
    }

    pub fn exclude(&mut self, key: &str, unwanted: &str) {
        let Some(list) = self.get_mut(key).and_then(Item::as_array_mut) else {
            return;
        };
        for index in (0..list.len()).rev() {
            if list
                .get(index)
                .and_then(text)
                .is_some_and(|item| is_same(&item, unwanted))
            {
                remove_keeping_comments(list, index);
            }
        }
    }

    /// The tables of a list, however it was written.
    pub fn tables(&mut self, key: &str) -> Vec<Entry<'_>> {
        match self.get_mut(key) {
            Some(Item::ArrayOfTables(all)) => all.iter_mut().map(|table| Entry(table)).collect(),
            Some(Item::Value(Value::Array(all))) => all
                .iter_mut()
                .filter_map(|value| Some(Entry(value.as_inline_table_mut()?)))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `edit` on each table of a list, and removes the tables for which it returns false.
    pub fn keep_tables(&mut self, key: &str, edit: impl FnMut(Entry<'_>) -> bool) {
        let kept: Vec<bool> = self.tables(key).into_iter().map(edit).collect();
        for index in (0..kept.len()).rev().filter(|index| !kept[*index]) {
            match self.get_mut(key) {
                Some(Item::ArrayOfTables(all)) => drop(all.remove(index)),
                Some(Item::Value(Value::Array(all))) => remove_keeping_comments(all, index),
                _ => {}
            }
        }
    }

    pub fn names(&self, key: &str, wanted: &str) -> bool {
        self.text(key).is_some_and(|name| is_same(&name, wanted))
    }

    /// Returns the chats in `to`, each with the name of its connection.
    pub fn destinations(&self) -> Vec<(String, Place)> {
        let Some(Ok(Value::Array(all))) = self.get("to").cloned().map(Item::into_value) else {
            return Vec::new();
        };
        let read = |to: &Value| {
            let to = to.as_inline_table()?;
            let field = |key: &str| text(to.get(&spelled(to, key))?);
            let (chat, thread) = (field("chat")?, field("thread"));
            Some((field("connection")?, Place { chat, thread }))
        };
        all.iter().filter_map(read).collect()
    }

    /// `owner` is the person whose direct chat it is, if it is one.
    pub fn include_destination(&mut self, connection: &str, place: &Place, owner: Option<&str>) {
        if self
            .destinations()
            .iter()
            .any(|(on, at)| is_same_name(on, connection) && at == place)
        {
            return;
        }
        let mut to = InlineTable::new();
        to.insert("connection", literal(connection));
        to.insert("chat", literal(&place.chat));
        if let Some(thread) = &place.thread {
            to.insert("thread", literal(thread));
        }
        if let Some(owner) = owner {
            to.insert("owner", literal(owner));
        }
        match self.get_mut("to").and_then(Item::as_array_of_tables_mut) {
            Some(tables) => tables.push(to.into_table()),
            None => self.push("to", to.into()),
        }
    }

    fn get(&self, key: &str) -> Option<&Item> {
        self.0.get(&spelled(self.0, key))
    }

    fn get_mut(&mut self, key: &str) -> Option<&mut Item> {
        self.0.get_mut(&spelled(self.0, key))
    }

    fn push(&mut self, key: &str, value: Value) {
        match self.get_mut(key).and_then(Item::as_array_mut) {
            Some(list) => push_in_style(list, value),
            None => self.set(key, Array::from_iter([value])),
        }
    }

    /// The new key takes the place and the comments of the old one.
    fn replace(&mut self, old_keys: &[String], key: &str, mut value: Value) {
        let is_old = |name: &str| old_keys.iter().any(|old| is_same_name(old, name));
        let names = self.0.iter().map(|(name, _)| name.to_owned());
        // A table can only be added to at its end, so the old key and all below it come out.
        let lifted: Vec<String> = names.skip_while(|name| !is_old(name)).collect();
        let mut entries: Vec<(Key, Item)> = lifted
            .iter()
            .filter_map(|name| Some((self.0.key(name)?.clone(), self.0.remove(name)?)))
            .collect();
        let mut new_key = Key::new(key);
        if let Some((old_key, Item::Value(old_value))) = entries.first() {
            *new_key.leaf_decor_mut() = old_key.leaf_decor().clone();
            *value.decor_mut() = old_value.decor().clone();
        }
        entries.retain(|(key, _)| !is_old(key.get()));
        for (key, item) in [(new_key, Item::Value(value))].into_iter().chain(entries) {
            self.0.entry_format(&key).or_insert(item);
        }
    }
}

/// Compares two names or two accounts. Letter case matters only in a user id.
fn is_same(one: &str, other: &str) -> bool {
    match (one.split_once(':'), other.split_once(':')) {
        (Some(one), Some(other)) => {
            is_same_name(one.0.trim(), other.0.trim()) && one.1.trim() == other.1.trim()
        }
        _ => is_same_name(one, other),
    }
}

fn forms_of(secret: &str) -> [String; 3] {
    ["", "_file", "_sha256"].map(|form| format!("{secret}{form}"))
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.value().trim().to_owned()),
        Value::Integer(number) => Some(number.value().to_string()),
        _ => None,
    }
}

/// Adds an item. If the list has one item on each line, the new item gets a line of its own.
fn push_in_style(list: &mut Array, value: Value) {
    let trailing = raw(Some(list.trailing())).to_owned();
    let Some(last) = list.iter_mut().last() else {
        return list.push(value);
    };
    let above = prefix(last.decor());
    let Some((_, indent)) = above.rsplit_once('\n') else {
        return list.push(value);
    };
    let comment = format!("{}{trailing}", raw(last.decor().suffix()));
    last.decor_mut().set_suffix("");
    list.push_formatted(value.decorated(format!("{}\n{indent}", comment.trim_end()), ""));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}

/// Removes an item, and keeps the comment on the line above it, which the parser stores as the
/// item's prefix.
fn remove_keeping_comments(list: &mut Array, index: usize) {
    let above = prefix(list.remove(index).decor());
    let with_above = |own: &str| match (above.rsplit_once('\n'), own.split_once('\n')) {
        (Some((comments, _)), Some((_, below))) => format!("{comments}\n{below}"),
        (Some((comments, _)), None) => format!("{comments}\n{own}"),
        (None, _) => own.to_owned(),
    };
    match list.get_mut(index) {
        Some(next) => {
            let own = prefix(next.decor());
            let new = if own.contains('\n') {
                with_above(&own)
            } else {
                above.clone()
            };
            next.decor_mut().set_prefix(new);
        }
        None => list.set_trailing(with_above(raw(Some(list.trailing())))),
    }
}
