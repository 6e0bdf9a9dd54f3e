//! What an agent that also asks in a terminal tells the bridge, and learns from it.

use askbridge_core::Effect;
use askbridge_core::text::excerpt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Mistake;
use crate::conversation::read_strictly;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Away {
    /// While this is true, cards are not delayed.
    pub away: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct NewEffect {
    pub effect: Effect,
}

pub fn read_away(body: &Value) -> Result<Away, Vec<Mistake>> {
    read_field(body, "away", r#"{"away": true}"#).map(|away| Away { away })
}

pub fn read_effect(body: &Value) -> Result<Effect, Vec<Mistake>> {
    read_field(body, "effect", r#"{"effect": "applied"}"#)
}

/// Reads a body that has this one field.
fn read_field<T: serde::de::DeserializeOwned>(
    body: &Value,
    name: &'static str,
    example: &str,
) -> Result<T, Vec<Mistake>> {
    let value = read_strictly(body, example, |fields, findings| {
        fields
            .take(&[name], findings)
            .map(|at| Value::clone(&at.value))
    })?;
    let wrong = |detail| vec![Mistake::new(format!("/{name}"), detail)];
    let value = value.ok_or_else(|| wrong(format!("is missing; the body is like {example}")))?;
    serde_json::from_value(value)
        .map_err(|error| wrong(format!("is wrong: {}", excerpt(&error.to_string(), 300))))
}
