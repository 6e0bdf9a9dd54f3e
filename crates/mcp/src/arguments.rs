//! The arguments that the tools read themselves. The rest are a body, which the bridge reads.

use std::time::Duration;

use askbridge_api::is_spelling_of;
use askbridge_core::{AskId, Code, limits, text};
use serde_json::{Map, Value};

use crate::bridge::{Reply, ToolError};
use crate::seen::Seen;

/// A tool call's arguments. A null or a blank string is taken as absent, since some models fill in
/// every field.
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    pub fn id(&mut self) -> Reply<Option<String>> {
        let Some(given) = self.take(&["id", "ask_id", "task_id"]) else {
            return Ok(None);
        };
        let name = given.as_str().unwrap_or_default().trim();
        if AskId::parse(name).is_some() || Code::parse(name).is_some() {
            Ok(Some(name.to_owned()))
        } else {
            mistake("/id: must be the `id` of an ask, which starts with ask_")
        }
    }

    pub fn wait(&mut self) -> Reply<Option<Duration>> {
        let seconds = self.number(
            &["wait_seconds", "wait"],
            "/wait_seconds: must be a number of seconds, 0 or more",
        )?;
        Ok(seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)))
    }

    pub fn seen(&mut self) -> Reply<Seen> {
        let count = self.number(
            &["comments_seen"],
            "/comments_seen: must be the number that the last result for this ask gave",
        )?;
        Ok(Seen(count.map(|count| count as usize)))
    }

    /// Reads a number that is 0 or more, which may be written as a string.
    fn number(&mut self, names: &[&str], mend: &str) -> Reply<Option<f64>> {
        let number = match self.take(names) {
            None => return Ok(None),
            Some(Value::String(text)) => text.trim().parse().ok(),
            Some(other) => other.as_f64(),
        };
        match number.filter(|number| *number >= 0.0) {
            None => mistake(mend),
            number => Ok(number),
        }
    }

    pub fn context(&mut self) -> Reply<Option<String>> {
        let context = match self.take(&["context"]) {
            None => return Ok(None),
            Some(Value::String(text)) => Some(text),
            Some(Value::Number(number)) => Some(number.to_string()),
            Some(_) => None,
        };
        match context.filter(|text| text.chars().count() <= limits::NAME) {
            None => mistake(
                "/context: must be the id of a run, up to 200 characters; put background in `details`",
            ),
            context => Ok(context),
        }
    }

    pub fn into_request(mut self, context: Option<&str>, source: Option<String>) -> Value {
        let source = self.take(&["source"]).or(source.map(Value::String));
        self.0
            .extend(context.map(|name| ("context".to_owned(), name.into())));
        self.0
            .extend(source.map(|source| ("source".to_owned(), source)));
        Value::Object(self.0)
    }

    /// Removes every spelling of a field, and returns the first value that is not null or blank.
    fn take(&mut self, names: &[&str]) -> Option<Value> {
        let is_named = |key: &&String| names.iter().any(|name| is_spelling_of(key, name));
        let keys: Vec<String> = self.0.keys().filter(is_named).cloned().collect();
        let values: Vec<Value> = keys.iter().filter_map(|key| self.0.remove(key)).collect();
        values
            .into_iter()
            .find(|v| !v.is_null() && !v.as_str().is_some_and(text::is_blank))
    }
}

pub fn mistake<T>(what: &str) -> Reply<T> {
    Err(ToolError::Mistake(what.to_owned()))
}
