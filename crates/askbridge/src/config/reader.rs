//! Typed values out of TOML, with the line of everything that is wrong.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use askbridge_server::{Bearer, TokenHash, Tokens};
use secrecy::{ExposeSecret, SecretString};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use url::Url;

use crate::files;

pub struct Reader<'a> {
    path: &'a Path,
    source: &'a str,
    mistakes: Vec<(usize, String)>,
    warnings: Vec<(usize, String)>,
    /// Where each token was first given.
    seen_tokens: HashMap<TokenHash, String>,
    pub tokens: Tokens,
}

/// A value, with its dotted name and its offset in the file.
#[derive(Clone)]
pub struct Item<'a> {
    pub name: String,
    pub at: usize,
    value: &'a DeValue<'a>,
}

/// A table that remembers which keys were asked for, so that any other is an error.
pub struct Table<'a> {
    pub name: String,
    pub at: usize,
    entries: Vec<(&'a str, usize, &'a DeValue<'a>)>,
    known: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(path: &'a Path, source: &'a str) -> Self {
        Self {
            path,
            source,
            mistakes: Vec::new(),
            warnings: Vec::new(),
            seen_tokens: HashMap::new(),
            tokens: Tokens::new(),
        }
    }

    pub fn mistake<T>(&mut self, at: usize, what: impl Display) -> Option<T> {
        self.mistakes.push((at, what.to_string()));
        None
    }

    pub fn warn(&mut self, at: usize, what: impl Display) {
        self.warnings.push((at, what.to_string()));
    }

    pub fn mistakes(&self) -> Vec<String> {
        self.with_lines(&self.mistakes)
    }

    pub fn warnings(&self) -> Vec<String> {
        self.with_lines(&self.warnings)
    }

    /// A path as the file means it: from the home folder after `~/`, else from the file's folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.path.with_file_name("").join(path),
        }
    }

    pub fn require_unshared(&mut self, hash: TokenHash, item: &Item<'_>) -> Option<()> {
        match self.seen_tokens.insert(hash, item.name.clone()) {
            Some(first) => item.refuse(self, format!("is the same as {first}; give each its own")),
            None => Some(()),
        }
    }

    fn with_lines(&self, notes: &[(usize, String)]) -> Vec<String> {
        let mut notes = notes.to_vec();
        notes.sort();
        let with_line = |(at, what): (usize, String)| {
            let line = 1 + self.source.bytes().take(at).filter(|b| *b == b'\n').count();
            format!("{}, line {line}: {what}", self.path.display())
        };
        notes.into_iter().map(with_line).collect()
    }
}

impl<'a> Table<'a> {
    pub fn root(table: &'a DeTable<'a>) -> Self {
        Self::new(String::new(), 0, Some(table))
    }

    fn new(name: String, at: usize, table: Option<&'a DeTable<'a>>) -> Self {
        let entries = table.into_iter().flatten();
        Self {
            name,
            at,
            entries: entries
                .map(|(key, value)| (key.get_ref().as_ref(), key.span().start, value.get_ref()))
                .collect(),
            known: Vec::new(),
        }
    }

