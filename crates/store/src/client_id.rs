//! How format 1 stored a client id. No other module needs to know.
//!
//! The id went behind a mark, and that text took the place of the ask's fingerprint and of its
//! idempotency key. No header can carry the mark's control character and no digest has one, so a
//! real key or fingerprint never looks like it.

use askbridge_core::Ask;
use serde::{Deserialize, Deserializer};

const MARK: &str = "\u{1}id:";

/// The text that stands for a client id in its alias. Aliases are kept only as digests, so those of
/// format 1 cannot be renamed.
pub fn marked(id: &str) -> String {
    format!("{MARK}{id}")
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
