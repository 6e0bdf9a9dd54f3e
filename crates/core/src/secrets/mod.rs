//! Finding literal credentials in text, and masking them without hiding anything that acts.
//!
//! Each finder reads a byte a bounded number of times, so the time is linear in the text's length.

mod bytes;
mod command;
mod files;
mod formats;
mod lead;
mod literal;
mod named;
mod names;
mod password;
mod shell;
mod value;

use std::ops::Range;

use regex::Regex;

pub use bytes::mask_file;
pub use files::is_secrets_file;
pub use names::speaks_of_secret;

/// The most dots in one mask. A mask is never longer than what it hides, so text within a limit
/// stays within it.
const MOST_DOTS: usize = 8;
/// No format of secret is this short with letters alone.
const LONGEST_WORD: usize = 12;
/// How many bytes beside a name or a value are read to judge it.
const NEAR: usize = 128;

/// `text` with each secret's own characters replaced by dots, or `None` if nothing is masked.
pub fn mask(text: &str) -> Option<String> {
    // Most labels are one word, and they are masked each time that a card is laid out.
    if text.len() <= LONGEST_WORD && text.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let found = find(text, false);
    (!found.spans.is_empty()).then(|| found.mask(text))
}

/// Masks text that a person is to approve. It gives `None` if a part of a secret would still show,
/// if what is masked could act, or if the text writes to a secrets file.
pub fn mask_for_approval(text: &str, is_command: bool) -> Option<String> {
    let found = find(text, false);
    let could_act = found.spans.iter().any(|span| is_in_address(text, span))
        || named::is_any_used_again(text, &found.spans)
        || is_command && shell::could_act(text, &found.spans);
    (!found.is_doubtful && !could_act).then(|| found.mask(text))
}

#[derive(Default)]
struct Found {
    /// What to hide. [`find`] leaves these in order and apart.
    spans: Vec<Range<usize>>,
    /// Whether hiding the spans may hide too little or too much for an approval.
    is_doubtful: bool,
}

impl Found {
    fn mask(&self, text: &str) -> String {
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for span in &self.spans {
            masked.push_str(&text[done..span.start]);
            masked.extend(text[span.clone()].chars().take(MOST_DOTS).map(|_| '•'));
            done = span.end;
        }
        masked + &text[done..]
    }
}

fn find(text: &str, is_secrets_file: bool) -> Found {
    let mut found = Found::default();
    let contents = if is_secrets_file {
        std::iter::once(0..text.len()).collect()
    } else {
        files::contents(text, &mut found)
    };
    formats::find(text, &mut found);
    files::find_unnamed(text, &contents, &mut found);
    named::find(text, &contents, &mut found);
    // This sort merges the few runs that the finders left in order.
    found.spans.sort_by_key(|span| span.start);
    found.spans.dedup_by(|next, span| {
        let overlaps = next.start <= span.end;
        if overlaps {
            span.end = span.end.max(next.end);
        }
        overlaps
    });
    found
}

/// Whether a span is a part of a path or of a host's name, and so helps to choose a target.
fn is_in_address(text: &str, span: &Range<usize>) -> bool {
    let before = tail(&text[..span.start])
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    match text.as_bytes()[span.end..] {
        [b'@', ..] => false,
        [b'/', ..] => true,
        [b'.', next, ..] if next.is_ascii_alphanumeric() => true,
        _ => before.ends_with(['/', '@']),
    }
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(NEAR)]
}

fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(NEAR))..]
}

/// Whether `word` is among the space-separated words of `list`.
fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
