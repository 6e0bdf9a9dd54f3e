//! An agent's Markdown as styled text.
//!
//! Nothing in the source is hidden from the reader: HTML is shown as written, and every link and
//! image shows its address.

use askbridge_core::text::visible;
use askbridge_core::{Style, Text};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

/// The deepest nesting of lists and quotes that is indented. Anything deeper is shown flat, so that
/// the output stays in proportion to the input.
const MAX_DEPTH: usize = 6;

pub fn render(markdown: &str) -> Text {
    let parser = Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH);
    let mut writer = Writer::default();
    // The parser gives no event for a link definition, so they are found between the events.
    let mut read = 0;
    for (event, range) in parser.into_offset_iter() {
        let (from, to) = match event {
            Event::Start(Tag::BlockQuote(_) | Tag::List(_) | Tag::Item) => {
                (range.start, range.start)
            }
            Event::End(_) => (range.end, range.end),
            _ => (range.start, range.end),
        };
        writer.definitions(markdown.get(read..from).unwrap_or_default());
        read = read.max(to);
        match event {
            Event::Start(Tag::Item) => writer.item(markdown.get(range).unwrap_or_default()),
            event => writer.event(event),
        }
    }
    writer.definitions(markdown.get(read..).unwrap_or_default());
    writer.text
}

/// Whether the text after an opening fence names a language. Any other text there is shown as code,
/// because models often start the code on that line.
fn is_language(info: &str) -> bool {
    info.len() <= 12
        && info
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+#-".contains(&byte))
}

#[derive(Default)]
struct Writer {
    text: Text,
    styles: Vec<Style>,
    lists: usize,
    quotes: usize,
    /// The address of each open link, and its text so far.
    links: Vec<(String, String)>,
    /// The number of line breaks to write before the next text.
    breaks: usize,
    /// Whether a list item's marker was just written, so that its first paragraph stays on that
    /// line.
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
                self.gap(1);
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
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if !is_language(&info) => {
                self.code_block = Some(format!("{info}\n"));
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.code_block = Some(String::new()),
            Tag::List(_) => {
                self.block();
                self.lists += 1;
            }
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
                // A definition is written once, where it stands, however often it is used.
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
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.gap(1);
            }
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => {
                self.styles.pop();
            }
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::List(_) => self.lists -= 1,
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                let code = self.code_block.take().unwrap_or_default();
                let code = code.trim_matches(['\r', '\n']);
                if !code.trim().is_empty() {
                    self.gap(1);
                    self.flush_breaks();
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

    fn definitions(&mut self, source: &str) {
        if let Some(start) = source.find('[') {
            self.block();
            self.write(Style::Plain, source[start..].trim_end());
            self.gap(1);
        }
    }

    fn item(&mut self, source: &str) {
        self.gap(1);
        let indent = "   ".repeat(self.lists.saturating_sub(1).min(MAX_DEPTH));
        // The item keeps the agent's own number, since the agent's text may refer to it.
        let mut pieces = source.trim_start().split(|c: char| !c.is_ascii_digit());
        let marker = match pieces.next().unwrap_or_default() {
            "" => "•".to_owned(),
            // The number is not written as `1.`, because that is how the card numbers its options.
            number => format!("({number})"),
        };
        self.write(Style::Plain, &format!("{indent}{marker} "));
        self.after_marker = true;
    }

    fn block(&mut self) {
        if !self.after_marker {
            self.gap(if self.lists == 0 { 2 } else { 1 });
        }
    }

    fn gap(&mut self, breaks: usize) {
        self.breaks = self.breaks.max(breaks);
    }

    /// Writes the pending line breaks, and returns whether a new line has just begun.
    fn flush_breaks(&mut self) -> bool {
        let breaks = std::mem::take(&mut self.breaks);
        if !self.text.is_empty() {
            self.text.push(Style::Plain, "\n".repeat(breaks));
        }
        breaks > 0
    }

    fn write(&mut self, style: Style, text: &str) {
        if self.flush_breaks() {
            let bars = "▎ ".repeat(self.quotes.min(MAX_DEPTH));
            self.text.push(Style::Plain, bars);
        }
        if let Some((_, shown)) = self.links.last_mut() {
            shown.push_str(text);
        }
        self.after_marker = false;
        self.text.push(style, visible(text));
    }
}
