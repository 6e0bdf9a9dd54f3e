//! Styled text as Matrix's HTML, and how much of it one event holds.

use askbridge_core::{Span, Style, Text};
use ruma_common::{OwnedUserId, UserId};

/// An event has at most 65,536 bytes, and an edit holds its text a second time.
const MOST_BYTES: usize = 24_000;

pub fn fits(text: &Text) -> bool {
    let in_json = |text: String| serde_json::to_string(&text).map_or(usize::MAX / 2, |s| s.len());
    let least: usize = text.spans.iter().map(|span| 2 * span.text.len()).sum();
    least <= MOST_BYTES && in_json(text.with_backticks()) + in_json(html(text)) <= MOST_BYTES
}

pub fn mentioned(span: &Span) -> Option<OwnedUserId> {
    match &span.style {
        Style::Mention(id) => UserId::parse(id).ok(),
        _ => None,
    }
}

pub fn html(text: &Text) -> String {
    let mut html = String::new();
    let is_block = |index: Option<usize>| {
        let span = index.and_then(|index| text.spans.get(index));
        span.is_some_and(|span| span.style.is_block())
    };
    for (index, span) in text.spans.iter().enumerate() {
        let mut words = span.text.as_str();
        // A block starts and ends a line by itself.
        if !span.style.is_block() && is_block(index.checked_sub(1)) {
            words = words.strip_prefix('\n').unwrap_or(words);
        }
        if !span.style.is_block() && is_block(Some(index + 1)) {
            words = words.strip_suffix('\n').unwrap_or(words);
        }
        let tagged = |tag: &str| format!("<{tag}>{}</{tag}>", flowing(words));
        let linked = |to: &str| format!("<a href=\"{}\">{}</a>", escape(to), flowing(words));
        html += &match &span.style {
            Style::Bold => tagged("strong"),
            Style::Italic => tagged("em"),
            Style::Strike => tagged("del"),
            Style::Code => format!("<code>{}</code>", escape(words).replace('\n', "<br>")),
            Style::Pre => format!("<pre><code>{}</code></pre>", escape(words)),
            Style::Highlighted(language) => format!(
                "<pre><code class=\"language-{language}\">{}</code></pre>",
                escape(words)
            ),
            Style::Mention(_) if let Some(user) = mentioned(span) => {
                linked(&user.matrix_to_uri().to_string())
            }
            Style::Link if let Some(address) = span.link() => linked(address),
            Style::Plain | Style::Time(_) | Style::Mention(_) | Style::Link => flowing(words),
        };
    }
    html
}

/// Text outside code, with the line breaks and the runs of spaces that HTML would fold away.
fn flowing(text: &str) -> String {
    escape(text)
        .replace("\n ", "\n&nbsp;")
        .replace("  ", "&nbsp; ")
        .replace('\n', "<br>")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_every_style() {
        let text = Text::plain("<b>a</b> &\n  b\n")
            .with(Style::Highlighted("sh"), "x <y\n  z")
            .with(Style::Plain, "\n")
            .with(Style::Mention("@ana:a.example".into()), "<i>")
            .with(Style::Mention("group:1".into()), "all")
            .with(Style::Link, "https://a.example/\"onclick=x");
        assert_eq!(
            html(&text),
            "&lt;b&gt;a&lt;/b&gt; &amp;<br>&nbsp; b\
             <pre><code class=\"language-sh\">x &lt;y\n  z</code></pre>\
             <a href=\"https://matrix.to/#/@ana:a.example\">&lt;i&gt;</a>all\
             <a href=\"https://a.example/&quot;onclick=x\">https://a.example/&quot;onclick=x</a>"
        );
    }
}
