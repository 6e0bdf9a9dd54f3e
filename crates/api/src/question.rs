//! Reading questions.

use askbridge_core::text::{fold, is_blank};
use askbridge_core::{Question, limits};
use serde_json::Value;

use crate::fields::{At, Fields, Notes};
use crate::options::{self, labelled};

const TEXT: &[&str] = &["question", "text", "prompt"];
const OPTIONS: &[&str] = &["options", "choices"];
const ALLOW_OTHER: &[&str] = &["allow_other", "is_other", "allow_custom", "custom"];

/// The `questions` of a request, or the one question that its own fields make.
pub fn read_all(request: &mut Fields<'_>, notes: &mut Notes) -> Vec<Question> {
    if request.has(&["questions"]) {
        request.drop_empty(&["question", "options", "choices"], notes);
        if request.has(&["question"]) {
            request.drop_empty(&["questions"], notes);
        }
    }
    let Some(given) = request.take(&["questions"], notes) else {
        if !request.has(TEXT) && !request.has(&["header"]) && !request.has(OPTIONS) {
            notes.mistake(
                "/questions",
                "is missing; give `question`, or a list of `questions`",
            );
            return Vec::new();
        }
        return with_ids(vec![(read_fields(request, notes), String::new())], notes);
    };
    if request.has(&["question"]) || request.has(OPTIONS) {
        let detail = "cannot be given beside `question` or `options`; move those into the list";
        notes.mistake(&given.pointer, detail);
    }
    refuse_secret(request, notes);
    let pointer = given.pointer.clone();
    let items = given.list(limits::QUESTIONS, notes);
    if items.as_ref().is_some_and(Vec::is_empty) {
        notes.mistake(&pointer, "is empty; give at least one question");
    }
    let read = |item: At<'_>| Some((read_one(&item, notes)?, item.pointer));
    let questions = items.into_iter().flatten().filter_map(read).collect();
    with_ids(questions, notes)
}

fn with_ids(questions: Vec<(Question, String)>, notes: &mut Notes) -> Vec<Question> {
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
            notes.mistake(
                &format!("{pointer}/id"),
                "repeats an earlier id; make each one differ",
            );
        }
        named.push(question);
    }
    named
}

fn read_one(item: &At<'_>, notes: &mut Notes) -> Option<Question> {
    match &*item.value {
        Value::Object(object) => {
            let mut fields = Fields::new(object, &item.pointer);
            let question = read_fields(&mut fields, notes);
            fields.warn_of_unread(notes);
            Some(question)
        }
        Value::String(text) if !is_blank(text) => {
            notes.warn(&item.pointer, "read as a free-text question");
            Some(Question {
                id: String::new(),
                header: None,
                text: item.prose(limits::QUESTION, notes)?.trim().to_owned(),
                options: Vec::new(),
                multi_select: false,
                allow_other: true,
            })
        }
        _ => item.refuse(
            notes,
            r#"must be an object, such as {"question": "Ship today?"}"#,
        ),
    }
}

fn read_fields(fields: &mut Fields<'_>, notes: &mut Notes) -> Question {
    let here = fields.pointer.clone();
    let id = fields.text(&["id", "question_id"], limits::NAME, notes);
    let header = fields.prose(&["header"], limits::NAME, notes);
    let mistakes = notes.mistakes.len();
    let text = fields.prose(TEXT, limits::QUESTION, notes).or_else(|| {
        match header {
            _ if notes.mistakes.len() > mistakes => {}
            Some(_) => notes.warn(&format!("{here}/header"), "used as the question's text"),
            None => notes.mistake(&format!("{here}/question"), "is missing; say what to ask"),
        }
        header.clone()
    });
    refuse_secret(fields, notes);
    let kind = fields.read(&["type"], notes, kind);
    let multi_select = fields.flag(&["multi_select", "multiple"], notes);
    if kind == Some(Kind::Multiple) {
        let pointer = format!("{here}/type");
        match multi_select {
            Some(false) => notes.mistake(&pointer, "disagrees with `multi_select`; give only that"),
            _ => notes.warn(&pointer, "read as `multi_select`"),
        }
    }
    let allow_other = fields.flag(ALLOW_OTHER, notes).unwrap_or(true);
    let given = fields.take(OPTIONS, notes);
    let mistakes = notes.mistakes.len();
    let mut options = given.map_or_else(Vec::new, |at| options::read_all(at, allow_other, notes));
    if options.is_empty() && kind == Some(Kind::YesNo) {
        notes.warn(&format!("{here}/type"), "read as the options Yes and No");
        options = ["Yes", "No"].map(|label| labelled(label.to_owned())).into();
    }
    if options.is_empty() && notes.mistakes.len() == mistakes {
        if !allow_other {
            let detail = "leaves no way to answer; add options or allow free text";
            notes.mistake(&format!("{here}/allow_other"), detail);
        } else if multi_select == Some(true) {
            notes.warn(
                &format!("{here}/multi_select"),
                "ignored, as there are no options",
            );
        }
    }
    Question {
        id: id.unwrap_or_default(),
        header,
        text: text.unwrap_or_default().trim().to_owned(),
        multi_select: multi_select.unwrap_or(kind == Some(Kind::Multiple)) && !options.is_empty(),
        options,
        allow_other,
    }
}

fn refuse_secret(fields: &mut Fields<'_>, notes: &mut Notes) {
    let detail = "secrets cannot be asked for: answers are shown in chat";
    for at in fields.take_all(&["is_secret", "secret"], notes) {
        if at.flag(notes) == Some(true) {
            notes.mistake(&at.pointer, detail);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    YesNo,
    Multiple,
    /// Its options say all there is to say.
    Plain,
}

fn kind(at: &At<'_>, notes: &mut Notes) -> Option<Kind> {
    let mut name = fold(at.value.as_str().unwrap_or_default());
    name.retain(char::is_alphabetic);
    match name.as_str() {
        "yesno" | "boolean" | "confirm" => Some(Kind::YesNo),
        "multiselect" | "checkbox" | "checkboxes" => Some(Kind::Multiple),
        "choice" | "text" => Some(Kind::Plain),
        "password" | "secret" => at.refuse(notes, "secrets cannot be asked for in chat"),
        _ => {
            notes.warn(&at.pointer, "unknown type, ignored");
            None
        }
    }
}
