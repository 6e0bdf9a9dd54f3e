//! Turns Claude Code's `AskUserQuestion` call into an ask, and the answers into that tool's input.

use askbridge_api::AskView;
use serde_json::{Map, Value, json};

use super::Decision;
use crate::Unsupported;

pub fn request(input: &Value) -> Result<Value, Unsupported> {
    let request = json!({"questions": input["questions"]});
    Unsupported::check(&request)?;
    let mut texts = texts(input).ok_or(Unsupported::because("a question has no `question`"))?;
    texts.sort_unstable();
    if texts.windows(2).any(|pair| pair[0] == pair[1]) {
        Err(Unsupported::because("two questions have the same text"))
    } else {
        Ok(request)
    }
}

pub fn decide(input: &Value, ask: &AskView) -> Option<Decision> {
    let texts = texts(input).filter(|texts| texts.len() == ask.answers.len())?;
    let (mut answers, mut annotations) = (Map::new(), Map::new());
    // The keys are Claude Code's own texts, since the ask's may be trimmed or masked.
    for (text, answer) in texts.into_iter().zip(&ask.answers) {
        let given: Vec<&str> = answer.given().collect();
        answers.insert(text.to_owned(), given.join(", ").into());
        if let Some(notes) = ask.annotation(answer) {
            annotations.insert(text.to_owned(), json!({"notes": notes}));
        }
    }
    let mut input = input.clone();
    input["answers"] = answers.into();
    input["annotations"] = annotations.into();
    Some(Decision::Allow(Some(input)))
}

fn texts(input: &Value) -> Option<Vec<&str>> {
    let questions = input["questions"].as_array()?.iter();
    questions.map(|each| each["question"].as_str()).collect()
}