    pub fn get(&mut self, key: &str) -> Option<Item<'a>> {
        self.known.push(key.to_owned());
        let &(_, at, value) = self.entries.iter().find(|(name, ..)| *name == key)?;
        let name = self.name_of(key);
        Some(Item { name, at, value })
    }

    /// `example` shows how to give it.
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
            (item.value.as_bool())
                .or_else(|| item.refuse(reader, "must be true or false, unquoted"))
        };
        self.get(key).and_then(read).unwrap_or(default)
    }

    /// Empty if it is absent.
    pub fn table(&mut self, reader: &mut Reader<'_>, key: &str) -> Table<'a> {
        (self.get(key).and_then(|item| item.table(reader)))
            .unwrap_or_else(|| Table::new(self.name_of(key), self.at, None))
    }

    /// The tables under `key`, whose names the admin chose.
    pub fn named_tables(&mut self, reader: &mut Reader<'_>, key: &str) -> Vec<(String, Table<'a>)> {
        let mut outer = self.table(reader, key);
        let mut names: Vec<(&str, usize)> = outer.entries.iter().map(|e| (e.0, e.1)).collect();
        names.sort_by_key(|(_, at)| *at);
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

    /// A secret from `key` or from the file that `key_file` names. The outer `None`: neither is there.
    pub fn secret(
        &mut self,
        reader: &mut Reader<'_>,
        key: &str,
    ) -> Option<(Item<'a>, Option<SecretString>)> {
        let (item, text) = match (self.get(key), self.get(&format!("{key}_file"))) {
            (None, None) => return None,
            (Some(_), Some(file)) => {
                let refused =
                    file.refuse(reader, format!("cannot be given beside `{key}`; keep one"));
                (file, refused)
            }
            (Some(inline), None) => {
                let text = inline.text(reader);
                (inline, text)
            }
            (None, Some(file)) => {
                let text = file.file_contents(reader);
                (file, text)
            }
        };
        let secret = text.and_then(|text| match text.trim() {
            "" => item.refuse(reader, "is empty; give the secret itself"),
            text if !text.bytes().all(|byte| byte.is_ascii_graphic()) => item.refuse(
                reader,
                "holds a space or a non-ASCII character; paste it again",
            ),
            text => Some(SecretString::from(text)),
        });
        Some((item, secret))
    }

    /// Registers one of the bridge's own tokens, and says whether the table gives one.
    pub fn own_token(&mut self, reader: &mut Reader<'_>, bearer: Bearer) -> bool {
        let (item, hash) = match (self.secret(reader, "token"), self.get("token_sha256")) {
            (None, None) => return false,
            (Some(_), Some(hashed)) => {
                let refused = hashed.refuse(reader, "cannot be given beside `token`; keep one");
                (hashed, refused)
            }
            (Some((item, token)), None) => (item, token.map(|t| TokenHash::of(t.expose_secret()))),
            (None, Some(hashed)) => {
                let hash = hashed.hash(reader);
                (hashed, hash)
            }
        };
        if let Some(hash) = hash.filter(|hash| reader.require_unshared(*hash, &item).is_some()) {
            reader.tokens.insert(hash, bearer);
        }
        true
    }

    /// Refuses keys that the product does not act on, since ignoring a policy would mislead.
    pub fn unsupported(&mut self, reader: &mut Reader<'_>, keys: &[&str]) {
        for item in keys.iter().filter_map(|key| self.get(key)) {
            item.refuse::<()>(reader, "is not supported by this release; remove it");
        }
    }

    pub fn finish(self, reader: &mut Reader<'_>) {
        for (key, at, _) in &self.entries {
            if !self.known.iter().any(|known| known == key) {
                let name = self.name_of(key);
                let advice = did_you_mean(key, self.known.iter().map(String::as_str));
                reader.mistake::<()>(*at, format!("unknown key {name}; {advice}"));
            }
        }
    }

    fn name_of(&self, key: &str) -> String {
        match self.name.as_str() {
            "" => key.to_owned(),
            name => format!("{name}.{key}"),
        }
    }
}

impl<'a> Item<'a> {
    pub fn refuse<T>(&self, reader: &mut Reader<'_>, why: impl Display) -> Option<T> {
        reader.mistake(self.at, format!("{} {why}", self.name))
    }

    /// A string, with each `${NAME}` read from the environment. `$${` gives a literal `${`.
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

    /// A string or an integer, without spaces around it.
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
        (number.filter(|number| *number > 0))
            .or_else(|| self.refuse(reader, "must be a whole number above 0, unquoted"))
    }

    /// One of `choices`, in any letter case.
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
        (url.filter(|url| matches!(url.scheme(), "http" | "https")))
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
        (items.or_else(|| self.refuse(reader, "must be a list, in [ ]"))).unwrap_or_default()
    }

    /// As [`Self::list`], with at least one item.
    pub fn filled_list(&self, reader: &mut Reader<'_>, mend: &str) -> Vec<Item<'a>> {
        if self.value.as_array().is_some_and(|items| items.is_empty()) {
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

    fn file_contents(&self, reader: &mut Reader<'_>) -> Option<String> {
        let path = self.text(reader)?;
        // The path stays out of the message: it may be a token, pasted under the wrong key.
        let read = files::read_text(&reader.resolve(&path));
        read.map_or_else(
            |error| self.refuse(reader, format!("cannot be read: {error}")),
            Some,
        )
    }

    fn hash(&self, reader: &mut Reader<'_>) -> Option<TokenHash> {
        match TokenHash::from_hex(self.text(reader)?.trim()) {
            None => self.refuse(reader, "must be the token's SHA-256, as 64 hex digits"),
            Some(hash) if hash == TokenHash::of("") => self.refuse(
                reader,
                "is the hash of an empty token; hash the token itself",
            ),
            hash => hash,
        }
    }
}

pub fn did_you_mean<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    let likeness = |name: &&str| (strsim::jaro_winkler(&given, &name.to_lowercase()) * 1e6) as u32;
    match known.max_by_key(likeness) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "define it first".to_owned(),
    }
}
