//! Telling a literal secret from code, words and addresses, and choosing what to hide of it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Found, is_among, pattern};

/// The characters that end a command, or start a redirection or a subshell.
pub const OPERATORS: &str = ";&|<>()";
/// The other characters that mean something to a shell. A mask covers none of either kind.
const SPECIAL: &str = "$`\\'\"*?[]{}";

static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?: \$[({] | ` | \{[{%] | <% | \#\{ | %[A-Za-z_]+%$ | %[a-z]$ | %[({] | __[A-Z_]+__$
            | (?:env|file|fd|vault|arn|ssm): | (?i:your|example|insert|replace)[_\ -] | ENC\[ )
        | • | … | \.\.\. | \*\*\* | (?i:xxxx|redacted|placeholder)",
    )
});
/// What starts as a reference does, though a password may start so too.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?: \$[A-Za-z_][A-Za-z_:]*[0-9]?(?:[^A-Za-z0-9]|$) | \$[0-9@]$ | [{<\[(]
            | !(?:Ref|Sub|vault|secret|env) | :[a-z_]+$ | [^A-Za-z0-9]*$ | [~^][0-9]+\. )",
    )
});
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?:[a-z0-9_-]+@)?(?:[A-Za-z0-9_-]+\.)+[a-z]{2,12}|[0-9]+(?:\.[0-9]+){2,3}|localhost)(?::[0-9]+)?$",
    )
});

/// What keeps a shell from acting on a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    /// It seems to be a value that no shell expands or splits.
    Data,
    /// It is surely within double quotes, where it is expanded but not split.
    Double,
    /// It is surely within single quotes.
    Single,
}

/// Whether a value stands for a secret that is elsewhere, or for none.
pub fn is_reference(value: &str) -> bool {
    is_stand_in(value) || REFERENCE.is_match(value)
}

/// Whether a value is plainly a substitution, a template's field, a mask or a switch.
pub fn is_stand_in(value: &str) -> bool {
    let keywords = "true false null nil none undefined yes no on off required optional string str \
        text bytes any number int bool boolean include omit inherit read write";
    STAND_IN.is_match(value) || is_among(&value.to_ascii_lowercase(), keywords)
}

/// Whether case and digits alternate more often than they do in names.
pub fn is_random(value: &str) -> bool {
    let is_turn = |pair: &&[u8]| {
        pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
            || pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()
            || pair[0].is_ascii_alphabetic() && pair[1].is_ascii_digit()
    };
    let turns = value.as_bytes().windows(2).filter(is_turn).count();
    turns >= 2 && turns * if has_digit(value) { 7 } else { 4 } >= value.len()
}

pub fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

/// Whether a value is made of words, as `db-creds-v2` and `userInput` are.
pub fn is_words(value: &str) -> bool {
    value.split(['-', '_', '.', '/', ':', ' ']).all(|piece| {
        let word = piece.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_short = word.split(char::is_uppercase).all(|part| part.len() <= 20);
        is_short && word.chars().all(char::is_alphabetic) && !is_random(word)
    })
}

/// Base64 has slashes too, so a path must start as paths do, or be made of words.
pub fn is_path(value: &str) -> bool {
    let Some((first, _)) = value.trim_start_matches(['/', '@']).split_once('/') else {
        return value.starts_with(['/', '~']) && !is_random(value);
    };
    let is_folder = first.len() > 2 && first.bytes().all(|byte| byte.is_ascii_lowercase());
    value.contains("://")
        || first.starts_with(['.', '~'])
        || is_host(first)
        || is_words(value)
        || is_folder && (value.len() < 40 || value.contains('.'))
}

/// Whether a value reads as a host or as a file's name.
pub fn is_host(value: &str) -> bool {
    HOST.is_match(value)
}

/// Hides a secret piece by piece. What the shell would act on stays in sight, and so does a piece
/// after it that reads as a command, a target or a variable.
pub fn hide(text: &str, value: Range<usize>, quoting: Quoting, found: &mut Found) {
    let whole = &text[value.clone()];
    let substitution = ["$(", "${", "`", "{{"].iter().filter_map(|s| whole.find(s));
    let literal = &whole[..substitution.min().unwrap_or(whole.len())];
    let is_active = |c: char| c.is_whitespace() || OPERATORS.contains(c) || SPECIAL.contains(c);
    found.is_doubtful |= whole.contains(is_active);
    let is_quoted = matches!(quoting, Quoting::Single | Quoting::Double);
    let is_data = quoting == Quoting::Data;
    let (mut start, mut is_after_operator) = (value.start, false);
    for part in literal.split_inclusive(is_active) {
        let piece = part.trim_end_matches(is_active);
        let has = |is_wanted: fn(char) -> bool| piece.contains(is_wanted);
        let is_word = !has_digit(piece) && !is_random(piece) && is_words(piece);
        let could_act = match text[value.start..start].chars().next_back() {
            None => false,
            Some('$') if quoting == Quoting::Double => true,
            Some(_) if is_quoted && !is_after_operator => false,
            _ if is_path(piece) || is_host(piece) || piece.starts_with('-') => true,
            _ if is_quoted => is_words(piece) && !has(char::is_uppercase),
            _ if is_after_operator => {
                is_word || !has(char::is_uppercase) && has(char::is_lowercase)
            }
            Some('$') => is_word || !is_data,
            Some(_) => is_word && !is_data,
        };
        if !piece.is_empty() && !could_act {
            found.spans.push(start..start + piece.len());
        }
        is_after_operator |=
            part.ends_with(|c| OPERATORS.contains(c) && !(is_quoted && "()".contains(c)));
        start += part.len();
    }
}
