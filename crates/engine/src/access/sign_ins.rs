//! One-time links to the inbox, and the sign-ins that they become.
//!
//! Only a digest of each secret is stored. Whether a sign-in's proof still holds is the caller's
//! to check, at every request, and to report through [`SignIns::end_unless`].

use std::sync::Arc;
use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_core::Timestamp;
use askbridge_store::{Batch, Grant, Key, Proof, Record, SignIn, StoreError, Stored, Version};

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
        let grant = Some(until_committed(|| self.grant(&person, &proof)).await?);
        let link = SignIn {
            digest: String::new(),
            person,
            proof,
            keep_until,
            grant,
        };
        let (secret, link) = with_new_secret(Kind::Link, link);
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
            let keep_until = self.ledger.now() + SIGN_IN_LIFE;
            let sign_in = SignIn {
                keep_until,
                ..link.value.clone()
            };
            let (secret, sign_in) = with_new_secret(Kind::Browser, sign_in);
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

    /// Ends, for good, every link and sign-in for whose person and proof `holds` is false.
    pub async fn end_unless(&self, holds: impl Fn(&str, &Proof) -> bool) -> Result<(), StoreError> {
        until_committed(|| async {
            let (mut grants, version) = self.grants().await?;
            let before = grants.len();
            grants.retain(|grant| holds(&grant.person, &grant.proof));
            if grants.len() == before {
                return Ok(());
            }
            self.write_grants(grants, version).await
        })
        .await
    }

    /// The id of the grant for this person and proof, which is made if there is none.
    async fn grant(&self, person: &str, proof: &Proof) -> Result<String, StoreError> {
        let (mut grants, version) = self.grants().await?;
        if let Some(grant) = grants
            .iter()
            .find(|g| g.person == person && g.proof == *proof)
        {
            return Ok(grant.id.clone());
        }
        let id = hex::encode(rand::random::<[u8; 8]>());
        grants.push(Grant {
            id: id.clone(),
            person: person.to_owned(),
            proof: proof.clone(),
        });
        self.write_grants(grants, version).await.map(|()| id)
    }

    async fn grants(&self) -> Result<(Vec<Grant>, Option<Version>), StoreError> {
        Ok(match self.ledger.store().load(&Key::Grants).await? {
            Some(Stored {
                version,
                value: Record::Grants(grants),
            }) => (grants, Some(version)),
            _ => (Vec::new(), None),
        })
    }

    async fn write_grants(
        &self,
        grants: Vec<Grant>,
        version: Option<Version>,
    ) -> Result<(), StoreError> {
        let records = vec![(Record::Grants(grants), version)];
        self.ledger
            .commit(Batch {
                records,
                ..Batch::default()
            })
            .await
    }

    async fn live(&self, kind: Kind, secret: &str) -> Result<Option<Stored<SignIn>>, StoreError> {
        let stored = self
            .ledger
            .store()
            .load(&Key::SignIn(digest(kind, secret)))
            .await?;
        let Some(Stored {
            version,
            value: Record::SignIn(value),
        }) = stored
        else {
            return Ok(None);
        };
        let (grants, _) = self.grants().await?;
        let is_granted = value
            .grant
            .as_ref()
            .is_none_or(|id| grants.iter().any(|grant| grant.id == *id));
        let is_live = is_granted && self.ledger.now() < value.keep_until;
        Ok(is_live.then_some(Stored { version, value }))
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

fn with_new_secret(kind: Kind, mut sign_in: SignIn) -> (String, SignIn) {
    let secret = hex::encode(rand::random::<[u8; 32]>());
    sign_in.digest = digest(kind, &secret);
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
