//! Reading what a person sends to the answer and dismiss routes.

use askbridge_core::text::fold;
use askbridge_core::{Answer, Flaw, Language, NewAttachment, Question, limits, show_value};
use serde_json::Value;

use crate::fields::{Fields, Findings, Located};
use crate::{Mistake, attachments, values};

const EXAMPLE: &str = r#"{"answers": [{"id": "q1", "selected": ["Yes"]}]}"#;

/// An answer, and the files that are to go with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GivenAnswer {
    pub answer: Answer,
    pub files: Vec<NewAttachment>,
}

/// Returns one valid answer for each question, in the questions' order, or else every mistake.
pub fn read_answers(
    body: &Value,
    questions: &[Question],
) -> Result<Vec<GivenAnswer>, Vec<Mistake>> {
    let mut findings = Findings::default();
    let mut fields = body.as_object().map(|object| Fields::new(object, ""));
    let given = fields
        .as_mut()
        .and_then(|fields| fields.take(&["answers"], &mut findings));
    let Some(items) = given.and_then(|at| at.list(limits::QUESTIONS, &mut findings)) else {
        return Err(vec![Mistake::new(
            "/answers",
            format!("is needed, as in {EXAMPLE}"),
        )]);
    };
    if let Some(fields) = fields {
        refuse_unread(&fields, &mut findings);
    }
    let mut answers: Vec<Option<GivenAnswer>> = vec![None; questions.len()];
    for item in &items {
        if let Some((index, answer)) = read_one(item, questions, &mut findings)
            && answers[index].replace(answer).is_some()
        {
            findings.mistake(&item.pointer, "answers a question twice; remove one");
        }
    }
    for (question, _) in questions.iter().zip(&answers).filter(|(_, a)| a.is_none()) {
        findings.mistake(
            "/answers",
            format!("lacks an answer to {:?}; add one", question.id),
        );
    }
    findings.into_result(answers.into_iter().flatten().collect())
}

/// Reads the optional `reason` of a dismissal.
pub fn read_reason(body: &Value) -> Result<Option<String>, Vec<Mistake>> {
    let mut findings = Findings::default();
    let reason = match body {
        Value::Object(object) => {
            Fields::new(object, "").text(&["reason"], limits::NOTES, &mut findings)
        }
        Value::Null => None,
        _ => {
            return Err(vec![Mistake::new(
                "",
                r#"the body must be like {"reason": "…"}"#,
            )]);
        }
    };
    findings.into_result(reason)
}

fn read_one(
    item: &Located<'_>,
    questions: &[Question],
    findings: &mut Findings,
) -> Option<(usize, GivenAnswer)> {
    let Some(object) = item.value.as_object() else {
        return item.refuse(findings, &format!("must be an object, as in {EXAMPLE}"));
    };
    let mut fields = Fields::new(object, &item.pointer);
    let index = match fields.text(&["id"], limits::NAME, findings) {
        Some(id) => questions.iter().position(|question| question.id == id),
        None => (questions.len() == 1).then_some(0),
    };
    let Some(index) = index else {
        let ids: Vec<&str> = questions.iter().map(|q| q.id.as_str()).collect();
        findings.mistake(
            &format!("{}/id", item.pointer),
            format!("must be one of {ids:?}"),
        );
        return None;
    };
    let (question, mistakes) = (&questions[index], findings.mistakes.len());
    let mut answer = Answer {
        text: fields.text(&["text"], limits::FREE_TEXT, findings),
        notes: fields.text(&["notes", "note"], limits::NOTES, findings),
        ..Answer::default()
    };
    let files = attachments::read_all(&mut fields, findings);
    read_acceptance(&mut fields, question, &mut answer, findings);
    read_value(&mut fields, question, &mut answer, findings);
    for label in selected_labels(&mut fields, findings) {
        if let Some(option) = find_option(&label, question, findings) {
            answer.select(option, true);
        }
    }
    // These are accepted, so that an answer can be sent back in the shape that the ask shows.
    fields.take_all(&["question", "edited"], findings);
    refuse_unread(&fields, findings);
    match question.complete(answer.clone(), Language::English) {
        Ok(completed) => answer = completed,
        Err(Flaw::Empty) if !files.is_empty() && question.takes_files_alone() => {}
        Err(flaw) if findings.mistakes.len() == mistakes => {
            let (field, detail) = mend(question, flaw);
            findings.mistake(&format!("{}{field}", item.pointer), detail);
        }
        Err(_) => {}
    }
    Some((index, GivenAnswer { answer, files }))
}

