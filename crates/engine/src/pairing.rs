//! Pairing codes: learning which chat and account someone means, without their typing an id.
//!
//! Spending a code grants nothing. It only records who sent it, for whoever asked for the code.

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_channel::Message;
use askbridge_core::{PairingCode, Place};
use askbridge_store::{Batch, Key, Paired, PairingRecord, Record, StoreError, Version};

use crate::Engine;
use crate::inlet::Door;

impl Engine {
    /// Returns the code, which is not kept, and the hash by which it is known from now on.
    pub async fn begin_pairing(
        &self,
        lifetime: Duration,
    ) -> Result<(PairingCode, String), StoreError> {
        let code = PairingCode::draw(rand::random());
        let record = PairingRecord {
            hash: hash_of(&code),
            expires_at: self.now() + lifetime,
            paired: None,
        };
        let hash = record.hash.clone();
        let batch = Batch {
            records: vec![(Record::Pairing(record), None)],
            ..Batch::default()
        };
        self.commit(batch).await.map(|()| (code, hash))
    }

    pub async fn pairing(&self, hash: &str) -> Result<Option<PairingRecord>, StoreError> {
        Ok(self.load_pairing(hash).await?.map(|(record, _)| record))
    }

    async fn load_pairing(
        &self,
        hash: &str,
    ) -> Result<Option<(PairingRecord, Version)>, StoreError> {
        let stored = self.store.load(&Key::Pairing(hash.to_owned())).await?;
        Ok(stored.and_then(|stored| match stored.value {
            Record::Pairing(record) => Some((record, stored.version)),
            _ => None,
        }))
    }
}

impl Door {
    /// Spends the message's code in `batch`, if it is good, and says whether it was.
    pub async fn pair(
        &self,
        message: &Message,
        place: &Place,
        batch: &mut Batch,
    ) -> Result<bool, StoreError> {
        let found = match PairingCode::find(&message.text) {
            Some(code) => self.engine.load_pairing(&hash_of(&code)).await?,
            None => None,
        };
        let now = self.engine.now();
        let Some((mut record, version)) =
            found.filter(|(record, _)| record.paired.is_none() && now < record.expires_at)
        else {
            return Ok(false);
        };
        record.paired = Some(Paired {
            account: self.account(&message.from),
            name: message.from.name.clone(),
            place: place.clone(),
            direct: message.direct,
        });
        batch.records.push((Record::Pairing(record), Some(version)));
        Ok(true)
    }
}

fn hash_of(code: &PairingCode) -> String {
    sha256(code.as_str())
}
