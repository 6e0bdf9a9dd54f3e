//! Text as Discord's Markdown, escaped so that people see exactly its characters.
//!
//! Where Discord's Markdown cannot show some characters in a style, the style is dropped.

use askbridge_channel::fit::utf16_len;
use askbridge_core::{Span, Style, Text, Timestamp};
use serenity::constants::MESSAGE_CODE_LIMIT as LIMIT;
use serenity::model::id::{RoleId, UserId};

use crate::parse;

/// This many characters fit once they are escaped, whatever they are.
const ALWAYS_FITS: usize = 400;
/// The characters that are markup anywhere in a line.
const INLINE: &str = "\\*_~`|<[@";
/// The characters that start a heading, a quote or a list, when only spaces and digits precede them
/// on their line.
const LEADING: &str = "#>-.";
const FENCE: &str = "```";

/// Renders text as the `content` field of a message.
pub fn content(text: &Text, plain: bool) -> String {
    let mut content = write(text, plain);
    // Only a short text with a new style at almost every character can be too long here.
    if utf16_len(&content) > LIMIT {
        content = write(&Text::plain(text.unstyled()), true);
    }
    // Discord refuses a message of nothing but white space.
    if content.trim().is_empty() {
        content = "\u{200b}".to_owned();
    }
    content
}

/// Whether one message can hold `text`. It counts every escape that might be needed, so that the
/// start of a text never measures more than the whole.
pub fn fits(text: &Text) -> bool {
    let characters: usize = text
        .spans
        .iter()
        .map(|span| span.text.chars().count())
        .sum();
    characters <= ALWAYS_FITS || text.spans.iter().map(longest_form).sum::<usize>() <= LIMIT
}

fn longest_form(span: &Span) -> usize {
    let mut length = utf16_len(&span.text) + span.text.matches("://").count();
    let mut line = LineState::default();
    for c in span.text.chars() {
        length += usize::from(line.is_markup(c) || c == ':');
    }
    match tag(span) {
        Some(tag) => length.max(tag.len()),
        None => length + markers(&span.style).map_or(0, |(open, close)| open.len() + close.len()),
    }
}

fn write(text: &Text, plain: bool) -> String {
    let mut out = String::new();
    let mut closed_at = None;
    for span @ Span { text, style, .. } in &text.spans {
        if let Some(tag) = tag(span).filter(|_| !plain || matches!(style, Style::Mention(_))) {
            out.push_str(&tag);
            continue;
        }
        // White space at a span's edges goes outside its markers, where Markdown requires it.
        let is_edge = |c: char| c == '\n' || (c.is_whitespace() && !style.is_block());
        let body = text.trim_matches(is_edge);
        let (before, rest) = text.split_at(text.len() - text.trim_start_matches(is_edge).len());
        out.push_str(before);
        let runs_together = |open: &str| closed_at == Some(out.len()) && out.ends_with(&open[..1]);
        let markers = markers(style)
            .filter(|(open, _)| !plain && can_hold(style, body) && !runs_together(open));
        let (open, close) = markers.unwrap_or_default();
        out.push_str(&open);
        if open.starts_with('`') {
            out.push_str(body);
        } else {
            escape(body, !plain, &mut out);
        }
        out.push_str(close);
        if !close.is_empty() {
            closed_at = Some(out.len());
        }
        out.push_str(&rest[body.len()..]);
    }
    out
}

fn tag(span: &Span) -> Option<String> {
    match &span.style {
        Style::Link => span.link().map(|address| format!("<{address}>")),
        Style::Time(at) => Some(format!("<t:{}:f>", at.seconds())),
        _ => mentioned_user(span)
            .map(|user| format!("<@{user}>"))
            .or_else(|| mentioned_role(span).map(|role| format!("<@&{role}>"))),
    }
}

pub fn mentioned_user(span: &Span) -> Option<UserId> {
    match &span.style {
        Style::Mention(who) => parse::id(who),
        _ => None,
    }
}

pub fn mentioned_role(span: &Span) -> Option<RoleId> {
    match &span.style {
        Style::Mention(who) => parse::role(who),
        _ => None,
    }
}

fn markers(style: &Style) -> Option<(String, &'static str)> {
    let (open, close) = match style {
        Style::Bold => ("**", "**"),
        Style::Italic => ("*", "*"),
        Style::Strike => ("~~", "~~"),
        Style::Code => ("`", "`"),
        Style::Pre => ("```\n", "\n```"),
        Style::Highlighted(language) => return Some((format!("{FENCE}{language}\n"), "\n```")),
        Style::Plain | Style::Time(_) | Style::Mention(_) | Style::Link => return None,
    };
    Some((open.to_owned(), close))
}

