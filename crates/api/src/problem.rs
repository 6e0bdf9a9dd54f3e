//! Errors on the wire: RFC 9457 problems.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::AskView;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// Stable, for programs to match on.
    pub code: String,
    pub title: String,
    pub status: u16,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Mistake>,
    /// The ask, when it has already settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ask: Option<Box<AskView>>,
}

/// One thing wrong with the input, and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mistake {
    /// A JSON pointer into the body, or `/NAME` for a parameter or header.
    pub pointer: String,
    pub detail: String,
}

impl Mistake {
    pub fn new(pointer: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            detail: detail.into(),
        }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pointer.as_str() {
            "" => f.write_str(&self.detail),
            pointer => write!(f, "{pointer}: {}", self.detail),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = &self.errors[..]
            && only.detail == self.detail
        {
            return only.fmt(f);
        }
        f.write_str(&self.detail)?;
        self.errors
            .iter()
            .try_for_each(|mistake| write!(f, "\n  {mistake}"))
    }
}

impl std::error::Error for Problem {}

#[test]
fn a_problem_about_one_field_is_said_once() {
    let problem = serde_json::json!({"code": "c", "title": "t", "status": 422, "detail": "is taken",
        "errors": [{"pointer": "/binding", "detail": "is taken"}]});
    let problem: Problem = serde_json::from_value(problem).unwrap();
    assert_eq!(problem.to_string(), "/binding: is taken");
}
