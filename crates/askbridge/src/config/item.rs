//! One TOML value, read as a type.

use std::fmt::Display;

use toml::Spanned;
use toml::de::DeValue;
use url::Url;

use super::reader::Reader;
use super::table::Table;

/// A value, with its dotted name and its offset in the file.
#[derive(Clone)]
pub struct Item<'a> {
    pub name: String,
    pub at: usize,
    pub value: &'a DeValue<'a>,
}

impl<'a> Item<'a> {
    pub fn refuse<T>(&self, reader: &mut Reader<'_>, why: impl Display) -> Option<T> {
        reader.mistake(self.at, format!("{} {why}", self.name))
    }

    /// Reads a string, and fills in each `${NAME}` from the environment. `$${` gives a literal
    /// `${`.
    pub fn text(&self, reader: &mut Reader<'_>) -> Option<String> {
        let Some(mut rest) = self.value.as_str() else {
            return self.refuse(reader, "must be a string, in quotes");
        };
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            text.push_str(before);
            if before.ends_with('$') {
                text.push('{');
                rest = after;
                continue;
            }
            let is_name = |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let Some((name, after)) = after.split_once('}').filter(|(name, _)| is_name(name))
            else {
                return self.refuse(
                    reader,
                    "has a `${` that is not a `${NAME}`; write `$${` for one",
                );
            };
            let Ok(value) = std::env::var(name) else {
                if reader.lacks_secrets {
                    return None;
                }
                // Anything but a conventional name may be the token itself, pasted in the braces.
                let is_conventional = !name.bytes().any(|byte| byte.is_ascii_lowercase());
                let name = if is_conventional {
                    name
                } else {
                    "that it names"
                };
                return self.refuse(
                    reader,
                    format!("needs the environment variable {name}; set it"),
                );
            };
            text.push_str(&value);
            rest = after;
        }
        Some(text + rest)
    }

    /// Reads a string or an integer as trimmed text, which must not be empty.
    pub fn id(&self, reader: &mut Reader<'_>) -> Option<String> {
        let id = match self.value.as_integer() {
            Some(number) if number.radix() == 10 => number.as_str().to_owned(),
            _ => self.text(reader)?.trim().to_owned(),
        };
        (!id.is_empty())
            .then_some(id)
            .or_else(|| self.refuse(reader, "is empty; fill it in"))
    }

    pub fn count(&self, reader: &mut Reader<'_>) -> Option<u64> {
        let number = self.value.as_integer();
        let number = number.and_then(|n| u64::from_str_radix(n.as_str(), n.radix()).ok());
        number
            .filter(|number| *number > 0)
            .or_else(|| self.refuse(reader, "must be a whole number above 0, unquoted"))
    }

    /// Reads one of `choices`, in any letter case.
    pub fn choice<T: Copy>(&self, reader: &mut Reader<'_>, choices: &[(&str, T)]) -> Option<T> {
        let given = self.text(reader)?;
        let found = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(given.trim()));
        found.map(|(_, value)| *value).or_else(|| {
            let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
            self.refuse(reader, format!("must be one of: {}", names.join(", ")))
        })
    }

    pub fn url(&self, reader: &mut Reader<'_>) -> Option<Url> {
        let url = Url::parse(self.text(reader)?.trim()).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https"))
            .or_else(|| self.refuse(reader, "must be a URL that starts with https:// or http://"))
    }

    pub fn list(&self, reader: &mut Reader<'_>) -> Vec<Item<'a>> {
        let item = |(index, value): (usize, &'a Spanned<DeValue<'a>>)| Item {
            name: format!("{}[{index}]", self.name),
            at: value.span().start,
            value: value.get_ref(),
        };
        let items = self
            .value
            .as_array()
            .map(|all| all.iter().enumerate().map(item).collect());
        items
            .or_else(|| self.refuse(reader, "must be a list, in [ ]"))
            .unwrap_or_default()
    }

    pub fn is_empty_list(&self) -> bool {
        self.value.as_array().is_some_and(|items| items.is_empty())
    }

    /// Reads a list that must have at least one item.
    pub fn nonempty_list(&self, reader: &mut Reader<'_>, mend: &str) -> Vec<Item<'a>> {
        if self.is_empty_list() {
            self.refuse::<()>(reader, format!("is empty; {mend}"));
        }
        self.list(reader)
    }

    pub fn table(&self, reader: &mut Reader<'_>) -> Option<Table<'a>> {
        match self.value.as_table() {
            Some(table) => Some(Table::new(self.name.clone(), self.at, Some(table))),
            None => self.refuse(reader, "must be a table of keys"),
        }
    }
}
