//! A client's own questions.

use askbridge_api::{AnswerView, AskView};
use serde_json::{Value, json};

use super::Decision;
use crate::Unsupported;

/// The answer to one question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answered {
    /// The chosen labels, and then any text.
    pub given: Vec<String>,
    /// The person's note, after a caution if they chose no option.
    pub notes: Option<String>,
}

pub fn request(questions: &Value) -> Result<Value, Unsupported> {
    let request = json!({"questions": questions});
    Unsupported::check(&request)?;
    Ok(request)
}

pub fn decide(questions: &Value, ask: &AskView) -> Option<Decision> {
    let answered = |answer: &AnswerView| Answered {
        given: answer.given().map(str::to_owned).collect(),
        notes: ask.annotation(answer),
    };
    (questions.as_array()?.len() == ask.answers.len())
        .then(|| Decision::Answers(ask.answers.iter().map(answered).collect()))
}
