//! Encodes and decodes records as JSON. The errors never quote a record.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::StoreError;

pub fn encode(value: &impl Serialize) -> Result<String, StoreError> {
    serde_json::to_string(value)
        .map_err(|_| StoreError::Unavailable("a record cannot be encoded".to_owned()))
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(bytes).map_err(|error| {
        StoreError::Unavailable(format!("a record is damaged at byte {}", error.column()))
    })
}
