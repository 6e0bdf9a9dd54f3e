//! Reading the value after a name, and judging whether it is a literal secret.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::lead::{Lead, Link};
use super::names::{self, Holds};
use super::value::{self, OPERATORS, Quoting, has_digit, is_words};
use super::{Found, head, is_among, password, pattern};

/// What shows that a value is over: the next pair of a query or a connection string, a closing tag,
/// an escaped line end, or the next item of a list.
static NEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?:[&;,][A-Za-z_ -]+=|</|\\[rn]|\\?["'],)"#));

pub struct Secret {
    pub value: Range<usize>,
    quoting: Quoting,
    /// Whether the value could as well be a host or a file, and so has to stay in sight.
    is_target: bool,
    /// Whether its name, such as `key`, could as well be that of an id which chooses a target.
    is_guess: bool,
}

impl Secret {
    pub fn literal(value: Range<usize>, quoting: Quoting) -> Self {
        Self {
            value,
            quoting,
            is_target: false,
            is_guess: false,
        }
    }

    /// Reads the value that a lead points to, if it is a secret. The value is judged by its start,
    /// and only a secret is read to its end.
    pub fn read(text: &str, lead: &Lead) -> Option<Self> {
        if lead.holds == Holds::Password
            && lead.link != Link::Beside
            && let Some(secret) = password::read(text, lead)
        {
            return Some(secret);
        }
        let rest = head(&text[lead.start..]);
        let unescaped = rest.trim_start_matches('\\');
        let quote = unescaped
            .chars()
            .next()
            .filter(|c| "'\"`".contains(*c) && !lead.is_quoted);
        let opening = &rest[..quote.map_or(0, |_| rest.len() - unescaped.len() + 1)];
        let start = lead.start + opening.len();
        let length = |rest: &str| match quote {
            Some(_) => quoted_length(rest, opening),
            None => bare_length(rest, lead.is_data),
        };
        let rest = head(&text[start..]);
        let (value, after) = rest.split_at(length(rest));
        // A bare word that ends an argument, or that more words follow, is code or a sentence.
        let goes_on = after.starts_with([',', ')'])
            || lead.is_data
                && after
                    .strip_prefix(' ')
                    .is_some_and(|s| s.starts_with(char::is_alphabetic));
        let link = match lead.link {
            Link::Setting if goes_on && quote.is_none() => Link::Code,
            link => link,
        };
        let is_code = match quote {
            // Backticks quote in Markdown, but run a command in a shell.
            Some('`') => !is_random(value, 8) || text[..lead.start].ends_with('='),
            Some(_) => follows_string(value),
            None => is_expression(value, after, link),
        };
        if is_code || value::is_reference(value) || value::is_path(value) {
            return None;
        }
        let is_quoted = quote.is_some() || lead.is_quoted;
        let is_target = value::is_host(value);
        let is_secret = match lead.holds {
            Holds::Password if link == Link::Beside => {
                !is_target && is_password_beside(value, is_quoted)
            }
            Holds::Password => is_password(value, is_quoted || link == Link::Setting),
            Holds::Digits => {
                link != Link::Beside && is_number(value) && (3..=8).contains(&value.len())
            }
            _ if is_target || is_name(value, link) => false,
            Holds::Token if link != Link::Beside => is_token(value),
            Holds::Token | Holds::Maybe => is_random(value, 16),
        };
        // A second shell, as after `ssh`, would split a quoted value at its spaces.
        let is_one_word = quote == Some('\'') && !value.contains(' ');
        let is_data = lead.is_data || is_one_word || quote.is_some() && link == Link::Code;
        is_secret.then(|| Self {
            value: start..start + length(&text[start..]),
            quoting: if is_data {
                Quoting::Data
            } else {
                Quoting::None
            },
            is_target,
            is_guess: lead.holds == Holds::Maybe,
        })
    }

    /// With `is_expanded`, the text goes on to use the value, which its quotes then no longer guard.
    pub fn hide(&self, text: &str, is_expanded: bool, found: &mut Found) {
        // The secret may go on past a character that seemed to end it.
        let rest = head(&text[self.value.end..]);
        let after = rest.trim_start_matches(|c| OPERATORS.contains(c) || ",'\"`\\".contains(c));
        let may_go_on = after.starts_with(char::is_alphanumeric) && !NEXT.is_match(rest);
        found.is_doubtful |= self.is_target || self.is_guess || may_go_on;
        let quoting = match self.quoting {
            Quoting::Single | Quoting::Double if is_expanded => Quoting::None,
            quoting => quoting,
        };
        if !self.is_target {
            value::hide(text, self.value.clone(), quoting, found);
        }
    }
}

pub fn quoted_length(rest: &str, opening: &str) -> usize {
    let mut is_escaped = false;
    let end = rest.char_indices().find(|(at, c)| {
        let ends = matches!(c, '\r' | '\n') || !is_escaped && rest[*at..].starts_with(opening);
        is_escaped = !is_escaped && *c == '\\';
        ends
    });
    end.map_or(rest.len(), |(at, _)| at)
}

pub fn bare_length(rest: &str, is_data: bool) -> usize {
    let ends = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || "'\"`\\".contains(c)
            || !is_data && (c == ',' || OPERATORS.contains(c))
    };
    let value = rest.split(ends).next().unwrap_or_default();
    value
        .trim_end_matches(['.', ',', ';', ':', '}', ']', ')'])
        .len()
}

