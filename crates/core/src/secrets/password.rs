//! Values after a password's name that are literals whatever they look like: those of a shell's
//! variables and flags, and quoted ones that start with punctuation.

use std::sync::LazyLock;

use regex::Regex;

use super::lead::Lead;
use super::literal::{Secret, bare_length, is_mixed, quoted_length};
use super::value::{self, Quoting, is_words};
use super::{head, names, pattern, tail};

/// What hands the words after it to a second shell, without their quotes.
static SHELL_BEFORE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u:\b|\\n)(?:ssh|eval|su|watch) [^\n]*$"));
static SHELL_AFTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^\n]*\| *(?:sudo |[a-z/]*/)?(?:[a-z]{0,2}sh|xargs)(?-u:\b)"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\$[A-Za-z0-9_:@]+$"));
static BRACKETED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[{<\[(]([^}>\])]*)[}>\])]"));

pub fn read(text: &str, lead: &Lead) -> Option<Secret> {
    let (before, rest) = (tail(&text[..lead.start]), head(&text[lead.start..]));
    let unescaped = rest.trim_start_matches('\\');
    let line = before.rsplit('\n').next().unwrap_or_default();
    if unescaped.starts_with(['\'', '"']) {
        let quote = &rest[..=rest.len() - unescaped.len()];
        // The quote may as well close a string, as in `grep 'PASSWORD=' file`.
        let quotes = line
            .match_indices(quote)
            .filter(|(at, _)| !is_apostrophe(line, *at));
        let opens = quotes.count().is_multiple_of(2);
        opens.then(|| quoted(text, lead, lead.start + quote.len(), quote))?
    } else if !lead.is_shell {
        None
    } else if is_in_quoted_word(line, rest) {
        quoted(text, lead, lead.start, "'")
    } else {
        bare(text, lead)
    }
}

fn is_apostrophe(line: &str, at: usize) -> bool {
    let after = line[at..].strip_prefix('\'').unwrap_or_default();
    line[..at].ends_with(char::is_alphabetic) && after.starts_with(char::is_alphabetic)
}

/// Whether one pair of quotes holds the name and its value, as in `-e 'PASSWORD=…'`.
fn is_in_quoted_word(line: &str, rest: &str) -> bool {
    let word = line.rsplit(' ').next().unwrap_or_default();
    let end = rest.split_once('\'');
    word.rfind('\'') == Some(0)
        && end.is_some_and(|(value, _)| !value.contains(char::is_whitespace))
}

fn quoted(text: &str, lead: &Lead, start: usize, quote: &str) -> Option<Secret> {
    let rest = head(&text[start..]);
    let (value, after) = rest.split_at(quoted_length(rest, quote));
    let is_single = quote.ends_with('\'');
    let is_literal = if lead.is_shell {
        !value.starts_with(' ')
    } else {
        // Elsewhere, the value could be a label or the code between two strings.
        value.starts_with(|c: char| c.is_ascii_punctuation())
            && is_mixed(value)
            && value.contains(char::is_uppercase)
            && !value.ends_with([',', '(', '[', '+', '=', ':'])
    };
    if !is_literal || !after.starts_with(quote) || is_exempt(value, value, is_single) {
        return None;
    }
    let end = start + value.len();
    let is_read_again =
        SHELL_BEFORE.is_match(tail(&text[..start])) || SHELL_AFTER.is_match(head(&text[end..]));
    let quoting = match (is_read_again, is_single) {
        (true, true) if !value.contains(' ') => Quoting::Data,
        (true, _) => Quoting::None,
        (false, true) => Quoting::Single,
        (false, false) => Quoting::Double,
    };
    Some(Secret::literal(start..end, quoting))
}

fn bare(text: &str, lead: &Lead) -> Option<Secret> {
    let rest = head(&text[lead.start..]);
    let (value, after) = rest.split_at(bare_length(rest, lead.is_data));
    let is_member = value.rsplit_once('.').is_some_and(|(owner, member)| {
        owner.starts_with(char::is_lowercase) && names::holds(member).is_some()
    });
    let is_call =
        value.find(['(', '[']).is_some_and(|at| at > 0) || after.starts_with(['(', ',', ')']);
    // A flag may take no value after all, and the next word is then a flag or a target.
    let is_apart = text[..lead.start].ends_with(' ');
    let is_target = value.starts_with('-')
        || value::is_host(value)
        || value::is_path(value) && !value.starts_with(char::is_uppercase);
    if is_member
        || is_call
        || is_apart && is_target
        || value.starts_with('=')
        || is_exempt(value, rest, false)
    {
        return None;
    }
    let end = lead.start + bare_length(&text[lead.start..], lead.is_data);
    let quoting = if lead.is_data {
        Quoting::Data
    } else {
        Quoting::None
    };
    Some(Secret::literal(lead.start..end, quoting))
}

/// Whether a value, with which `rest` starts, is an expansion, a placeholder or a file.
fn is_exempt(value: &str, rest: &str, is_single_quoted: bool) -> bool {
    let is_expansion = if is_single_quoted {
        // Single quotes expand nothing, but they may themselves be inside double ones.
        VARIABLE.is_match(value)
            && (value.contains('_') && is_words(&value[1..]) || names::holds(&value[1..]).is_some())
    } else {
        value.starts_with('$') && value::is_reference(value)
    };
    let is_placeholder = BRACKETED.captures(rest).is_some_and(|groups| {
        let name = &groups[1];
        is_words(name) && (names::speaks_of_secret(name) || !name.contains(char::is_uppercase))
    });
    let is_rooted = ["/", "~/", "./", "../"]
        .iter()
        .any(|root| value.starts_with(root));
    let is_file = is_rooted
        && value::is_path(value)
        && (value[1..].contains('/') || !value.contains(char::is_uppercase));
    value.len() < 3
        || is_expansion
        || is_placeholder
        || is_file
        || value.contains("://")
        || value::is_stand_in(value)
}
