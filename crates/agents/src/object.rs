//! A JSON object that keeps the order of its keys and the exact text of its values.

use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

#[derive(Clone, Debug, Default)]
pub struct Object(Vec<(String, Box<RawValue>)>);

impl Object {
    pub fn parse(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok()
    }

    /// Reads the value under `key`. Returns `None` if it is absent, null, or of another type.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let (_, raw) = self.0.iter().rfind(|(name, _)| name == key)?;
        serde_json::from_str::<Option<T>>(raw.get()).ok()?
    }

    pub fn object(&self, key: &str) -> Option<Self> {
        self.get(key)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sets `key` to `value`, keeping its position. A null value removes the key.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        let place = self.keys().position(|name| name == key);
        self.0.retain(|(name, _)| name != key);
        if let Some(raw) = to_raw_value(&value).ok().filter(|raw| raw.get() != "null") {
            self.0
                .insert(place.unwrap_or(self.0.len()), (key.to_owned(), raw));
        }
        self
    }

    pub fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).unwrap_or_default();
        line.push(b'\n');
        line
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, raw)| (name, raw)))
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
