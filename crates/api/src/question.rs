//! Reading questions.

use askbridge_core::text::{fold, is_blank};
use askbridge_core::{Question, ValueType, limits};
use serde_json::Value;

use crate::fields::{Fields, Findings, Located};
use crate::options::{self, labelled};
use crate::{guards, values};

const TEXT: &[&str] = &["question", "text", "prompt"];
const OPTIONS: &[&str] = &["options", "choices"];
const ALLOW_OTHER: &[&str] = &["allow_other", "is_other", "allow_custom", "custom"];

/// Reads a request's `questions`, or the single question that its top-level fields describe.
pub fn read_all(request: &mut Fields<'_>, findings: &mut Findings) -> Vec<Question> {
    if request.has(&["questions"]) {
        request.drop_empty(&["question", "options", "choices"], findings);
        if request.has(&["question"]) {
            request.drop_empty(&["questions"], findings);
        }
    }
    let Some(given) = request.take(&["questions"], findings) else {
        if !request.has(TEXT) && !request.has(&["header"]) && !request.has(OPTIONS) {
            findings.mistake(
                "/questions",
                "is missing; give `question`, or a list of `questions`",
            );
            return Vec::new();
        }
        return with_ids(
            vec![(read_fields(request, findings), String::new())],
            findings,
        );
    };
    if request.has(&["question"]) || request.has(OPTIONS) {
        let detail = "cannot be given beside `question` or `options`; move those into the list";
        findings.mistake(&given.pointer, detail);
    }
    refuse_secret(request, findings);
    let pointer = given.pointer.clone();
    let items = given.list(limits::QUESTIONS, findings);
    if items.as_ref().is_some_and(Vec::is_empty) {
        findings.mistake(&pointer, "is empty; give at least one question");
    }
    let read = |item: Located<'_>| Some((read_one(&item, findings)?, item.pointer));
    let questions = items.into_iter().flatten().filter_map(read).collect();
    with_ids(questions, findings)
}

fn with_ids(questions: Vec<(Question, String)>, findings: &mut Findings) -> Vec<Question> {
    let given: Vec<String> = questions.iter().map(|(q, _)| q.id.clone()).collect();
    let mut named: Vec<Question> = Vec::new();
    for (mut question, pointer) in questions {
        let is_taken = |id: &String| named.iter().any(|earlier| earlier.id == *id);
        if question.id.is_empty() {
            let mut ids = (named.len() + 1..).map(|number| format!("q{number}"));
            question.id = ids
                .find(|id| !given.contains(id) && !is_taken(id))
                .unwrap_or_default();
        } else if is_taken(&question.id) {
            findings.mistake(
                &format!("{pointer}/id"),
                "repeats an earlier id; make each one differ",
            );
        }
        named.push(question);
    }
    named
}

fn read_one(item: &Located<'_>, findings: &mut Findings) -> Option<Question> {
    match &*item.value {
        Value::Object(object) => {
            let mut fields = Fields::new(object, &item.pointer);
            let question = read_fields(&mut fields, findings);
            fields.refuse_near_misses(guards::IN_QUESTION, findings);
            fields.warn_of_unread(findings);
            Some(question)
        }
        Value::String(text) if !is_blank(text) => {
            findings.warn(&item.pointer, "read as a free-text question");
            Some(Question {
                text: item
                    .masked_text(limits::QUESTION, findings)?
                    .trim()
                    .to_owned(),
                allow_other: true,
                ..Question::default()
            })
        }
        _ => item.refuse(
            findings,
            r#"must be an object, such as {"question": "Ship today?"}"#,
        ),
    }
}

fn read_fields(fields: &mut Fields<'_>, findings: &mut Findings) -> Question {
    let here = fields.pointer.clone();
    let id = fields.text(&["id", "question_id"], limits::NAME, findings);
    let header = fields.masked_text(&["header"], limits::NAME, findings);
    let mistakes = findings.mistakes.len();
    // Beside a question's text, a `title` is no second spelling of it.
    let names: &[&str] = if fields.has(TEXT) {
        TEXT
    } else {
        &["question", "title"]
    };
    let text = fields
        .masked_text(names, limits::QUESTION, findings)
        .or_else(|| {
            match header {
                _ if findings.mistakes.len() > mistakes => {}
                Some(_) => findings.warn(&format!("{here}/header"), "used as the question's text"),
                None => {
                    findings.mistake(&format!("{here}/question"), "is missing; say what to ask")
                }
            }
            header.clone()
        });
    refuse_secret(fields, findings);
    let kind = fields.read(&["type"], findings, kind);
    let multi_select = fields.flag(&["multi_select", "multiple"], findings);
    if kind == Some(Kind::Multiple) {
        let pointer = format!("{here}/type");
        match multi_select {
            Some(false) => {
                findings.mistake(&pointer, "disagrees with `multi_select`; give only that")
            }
            _ => findings.warn(&pointer, "read as `multi_select`"),
        }
    }
    let allow_other = fields.flag(ALLOW_OTHER, findings).unwrap_or(true);
    let given = fields.take(OPTIONS, findings);
    let mistakes = findings.mistakes.len();
    let mut options =
        given.map_or_else(Vec::new, |at| options::read_all(at, allow_other, findings));
    if options.is_empty() && kind == Some(Kind::YesNo) {
        findings.warn(&format!("{here}/type"), "read as the options Yes and No");
        options = ["Yes", "No"].map(|label| labelled(label.to_owned())).into();
    }
    if options.is_empty() && findings.mistakes.len() == mistakes {
        if !allow_other {
            let detail = "leaves no way to answer; add options or allow free text";
            findings.mistake(&format!("{here}/allow_other"), detail);
        } else if multi_select == Some(true) {
            findings.warn(
                &format!("{here}/multi_select"),
                "ignored, as there are no options",
            );
        }
    }
    let mut question = Question {
        id: id.unwrap_or_default(),
        header,
        text: text.unwrap_or_default().trim().to_owned(),
        multi_select: multi_select.unwrap_or(kind == Some(Kind::Multiple)) && !options.is_empty(),
        options,
        allow_other,
        ..Question::default()
    };
    let value_type = match kind {
        Some(Kind::Value(value_type)) => Some(value_type),
        _ => None,
    };
    values::read(&mut question, value_type, fields, findings);
    question
}

fn refuse_secret(fields: &mut Fields<'_>, findings: &mut Findings) {
    let detail = "secrets cannot be asked for: answers are shown in chat";
    for at in fields.take_all(&["is_secret", "secret"], findings) {
        if at.flag(findings) == Some(true) {
            findings.mistake(&at.pointer, detail);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    YesNo,
    Multiple,
    Value(ValueType),
    /// The type adds nothing to what the options say.
    Plain,
}

fn kind(at: &Located<'_>, findings: &mut Findings) -> Option<Kind> {
    let mut name = fold(at.value.as_str().unwrap_or_default());
    name.retain(char::is_alphabetic);
    match name.as_str() {
        "yesno" | "boolean" | "confirm" => Some(Kind::YesNo),
        "multiselect" | "checkbox" | "checkboxes" => Some(Kind::Multiple),
        "number" => Some(Kind::Value(ValueType::Number)),
        "integer" | "int" => Some(Kind::Value(ValueType::Integer)),
        "date" => Some(Kind::Value(ValueType::Date)),
        "choice" | "text" => Some(Kind::Plain),
        "password" | "secret" => at.refuse(findings, "secrets cannot be asked for in chat"),
        _ => {
            findings.warn(&at.pointer, "unknown type, ignored");
            None
        }
    }
}
