//! Reading what a person sends to the answer and dismiss routes.

use askbridge_core::text::fold;
use askbridge_core::{Answer, Flaw, Question, limits};
use serde_json::Value;

use crate::Mistake;
use crate::fields::{At, Fields, Notes};

const EXAMPLE: &str = r#"{"answers": [{"id": "q1", "selected": ["Yes"]}]}"#;

/// One valid answer for each question, in the questions' order, or every mistake.
pub fn read_answers(body: &Value, questions: &[Question]) -> Result<Vec<Answer>, Vec<Mistake>> {
    let mut notes = Notes::default();
    let mut fields = body.as_object().map(|object| Fields::new(object, ""));
    let given = fields
        .as_mut()
        .and_then(|fields| fields.take(&["answers"], &mut notes));
    let Some(items) = given.and_then(|at| at.list(limits::QUESTIONS, &mut notes)) else {
        return Err(vec![Mistake::new(
            "/answers",
            format!("is needed, as in {EXAMPLE}"),
        )]);
    };
    if let Some(fields) = fields {
        refuse_unread(&fields, &mut notes);
    }
    let mut answers: Vec<Option<Answer>> = vec![None; questions.len()];
    for item in &items {
        if let Some((index, answer)) = read_one(item, questions, &mut notes)
            && answers[index].replace(answer).is_some()
        {
            notes.mistake(&item.pointer, "answers a question twice; remove one");
        }
    }
    for (question, _) in questions.iter().zip(&answers).filter(|(_, a)| a.is_none()) {
        notes.mistake(
            "/answers",
            format!("lacks an answer to {:?}; add one", question.id),
        );
    }
    notes.into_result(answers.into_iter().flatten().collect())
}

/// The optional `reason` of a dismissal.
pub fn read_reason(body: &Value) -> Result<Option<String>, Vec<Mistake>> {
    let mut notes = Notes::default();
    let reason = match body {
        Value::Object(object) => {
            Fields::new(object, "").text(&["reason"], limits::NOTES, &mut notes)
        }
        Value::Null => None,
        _ => {
            return Err(vec![Mistake::new(
                "",
                r#"the body must be like {"reason": "…"}"#,
            )]);
        }
    };
    notes.into_result(reason)
}

fn read_one(item: &At<'_>, questions: &[Question], notes: &mut Notes) -> Option<(usize, Answer)> {
    let Some(object) = item.value.as_object() else {
        return item.refuse(notes, &format!("must be an object, as in {EXAMPLE}"));
    };
    let mut fields = Fields::new(object, &item.pointer);
    let index = match fields.text(&["id"], limits::NAME, notes) {
        Some(id) => questions.iter().position(|question| question.id == id),
        None => (questions.len() == 1).then_some(0),
    };
    let Some(index) = index else {
        let ids: Vec<&str> = questions.iter().map(|q| q.id.as_str()).collect();
        notes.mistake(
            &format!("{}/id", item.pointer),
            format!("must be one of {ids:?}"),
        );
        return None;
    };
    let (question, mistakes) = (&questions[index], notes.mistakes.len());
    let mut answer = Answer {
        selected: Vec::new(),
        text: fields.text(&["text"], limits::FREE_TEXT, notes),
        notes: fields.text(&["notes", "note"], limits::NOTES, notes),
    };
    for label in selected_labels(&mut fields, notes) {
        if let Some(option) = find_option(&label, question, notes) {
            answer.select(option, true);
        }
    }
    // An answer as the ask shows it may be sent back.
    fields.take(&["question"], notes);
    refuse_unread(&fields, notes);
    if let (Err(flaw), true) = (question.check(&answer), notes.mistakes.len() == mistakes) {
        let (field, detail) = match flaw {
            Flaw::NoFreeText => ("/text", "is not allowed by this question; choose an option"),
            Flaw::OnlyOne => ("/selected", "must be one option, or empty beside `text`"),
            _ => ("", "is empty; give `selected` or `text`"),
        };
        notes.mistake(&format!("{}{field}", item.pointer), detail);
    }
    Some((index, answer))
}

fn selected_labels<'a>(fields: &mut Fields<'a>, notes: &mut Notes) -> Vec<At<'a>> {
    match fields.take(&["selected"], notes) {
        // A label may itself look like JSON.
        Some(label) if label.value.is_string() => vec![label],
        given => given
            .and_then(|at| at.list(limits::OPTIONS, notes))
            .unwrap_or_default(),
    }
}

fn find_option(label: &At<'_>, question: &Question, notes: &mut Notes) -> Option<usize> {
    let wanted = fold(&label.text(limits::NAME, notes)?);
    let labels: Vec<&str> = question.options.iter().map(|o| o.label.as_str()).collect();
    let found = labels.iter().position(|label| fold(label) == wanted);
    found.or_else(|| {
        if labels.is_empty() {
            label.refuse(notes, "this question has no options; give `text`")
        } else {
            label.refuse(notes, &format!("must be one of the labels {labels:?}"))
        }
    })
}

/// A misspelt `notes` may hold a condition, so nothing in an answer is ignored.
fn refuse_unread(fields: &Fields<'_>, notes: &mut Notes) {
    for pointer in fields.unread() {
        notes.mistake(
            &pointer,
            "is unknown; an answer has `id`, `selected`, `text` and `notes`",
        );
    }
}