/// The field that has the flaw, and how to mend it.
fn mend(question: &Question, flaw: Flaw) -> (&'static str, String) {
    let (field, detail) = match flaw {
        Flaw::NotAValue | Flaw::AmbiguousValue | Flaw::OutOfRange
            if let Some(rule) = &question.value =>
        {
            return ("/value", values::mend(rule, flaw));
        }
        Flaw::NoFreeText => ("/text", "is not allowed by this question; choose an option"),
        Flaw::OnlyOne => ("/selected", "must be one option, or empty beside `text`"),
        Flaw::NoNote(_) => (
            "/notes",
            "is not allowed with this option, because the agent would not get it; \
             remove the note, or choose another option",
        ),
        _ => ("", "is empty; give `selected` or `text`"),
    };
    (field, detail.to_owned())
}

fn read_acceptance(
    fields: &mut Fields<'_>,
    question: &Question,
    answer: &mut Answer,
    findings: &mut Findings,
) {
    if fields.flag(&["accept"], findings) != Some(true) {
        return;
    }
    let pointer = format!("{}/accept", fields.pointer);
    match &question.proposal {
        None => findings.mistake(&pointer, "needs a question with a `proposal`"),
        Some(_) if answer.text.is_some() => {
            findings.mistake(&pointer, "cannot go with `text`; give only one")
        }
        proposal => answer.text.clone_from(proposal),
    }
}

fn read_value(
    fields: &mut Fields<'_>,
    question: &Question,
    answer: &mut Answer,
    findings: &mut Findings,
) {
    let Some(at) = fields.take(&["value"], findings) else {
        return;
    };
    let Some(rule) = &question.value else {
        return findings.mistake(&at.pointer, "needs a question with a `type`; give `text`");
    };
    let typed = answer
        .text
        .as_deref()
        .map(|text| rule.kind.read(text, Language::English));
    match rule.kind.take(&at.value) {
        Err(flaw) => findings.mistake(&at.pointer, values::mend(rule, flaw)),
        Ok(value) if typed.is_some_and(|typed| typed.as_ref() != Ok(&value)) => {
            findings.mistake(&at.pointer, "disagrees with `text`; give only one");
        }
        Ok(value) => {
            answer.text.get_or_insert_with(|| show_value(&value));
            answer.value = Some(value);
        }
    }
}

fn selected_labels<'a>(fields: &mut Fields<'a>, findings: &mut Findings) -> Vec<Located<'a>> {
    match fields.take(&["selected"], findings) {
        // A lone string is one label and is not parsed, because a label may itself look like JSON.
        Some(label) if label.value.is_string() => vec![label],
        given => given
            .and_then(|at| at.list(limits::OPTIONS, findings))
            .unwrap_or_default(),
    }
}

fn find_option(label: &Located<'_>, question: &Question, findings: &mut Findings) -> Option<usize> {
    let wanted = fold(&label.text(limits::NAME, findings)?);
    let labels: Vec<&str> = question.options.iter().map(|o| o.label.as_str()).collect();
    let found = labels.iter().position(|label| fold(label) == wanted);
    found.or_else(|| {
        if labels.is_empty() {
            label.refuse(findings, "this question has no options; give `text`")
        } else {
            label.refuse(findings, &format!("must be one of the labels {labels:?}"))
        }
    })
}

/// Reports every unknown key as a mistake, because a misspelt `notes` may hold a condition.
fn refuse_unread(fields: &Fields<'_>, findings: &mut Findings) {
    for pointer in fields.unread() {
        findings.mistake(
            &pointer,
            "is unknown; an answer has `id`, `selected`, `text`, `notes`, `value`, `accept` and `attachments`",
        );
    }
}
