//! Cutting text to a platform's limit, on grapheme boundaries.

use askbridge_core::{Button, Span, Style, Text};
use unicode_segmentation::UnicodeSegmentation;

const ELLIPSIS: &str = "…";
const TICK: &str = " ✓";

/// The length of `text` in UTF-16 units. It is the safe measure where a platform does not say how
/// it counts characters.
pub fn utf16_len(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Returns `text` if it measures at most `limit`. Otherwise returns its longest start that fits
/// with `…` added.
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

/// Shortens styled text as [`shorten`] does. The result is empty if not even `…` fits.
pub fn shorten_text(text: &Text, fits: impl Fn(&Text) -> bool) -> Text {
    if fits(text) {
        return text.clone();
    }
    let slicer = Slicer::new(text);
    let cut = |end: usize| {
        let mut start = slicer.slice(0, end);
        // A code block ends its line, so the ellipsis goes inside the block.
        match start.spans.last() {
            Some(span) if span.style.is_block() => {
                let mark = span.part(span.style.clone(), ELLIPSIS);
                start.push_span(mark);
                start
            }
            _ => start.with(Style::Plain, ELLIPSIS),
        }
    };
    let mut ends = vec![0];
    ends.extend(grapheme_ends(text));
    last_fitting(&ends, |end| fits(&cut(end))).map_or_else(Text::default, cut)
}

/// Divides `text` into parts that each fit, at a line end or a space where one is near.
/// Only the line breaks at a cut are dropped.
///
/// For speed, this measures each part only a few times, and accepts a part that is nearly full.
pub fn split(text: &Text, fits: impl Fn(&Text) -> bool) -> Vec<Text> {
    let whole = text.unstyled();
    let slicer = Slicer::new(text);
    let mut parts = Vec::new();
    let (mut start, mut guess) = (0, 2048);
    while start < whole.len() {
        let rest = &whole[start..];
        let to_boundary = |length: usize| rest.floor_char_boundary(length);
        let fits_in = |length: usize| fits(&slicer.slice(start, start + to_boundary(length)));
        guess = nearly_longest(rest.len(), guess, fits_in);
        let length = match to_boundary(guess) {
            0 => rest.ceil_char_boundary(1),
            all if all == rest.len() => all,
            // A grapheme has no length limit, so one can be larger than a message.
            most => match grapheme_start(rest, most) {
                0 => most,
                end => natural_break(&rest[..end]),
            },
        };
        let end = Some(slicer.before_atom(start + length)).filter(|end| *end > start);
        let end = end.unwrap_or(start + length);
        let kept = whole[start..end].trim_end_matches('\n');
        if !kept.is_empty() {
            parts.push(slicer.slice(start, start + kept.len()));
        }
        start = end;
    }
    parts
}

/// Finds a length that fits and is within a sixteenth of the longest one. The search starts at
/// `guess`.
fn nearly_longest(most: usize, guess: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (0, guess.clamp(1, most));
    let mut step = bad / 16 + 1;
    while fits(bad) {
        if bad == most {
            return most;
        }
        (good, bad) = (bad, most.min(bad + step));
        step *= 2;
    }
    while bad - good > 1 + good / 16 {
        let middle = good.midpoint(bad);
        *(if fits(middle) { &mut good } else { &mut bad }) = middle;
    }
    good
}

/// The start of the grapheme that holds the byte at `at`.
fn grapheme_start(text: &str, at: usize) -> usize {
    let through = &text[..text.ceil_char_boundary(at + 1)];
    through
        .grapheme_indices(true)
        .next_back()
        .map_or(0, |(start, _)| start)
}

/// Where to end a part whose longest possible text is `part`.
fn natural_break(part: &str) -> usize {
    let after_last = |wanted: char| {
        part.rmatch_indices(wanted)
            .map(|(at, _)| at + 1)
            .take_while(|end| *end > part.len() / 2)
            .find(|end| *end == part.len() || grapheme_start(part, *end) == *end)
    };
    after_last('\n')
        .or_else(|| after_last(' '))
        .unwrap_or(part.len())
}

/// Finds the last of `ends` that fits. The search doubles its bound first, so its cost depends on
/// the length that fits and not on the whole text.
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

/// The byte offsets at which a cut may fall. Times, mentions and links are never cut.
fn grapheme_ends(text: &Text) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut offset = 0;
    for span in &text.spans {
        if span.style.is_atom() {
            ends.push(offset + span.text.len());
        } else {
            let graphemes = span.text.grapheme_indices(true);
            ends.extend(graphemes.map(|(at, grapheme)| offset + at + grapheme.len()));
        }
        offset += span.text.len();
    }
    ends
}

/// Finds spans by their byte offsets in the unstyled text.
struct Slicer<'a> {
    /// Each span, with the byte offset at which it starts.
    spans: Vec<(usize, &'a Span)>,
}

impl<'a> Slicer<'a> {
    fn new(text: &'a Text) -> Self {
        let mut end = 0;
        let placed = |span: &'a Span| {
            end += span.text.len();
            (end - span.text.len(), span)
        };
        Self {
            spans: text.spans.iter().map(placed).collect(),
        }
    }

    /// The span that holds the byte at `at`, and all spans after it.
    fn spans_from(&self, at: usize) -> &[(usize, &'a Span)] {
        let passed = self
            .spans
            .partition_point(|(start, span)| start + span.text.len() <= at);
        &self.spans[passed..]
    }

    /// Moves `at` back to the start of the time, mention or link that it would cut, if there is
    /// one.
    fn before_atom(&self, at: usize) -> usize {
        match self.spans_from(at).first() {
            Some((start, span)) if span.style.is_atom() => *start,
            _ => at,
        }
    }

    /// The bytes from `start` to `end`, with their styles.
    fn slice(&self, start: usize, end: usize) -> Text {
        let mut sliced = Text::default();
        for (offset, span) in self
            .spans_from(start)
            .iter()
            .take_while(|(at, _)| *at < end)
        {
            let kept = &span.text[start.saturating_sub(*offset)..span.text.len().min(end - offset)];
            if span.style.is_atom() && kept.len() < span.text.len() {
                sliced.push_span(span.part(Style::Plain, kept))
            } else {
                sliced.push_span(span.part(span.style.clone(), kept))
            }
        }
        sliced
    }
}
