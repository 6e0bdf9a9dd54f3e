//! One-time links to the inbox, and the sign-ins that they become.
//!
//! Only a digest of each secret is stored. Whether a sign-in's proof still holds is the caller's
//! to check, at every request.

use std::sync::Arc;
use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_core::Timestamp;
use askbridge_store::{Batch, Key, Proof, Record, SignIn, StoreError, Stored, Version};

use crate::ledger::{Ledger, until_committed};

pub const LINK_LIFE: Duration = Duration::from_secs(10 * 60);
pub const SIGN_IN_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// The kind is part of a secret's digest, so a link's secret can never pass for a sign-in's.
#[derive(Clone, Copy)]
enum Kind {
    Link,
    Browser,
}

pub struct SignIns {
    ledger: Arc<Ledger>,
    /// Where people reach the inbox.
    address: String,
}

impl SignIns {
    pub(crate) fn new(ledger: Arc<Ledger>, address: String) -> Self {
        Self { ledger, address }
    }

    /// The address at which a link's secret is spent.
    pub(crate) fn url_of(&self, secret: &str) -> String {
        format!("{}/login/{secret}", self.address)
    }

    /// Makes a link, and returns its secret and the time at which it lapses.
    pub async fn issue_link(
        &self,
        person: String,
        proof: Proof,
    ) -> Result<(String, Timestamp), StoreError> {
        let keep_until = self.ledger.now() + LINK_LIFE;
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
            let (secret, sign_in) = fresh(
                Kind::Browser,
                person,
                proof,
                self.ledger.now() + SIGN_IN_LIFE,
            );
            self.write_sign_ins([ended(link), (sign_in, None)]).await?;
            Ok(Some(secret))
        })
        .await
    }

    /// The sign-in that a browser's secret belongs to, unless it has ended.
    pub async fn find(&self, secret: &str) -> Result<Option<SignIn>, StoreError> {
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
        let stored = self
            .ledger
            .store()
            .load(&Key::SignIn(digest(kind, secret)))
            .await?;
        Ok(stored.and_then(|Stored { version, value }| match value {
            Record::SignIn(value) if self.ledger.now() < value.keep_until => {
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
        self.ledger
            .commit(Batch {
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
    // The present time would not do, because a clock that is set back would revive the sign-in.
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
