//! An ask's result in the shapes that other tools give their models.

use std::collections::BTreeMap;

use askbridge_core::Status;
use askbridge_core::text::{one_line, quoted};
use serde_json::{Value, json};

use crate::tool_results::{
    ClaudeAnnotation, ClaudeOption, ClaudeQuestion, CodexAnswer, OpenClawAnswers, OpenClawResult,
};
use crate::{AnswerView, AskView, NO_OPTION, QuestionView, ToolResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    OpenClaw,
    Codex,
    Claude,
    OpenHands,
    Gemini,
    Text,
    Message,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formatted {
    Json(Value),
    Text(String),
}

impl Format {
    pub const ALL: [Self; 7] = [
        Self::OpenClaw,
        Self::Codex,
        Self::Claude,
        Self::OpenHands,
        Self::Gemini,
        Self::Text,
        Self::Message,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenClaw => "openclaw",
            Self::Codex => "codex",
            Self::Claude => "claude",
            Self::OpenHands => "openhands",
            Self::Gemini => "gemini",
            Self::Text => "text",
            Self::Message => "message",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.name() == name)
    }

    /// Renders the ask's result. Returns `None` if nobody answered and the shape has no way to say
    /// so. A default does not count as an answer.
    pub fn render(self, ask: &AskView) -> Option<Formatted> {
        let answers = || ask.answers.iter();
        let result = match (self, ask.status == Status::Answered) {
            (Self::Text | Self::Message, false) => return Some(Formatted::Text(no_answer(ask))),
            (Self::Text, true) => return Some(Formatted::Text(text(ask))),
            (Self::Message, true) => return Some(Formatted::Text(message(ask))),
            (Self::OpenClaw, false) => ToolResult::OpenClaw(OpenClawResult::NoAnswer),
            (_, false) => return None,
            (Self::OpenClaw, true) => ToolResult::OpenClaw(OpenClawResult::Answered {
                answers: openclaw(ask),
            }),
            (Self::Codex, true) => {
                let entry = |a: &AnswerView| {
                    (
                        a.id.clone(),
                        CodexAnswer {
                            answers: ask.strings(a),
                        },
                    )
                };
                let answers = answers().map(entry).collect();
                ToolResult::Codex { answers }
            }
            (Self::Claude, true) => claude(ask),
            (Self::OpenHands, true) => ToolResult::OpenHands {
                answers: answers().map(|a| ask.strings(a)).collect(),
            },
            (Self::Gemini, true) => {
                let entry = |(at, a): (usize, &AnswerView)| (at.to_string(), ask.noted(a));
                let answers = answers().enumerate().map(entry).collect();
                ToolResult::Gemini { answers }
            }
        };
        Some(Formatted::Json(json!(result)))
    }
}

impl AskView {
    /// The answers in OpenClaw's shape, `{answers: {ID: [string]}}`.
    pub fn answer_map(&self) -> Value {
        json!(openclaw(self))
    }
}

/// A note may be a condition, and text is no choice of an option, so a shape with no field for
/// either carries it in the answer.
impl AskView {
    fn strings(&self, answer: &AnswerView) -> Vec<String> {
        let caution = self.chose_no_option(answer).then_some(NO_OPTION);
        let note = answer.notes.iter().map(|note| format!("Note: {note}"));
        answer
            .given()
            .chain(caution)
            .map(String::from)
            .chain(note)
            .chain(answer.file_lines())
            .collect()
    }

    fn noted(&self, answer: &AnswerView) -> String {
        let mut noted = answer.joined();
        if self.chose_no_option(answer) {
            noted += &format!(" ({NO_OPTION})");
        }
        noted.extend(answer.notes.iter().map(|note| format!(" (note: {note})")));
        noted.extend(answer.file_lines().map(|line| format!(" ({line})")));
        noted
    }
}

impl AnswerView {
    /// Says where each file is, for a shape that has no field for files.
    pub(crate) fn file_lines(&self) -> impl Iterator<Item = String> {
        let files = self.attachments.iter();
        files.map(|file| format!("Attached: {}, at {}", quoted(&file.name), file.url))
    }

