//! An agent's Markdown as styled text.
//!
//! What looks like Markdown is often a command, a path or a diff, in which every character counts.
//! So the source is shown as it was written, and the parser only says where to add a style. The few
//! markers that are left out are those that a style or a layout stands in for.

mod drawing;
mod inline;
mod language;
mod table;

use std::ops::Range;

use askbridge_core::text::visible;
use askbridge_core::{Style, Text};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub use pulldown_cmark::Alignment;

/// An event of the parser, with its place in the source.
type Found<'a> = (Event<'a>, Range<usize>);

/// Text that is shown in place of some of the source.
struct Replacement {
    range: Range<usize>,
    text: Text,
}

/// A stretch of Markdown, for a surface that can draw tables.
pub enum Part {
    Text(Text),
    /// The first row holds the headers.
    Table {
        alignments: Vec<Alignment>,
        rows: Vec<Vec<Text>>,
    },
}

/// Like [`render`], but keeps each table that stands by itself as cells.
pub fn parts(markdown: &str) -> Vec<Part> {
    let source = visible(markdown).replace('\t', "    ");
    let (mut parts, mut read, mut depth) = (Vec::new(), 0, 0);
    let text = |source: &str| Part::Text(render(source.trim_matches('\n')));
    for (event, range) in parse(&source) {
        match event {
            Event::Start(Tag::Table(alignments)) if depth == 0 => {
                let rows = table::rows(&source[range.clone()]);
                parts.extend([
                    text(&source[read..range.start]),
                    Part::Table { alignments, rows },
                ]);
                (read, depth) = (range.end, 1);
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    parts.push(text(&source[read..]));
    parts
}

pub fn render(markdown: &str) -> Text {
    // Telegram would show a tab as one space.
    let source = visible(markdown).replace('\t', "    ");
    let events = parse(&source);
    let mut blocks = blocks(&source, &events);
    blocks.extend(drawing::find(&source, &events, &blocks));
    blocks.sort_by_key(|block| block.range.start);

    let mut text = Text::default();
    let mut prose = inline::Prose::new(&source, &events, &blocks);
    let mut read = 0;
    for block in &blocks {
        append_lines(&mut text, &source, prose.take(read..block.range.start));
        separate(&mut text, &source[..block.range.start]);
        text.append(&block.text);
        read = block.range.end;
    }
    append_lines(&mut text, &source, prose.take(read..source.len()));
    text
}

fn parse(source: &str) -> Vec<Found<'_>> {
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES;
    Parser::new_ext(source, options)
        .into_offset_iter()
        .collect()
}

fn append_lines(text: &mut Text, source: &str, lines: Option<Replacement>) {
    if let Some(lines) = lines {
        separate(text, &source[..lines.range.start]);
        text.append(&lines.text);
    }
}

/// Ends the line, and leaves one empty if the source has an empty line after `before`'s last word.
fn separate(text: &mut Text, before: &str) {
    let breaks = before[before.trim_end().len()..].matches('\n').count();
    if !text.is_empty() {
        text.push(Style::Plain, "\n".repeat(breaks.clamp(1, 2)));
    }
}

/// The fenced code and the tables, in order.
fn blocks(source: &str, events: &[Found<'_>]) -> Vec<Replacement> {
    let block = |(at, (event, range)): (usize, &Found<'_>)| {
        let text = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                fenced(&source[range.clone()], &events[at + 1..])?
            }
            Event::Start(Tag::Table(alignments)) => {
                table::render(&source[range.clone()], alignments)
            }
            _ => return None,
        };
        let range = range.clone();
        Some(Replacement { range, text })
    };
    events.iter().enumerate().filter_map(block).collect()
}

/// Anything after the opening fence that names no language is shown as code, because models often
/// start the code on that line.
fn fenced(written: &str, following: &[Found<'_>]) -> Option<Text> {
    let fence = written.chars().next()?;
    let info = written.lines().next()?.trim_start_matches(fence).trim();
    let style = language::style(info);
    let mut code = match style {
        Some(_) => String::new(),
        None => format!("{info}\n"),
    };
    for (event, _) in following {
        match event {
            Event::Text(text) => code.push_str(text),
            Event::End(TagEnd::CodeBlock) => break,
            _ => {}
        }
    }
    let code = code.trim_matches('\n');
    (!code.trim().is_empty()).then(|| Text::default().with(style.unwrap_or(Style::Pre), code))
}

/// Whether `range` shares a byte with any of `blocks`, which are in order.
fn touches(blocks: &[Replacement], range: &Range<usize>) -> bool {
    let next = blocks.partition_point(|block| block.range.end <= range.start);
    blocks
        .get(next)
        .is_some_and(|block| block.range.start < range.end)
}
