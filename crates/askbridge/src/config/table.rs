//! The keys of one TOML table.

use std::collections::HashMap;

use toml::de::{DeTable, DeValue};

use super::item::Item;
use super::reader::{Reader, is_same_name, nearest};

/// A table that remembers which keys were asked for, so that any other is an error.
pub struct Table<'a> {
    pub name: String,
    pub at: usize,
    entries: Vec<(&'a str, usize, &'a DeValue<'a>)>,
    known: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn root(table: &'a DeTable<'a>) -> Self {
        Self::new(String::new(), 0, Some(table))
    }

    pub fn new(name: String, at: usize, table: Option<&'a DeTable<'a>>) -> Self {
        let mut entries: Vec<(&str, usize, &DeValue<'_>)> = table
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.get_ref().as_ref(), key.span().start, value.get_ref()))
            .collect();
        entries.sort_by_key(|(_, at, _)| *at);
        Self {
            name,
            at,
            entries,
            known: Vec::new(),
        }
    }

    /// The key may be written in any letter case.
    pub fn get(&mut self, key: &str) -> Option<Item<'a>> {
        self.known.push(key.to_owned());
        let &(_, at, value) = self
            .entries
            .iter()
            .find(|(name, ..)| is_same_name(name, key))?;
        let name = self.name_of(key);
        Some(Item { name, at, value })
    }

    /// Reports a mistake if the key is missing, with `example` as the value to add.
    pub fn require(
        &mut self,
        reader: &mut Reader<'_>,
        key: &str,
        example: &str,
    ) -> Option<Item<'a>> {
        self.get(key).or_else(|| self.missing(reader, key, example))
    }

    pub fn missing<T>(&self, reader: &mut Reader<'_>, key: &str, example: &str) -> Option<T> {
        let name = self.name_of(key);
        reader.mistake(
            self.at,
            format!("{name} is missing; add `{key} = {example}`"),
        )
    }

    pub fn flag(&mut self, reader: &mut Reader<'_>, key: &str, default: bool) -> bool {
        let read = |item: Item<'_>| {
            item.value
                .as_bool()
                .or_else(|| item.refuse(reader, "must be true or false, unquoted"))
        };
        self.get(key).and_then(read).unwrap_or(default)
    }

    /// Returns the table under `key`, or an empty one if the key is missing.
    pub fn table(&mut self, reader: &mut Reader<'_>, key: &str) -> Table<'a> {
        self.get(key)
            .and_then(|item| item.table(reader))
            .unwrap_or_else(|| Table::new(self.name_of(key), self.at, None))
    }

    /// The tables under `key`, whose names the admin chose.
    pub fn named_tables(&mut self, reader: &mut Reader<'_>, key: &str) -> Vec<(String, Table<'a>)> {
        let mut outer = self.table(reader, key);
        let names = outer.distinct_keys(reader);
        let read = |(name, _): (&str, usize)| {
            let item = outer.get(name)?;
            let is_plain = name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.".contains(c));
            if !is_plain || !(1..=64).contains(&name.chars().count()) {
                item.refuse::<()>(
                    reader,
                    "needs a name of 1 to 64 letters, digits, `_`, `-` or `.`",
                );
            }
            Some((name.to_owned(), item.table(reader)?))
        };
        names.into_iter().filter_map(read).collect()
    }

    pub fn finish(self, reader: &mut Reader<'_>) {
        for (key, at) in self.distinct_keys(reader) {
            if !self.known.iter().any(|known| is_same_name(known, key)) {
                let name = self.name_of(key);
                let advice = match nearest(key, self.known.iter().map(String::as_str)) {
                    Some(nearest) => format!("did you mean `{nearest}`?"),
                    None => "remove it".to_owned(),
                };
                reader.mistake::<()>(at, format!("unknown key {name}; {advice}"));
            }
        }
    }

    /// Returns the keys and their offsets. A key that repeats another in a different letter case is
    /// a mistake.
    fn distinct_keys(&self, reader: &mut Reader<'_>) -> Vec<(&'a str, usize)> {
        let mut firsts: HashMap<String, &str> = HashMap::new();
        let mut keys = Vec::new();
        for &(key, at, _) in &self.entries {
            let first = *firsts.entry(key.to_lowercase()).or_insert(key);
            if first == key {
                keys.push((key, at));
            } else {
                let name = self.name_of(key);
                let what = format!("{name} differs from `{first}` only in letter case; keep one");
                reader.mistake::<()>(at, what);
            }
        }
        keys
    }

    fn name_of(&self, key: &str) -> String {
        match self.name.as_str() {
            "" => key.to_owned(),
            name => format!("{name}.{key}"),
        }
    }
}
