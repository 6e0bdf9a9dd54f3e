//! Collects the mistakes, warnings and tokens that are found while the file is read.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use askbridge_core::secrets;
use askbridge_server::{TokenHash, Tokens};
use secrecy::{ExposeSecret, SecretString};

use super::item::Item;
use crate::files;

/// Secrets shorter than this are not hidden in messages, since that would garble ordinary words.
const SHORTEST_HIDDEN: usize = 8;

pub struct Reader<'a> {
    path: &'a Path,
    pub source: &'a str,
    /// If this is set, a variable or a secret file that cannot be read is not a mistake.
    pub lacks_secrets: bool,
    mistakes: Vec<(usize, String)>,
    warnings: Vec<(usize, String)>,
    shortfalls: Vec<(usize, String)>,
    /// Where each token was first given.
    seen_tokens: HashMap<TokenHash, String>,
    pub tokens: Tokens,
    /// The secrets read so far. They are hidden in messages, because a message quotes names, and a
    /// secret may have been pasted as a name.
    pub secrets: Vec<SecretString>,
}

impl<'a> Reader<'a> {
    pub fn new(path: &'a Path, source: &'a str) -> Self {
        Self {
            path,
            source,
            lacks_secrets: false,
            mistakes: Vec::new(),
            warnings: Vec::new(),
            shortfalls: Vec::new(),
            seen_tokens: HashMap::new(),
            tokens: Tokens::new(),
            secrets: Vec::new(),
        }
    }

    pub fn mistake<T>(&mut self, at: usize, what: impl Display) -> Option<T> {
        self.mistakes.push((at, what.to_string()));
        None
    }

    /// The parser's full message quotes the line, which may hold a token, so only its gist is kept.
    pub fn malformed<T>(&mut self, error: &toml::de::Error) -> Option<T> {
        let at = error.span().map_or(0, |span| span.start);
        let cause = files::pasted_cause(self.source, self.line_of(at));
        self.mistake(at, format!("{}{cause}", error.message()))
    }

    pub fn warn(&mut self, at: usize, what: impl Display) {
        self.warnings.push((at, what.to_string()));
    }

    /// Notes that a binding has too few responders. The file still loads, because removing a person
    /// must always take effect.
    pub fn shortfall(&mut self, item: &Item<'_>, why: impl Display) {
        let what = format!("{} {why}. Until then, it refuses new asks", item.name);
        self.warn(item.at, &what);
        self.shortfalls.push((item.at, what));
    }

    pub fn shortfalls(&self) -> Vec<String> {
        self.with_lines(&self.shortfalls)
    }

    pub fn count_mistakes(&self) -> usize {
        self.mistakes.len()
    }

    pub fn mistakes(&self) -> Vec<String> {
        self.with_lines(&self.mistakes)
    }

    pub fn warnings(&self) -> Vec<String> {
        self.with_lines(&self.warnings)
    }

    /// Resolves a path from the home folder if it starts with `~/`, and otherwise from the file's
    /// folder.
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
            let line = self.line_of(at);
            format!(
                "{}, line {line}: {}",
                self.path.display(),
                self.without_secrets(what)
            )
        };
        notes.into_iter().map(with_line).collect()
    }

    fn line_of(&self, at: usize) -> usize {
        1 + self.source.bytes().take(at).filter(|b| *b == b'\n').count()
    }

    fn without_secrets(&self, message: String) -> String {
        let known = self.secrets.iter().map(ExposeSecret::expose_secret);
        let message = known
            .filter(|secret| secret.len() >= SHORTEST_HIDDEN)
            .fold(message, |message, secret| {
                message.replace(secret, "(a secret)")
            });
        secrets::mask(&message).unwrap_or(message)
    }
}

/// Keys and names mean the same in any letter case.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let folded = one.chars().flat_map(char::to_lowercase);
    folded.eq(other.chars().flat_map(char::to_lowercase))
}

pub fn nearest<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    known.max_by_key(|name| (strsim::jaro_winkler(&given, &name.to_lowercase()) * 1e6) as u32)
}

/// Suggests a name only if it is close, since a distant one could lead the admin to name the wrong
/// person or chat.
pub fn did_you_mean<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> String {
    let is_near = |name: &&str| {
        let edits = strsim::osa_distance(&given.to_lowercase(), &name.to_lowercase());
        edits <= given.chars().count().max(name.chars().count()).div_ceil(4)
    };
    match nearest(given, known.filter(is_near)) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "define it first".to_owned(),
    }
}
