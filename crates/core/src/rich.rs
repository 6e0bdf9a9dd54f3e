//! Styled text that is independent of any platform.

use std::ops::Range;

use crate::Timestamp;

/// Slack refuses a longer address.
const LONGEST_ADDRESS: usize = 3000;

/// A run of spans. Line breaks are `\n` inside them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text {
    pub spans: Vec<Span>,
}

/// Characters that people must see exactly as they are, whatever markup they resemble.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub text: String,
    pub style: Style,
    /// Whether a platform may hide it until the reader asks for it.
    pub folded: bool,
}

/// The style of a span. Styles do not nest, and a link has no label, so its address is always
/// written out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    Plain,
    Bold,
    Italic,
    Strike,
    Code,
    /// A code block. It starts and ends on a line boundary; the `\n`s lie in its neighbours.
    Pre,
    /// A time to show in the reader's zone. The span's text is the fallback.
    Time(Timestamp),
    /// Notifies the user with this platform id, or the `group:ID` or `role:ID`. The span's text is
    /// their name.
    Mention(String),
    /// A web address, which is the span's text: clickable, with no preview.
    Link,
    /// A code block in a language. The name comes from a list in the program, so it holds no
    /// markup.
    Highlighted(&'static str),
}

impl Style {
    /// Whether a span in this style means something only as a whole.
    pub fn is_atom(&self) -> bool {
        matches!(self, Self::Time(_) | Self::Mention(_) | Self::Link)
    }

    /// Whether a span in this style is whole lines in fixed width.
    pub fn is_block(&self) -> bool {
        matches!(self, Self::Pre | Self::Highlighted(_))
    }
}

impl Span {
    /// The address of a link, if it is safe to make clickable.
    pub fn link(&self) -> Option<&str> {
        (self.style == Style::Link && is_address(&self.text)).then_some(&self.text)
    }

    /// A span to stand in place of some of this one.
    pub fn part(&self, style: Style, text: &str) -> Self {
        Self {
            text: text.to_owned(),
            style,
            folded: self.folded,
        }
    }
}

fn after_scheme(text: &str) -> Option<&str> {
    text.strip_prefix("https://")
        .or_else(|| text.strip_prefix("http://"))
}

/// Whether `text` is a web address that leads where it seems to, and cannot end a platform's tag.
/// A user name or a letter from another script could disguise the host.
fn is_address(text: &str) -> bool {
    let Some(rest) = after_scheme(text) else {
        return false;
    };
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let in_host = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
    let in_path = |c: char| c.is_alphanumeric() || (c.is_ascii_graphic() && !"<>|\\".contains(c));
    text.len() <= LONGEST_ADDRESS
        && host.contains(|c: char| c.is_ascii_alphanumeric())
        && host.chars().all(in_host)
        && path.chars().all(in_path)
}

/// The web addresses in running text, without the punctuation that follows them. A bracket belongs
/// to an address if it was opened there.
fn addresses(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut read = 0;
    for (start, _) in text.match_indices("http") {
        if start < read || after_scheme(&text[start..]).is_none() {
            continue;
        }
        let mut depth = 0;
        let is_end = |c: char| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            depth < 0 || c.is_whitespace() || "<>\"`“”«»。，、（）".contains(c)
        };
        let word = text[start..].split(is_end).next().unwrap_or_default();
        read = start + word.len();
        let address = word.trim_end_matches(['.', ',', ':', ';', '!', '?', '\'']);
        if is_address(address) {
            found.push(start..start + address.len());
        }
    }
    found
}

impl Text {
    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::default().with(Style::Plain, text)
    }

    pub fn with(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.push(style, text);
        self
    }

    pub fn push(&mut self, style: Style, text: impl AsRef<str>) {
        self.push_text(&style, false, text.as_ref());
    }

    pub fn push_span(&mut self, span: Span) {
        self.push_text(&span.style, span.folded, &span.text);
    }

    pub fn append(&mut self, other: &Text) {
        for span in &other.spans {
            self.push_text(&span.style, span.folded, &span.text);
        }
    }

    fn push_text(&mut self, style: &Style, folded: bool, text: &str) {
        let continues =
            |last: &Span| !style.is_atom() && last.style == *style && last.folded == folded;
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if continues(last) => last.text.push_str(text),
            _ => self.spans.push(Span {
                text: text.to_owned(),
                style: style.clone(),
                folded,
            }),
        }
    }

    /// This text with a link for each web address outside code.
    pub fn linked(&self) -> Self {
        let mut linked = Self::default();
        for span in &self.spans {
            let mut copied = 0;
            if matches!(
                span.style,
                Style::Plain | Style::Bold | Style::Italic | Style::Strike
            ) {
                for address in addresses(&span.text) {
                    let before = &span.text[copied..address.start];
                    copied = address.end;
                    linked.push_text(&span.style, span.folded, before);
                    linked.push_text(&Style::Link, span.folded, &span.text[address]);
                }
            }
            linked.push_text(&span.style, span.folded, &span.text[copied..]);
        }
        linked
    }

    /// The parts that are not empty, with `separator` between them.
    pub fn join<'a>(parts: impl IntoIterator<Item = &'a Text>, separator: &str) -> Self {
        let mut joined = Self::default();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            if !joined.is_empty() {
                joined.push(Style::Plain, separator);
            }
            joined.append(part);
        }
        joined
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The characters, without their styles.
    pub fn unstyled(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// The characters for a place that has no styles. Code keeps its backticks, which may have been
    /// a shell's.
    pub fn with_backticks(&self) -> String {
        let piece = |span: &Span| match span.style {
            Style::Code => format!("`{}`", span.text),
            _ => span.text.clone(),
        };
        self.spans.iter().map(piece).collect()
    }
}
