//! What the holds must still know after a crash, as the connection's stored note.

use askbridge_channel::{Inlet, NotRecorded};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

pub struct Note<'a> {
    inlet: &'a dyn Inlet,
    /// The lock keeps an older note from being stored over a newer one.
    parts: Mutex<Map<String, Value>>,
}

impl<'a> Note<'a> {
    pub async fn recall(inlet: &'a dyn Inlet) -> Result<Self, NotRecorded> {
        let note = inlet.recall().await?;
        let parts = note.and_then(|note| serde_json::from_str(&note).ok());
        Ok(Self {
            inlet,
            parts: Mutex::new(parts.unwrap_or_default()),
        })
    }

    pub fn part<T: DeserializeOwned + Default>(&mut self, name: &str) -> T {
        let part = self.parts.get_mut().get(name);
        let part = part.and_then(|part| T::deserialize(part).ok());
        part.unwrap_or_default()
    }

    /// Stores the note with one part renewed. `latest` is called once it is this part's turn.
    pub async fn store(
        &self,
        name: &str,
        latest: impl FnOnce() -> Value,
    ) -> Result<(), NotRecorded> {
        let mut parts = self.parts.lock().await;
        parts.insert(name.to_owned(), latest());
        self.inlet.remember(json!(*parts).to_string()).await
    }
}