    fn joined(&self) -> String {
        self.given().collect::<Vec<_>>().join(", ")
    }
}

fn openclaw(ask: &AskView) -> OpenClawAnswers {
    let entry = |answer: &AnswerView| (answer.id.clone(), ask.strings(answer));
    let answers = ask.answers.iter().map(entry).collect();
    OpenClawAnswers { answers }
}

fn claude(ask: &AskView) -> ToolResult {
    let (mut answers, mut annotations) = (BTreeMap::new(), BTreeMap::new());
    let mut questions = Vec::new();
    for (question, answer) in ask.questions.iter().zip(&ask.answers) {
        // The question's text is the key, so a repeated text is made unique, or it would hide an
        // answer.
        let mut text = question.question.clone();
        while answers.contains_key(&text) {
            text = format!("{text} ({})", question.id);
        }
        questions.push(claude_question(question, &text));
        if let Some(notes) = ask.annotation(answer) {
            annotations.insert(text.clone(), ClaudeAnnotation { notes });
        }
        answers.insert(text, answer.joined());
    }
    ToolResult::Claude {
        questions,
        answers,
        annotations,
    }
}

fn claude_question(question: &QuestionView, text: &str) -> ClaudeQuestion {
    let options = question.options.iter().map(|option| ClaudeOption {
        label: option.label.clone(),
        description: option.description.clone().unwrap_or_default(),
        preview: option.preview.clone(),
    });
    ClaudeQuestion {
        question: text.to_owned(),
        header: question.header.clone().unwrap_or_default(),
        options: options.collect(),
        multi_select: question.multi_select,
    }
}

fn text(ask: &AskView) -> String {
    let mut lines = vec!["User answered the following questions:".to_owned()];
    for (number, answer) in (1..).zip(&ask.answers) {
        lines.push(format!("Q{number}: {}", indented(&answer.question)));
        let selected = (!answer.selected.is_empty()).then(|| answer.selected.join(", "));
        let parts = [
            ("Selected", &selected),
            ("Other", &answer.text),
            ("Notes", &answer.notes),
        ];
        for (name, part) in parts {
            lines.extend(part.iter().map(|p| format!("  {name}: {}", indented(p))));
        }
        lines.extend(answer.file_lines().map(|line| format!("  {line}")));
        lines.extend(
            ask.chose_no_option(answer)
                .then(|| format!("  {NO_OPTION}")),
        );
    }
    lines.join("\n")
}

fn message(ask: &AskView) -> String {
    let block = |answer: &AnswerView| {
        let (question, given) = (quoted(&answer.question), indented(&ask.noted(answer)));
        format!("Answer to your question {}: {question}\n{given}", ask.id)
    };
    let blocks: Vec<String> = ask.answers.iter().map(block).collect();
    blocks.join("\n\n")
}

fn no_answer(ask: &AskView) -> String {
    let why = match ask.status {
        Status::Pending => "it is still open",
        Status::Dismissed => "it was dismissed",
        Status::Cancelled => "it was cancelled",
        Status::Superseded => "a newer question replaced it",
        Status::Undeliverable => "it could not be delivered",
        Status::Notifying | Status::Notified => "it is a notification",
        Status::Expired | Status::Defaulted | Status::Answered => "its deadline passed",
    };
    let mut lines = vec![format!("Nobody answered your question {}: {why}.", ask.id)];
    lines.extend(ask.reason.iter().map(|reason| match ask.status {
        Status::Expired => format!("The bridge adds: {reason}."),
        _ => format!("Reason: {}", indented(reason)),
    }));
    lines.extend(ask.defaults.iter().map(|default| {
        let (question, choice) = (quoted(&default.question), one_line(&default.joined()));
        format!("The default for {question}, which no person chose: {choice}")
    }));
    lines.join("\n")
}

/// Indents every line after the first more deeply than the format's own lines, so that it cannot
/// pass for one of them.
fn indented(text: &str) -> String {
    let breaks = [
        '\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}',
    ];
    text.replace("\r\n", "\n").replace(breaks, "\n    ")
}
