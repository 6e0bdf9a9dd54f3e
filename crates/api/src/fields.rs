//! Reading the fields of a JSON object tolerantly, while noting every repair and mistake.

use std::borrow::Cow;

use askbridge_core::text::{excerpt, is_blank, one_line};
use askbridge_core::{limits, secrets};
use serde_json::{Map, Value};

use crate::guards::{Guard, near_miss};
use crate::{Mistake, repair_surrogates};

/// The cap on mistakes and on warnings. A body can hold a great many keys, and warnings are stored
/// with the ask.
const MOST_FINDINGS: usize = 200;

#[derive(Default)]
pub struct Findings {
    pub mistakes: Vec<Mistake>,
    pub warnings: Vec<String>,
}

/// A JSON value, with the pointer to its place in the body.
#[derive(Clone)]
pub struct Located<'a> {
    pub value: Cow<'a, Value>,
    pub pointer: String,
}

/// An object, and which of its keys have been read.
pub struct Fields<'a> {
    unread: Vec<(&'a str, &'a Value)>,
    pub pointer: String,
}

impl Findings {
    pub fn mistake(&mut self, pointer: &str, detail: impl Into<String>) {
        if self.mistakes.len() < MOST_FINDINGS {
            self.mistakes.push(Mistake::new(pointer, detail));
        }
    }

    pub fn warn(&mut self, pointer: &str, what: impl AsRef<str>) {
        match self.warnings.len() {
            ..MOST_FINDINGS => self.warnings.push(format!("{pointer}: {}", what.as_ref())),
            MOST_FINDINGS => self
                .warnings
                .push("further warnings were left out".to_owned()),
            _ => {}
        }
    }

    /// Warns if `text` has the character that [`repair_surrogates`] puts in.
    pub fn warn_if_repaired(&mut self, pointer: &str, text: &str) {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            let what = "has U+FFFD in place of a broken character, such as half a surrogate pair";
            self.warn(pointer, what);
        }
    }

    pub fn into_result<T>(self, value: T) -> Result<T, Vec<Mistake>> {
        self.mistakes
            .is_empty()
            .then_some(value)
            .ok_or(self.mistakes)
    }
}

impl<'a> Fields<'a> {
    /// Starts reading an object. A null field counts as absent.
    pub fn new(object: &'a Map<String, Value>, pointer: &str) -> Self {
        let present = object.iter().filter(|(_, value)| !value.is_null());
        Self {
            unread: present.map(|(key, value)| (key.as_str(), value)).collect(),
            pointer: pointer.to_owned(),
        }
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.unread
            .iter()
            .any(|(key, _)| names.iter().any(|name| is_spelling_of(key, name)))
    }

    /// Drops these fields if they are empty. Models that must fill in every field of a schema send
    /// `""` or `[]` for those that they do not use.
    pub fn drop_empty(&mut self, names: &[&str], findings: &mut Findings) {
        let is_empty = |(key, value): &mut (&str, &Value)| {
            names.iter().any(|name| is_spelling_of(key, name))
                && (value.as_str().is_some_and(is_blank)
                    || value.as_array().is_some_and(Vec::is_empty))
        };
        for (key, _) in self.unread.extract_if(.., is_empty) {
            findings.warn(&child(&self.pointer, key), "empty, ignored");
        }
    }

    /// Takes every value given under one of `names`, in any spelling. The first name is the
    /// documented one.
    pub fn take_all(&mut self, names: &[&str], findings: &mut Findings) -> Vec<Located<'a>> {
        let mut found = Vec::new();
        for name in names {
            for (key, value) in self
                .unread
                .extract_if(.., |(key, _)| is_spelling_of(key, name))
            {
                let pointer = child(&self.pointer, key);
                if key != names[0] {
                    findings.warn(&pointer, format!("read as `{}`", names[0]));
                }
                let value = Cow::Borrowed(value);
                found.push(Located { value, pointer });
            }
        }
        found
    }

    /// Reads a field, whose spellings must agree if there are several.
    pub fn read<T: PartialEq>(
        &mut self,
        names: &[&str],
        findings: &mut Findings,
        read: impl Fn(&Located<'a>, &mut Findings) -> Option<T>,
    ) -> Option<T> {
        let mut first: Option<(T, String)> = None;
        for at in self.take_all(names, findings) {
            match (read(&at, findings), &first) {
                (Some(value), None) => first = Some((value, at.pointer)),
                (Some(value), Some((earlier, pointer))) if value != *earlier => {
                    let detail = format!("disagrees with {pointer}; give only `{}`", names[0]);
                    findings.mistake(&at.pointer, detail);
                }
                _ => {}
            }
        }
        first.map(|(value, _)| value)
    }

    pub fn take(&mut self, names: &[&str], findings: &mut Findings) -> Option<Located<'a>> {
        self.read(names, findings, |at, _| Some(at.clone()))
    }

    pub fn flag(&mut self, names: &[&str], findings: &mut Findings) -> Option<bool> {
        self.read(names, findings, Located::flag)
    }

    /// Reads text exactly as it was given. Blank text counts as absent.
    pub fn text(
        &mut self,
        names: &[&str],
        limit: usize,
        findings: &mut Findings,
    ) -> Option<String> {
        self.read(names, findings, |at, findings| {
            at.text(limit, findings).filter(|text| !is_blank(text))
        })
    }

    /// Like [`Self::text`], but with secrets masked.
    pub fn masked_text(
        &mut self,
        names: &[&str],
        limit: usize,
        findings: &mut Findings,
    ) -> Option<String> {
        self.read(names, findings, |at, findings| {
            at.masked_text(limit, findings)
        })
    }

    /// The pointers of the keys that nobody read.
    pub fn unread(&self) -> impl Iterator<Item = String> {
        self.unread
            .iter()
            .take(MOST_FINDINGS + 1)
            .map(|(key, _)| child(&self.pointer, key))
    }

    /// Reports each key that nobody read, and that is nearly one of `guards`, as a mistake.
    pub fn refuse_near_misses(&self, guards: &[Guard], findings: &mut Findings) {
        for (key, _) in &self.unread {
            if let Some(mend) = near_miss(key, guards) {
                findings.mistake(&child(&self.pointer, key), mend);
            }
        }
    }

    pub fn warn_of_unread(self, findings: &mut Findings) {
        self.unread()
            .for_each(|pointer| findings.warn(&pointer, "unknown key, ignored"));
    }
}

