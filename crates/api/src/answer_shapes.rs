//! Answers as other tools send them, rewritten into our own shape and then read by its rules.

use askbridge_core::text::fold;
use askbridge_core::{Question, limits};
use serde_json::{Map, Value, json};

use crate::fields::escaped;
use crate::{GivenAnswer, Mistake, read_answers};

/// One item of `answers` in our shape, and where it was in the body.
struct Rewritten {
    item: Value,
    pointer: String,
    /// Whether the item was a bare list of strings, which has no fields for a mistake to point at.
    was_list: bool,
}

/// Whether the body is Agent Zero's `{cancelled: true}`, which declines whatever else it holds.
pub fn is_dismissal(body: &Value) -> bool {
    body["cancelled"] == true
}

/// Like [`read_answers`], but also accepts the shapes of Agent Zero, OpenHands and OpenClaw.
pub fn read_any_answers(
    body: &Value,
    questions: &[Question],
) -> Result<Vec<GivenAnswer>, Vec<Mistake>> {
    let mut ours = body.clone();
    let Some(fields) = ours.as_object_mut() else {
        return read_answers(body, questions);
    };
    match fields.remove("cancelled") {
        None | Some(Value::Null | Value::Bool(false)) => {}
        Some(_) => return Err(vec![Mistake::new("/cancelled", "must be true or false")]),
    }
    let items = match &body["answers"] {
        Value::Array(items) if items.len() <= limits::QUESTIONS => by_position(items, questions)?,
        Value::Object(map) if is_by_id(map, questions) => by_id(map, questions)?,
        _ => return read_answers(&ours, questions),
    };
    let rewritten = items.iter().map(|rewritten| rewritten.item.clone());
    fields.insert("answers".to_owned(), rewritten.collect());
    read_answers(&ours, questions).map_err(|mistakes| {
        let restore = |mistake: Mistake| Mistake {
            pointer: original_pointer(&mistake.pointer, &items, body).unwrap_or(mistake.pointer),
            ..mistake
        };
        mistakes.into_iter().map(restore).collect()
    })
}

fn by_position(items: &[Value], questions: &[Question]) -> Result<Vec<Rewritten>, Vec<Mistake>> {
    let rewrite = |(index, given): (usize, &Value)| {
        let pointer = format!("/answers/{index}");
        let item = match (given, questions.get(index)) {
            (Value::Array(strings), Some(question)) => from_strings(strings, question),
            (Value::Array(_), None) => {
                let detail = "has no question; give one list for each, in their order";
                return Err(Mistake::new(pointer, detail));
            }
            (Value::Object(fields), _) => from_agent_zero(fields.clone(), &pointer, questions)?,
            _ => given.clone(),
        };
        Ok(Rewritten {
            item,
            pointer,
            was_list: given.is_array(),
        })
    };
    all_or_mistakes(items.iter().enumerate().map(rewrite))
}

/// Whether `map` holds answers by question id. If not, it is a single answer in our shape that was
/// not put in a list.
fn is_by_id(map: &Map<String, Value>, questions: &[Question]) -> bool {
    let is_id = |key: &String| questions.iter().any(|question| question.id == *key);
    map.iter().all(|(key, value)| {
        (value.is_array() || value.is_object()) && (key != "selected" || is_id(key))
    })
}

fn by_id(map: &Map<String, Value>, questions: &[Question]) -> Result<Vec<Rewritten>, Vec<Mistake>> {
    let (map, base) = match only_answers(map).and_then(Value::as_object) {
        Some(inner) => (inner, "/answers/answers"),
        None => (map, "/answers"),
    };
    let rewrite = |(id, given): (&String, &Value)| {
        let Some(question) = questions.iter().find(|question| question.id == *id) else {
            let ids: Vec<&str> = questions.iter().map(|q| q.id.as_str()).collect();
            let detail = format!("has a key that is none of the question ids {ids:?}");
            return Err(Mistake::new(base, detail));
        };
        let pointer = format!("{base}/{}", escaped(id));
        let list = given.as_object().and_then(only_answers).unwrap_or(given);
        let strings = list
            .as_array()
            .ok_or_else(|| Mistake::new(&pointer, r#"must be a list, such as ["Yes"]"#))?;
        Ok(Rewritten {
            item: from_strings(strings, question),
            pointer,
            was_list: true,
        })
    };
    // One key more than the most questions is enough to find a stray key.
    all_or_mistakes(map.iter().take(limits::QUESTIONS + 1).map(rewrite))
}

fn only_answers(map: &Map<String, Value>) -> Option<&Value> {
    map.get("answers").filter(|_| map.len() == 1)
}

/// Turns a list of strings into an answer. The first string that is not a label is free text, and
/// any further one is refused as an unknown label.
fn from_strings(strings: &[Value], question: &Question) -> Value {
    let is_free_text = |given: &Value| {
        let folded = given.as_str().map(fold);
        folded.is_some_and(|text| question.options.iter().all(|o| fold(&o.label) != text))
    };
    let mut selected = strings.to_vec();
    let free = strings
        .iter()
        .position(is_free_text)
        .filter(|_| question.allow_other);
    let text = free.map(|index| selected.remove(index));
    json!({"id": question.id, "selected": selected, "text": text})
}

fn from_agent_zero(
    mut fields: Map<String, Value>,
    pointer: &str,
    questions: &[Question],
) -> Result<Value, Mistake> {
    let mut rename = |theirs: &str, ours: &str, convert: &dyn Fn(Value) -> Option<Value>| {
        let refuse = |detail: String| Err(Mistake::new(format!("{pointer}/{theirs}"), detail));
        let Some(given) = fields.remove(theirs).filter(|given| !given.is_null()) else {
            return Ok(());
        };
        let Some(value) = convert(given) else {
            return refuse(format!("must be from 0 to {}", questions.len() - 1));
        };
        match fields.insert(ours.to_owned(), value.clone()) {
            Some(other) if other != value && !other.is_null() => {
                refuse(format!("disagrees with `{ours}`; give only one"))
            }
            _ => Ok(()),
        }
    };
    rename("question_index", "id", &|index| {
        let question = questions.get(usize::try_from(index.as_u64()?).ok()?)?;
        Some(question.id.as_str().into())
    })?;
    rename("other_text", "text", &Some)?;
    Ok(fields.into())
}

fn original_pointer(pointer: &str, items: &[Rewritten], body: &Value) -> Option<String> {
    let mut parts = pointer.strip_prefix("/answers/")?.splitn(2, '/');
    let item = items.get(parts.next()?.parse::<usize>().ok()?)?;
    if item.was_list {
        return Some(item.pointer.clone());
    }
    let theirs = format!("{}/other_text", item.pointer);
    (parts.next()? == "text" && body.pointer(&theirs).is_some()).then_some(theirs)
}

fn all_or_mistakes(
    items: impl Iterator<Item = Result<Rewritten, Mistake>>,
) -> Result<Vec<Rewritten>, Vec<Mistake>> {
    let mut mistakes = Vec::new();
    let items = items.filter_map(|item| item.map_err(|mistake| mistakes.push(mistake)).ok());
    let items = items.collect();
    mistakes.is_empty().then_some(items).ok_or(mistakes)
}
