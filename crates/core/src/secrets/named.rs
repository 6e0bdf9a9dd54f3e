//! Secrets that are known by the name, flag or header before them.

use std::collections::HashMap;
use std::ops::Range;

use super::command::{self, Flag, Standing};
use super::literal::{Secret, is_mixed};
use super::shell::Takes;
use super::value::{has_digit, is_host, is_path, is_random, is_words};
use super::{Found, lead, tail};

pub(super) fn find(text: &str, contents: &[Range<usize>], found: &mut Found) {
    let mut contents = contents.iter().peekable();
    let flags = command::secret_flags(text);
    let (mut assigned, mut done) = (Vec::new(), 0);
    for word in words(text) {
        if word.start < done {
            continue;
        }
        let name = &text[word.clone()];
        done = word.end;
        while contents.next_if(|c| c.end <= word.start).is_some() {}
        let is_in_file = contents.peek().is_some_and(|c| c.start <= word.start);
        let flag = flags.get(&word.start);
        let secret = match flag {
            Some(flag) => after_flag(text, word.start, flag),
            None => {
                lead::after_name(text, &word, is_in_file).and_then(|lead| Secret::read(text, &lead))
            }
        };
        if let Some(secret) = secret {
            done = secret.value.end;
            found.is_doubtful |= flag.is_some_and(|flag| flag.standing != Standing::Command);
            if name.starts_with('-') {
                secret.hide(text, false, found);
            } else {
                assigned.push((name, secret));
            }
        }
    }
    hide_assigned(text, &assigned, found);
}

fn after_flag(text: &str, start: usize, flag: &Flag) -> Option<Secret> {
    let secret = Secret::read(
        text,
        &lead::after_flag(text, start + flag.length, flag.takes)?,
    )?;
    // A program that is only an operand says too little, so the value has to speak for itself.
    let value = &text[secret.value.clone()];
    let is_generated = value.len() >= 8 && is_random(value) && value.contains(char::is_uppercase);
    let is_in_word = flag.takes != Takes::Password && is_mixed(value) && !value.contains(':');
    (flag.standing != Standing::Operand || is_generated || is_in_word).then_some(secret)
}

/// Hides the values of names. One that the text goes on to use could act there.
fn hide_assigned(text: &str, assigned: &[(&str, Secret)], found: &mut Found) {
    if assigned.is_empty() {
        return;
    }
    // For each name, how often it occurs and whether it is expanded.
    let mut uses: HashMap<&str, (usize, bool)> = assigned
        .iter()
        .map(|(name, _)| (*name, (0, false)))
        .collect();
    for word in words(text) {
        if let Some((count, is_expanded)) = uses.get_mut(&text[word.clone()]) {
            let before = &text[..word.start];
            *count += 1;
            *is_expanded |= before.strip_suffix('{').unwrap_or(before).ends_with('$');
        }
    }
    for (name, secret) in assigned {
        let ((count, is_expanded), value) = (uses[name], &text[secret.value.clone()]);
        found.is_doubtful |= count > 1;
        // In `PASSWORD=reboot; $PASSWORD`, the value is the command.
        let could_act = is_words(value) && !has_digit(value) || is_path(value) || is_host(value);
        if !(count > 1 && is_expanded && could_act) {
            secret.hide(text, count > 1 && is_expanded, found);
        }
    }
}

/// Whether any span is assigned to a name that the text has elsewhere too, where its value could act.
pub(super) fn is_any_used_again(text: &str, spans: &[Range<usize>]) -> bool {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let assigned_name = |span: &Range<usize>| {
        // A vendor's prefix stands between the `=` and the span.
        let before = tail(&text[..span.start]).trim_end_matches(|c: char| is_part(c) || c == '.');
        let before = before.trim_end_matches(['\'', '"', '\\', ' ']);
        let before = before.strip_suffix('=')?.trim_end_matches(' ');
        let name = &before[before.trim_end_matches(is_part).len()..];
        (!name.is_empty() && !name.starts_with('-')).then_some((name, 0))
    };
    let mut uses: HashMap<&str, usize> = spans.iter().filter_map(assigned_name).collect();
    for word in words(text) {
        if let Some(count) = uses.get_mut(&text[word]) {
            *count += 1;
        }
    }
    uses.values().any(|count| *count > 1)
}

/// The names and flags of a text. The letter of an escaped line end is no part of one.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let is_part = move |at: usize| {
        let is_escape = at > 0 && bytes[at - 1] == b'\\' && b"nrt".contains(&bytes[at]);
        (bytes[at].is_ascii_alphanumeric() || matches!(bytes[at], b'_' | b'-')) && !is_escape
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..bytes.len()).find(|at| is_part(*at))?;
        end = (start..bytes.len())
            .find(|at| !is_part(*at))
            .unwrap_or(bytes.len());
        Some(start..end)
    })
}
