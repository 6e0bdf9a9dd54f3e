//! Text for the page, as styled spans and tables. The page puts them into text nodes, so no markup
//! from outside reaches the browser.

use askbridge_channel::markdown::{self, Alignment, Part};
use askbridge_core::text::visible;
use askbridge_core::{AskKind, Span, Style, Text};
use serde::Serialize;

#[derive(Serialize)]
pub struct Prose(Vec<Piece>);

#[derive(Serialize)]
#[serde(untagged)]
enum Piece {
    Span {
        style: &'static str,
        text: String,
    },
    Table {
        style: &'static str,
        alignments: Vec<&'static str>,
        rows: Vec<Vec<Prose>>,
    },
}

impl Prose {
    pub fn of_plain(text: &str) -> Self {
        Self::of_text(Text::plain(visible(text)).linked(), AskKind::Question)
    }

    pub fn of_markdown(source: &str, kind: AskKind) -> Self {
        let pieces = |part: Part| match part {
            Part::Text(text) => Self::of_text(text, kind).0,
            Part::Table { alignments, rows } => {
                let cells = |row: Vec<Text>| row.into_iter().map(|cell| Self::of_text(cell, kind));
                vec![Piece::Table {
                    style: "table",
                    alignments: alignments.into_iter().map(alignment).collect(),
                    rows: rows.into_iter().map(|row| cells(row).collect()).collect(),
                }]
            }
        };
        Self(
            markdown::parts(source)
                .into_iter()
                .flat_map(pieces)
                .collect(),
        )
    }

    fn of_text(text: Text, kind: AskKind) -> Self {
        let piece = |Span { style, text, .. }: Span| Piece::Span {
            style: match style {
                Style::Bold => "bold",
                Style::Italic => "italic",
                Style::Strike => "strike",
                Style::Code => "code",
                Style::Link => "link",
                // Code scrolls sideways, but no part of what is to be permitted may be out of sight.
                Style::Pre | Style::Highlighted(_) if kind == AskKind::Permission => "wrapped",
                Style::Pre | Style::Highlighted(_) => "pre",
                _ => "plain",
            },
            text,
        };
        Self(text.spans.into_iter().map(piece).collect())
    }
}

fn alignment(alignment: Alignment) -> &'static str {
    match alignment {
        Alignment::Right => "right",
        Alignment::Center => "middle",
        Alignment::Left | Alignment::None => "left",
    }
}
