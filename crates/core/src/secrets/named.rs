//! Secrets that are known by the name, flag or header before them.

use std::collections::HashMap;
use std::ops::Range;

use super::literal::Secret;
use super::value::{has_digit, is_words};
use super::{Found, lead, shell};

pub(super) fn find(text: &str, contents: &[Range<usize>], found: &mut Found) {
    let mut contents = contents.iter().peekable();
    // The programs of the current command that have secret flags, with the latest last.
    let mut programs: Vec<&str> = Vec::new();
    let (mut assigned, mut done) = (Vec::new(), 0);
    for word in words(text) {
        if word.start < done {
            continue;
        }
        let (gap, name) = (&text[done..word.start], &text[word.clone()]);
        if ["; ", "|", "&&"].iter().any(|end| gap.contains(end))
            || gap.contains('\n') && !gap.contains('\\')
        {
            programs.clear();
        }
        done = word.end;
        while contents.next_if(|c| c.end <= word.start).is_some() {}
        let is_in_file = contents.peek().is_some_and(|c| c.start <= word.start);
        let flag = programs
            .iter()
            .rev()
            .find_map(|program| shell::flag(program, name));
        let lead = match flag {
            Some((length, takes)) => lead::after_flag(text, word.start + length, takes),
            None => lead::after_name(text, &word, is_in_file),
        };
        if let Some(secret) = lead.and_then(|lead| Secret::read(text, &lead)) {
            done = secret.value.end;
            if name.starts_with('-') {
                secret.hide(text, found);
            } else {
                assigned.push((name, secret));
            }
        } else if shell::has_secret_flags(name) {
            programs.retain(|program| *program != name);
            programs.push(name);
        }
    }
    hide_assigned(text, &assigned, found);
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
        if !(count > 1 && is_expanded && is_words(value) && !has_digit(value)) {
            secret.hide(text, found);
        }
    }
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
