//! Styled text that is independent of any platform.

use crate::Timestamp;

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
    /// An address of the bridge's own, which is the span's text: clickable, with no preview.
    Link,
}

impl Style {
    /// Whether a span in this style means something only as a whole.
    pub fn is_atom(&self) -> bool {
        matches!(self, Self::Time(_) | Self::Mention(_) | Self::Link)
    }
}

impl Span {
    /// The address of a link, unless it holds something that would end a platform's tag.
    pub fn link(&self) -> Option<&str> {
        let text = self.text.as_str();
        let is_address = (text.starts_with("https://") || text.starts_with("http://"))
            && !text.contains(|c: char| !c.is_ascii_graphic() || "<>|".contains(c));
        (self.style == Style::Link && is_address).then_some(text)
    }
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
        let text = text.as_ref();
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if !style.is_atom() && last.style == style => last.text.push_str(text),
            _ => self.spans.push(Span {
                text: text.to_owned(),
                style,
            }),
        }
    }

    pub fn append(&mut self, other: &Text) {
        for span in &other.spans {
            self.push(span.style.clone(), &span.text);
        }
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
}