/// Whether the quote before `value` closed a string, as in `"password=" + input + "&"`.
fn follows_string(value: &str) -> bool {
    value.starts_with([' ', ')', ',', ';', ']', '}', '|', '>'])
        || value.starts_with('+') && value.ends_with('+')
}

/// Whether an unquoted value is a comparison, a flag, a call, a member or a variable.
fn is_expression(value: &str, after: &str, link: Link) -> bool {
    let name = value.split(['(', '[', '<']).next().unwrap_or_default();
    let is_call = name.len() < value.len() || after.starts_with('(');
    let name = name
        .trim_start_matches(['&', '*', '!', '@'])
        .replace(['?', '>'], "");
    let is_member = name.split_once('.').is_some_and(|(owner, _)| {
        is_words(owner)
            && (link != Link::Setting || name.contains(char::is_uppercase) && !has_digit(&name))
    });
    let is_variable = name.contains(['_', ':'])
        || names::holds(&name).is_some() && name.matches(char::is_numeric).count() < 2;
    value.starts_with(['=', ':', '/']) && !value::is_random(value)
        || value.starts_with('-') && is_words(value)
        || is_member && !is_random(&name, 24)
        || is_call && name.contains(['.', '_'])
        || is_words(&name) && (is_call || is_variable && link != Link::Setting)
}

/// With `is_literal`, even a plain word is no variable.
fn is_password(value: &str, is_literal: bool) -> bool {
    // A label, a constant or a message about a password is none.
    let is_label = is_among(value, "password passwd pwd")
        || names::holds(value).is_some()
            && (value.contains(['_', '-'])
                || value.len() <= 16 && value.contains(char::is_uppercase));
    if value.contains(' ') {
        !value.starts_with(char::is_uppercase) && !names::speaks_of_secret(value)
    } else if has_digit(value) || is_random(value, 8) {
        value.len() >= 3
    } else {
        let has_symbols = !is_words(value) && value.starts_with(char::is_alphanumeric);
        value.len() >= 3 && !is_label && (is_literal || has_symbols)
    }
}

fn is_password_beside(value: &str, is_quoted: bool) -> bool {
    let is_marked = is_quoted || value.contains(char::is_uppercase) && !is_words(value);
    is_random(value, 8) && !is_name(value, Link::Beside)
        || is_marked && is_mixed(value) && !value.contains("password")
}

fn is_token(value: &str) -> bool {
    let is_long = value.len() >= 20 && !is_words(value) && !value.contains([' ', '=', ',', '$']);
    is_random(value, 8) || is_mixed(value) || is_long
}

/// Whether a value names something, as `db-creds-v2` does.
fn is_name(value: &str, link: Link) -> bool {
    let is_word = |piece: &&str| piece.len() > 3 && piece.bytes().all(|b| b.is_ascii_lowercase());
    is_words(value) && value.contains(['-', '_', '.', ':'])
        || link == Link::Beside && value.split('-').filter(is_word).count() > 1
}

fn is_random(value: &str, least: usize) -> bool {
    value.len() >= least && !value.contains(' ') && value::is_random(value)
}

pub fn is_mixed(value: &str) -> bool {
    value.len() >= 6 && has_digit(value) && !is_number(value) && !value.contains(' ')
}

fn is_number(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit())
}
