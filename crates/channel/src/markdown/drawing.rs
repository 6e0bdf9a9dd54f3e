//! Lines outside a fence whose spaces matter: boxes, trees, columns and indented code.

use std::ops::Range;

use askbridge_core::{Style, Text};
use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::{Found, Replacement, touches};

const STROKES: [&str; 7] = ["+--", "--+", "+==", "|--", "`-- ", "\\--", "|__"];

struct Line<'a> {
    start: usize,
    text: &'a str,
    /// Whether its indent does more than put it in a list.
    is_indented: bool,
}

/// The drawings outside `blocks`. A drawing is a whole paragraph, or several in a row.
pub fn find(source: &str, events: &[Found<'_>], blocks: &[Replacement]) -> Vec<Replacement> {
    let mut in_list = vec![false; source.len()];
    for (event, range) in events {
        match event {
            Event::Start(Tag::List(_)) => in_list[range.clone()].fill(true),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => {
                in_list[range.clone()].fill(false);
            }
            _ => {}
        }
    }
    let mut end = 0;
    let line = |whole| {
        let (start, text) = (end, str::trim_end(whole));
        end += whole.len();
        let is_free = !text.is_empty() && !touches(blocks, &(start..end));
        is_free.then(|| Line {
            start,
            text,
            is_indented: indent(text) >= 2 && !in_list[start + indent(text)],
        })
    };
    let lines: Vec<Option<Line<'_>>> = source.split_inclusive('\n').map(line).collect();

    let mut drawings: Vec<Range<usize>> = Vec::new();
    for paragraph in lines.split(Option::is_none) {
        let lines = paragraph.iter().flatten();
        let lines: Vec<_> = lines.skip_while(|line| is_caption(line.text)).collect();
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else {
            continue;
        };
        let end = last.start + last.text.len();
        match drawings.last_mut() {
            _ if !is_drawing(&lines) => {}
            Some(above) if source[above.end..first.start].trim().is_empty() => above.end = end,
            _ => drawings.push(first.start..end),
        }
    }
    let drawing = |range: Range<usize>| Replacement {
        text: as_written(&source[range.clone()]),
        range,
    };
    drawings.into_iter().map(drawing).collect()
}

/// Lines in fixed width, without the indent that they share.
pub fn as_written(lines: &str) -> Text {
    let lines = lines.trim_end().lines().map(str::trim_end);
    let inked = lines.clone().filter(|line| !line.is_empty());
    let shared = inked.map(indent).min().unwrap_or(0);
    let lines: Vec<_> = lines.map(|line| line.get(shared..).unwrap_or("")).collect();
    Text::default().with(Style::Pre, lines.join("\n"))
}

/// Whether a line holds a piece of a box, a tree or a connecting line.
fn has_strokes(line: &str) -> bool {
    let ink = line.trim();
    let is_only_lines =
        ink.contains(['|', '/', '\\', '^']) && ink.chars().all(|c| " |/\\^v_-+*.'()<>".contains(c));
    is_only_lines
        || (ink.starts_with('|') && ink.ends_with('|'))
        || ink.contains(|c| ('\u{2500}'..='\u{259F}').contains(&c))
        || STROKES.iter().any(|stroke| ink.contains(stroke))
}

fn is_drawing(lines: &[&Line<'_>]) -> bool {
    // The gap after a list's marker is no column.
    let has_columns = |line: &str| {
        let is_marker = |c: char| c.is_ascii_digit() || " -*+.)>".contains(c);
        line.trim_start_matches(is_marker).contains("   ")
    };
    let is_set_in =
        |line: &Line<'_>| line.is_indented && (lines.len() > 1 || indent(line.text) >= 4);
    lines
        .iter()
        .any(|line| is_set_in(line) || has_strokes(line.text))
        || lines.iter().filter(|line| has_columns(line.text)).count() > 1
}

/// Whether a line is a heading, or a phrase that leads into what follows.
fn is_caption(line: &str) -> bool {
    let phrase = line.trim_matches('*');
    let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
    let leads_in = phrase.starts_with(char::is_uppercase) && phrase.ends_with(':');
    (is_heading || leads_in) && !has_strokes(line) && !line.contains("   ")
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
