//! An ask's answers in the shape that agents' guards accept as the user's own statement.

use askbridge_core::Ask;
use askbridge_core::text::quoted;
use schemars::JsonSchema;
use serde::Serialize;

use crate::AnswerView;

#[derive(Serialize, JsonSchema)]
pub struct Evidence {
    answers: Vec<EvidenceAnswer>,
    /// True unless permitted people answered.
    cancelled: bool,
    /// One for each answered question.
    records: Vec<EvidenceRecord>,
}

#[derive(Serialize, JsonSchema)]
struct EvidenceAnswer {
    question: String,
    selected: Vec<String>,
    /// Typed text.
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct EvidenceRecord {
    /// The ask's id and the question's.
    key: String,
    source: &'static str,
    /// `selected`, or `typed` if any of the answer is.
    strength: &'static str,
    text: String,
}

impl From<&Ask> for Evidence {
    fn from(ask: &Ask) -> Self {
        let given = ask.questions().iter().zip(ask.answers());
        let given = given.filter(|_| ask.is_evidence());
        let (records, answers) = given
            .map(|(question, answer)| {
                let view = AnswerView::new(&ask.id, question, &answer);
                let record = record(ask, &view);
                let answer = EvidenceAnswer {
                    question: view.question,
                    selected: view.selected,
                    answer: view.text,
                    notes: view.notes,
                };
                (record, answer)
            })
            .unzip();
        Self {
            answers,
            cancelled: !ask.is_evidence(),
            records,
        }
    }
}

fn record(ask: &Ask, answer: &AnswerView) -> EvidenceRecord {
    let typed = answer
        .text
        .as_ref()
        .filter(|text| !answer.selected.contains(text));
    let said: Vec<String> = answer
        .selected
        .iter()
        .chain(typed)
        .map(|s| quoted(s))
        .chain(
            answer
                .attachments
                .iter()
                .map(|file| format!("file {} (sha256 {})", quoted(&file.name), file.sha256)),
        )
        .collect();
    let note = answer
        .notes
        .as_deref()
        .map(|note| format!(" (note: {})", quoted(note)));
    let (question, said, note) = (
        quoted(&answer.question),
        said.join(", "),
        note.unwrap_or_default(),
    );
    EvidenceRecord {
        key: format!("{}:{}", ask.id, answer.id),
        source: "user",
        strength: if typed.is_some() || answer.selected.is_empty() {
            "typed"
        } else {
            "selected"
        },
        text: format!("USER (dialog answer): {question} -> {said}{note}"),
    }
}
