//! The keys that sign receipts. They are read from the store for each use, so a rotation holds on
//! every node at once.

use std::sync::{Arc, Mutex};

use askbridge_api::receipt::{Jwk, Jwks, Signer};
use askbridge_core::Ask;
use askbridge_store::{Batch, Key, Record, SigningKey, Store, StoreError, Version};

use super::until_committed;
use crate::support::{Clock, lock};

pub struct Keys {
    store: Arc<dyn Store>,
    clock: Clock,
    /// Making a signer is slow, so the last one is kept for as long as the store names its key.
    last_signer: Mutex<Option<Arc<Signer>>>,
}

impl Keys {
    pub(crate) fn new(store: Arc<dyn Store>, clock: Clock) -> Self {
        Self {
            store,
            clock,
            last_signer: Mutex::default(),
        }
    }

    pub async fn public(&self) -> Result<Jwks, StoreError> {
        Ok(published(&self.keys().await?))
    }

    /// Makes a new key, and forgets the secret half of the old one. Its public half stays published.
    pub async fn rotate(&self) -> Result<Jwks, StoreError> {
        let rotated = until_committed(|| async {
            let (keys, version) = self.load_keys().await?;
            self.add_key(keys, version).await
        });
        Ok(published(&rotated.await?))
    }

    /// Gives an ask that has just been answered its receipt, to be committed with the answer.
    pub(super) async fn sign(&self, ask: &mut Ask) -> Result<(), StoreError> {
        let signer = self.keys().await?.last().and_then(|key| self.signer(key));
        let receipt = signer.and_then(|signer| signer.sign(ask));
        if let Some(outcome) = &mut ask.outcome {
            outcome.receipt = receipt;
        }
        Ok(())
    }

    fn signer(&self, key: &SigningKey) -> Option<Arc<Signer>> {
        let mut last = lock(&self.last_signer);
        if last.as_ref().is_none_or(|s| s.public_key() != key.public) {
            *last = key.secret.map(|secret| Arc::new(Signer::new(&secret)));
        }
        last.clone()
    }

    /// Every key, oldest first. The first key is made when one is first needed.
    async fn keys(&self) -> Result<Vec<SigningKey>, StoreError> {
        until_committed(|| async {
            match self.load_keys().await? {
                (keys, version) if keys.is_empty() => self.add_key(keys, version).await,
                (keys, _) => Ok(keys),
            }
        })
        .await
    }

    async fn load_keys(&self) -> Result<(Vec<SigningKey>, Option<Version>), StoreError> {
        let stored = self.store.load(&Key::Keys).await?;
        let version = stored.as_ref().map(|stored| stored.version);
        Ok(match stored.map(|stored| stored.value) {
            Some(Record::Keys(keys)) => (keys, version),
            _ => (Vec::new(), version),
        })
    }

    async fn add_key(
        &self,
        mut keys: Vec<SigningKey>,
        version: Option<Version>,
    ) -> Result<Vec<SigningKey>, StoreError> {
        keys.iter_mut().for_each(|key| key.secret = None);
        let secret = rand::random();
        keys.push(SigningKey {
            public: Signer::new(&secret).public_key(),
            secret: Some(secret),
            created_at: (self.clock)(),
        });
        let batch = Batch {
            records: vec![(Record::Keys(keys.clone()), version)],
            ..Batch::default()
        };
        *lock(&self.last_signer) = None;
        self.store.commit(batch).await.map(|()| keys)
    }
}

fn published(keys: &[SigningKey]) -> Jwks {
    let keys = keys.iter().rev().map(|key| Jwk::new(&key.public));
    Jwks {
        keys: keys.collect(),
    }
}