impl<'a> Located<'a> {
    pub fn flag(&self, findings: &mut Findings) -> Option<bool> {
        let spelt = match &*self.value {
            Value::Bool(flag) => return Some(*flag),
            Value::String(text) => text.trim().to_ascii_lowercase(),
            Value::Number(number) => number.to_string(),
            _ => String::new(),
        };
        let flag = match spelt.as_str() {
            "true" | "yes" | "1" => true,
            "false" | "no" | "0" => false,
            _ => return self.refuse(findings, "must be true or false"),
        };
        findings.warn(&self.pointer, format!("read as {flag}"));
        Some(flag)
    }

    pub fn number(&self, findings: &mut Findings) -> Option<f64> {
        let number = match &*self.value {
            Value::String(text) => text.trim().parse::<f64>().ok(),
            other => other.as_f64(),
        };
        match number.filter(|number| number.is_finite()) {
            None => self.refuse(findings, "must be a number"),
            Some(_) if self.value.is_string() => {
                findings.warn(&self.pointer, "read as a number");
                number
            }
            number => number,
        }
    }

    pub fn text(&self, limit: usize, findings: &mut Findings) -> Option<String> {
        let text = match &*self.value {
            Value::String(text) => text.clone(),
            scalar @ (Value::Number(_) | Value::Bool(_)) => {
                findings.warn(&self.pointer, "read as text");
                scalar.to_string()
            }
            _ => return self.refuse(findings, "must be a string"),
        };
        findings.warn_if_repaired(&self.pointer, &text);
        let length = text.chars().count();
        if length > limit {
            let detail = format!("has {length} characters; shorten it to {limit}");
            findings.mistake(&self.pointer, detail);
            return Some(text.chars().take(limit).collect());
        }
        Some(text)
    }

    pub fn masked_text(&self, limit: usize, findings: &mut Findings) -> Option<String> {
        let text = self.text(limit, findings).filter(|text| !is_blank(text))?;
        let masked = secrets::mask(&text);
        if masked.is_some() {
            findings.warn(
                &self.pointer,
                "a secret was masked; keep credentials out of asks",
            );
        }
        masked.or(Some(text))
    }

    /// Reads the items of a list. The list may have come as JSON in a string, and a lone value
    /// counts as a list of one.
    pub fn list(self, most: usize, findings: &mut Findings) -> Option<Vec<Located<'a>>> {
        let this = self.parse_embedded_json(findings)?;
        let Value::Array(items) = &*this.value else {
            findings.warn(&this.pointer, "read as a list of one");
            return Some(vec![this]);
        };
        if items.len() > most {
            let detail = format!("has {} items; give {most} at most", items.len());
            findings.mistake(&this.pointer, detail);
        }
        let item = |(index, value): (usize, &Value)| Located {
            value: Cow::Owned(value.clone()),
            pointer: format!("{}/{index}", this.pointer),
        };
        Some(items.iter().take(most).enumerate().map(item).collect())
    }

    /// Parses the JSON inside a string that looks like a list or an object. Any other value is
    /// returned unchanged.
    pub fn parse_embedded_json(self, findings: &mut Findings) -> Option<Self> {
        let text = self.value.as_str().map(str::trim_start);
        let Some(json) = text.filter(|text| text.starts_with(['[', '{'])) else {
            return Some(self);
        };
        match serde_json::from_slice::<Value>(&repair_surrogates(json.as_bytes())) {
            Ok(value) if depth(&value) <= limits::JSON_DEPTH => {
                findings.warn(&self.pointer, "read the JSON inside this string");
                let (value, pointer) = (Cow::Owned(value), self.pointer);
                Some(Self { value, pointer })
            }
            _ => self.refuse(
                findings,
                "is a string of broken JSON; send the value itself",
            ),
        }
    }

    pub fn refuse<T>(&self, findings: &mut Findings, detail: &str) -> Option<T> {
        findings.mistake(&self.pointer, detail);
        None
    }
}

impl PartialEq for Located<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Whether `key` is a spelling of `name`. For example, `multiSelect`, `multi-select` and
/// `MULTI_SELECT` all spell `multi_select`.
pub fn is_spelling_of(key: &str, name: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        let kept = text.bytes().filter(|byte| !b"_- ".contains(byte));
        kept.map(|byte| byte.to_ascii_lowercase())
    }
    key.len() <= 2 * name.len() && letters(key).eq(letters(name))
}

fn child(pointer: &str, key: &str) -> String {
    let key = one_line(&excerpt(key, 64));
    format!("{pointer}/{}", escaped(&key))
}

/// Escapes a key for use in a JSON pointer.
pub fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
