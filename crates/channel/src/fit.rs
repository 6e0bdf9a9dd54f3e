//! Cutting text to a platform's limit, on grapheme boundaries.

use askbridge_core::{Button, Style, Text};
use unicode_segmentation::UnicodeSegmentation;

const ELLIPSIS: &str = "…";
const TICK: &str = " ✓";

/// No platform counts more than this for a text, so it is the safe unit where the unit is unclear.
pub fn utf16_len(text: &str) -> usize {
    text.encode_utf16().count()
}

/// `text` if it measures at most `limit`, else its longest start that does with `…` added.
pub fn shorten(text: &str, limit: usize, measure: impl Fn(&str) -> usize) -> String {
    let fits = |candidate: &Text| measure(&candidate.unstyled()) <= limit;
    shorten_text(&Text::plain(text), fits).unstyled()
}

/// A button's label on one line, shortened to `limit`, with a tick if it is selected.
pub fn button_label(button: &Button, limit: usize, measure: impl Fn(&str) -> usize) -> String {
    let tick = if button.ticked { TICK } else { "" };
    let room = limit.saturating_sub(measure(tick));
    shorten(&button.label.replace(['\n', '\t'], " "), room, measure) + tick
}

/// As [`shorten`], for styled text. Empty if not even `…` fits.
pub fn shorten_text(text: &Text, fits: impl Fn(&Text) -> bool) -> Text {
    if fits(text) {
        return text.clone();
    }
    let cut = |end: usize| {
        let start = slice(text, 0, end);
        // A code block ends on a line boundary, so there the mark goes inside it.
        match start.spans.last() {
            Some(span) if span.style == Style::Pre => start.with(Style::Pre, ELLIPSIS),
            _ => start.with(Style::Plain, ELLIPSIS),
        }
    };
    let mut ends = vec![0];
    ends.extend(grapheme_ends(text));
    last_fitting(&ends, |end| fits(&cut(end))).map_or_else(Text::default, cut)
}

/// Divides `text` into parts that each fit, at a line end or a space where one is near.
/// Only the line break at a cut is dropped.
pub fn split(text: &Text, fits: impl Fn(&Text) -> bool) -> Vec<Text> {
    let whole = text.unstyled();
    let all_ends = grapheme_ends(text);
    let mut parts = Vec::new();
    let mut start = 0;
    while start < whole.len() {
        let ends = &all_ends[all_ends.partition_point(|end| *end <= start)..];
        let fits_to = |end: usize| fits(&slice(text, start, end));
        let end = match last_fitting(ends, fits_to) {
            Some(end) if end < whole.len() => start + natural_break(&whole[start..end]),
            Some(end) => end,
            None => inside_grapheme(&whole, start, ends[0], fits_to),
        };
        let kept = whole[start..end].trim_end_matches('\n');
        if !kept.is_empty() {
            parts.push(slice(text, start, start + kept.len()));
        }
        start = end;
    }
    parts
}

/// A grapheme has no length limit, so one can be larger than a message.
fn inside_grapheme(
    whole: &str,
    start: usize,
    end: usize,
    fits_to: impl Fn(usize) -> bool,
) -> usize {
    let ends: Vec<usize> = whole[start..end]
        .char_indices()
        .map(|(at, c)| start + at + c.len_utf8())
        .collect();
    last_fitting(&ends, fits_to).unwrap_or(ends[0])
}

/// Where to end a part whose longest possible text is `part`.
fn natural_break(part: &str) -> usize {
    let after_last = |wanted: &str| {
        part.grapheme_indices(true)
            .rev()
            .take_while(|(at, _)| *at >= part.len() / 2)
            .find(|(_, grapheme)| *grapheme == wanted)
            .map(|(at, _)| at + wanted.len())
    };
    after_last("\n")
        .or_else(|| after_last(" "))
        .unwrap_or(part.len())
}

/// The last of `ends` that fits. It gallops first, so the cost follows the part and not the whole.
fn last_fitting(ends: &[usize], fits: impl Fn(usize) -> bool) -> Option<usize> {
    let mut bound = 1;
    while bound < ends.len() && fits(ends[bound]) {
        bound *= 2;
    }
    let window = &ends[bound / 2..ends.len().min(bound + 1)];
    let count = window.partition_point(|end| fits(*end));
    // Escaping can make a longer text measure less, so the search's result is checked.
    window[..count].iter().rev().copied().find(|end| fits(*end))
}

/// The byte offsets at which a cut may fall. Times and mentions are never cut.
fn grapheme_ends(text: &Text) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut offset = 0;
    for span in &text.spans {
        if matches!(span.style, Style::Time(_) | Style::Mention(_)) {
            ends.push(offset + span.text.len());
        } else {
            let graphemes = span.text.grapheme_indices(true);
            ends.extend(graphemes.map(|(at, grapheme)| offset + at + grapheme.len()));
        }
        offset += span.text.len();
    }
    ends
}

/// The bytes from `start` to `end` of the unstyled text, with their styles.
fn slice(text: &Text, start: usize, end: usize) -> Text {
    let mut sliced = Text::default();
    let mut offset = 0;
    for span in &text.spans {
        let from = start.saturating_sub(offset).min(span.text.len());
        let to = end.saturating_sub(offset).min(span.text.len());
        let is_whole = to - from == span.text.len();
        let style = match &span.style {
            Style::Time(_) | Style::Mention(_) if !is_whole => Style::Plain,
            style => style.clone(),
        };
        sliced.push(style, &span.text[from..to]);
        offset += span.text.len();
    }
    sliced
}
