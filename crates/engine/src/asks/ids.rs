//! Drawing ids and codes for new asks. The generator is seeded, so it must never make a secret.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

use askbridge_core::{AskId, Code, Timestamp};
use askbridge_store::{Alias, Key, Store, StoreError};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use ulid::{Generator, Ulid};

use crate::support::lock;

const TRIES_AT_EACH_LENGTH: usize = 3;

pub struct Ids {
    random: Mutex<(StdRng, Generator)>,
    /// The try that gave the last code.
    last_try: AtomicUsize,
}

impl Ids {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Mutex::new((StdRng::seed_from_u64(seed), Generator::new())),
            last_try: AtomicUsize::default(),
        }
    }

    pub fn next_id(&self, now: Timestamp) -> AskId {
        let now = UNIX_EPOCH + now.since(Timestamp::EPOCH);
        let (random, generator) = &mut *lock(&self.random);
        let ulid = generator.generate_from_datetime_with_source(now, random);
        AskId::from_bits(ulid.unwrap_or_else(|_| Ulid::from_datetime(now)).into())
    }

    /// A code is never reused while its ask is kept, so codes grow as the short ones run out.
    pub async fn free_code(&self, store: &dyn Store) -> Result<Code, StoreError> {
        // Starting one try earlier than last time skips full lengths, and returns to them as they empty.
        let mut tries = self.last_try.load(Relaxed).saturating_sub(1);
        loop {
            let code = Code::draw(
                lock(&self.random).0.random(),
                3 + tries / TRIES_AT_EACH_LENGTH,
            );
            if store.find(&Alias::Code(code.clone())).await?.is_none()
                && store.load(&Key::SpentCode(code.clone())).await?.is_none()
            {
                self.last_try.store(tries, Relaxed);
                return Ok(code);
            }
            tries += 1;
        }
    }
}
