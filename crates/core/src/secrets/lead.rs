//! What a name or a flag says about the text that follows it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::names::{self, Holds};
use super::shell::Takes;
use super::{head, pattern, tail, value};

/// What joins a name to its value. The group that matches says how.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let (quote, line) = (r#"(?:\\*["'`])"#, r"(?:\r?\n|(?:\\r)?\\n)[+-]?[\ \t]*");
    pattern(&format!(
        r"(?x) ^(?:
            (?<pair> {quote}? (?:,|\ \{{)? (?:{line}|\ *) {quote}? (?i:value|default) {quote}? \ ?[:=]\ * )
            | (?<block> :\ [|>]-? {line} )
            | (?<assign> {quote}? \]? (?::\ &?[A-Za-z]+)? [\ \t]* (?::=|=>|\?=|=|:-) [\ \t]* )
            | (?<colon> {quote}? (?:\*\*)? \ ?: (?:\*\*)? [\ \t]* )
            | (?<tag> > )
            | (?<said> \ (?i:is|by|to):?\ )
            | (?<space> {quote} ,\ ? | \( | [\ \t]+ )
        ) (?:(?<opening>{quote}?) (?i:bearer|basic|token|bot|apikey)\ )?"
    ))
});
/// A user's name before a password, or else before nothing, as when the name is itself a token.
static USER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[ =]*(\\*['"]|)([A-Za-z0-9._@$\\{}+/-]*)[:%,]([^\s'"]?)"#));
static INI_SECTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[\n+"]|\\n)\[[A-Za-z ._-]+\](?:\r?\n|\\[rn])"#));

/// How firmly a name is tied to what follows it.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// Even a bare word is a literal here, as in `NAME=word` and `--flag word`.
    Setting,
    /// A bare word may be a variable or a type, as in `name = word`.
    Code,
    /// The two only stand side by side.
    Beside,
}

/// A name, and the place where its value would start.
pub struct Lead {
    pub holds: Holds,
    pub link: Link,
    pub start: usize,
    /// Whether a quote was opened before `start`, as in `"Bearer …"`.
    pub is_quoted: bool,
    /// Whether this is a line of a data file, where a shell's operators are plain characters.
    pub is_data: bool,
    /// Whether this is a shell's variable or flag, whose value is no code.
    pub is_shell: bool,
}

pub fn after_flag(text: &str, end: usize, takes: Takes) -> Option<Lead> {
    let rest = head(&text[end..]);
    let (holds, skipped, is_quoted) = match takes {
        Takes::Pair => {
            let groups = USER.captures(rest)?;
            let (user, password) = (groups.get(2)?, groups.get(3)?);
            let is_quoted = !groups[1].is_empty();
            if password.is_empty() && value::is_random(user.as_str()) {
                (Holds::Maybe, user.start(), is_quoted)
            } else {
                (Holds::Password, password.start(), is_quoted)
            }
        }
        Takes::Joined => (Holds::Password, 0, false),
        Takes::Nothing if !rest.starts_with('=') => return None,
        _ => (
            Holds::Password,
            rest.len() - rest.trim_start_matches([' ', '=']).len(),
            false,
        ),
    };
    Some(Lead {
        holds,
        link: Link::Setting,
        start: end + skipped,
        is_quoted,
        is_data: false,
        is_shell: true,
    })
}

/// With `is_in_file`, the name is in a secrets file, where any name may hold a token.
pub fn after_name(text: &str, word: &Range<usize>, is_in_file: bool) -> Option<Lead> {
    let (name, rest) = (&text[word.clone()], head(&text[word.end..]));
    // This is how OpenSSL is given a password.
    if name == "pass" && rest.starts_with(':') && !rest.starts_with(": ") {
        let lead = after_flag(text, word.end + 1, Takes::Joined)?;
        let is_shell =
            text[..word.start].ends_with(' ') && tail(&text[..word.start]).contains(" -pass");
        return Some(Lead { is_shell, ..lead });
    }
    let holds = match names::holds(name) {
        None | Some(Holds::Maybe) if is_in_file => Holds::Token,
        holds => holds?,
    };
    let groups = LINK.captures(rest)?;
    let is = |group: &str| groups.name(group).is_some();
    let before = tail(&text[..word.start]);
    let line = last_line(before);
    let starts_line = line
        .split([' ', '\t', '+', '-', '"'])
        .all(|part| part.is_empty() || part == "export" || part.ends_with('.'));
    // A diff's mark is no flag.
    let is_flag = name.starts_with("--") || name.starts_with('-') && !starts_line;
    let link = if is("space") {
        let is_netrc = name == "password" && (is_in_file || line.contains(" login "));
        let is_directive = is_netrc || name == "requirepass" || line.ends_with("ENV ");
        if (is_flag || is_directive) && groups[0].trim().is_empty() {
            Link::Setting
        } else if name == "PASSWORD" && rest.starts_with(" '") {
            Link::Code
        } else {
            Link::Beside
        }
    } else if is("tag") && line.ends_with('<')
        || is("assign") && (&groups[0] == "=" || starts_line && INI_SECTION.is_match(before))
        || is("colon") && starts_line
        || is("pair")
        || is("block")
        || is_in_file
    {
        Link::Setting
    } else {
        Link::Code
    };
    Some(Lead {
        holds,
        link,
        start: word.end + groups[0].len(),
        is_quoted: groups
            .name("opening")
            .is_some_and(|quote| !quote.is_empty()),
        is_data: !is_flag && starts_line && (is_in_file || is("colon") || is("block")),
        is_shell: link == Link::Setting
            && (is_flag || &groups[0] == "=" && is_variable(name, &rest[1..], starts_line)),
    })
}

/// Whether `name=rest` sets a shell's variable. One in lower case could be a keyword argument.
fn is_variable(name: &str, rest: &str, starts_line: bool) -> bool {
    let word = rest.split(char::is_whitespace).next().unwrap_or_default();
    let is_no_name = word.starts_with(char::is_uppercase)
        && word.contains(char::is_lowercase)
        && !word.contains('.');
    let is_quoted = rest.trim_start_matches('\\').starts_with(['\'', '"']);
    !name.contains(char::is_lowercase) || is_no_name || starts_line && is_quoted
}

/// In JSON, a line also starts with its string, or after an escape.
fn last_line(text: &str) -> &str {
    let starts = ["\n", "\\n", "\":\"", "\": \""];
    starts.iter().fold(text, |line, start| {
        line.rsplit(start).next().unwrap_or_default()
    })
}