/// Whether `body` can be shown in `style`. Some styles end at their own marker, even if it is
/// escaped.
fn can_hold(style: &Style, body: &str) -> bool {
    !body.trim().is_empty()
        && match style {
            Style::Strike => !body.contains('~'),
            Style::Code => !body.contains('`'),
            Style::Pre | Style::Highlighted(_) => !body.contains(FENCE),
            _ => true,
        }
}

/// Appends `text` with its markup escaped. A bare address would swallow the backslashes in it. So
/// an address is either put in angle brackets, which also stops its preview, or kept from being a
/// link by an escaped colon.
fn escape(mut text: &str, with_links: bool, out: &mut String) {
    let mut line = LineState::default();
    while let Some(c) = text.chars().next() {
        let is_markup = line.is_markup(c);
        if let Some(link) = link_at_start(text).filter(|_| with_links) {
            out.extend(["<", link, ">"]);
            text = &text[link.len()..];
            continue;
        }
        text = &text[c.len_utf8()..];
        // A colon can also open an emoji's name.
        if is_markup || (c == ':' && !text.starts_with(char::is_whitespace)) {
            out.push('\\');
        }
        out.push(c);
    }
}

fn link_at_start(text: &str) -> Option<&str> {
    let rest = text
        .strip_prefix("https://")
        .or(text.strip_prefix("http://"))?;
    let is_address = |c: char| c.is_ascii_alphanumeric() || "-._~:/?#&=%+,;".contains(c);
    let (address, after) = rest.split_at(rest.find(|c| !is_address(c)).unwrap_or(rest.len()));
    let address = address.trim_end_matches(['.', ',', ':', ';', '?']);
    // A link to only the start of an address would lead somewhere else.
    let is_whole = after
        .chars()
        .next()
        .is_none_or(|c| c.is_whitespace() || ")]>\"'".contains(c));
    let has_host = address.starts_with(|c: char| c.is_ascii_alphanumeric());
    (is_whole && has_host).then(|| &text[..text.len() - rest.len() + address.len()])
}

/// Tracks whether a span's next character starts a line. The span's start counts as the start of a
/// line, as it does inside markers.
#[derive(Default)]
struct LineState {
    has_begun: bool,
}

impl LineState {
    fn is_markup(&mut self, c: char) -> bool {
        let is_markup = INLINE.contains(c) || (!self.has_begun && LEADING.contains(c));
        self.has_begun =
            c != '\n' && (self.has_begun || !(c.is_whitespace() || c.is_ascii_digit()));
        is_markup
    }
}

/// Undoes [`content`], giving the characters that people see. A mention stays a tag.
pub fn read_back(mut content: &str) -> String {
    let mut shown = String::new();
    while let Some(c) = content.chars().next() {
        let enclosed = |open: &str, close: &str| content.strip_prefix(open)?.split_once(close);
        let block = || enclosed(FENCE, "\n")?.1.split_once("\n```");
        if let Some((code, rest)) = block().or_else(|| enclosed("`", "`")) {
            shown.push_str(code);
            content = rest;
        } else if let Some((seconds, rest)) = enclosed("<t:", ":f>") {
            shown.push_str(&Timestamp::from_seconds(seconds.parse().unwrap_or(0)).readable());
            content = rest;
        } else if let Some((link, rest)) = enclosed("<http", ">") {
            shown.extend(["http", link]);
            content = rest;
        } else {
            let mut rest = content[c.len_utf8()..].chars();
            match c {
                '\\' => shown.extend(rest.next()),
                '*' | '~' => {}
                c => shown.push(c),
            }
            content = rest.as_str();
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use askbridge_testkit::strategies;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(strategies::seeded(500))]

        #[test]
        fn reads_back_what_it_wrote(text in strategies::text(8, 8), plain: bool) {
            prop_assert_eq!(read_back(&write(&text, plain)), text.unstyled());
        }

        #[test]
        fn no_form_is_longer_than_measured(text in strategies::text(8, 8), plain: bool) {
            let measured: usize = text.spans.iter().map(longest_form).sum();
            prop_assert!(utf16_len(&write(&text, plain)) <= measured);
        }
    }
}
