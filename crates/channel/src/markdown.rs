//! An agent's Markdown as styled text.
//!
//! Nothing in the source is hidden from the reader: HTML is shown as written, and every link and
//! image shows its address.

use askbridge_core::text::visible;
use askbridge_core::{Style, Text};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

/// Deeper nesting is shown flat, so that the output stays in proportion to the input.
const DEEPEST: usize = 6;

pub fn render(markdown: &str) -> Text {
    let parser = Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH);
    let mut definitions: Vec<_> = (parser.reference_definitions().iter())
        .map(|(_, definition)| definition.span.clone())
        .collect();
    definitions.sort_by_key(|span| span.start);
    let mut writer = Writer::default();
    parser.for_each(|event| writer.event(event));
    for span in definitions {
        writer.gap(1);
        writer.write(Style::Plain, &markdown[span]);
    }
    writer.text
}

#[derive(Default)]
struct Writer {
    text: Text,
    styles: Vec<Style>,
    /// The next number of each open list, or `None` for bullets.
    lists: Vec<Option<u64>>,
    quotes: usize,
    /// The address of each open link, and its text so far.
    links: Vec<(String, String)>,
    /// Line breaks owed before the next text.
    breaks: usize,
    /// An item's marker was just written, so its first paragraph stays on that line.
    after_marker: bool,
    code_block: Option<String>,
}

impl Writer {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(code) => self.write(Style::Code, &code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                match &mut self.code_block {
                    Some(block) => block.push_str(&text),
                    None => self.write(self.styles.last().cloned().unwrap_or(Style::Plain), &text),
                }
            }
            Event::SoftBreak | Event::HardBreak => self.gap(1),
            Event::Rule => {
                self.gap(2);
                self.write(Style::Plain, "———");
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Paragraph => self.block(),
            Tag::Heading { .. } => {
                self.block();
                self.styles.push(Style::Bold);
            }
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.code_block = Some(String::new()),
            Tag::List(first) => {
                self.block();
                self.lists.push(first);
            }
            Tag::Item => self.item(),
            Tag::Emphasis => self.styles.push(Style::Italic),
            Tag::Strong => self.styles.push(Style::Bold),
            Tag::Strikethrough => self.styles.push(Style::Strike),
            Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }
            | Tag::Image {
                link_type,
                dest_url,
                title,
                id,
            } => {
                // A definition is written once, at the end, however often it is used.
                let address = match link_type {
                    LinkType::Inline => format!("{dest_url} {title}"),
                    LinkType::Reference => id.to_string(),
                    _ => String::new(),
                };
                self.links.push((address.trim().to_owned(), String::new()));
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Heading(_) | TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => {
                self.styles.pop();
            }
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                let code = self.code_block.take().unwrap_or_default();
                let code = code.trim_matches(['\r', '\n']);
                if !code.trim().is_empty() {
                    self.gap(1);
                    self.pay_breaks();
                    // Telegram would show a tab as one space.
                    self.text
                        .push(Style::Pre, visible(code).replace('\t', "    "));
                    self.after_marker = false;
                    self.gap(1);
                }
            }
            TagEnd::Link | TagEnd::Image => {
                let (address, shown) = self.links.pop().unwrap_or_default();
                if !address.is_empty() && address != shown {
                    self.write(Style::Plain, &format!(" ({address})"));
                }
            }
            _ => {}
        }
    }

    fn item(&mut self) {
        self.gap(1);
        let indent = "   ".repeat(self.lists.len().saturating_sub(1).min(DEEPEST));
        let marker = match self.lists.last_mut() {
            // Not `1.`, which is how the card numbers its options.
            Some(Some(number)) => format!("({})", std::mem::replace(number, *number + 1)),
            _ => "•".to_owned(),
        };
        self.write(Style::Plain, &format!("{indent}{marker} "));
        self.after_marker = true;
    }

    fn block(&mut self) {
        if !self.after_marker {
            self.gap(if self.lists.is_empty() { 2 } else { 1 });
        }
    }

    fn gap(&mut self, breaks: usize) {
        self.breaks = self.breaks.max(breaks);
    }

    /// Writes the line breaks that are owed, and says whether a line has just begun.
    fn pay_breaks(&mut self) -> bool {
        let breaks = std::mem::take(&mut self.breaks);
        if !self.text.is_empty() {
            self.text.push(Style::Plain, "\n".repeat(breaks));
        }
        breaks > 0
    }

    fn write(&mut self, style: Style, text: &str) {
        if self.pay_breaks() {
            let bars = "▎ ".repeat(self.quotes.min(DEEPEST));
            self.text.push(Style::Plain, bars);
        }
        if let Some((_, shown)) = self.links.last_mut() {
            shown.push_str(text);
        }
        self.after_marker = false;
        self.text.push(style, visible(text));
    }
}
