//! How format 1 stores a client id. No other module needs to know.
//!
//! The id goes behind a mark, and that text takes the place of the ask's fingerprint and of its
//! idempotency key. No header can carry the mark's control character and no digest has one, so a
//! real key or fingerprint never looks like it.
//!
//! Asks are also written this way, because releases with the same format share a database, and an
//! older node would drop a field that it does not know.

use askbridge_core::Ask;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MARK: &str = "\u{1}id:";

/// The text that stands for a client id, as a fingerprint and as an idempotency key.
pub fn marked(id: &str) -> String {
    format!("{MARK}{id}")
}

/// Writes an ask with its client id in place of its fingerprint. An ask that has both keeps both.
pub fn serialize<S: Serializer>(ask: &Ask, serializer: S) -> Result<S::Ok, S::Error> {
    let (Some(id), None) = (&ask.client_id, &ask.fingerprint) else {
        return ask.serialize(serializer);
    };
    let stored = Ask {
        fingerprint: Some(marked(id)),
        client_id: None,
        ..ask.clone()
    };
    stored.serialize(serializer)
}

/// Reads an ask, and moves a client id from its fingerprint to its own field.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<Ask>, D::Error> {
    let mut ask = Box::<Ask>::deserialize(deserializer)?;
    if let Some(id) = ask
        .fingerprint
        .as_deref()
        .and_then(|text| text.strip_prefix(MARK))
    {
        ask.client_id = Some(id.to_owned());
        ask.fingerprint = None;
    }
    Ok(ask)
}
