//! One-time links to the inbox, and the sign-ins that they become.
//!
//! Only a digest of each secret is stored. Whether a sign-in's proof still holds is the caller's
//! to check, at every request.

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_core::Timestamp;
use askbridge_store::{Batch, Key, Proof, Record, SignIn, StoreError, Stored, Version};

use crate::Engine;
use crate::commit::until_committed;

pub const LINK_LIFE: Duration = Duration::from_secs(10 * 60);
pub const SIGN_IN_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A link's secret and a sign-in's are never taken for each other.
#[derive(Clone, Copy)]
enum Kind {
    Link,
    Browser,
}

impl Engine {
    /// The secret of a new link, and when it lapses.
    pub async fn issue_link(
        &self,
        person: String,
        proof: Proof,
    ) -> Result<(String, Timestamp), StoreError> {
        let keep_until = self.now() + LINK_LIFE;
        let (secret, link) = fresh(Kind::Link, person, proof, keep_until);
        self.write_sign_ins([(link, None)]).await?;
        Ok((secret, keep_until))
    }

    /// Turns a link into a sign-in, and gives the sign-in's secret. Only one caller ever succeeds.
    pub async fn spend_link(
        &self,
        secret: &str,
        still_holds: impl Fn(&SignIn) -> bool,
    ) -> Result<Option<String>, StoreError> {
        until_committed(|| async {
            let link = self.live(Kind::Link, secret).await?;
            let Some(link) = link.filter(|link| still_holds(&link.value)) else {
                return Ok(None);
            };
            let SignIn { person, proof, .. } = link.value.clone();
            let (secret, sign_in) = fresh(Kind::Browser, person, proof, self.now() + SIGN_IN_LIFE);
            self.write_sign_ins([ended(link), (sign_in, None)]).await?;
            Ok(Some(secret))
        })
        .await
    }

    pub async fn sign_in(&self, secret: &str) -> Result<Option<SignIn>, StoreError> {
        let stored = self.live(Kind::Browser, secret).await?;
        Ok(stored.map(|stored| stored.value))
    }

    pub async fn sign_out(&self, secret: &str) -> Result<(), StoreError> {
        until_committed(|| async {
            let sign_in = self.live(Kind::Browser, secret).await?;
            self.write_sign_ins(sign_in.map(ended)).await
        })
        .await
    }

    async fn live(&self, kind: Kind, secret: &str) -> Result<Option<Stored<SignIn>>, StoreError> {
        let stored = self.store.load(&Key::SignIn(digest(kind, secret))).await?;
        Ok(stored.and_then(|Stored { version, value }| match value {
            Record::SignIn(value) if self.now() < value.keep_until => {
                Some(Stored { version, value })
            }
            _ => None,
        }))
    }

    async fn write_sign_ins(
        &self,
        changes: impl IntoIterator<Item = (SignIn, Option<Version>)>,
    ) -> Result<(), StoreError> {
        let record = |(sign_in, version)| (Record::SignIn(sign_in), version);
        let records = changes.into_iter().map(record).collect();
        self.commit(Batch {
            records,
            ..Batch::default()
        })
        .await
    }
}

fn fresh(kind: Kind, person: String, proof: Proof, keep_until: Timestamp) -> (String, SignIn) {
    let secret = hex::encode(rand::random::<[u8; 32]>());
    let sign_in = SignIn {
        digest: digest(kind, &secret),
        person,
        proof,
        keep_until,
    };
    (secret, sign_in)
}

fn ended(mut stored: Stored<SignIn>) -> (SignIn, Option<Version>) {
    // Not the present, or a clock that is set back would revive it.
    stored.value.keep_until = Timestamp::EPOCH;
    (stored.value, Some(stored.version))
}

fn digest(kind: Kind, secret: &str) -> String {
    let purpose = match kind {
        Kind::Link => "link",
        Kind::Browser => "browser",
    };
    sha256(format!("{purpose}:{secret}"))
}
