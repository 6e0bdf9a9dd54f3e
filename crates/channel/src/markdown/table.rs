//! A table as aligned columns, or row by row if a phone is too narrow for them.

use askbridge_core::{Style, Text};
use pulldown_cmark::Alignment;
use unicode_width::UnicodeWidthStr;

use super::{drawing, inline};

/// About as many columns of fixed width as a phone shows in a chat.
const PHONE_WIDTH: usize = 36;
const BAR: &str = " | ";
/// How many times its source's size a table may take by repeating its headers.
const MAX_GROWTH: usize = 8;

pub fn render(written: &str, alignments: &[Alignment]) -> Text {
    let rows = rows(written);
    match rows.split_first() {
        Some((headers, body)) if rows.iter().all(|row| row.len() <= alignments.len()) => {
            aligned(&rows, alignments).or_else(|| row_by_row(headers, body, written.len()))
        }
        _ => None,
    }
    .unwrap_or_else(|| drawing::as_written(written))
}

/// The parser drops a row's surplus cells, so the rows are read here.
pub fn rows(written: &str) -> Vec<Vec<Text>> {
    let lines = written.lines().enumerate().filter(|(at, _)| *at != 1);
    lines.map(|(_, line)| cells(line)).collect()
}

fn cells(line: &str) -> Vec<Text> {
    let line = line.trim();
    let mut previous = ' ';
    let is_bar = |c: char| std::mem::replace(&mut previous, c) != '\\' && c == '|';
    let cells = line
        .strip_prefix('|')
        .unwrap_or(line)
        .split_terminator(is_bar);
    cells.map(|cell| inline::line(cell.trim())).collect()
}

/// `None` if the columns are too wide, or hold a link, which cannot be clicked in fixed width.
fn aligned(rows: &[Vec<Text>], alignments: &[Alignment]) -> Option<Text> {
    let mut widths = vec![0; alignments.len()];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = cell.with_backticks().width().max(widths[column]);
    }
    let rule: Vec<_> = widths.iter().map(|width| "-".repeat(*width)).collect();
    let rule = rule.join("-+-");
    let mut spans = rows.iter().flatten().flat_map(|cell| &cell.spans);
    if rule.len() > PHONE_WIDTH || spans.any(|span| span.style == Style::Link) {
        return None;
    }
    let padded = |(column, cell): (usize, &Text)| {
        let cell = cell.with_backticks();
        let room = widths[column] - cell.width();
        let left = match alignments[column] {
            Alignment::Right => room,
            Alignment::Center => room / 2,
            Alignment::Left | Alignment::None => 0,
        };
        format!("{}{cell}{}", " ".repeat(left), " ".repeat(room - left))
    };
    let line = |row: &Vec<Text>| {
        let cells: Vec<_> = row.iter().enumerate().map(padded).collect();
        cells.join(BAR).trim_end().to_owned()
    };
    let mut lines: Vec<_> = rows.iter().map(line).collect();
    lines.insert(1, rule);
    Some(Text::default().with(Style::Pre, lines.join("\n")))
}

/// Each row as a paragraph of `header: value` lines. `None` if that would leave out a header, or
/// grow out of proportion.
fn row_by_row(headers: &[Text], body: &[Vec<Text>], source_size: usize) -> Option<Text> {
    let header_size: usize = headers.iter().map(|header| header.unstyled().len()).sum();
    let shows_all = body.iter().any(|row| row.len() == headers.len());
    if !shows_all || header_size * body.len() > MAX_GROWTH * source_size {
        return None;
    }
    let paragraph = |row: &Vec<Text>| {
        let line = |(header, cell): (&Text, &Text)| {
            if cell.is_empty() && !header.is_empty() {
                header.clone().with(Style::Plain, ":")
            } else {
                Text::join([header, cell], ": ")
            }
        };
        let mut lines: Vec<Text> = headers.iter().zip(row).map(line).collect();
        let first = lines.iter_mut().take(1).flat_map(|line| &mut line.spans);
        for span in first.filter(|span| span.style == Style::Plain) {
            span.style = Style::Bold;
        }
        Text::join(&lines, "\n")
    };
    Some(Text::join(
        &body.iter().map(paragraph).collect::<Vec<_>>(),
        "\n\n",
    ))
}
