//! The history of many asks, for an auditor.

use askbridge_core::text::visible;
use askbridge_core::{Ask, Entry};
use csv::{QuoteStyle, Terminator, WriterBuilder};
use serde::Serialize;
use serde_json::json;

use crate::{AnswerView, AskView, EntryView, HistoryView};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditFormat {
    /// A line for each ask, with its `history`.
    JsonLines,
    /// A row for each entry of each history.
    Csv,
}

const COLUMNS: [&str; 20] = [
    "at",
    "ask",
    "code",
    "agent",
    "binding",
    "context",
    "status",
    "event",
    "reason",
    "option",
    "person",
    "account",
    "name",
    "via",
    "connection",
    "chat",
    "question",
    "selected",
    "text",
    "notes",
];

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    ask: AskView,
    history: Vec<EntryView>,
}

impl AuditFormat {
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "jsonl" => Some(Self::JsonLines),
            "csv" => Some(Self::Csv),
            _ => None,
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::JsonLines => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }

    pub fn opening(self) -> Vec<u8> {
        match self {
            Self::JsonLines => Vec::new(),
            // Without a byte-order mark, Excel reads UTF-8 in the machine's code page.
            Self::Csv => ["\u{FEFF}".as_bytes(), &row(COLUMNS)].concat(),
        }
    }

    pub fn write(self, ask: &Ask, entries: &[Entry]) -> Vec<u8> {
        let history = HistoryView::new(ask, entries).entries;
        let ask = AskView::from(ask);
        match self {
            Self::JsonLines => format!("{}\n", json!(Line { ask, history })).into_bytes(),
            Self::Csv => {
                let mut comments = ask.comments.iter();
                let row = |entry: &EntryView| {
                    let comment = (entry.event == "commented")
                        .then(|| comments.next())
                        .flatten();
                    entry_row(&ask, entry, comment.map(|comment| comment.text.clone()))
                };
                history.iter().flat_map(row).collect()
            }
        }
    }
}

/// Writes the CSV row of one history entry. Only the entry that settled the ask carries the
/// answers, with a line for each question. A vote carries its own note, and a comment its text.
fn entry_row(ask: &AskView, entry: &EntryView, comment: Option<String>) -> Vec<u8> {
    let settles = entry.event == ask.status.name();
    let answers = || ask.answers.iter().chain(&ask.defaults).filter(|_| settles);
    let lines =
        |part: fn(&AnswerView) -> String| answers().map(part).collect::<Vec<_>>().join("\n");
    let questions: Vec<&str> = ask.questions.iter().map(|q| q.question.as_str()).collect();
    let reason = entry
        .reason
        .as_ref()
        .or(ask.reason.as_ref().filter(|_| settles));
    let given = |text: Option<&String>| text.cloned().unwrap_or_default();
    row([
        &entry.at,
        &ask.id,
        &ask.code,
        &ask.agent,
        &ask.binding,
        &given(ask.context.as_ref()),
        ask.status.name(),
        &entry.event,
        &given(reason),
        &entry.option.clone().unwrap_or_else(|| entry.to.join(", ")),
        &given(entry.person.as_ref()),
        &given(entry.account.as_ref()),
        &given(entry.name.as_ref()),
        json!(entry.via).as_str().unwrap_or_default(),
        &given(entry.connection.as_ref()),
        &given(entry.chat.as_ref()),
        &questions.join("\n"),
        &lines(|answer| answer.selected.join(", ")),
        &comment.unwrap_or_else(|| lines(|answer| answer.text.clone().unwrap_or_default())),
        &entry
            .notes
            .clone()
            .unwrap_or_else(|| lines(|answer| answer.notes.clone().unwrap_or_default())),
    ])
}

fn row(cells: [&str; COLUMNS.len()]) -> Vec<u8> {
    let mut builder = WriterBuilder::new();
    let builder = builder
        .quote_style(QuoteStyle::Always)
        .terminator(Terminator::CRLF);
    let mut writer = builder.buffer_capacity(1024).from_writer(Vec::new());
    // Writing to memory cannot fail.
    drop(writer.write_record(cells.map(escape_formulas)));
    writer.into_inner().unwrap_or_default()
}

/// Puts `'` before whatever could start a formula. A spreadsheet that expects `;` or tabs between
/// cells splits ours there, so a cell may start after those too.
fn escape_formulas(text: &str) -> String {
    let mut safe = String::new();
    let mut may_start = true;
    for c in visible(text).chars() {
        if may_start && "=+-@＝＋－＠".contains(c) {
            safe.push('\'');
        }
        may_start = ";\t\n".contains(c) || (may_start && (c.is_whitespace() || c == '"'));
        safe.push(c);
    }
    safe
}
