//! Running text: its styles, code, links and numbered items.

use std::collections::VecDeque;
use std::ops::Range;

use askbridge_core::{Style, Text};
use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use super::{Found, Replacement, parse, touches};

/// The source outside its blocks, to be taken from start to end.
pub struct Prose<'a> {
    source: &'a str,
    /// The style of each byte.
    styles: Vec<&'static Style>,
    replacements: VecDeque<Replacement>,
}

/// Styles one line, such as a table's cell.
pub fn line(source: &str) -> Text {
    // A word goes in front, so that the parser takes nothing for the start of a block.
    const WORD: &str = "a ";
    let source = format!("{WORD}{source}");
    let line = Prose::new(&source, &parse(&source), &[]).take(WORD.len()..source.len());
    line.map(|line| line.text).unwrap_or_default()
}

impl<'a> Prose<'a> {
    pub fn new(source: &'a str, events: &[Found<'_>], blocks: &[Replacement]) -> Self {
        let mut prose = Self {
            source,
            styles: vec![&Style::Plain; source.len()],
            replacements: VecDeque::new(),
        };
        // Where each item of each open list starts.
        let mut lists: Vec<Vec<usize>> = Vec::new();
        for (event, range) in events {
            let range = range.clone();
            match event {
                Event::Start(Tag::List(_)) => lists.push(Vec::new()),
                Event::Start(Tag::Item) => {
                    if let Some(items) = lists.last_mut() {
                        items.push(source.len() - source[range.start..].trim_start().len());
                    }
                }
                Event::End(TagEnd::List(_)) => prose.number(&lists.pop().unwrap_or_default()),
                _ if touches(blocks, &range) => {}
                Event::Start(Tag::Heading { .. }) if source[range.clone()].starts_with('#') => {
                    let end = range.start + source[range.clone()].trim_end().len();
                    prose.styles[range.start..end].fill(&Style::Bold);
                }
                Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough) => {
                    prose.emphasise(range);
                }
                // The parser would join the lines of code that has several.
                Event::Code(code) if !source[range.clone()].contains('\n') => {
                    prose.replace(range, Style::Code, code);
                }
                Event::Start(Tag::Link {
                    link_type: LinkType::Inline,
                    dest_url,
                    ..
                }) => prose.link(range, dest_url),
                _ => {}
            }
        }
        let replacements = prose.replacements.make_contiguous();
        replacements.sort_by_key(|replacement| replacement.range.start);
        prose
    }

    /// The text of `range` without the empty lines around it, or `None` if it is blank.
    pub fn take(&mut self, range: Range<usize>) -> Option<Replacement> {
        let written = self.source.get(range.clone())?.trim_end();
        let first_word = written.find(|c: char| !c.is_whitespace())?;
        let first_line = written[..first_word].rfind('\n').map_or(0, |at| at + 1);
        let range = range.start + first_line..range.start + written.len();
        let mut text = Text::default();
        let mut read = range.start;
        while let Some(next) = self.next_before(range.end) {
            if next.range.start >= read && next.range.end <= range.end {
                self.copy(read..next.range.start, &mut text);
                text.append(&next.text);
                read = next.range.end;
            }
        }
        self.copy(read..range.end, &mut text);
        let text = text.linked();
        Some(Replacement { range, text })
    }

    fn next_before(&mut self, end: usize) -> Option<Replacement> {
        let is_due = self.replacements.front()?.range.start < end;
        is_due.then(|| self.replacements.pop_front())?
    }

    fn copy(&self, range: Range<usize>, text: &mut Text) {
        let mut start = range.start;
        for run in self.styles[range].chunk_by(|a, b| a == b) {
            text.push(run[0].clone(), &self.source[start..start + run.len()]);
            start += run.len();
        }
    }

    fn replace(&mut self, range: Range<usize>, style: Style, text: &str) {
        let text = Text::default().with(style, text);
        self.replacements.push_back(Replacement { range, text });
    }

    /// Whether `range` is whole words of a sentence, and no part of a path or an expression.
    fn stands_alone(&self, range: &Range<usize>) -> bool {
        let before = self.source[..range.start].trim_end_matches(['(', '“', '«', '*', '~']);
        let after = self.source[range.end..]
            .trim_start_matches(['.', ',', ':', ';', '!', '?', ')', '”', '»', '*', '~']);
        let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || !c.is_ascii());
        is_edge(before.chars().next_back()) && is_edge(after.chars().next())
    }

    /// Only the stars around bold words are left out. `*a*` may be a pattern and `__a__` a name,
    /// and a strike must show where its style does not, as around code.
    fn emphasise(&mut self, range: Range<usize>) {
        let written = &self.source[range.clone()];
        let inside = |marker: &str| written.strip_prefix(marker)?.strip_suffix(marker);
        let is_words = |inner: &str| {
            let is_letter = |c: char| c.is_alphanumeric() || !c.is_ascii();
            inner.starts_with(|c| is_letter(c) || "`[(\"$".contains(c))
                && inner.ends_with(|c| is_letter(c) || "`)\".:!?%".contains(c))
                && self.stands_alone(&range)
        };
        let (width, style) = if inside("~~").is_some() && self.stands_alone(&range) {
            (2, &Style::Strike)
        } else if inside("**").is_some_and(is_words) {
            (2, &Style::Bold)
        } else if inside("*").or(inside("_")).is_some_and(is_words) {
            (1, &Style::Italic)
        } else {
            return;
        };
        let inner = range.start + width..range.end - width;
        if *style == Style::Bold {
            self.replace(range.start..inner.start, Style::Plain, "");
            self.replace(inner.end..range.end, Style::Plain, "");
        }
        self.styles[inner].fill(style);
    }

    /// Writes `[label](address "title")` as `label <address> "title"`. No program that finds links
    /// in plain text takes the `>` for part of the address.
    fn link(&mut self, range: Range<usize>, address: &str) {
        let link = Text::default().with(Style::Link, address);
        let written = &self.source[range.clone()];
        let target = format!("]({address}");
        let is_web = link.spans.iter().any(|span| span.link().is_some());
        let Some(at) = written.rfind(&target).filter(|_| is_web) else {
            return;
        };
        let label = &written[1..at];
        let end = range.start + at + target.len();
        let (start, open) = if label.is_empty() || label == address {
            (range.start, "<")
        } else {
            self.replace(range.start..range.start + 1, Style::Plain, "");
            (range.start + at, " <")
        };
        let mut text = Text::plain(open);
        text.append(&link);
        self.replacements.push_back(Replacement {
            range: start..end,
            text: text.with(Style::Plain, ">"),
        });
        self.replace(range.end - 1..range.end, Style::Plain, "");
    }

    /// Writes a list's numbers as `(1)`, because `1.` is how the card numbers its options. An item
    /// keeps its own number, since the text may refer to it. Only a list that is all `1.` is
    /// counted.
    fn number(&mut self, items: &[usize]) {
        let source = self.source;
        let digits = |at: usize| {
            let mut pieces = source[at..].split(|c: char| !c.is_ascii_digit());
            pieces.next().unwrap_or_default()
        };
        let is_counted = items.iter().all(|at| digits(*at) == "1");
        for (count, &at) in (1_usize..).zip(items) {
            let number = match digits(at) {
                "" => continue,
                _ if is_counted => format!("({count})"),
                written => format!("({written})"),
            };
            self.replace(at..at + digits(at).len() + 1, Style::Plain, &number);
        }
    }
}
