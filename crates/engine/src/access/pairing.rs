//! Pairing codes: learning which chat and account someone means, without their typing an id.
//!
//! Spending a code grants nothing. It only records who sent it, for whoever asked for the code. An
//! invitation's code is passed on to the keeper of the configuration, which the engine never writes.

use std::sync::Arc;
use std::time::Duration;

use askbridge_api::receipt::sha256;

use askbridge_core::{PairingCode, Timestamp};
use askbridge_store::{
    Batch, ConnectionRecord, Key, Paired, PairingRecord, Record, StoreError, Version,
};
use tokio::sync::{mpsc, oneshot};

use crate::connections::Connections;
use crate::ledger::Ledger;

/// How many of the latest codes a connection's record lists.
const MOST_LISTED: usize = 8;

pub struct Pairings {
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    invitations: Option<mpsc::Sender<Claimant>>,
}

/// Someone who has sent an invitation's code, and waits to hear what came of it.
pub struct Claimant {
    pub claim: InvitationClaim,
    pub reply: oneshot::Sender<Admission>,
}

#[derive(Clone)]
pub struct InvitationClaim {
    /// The hash of each code in the message, since people paste a whole invitation.
    pub code_hashes: Vec<String>,
    pub by: Paired,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// The account is now the invited person's, and the directory says so.
    Joined,
    /// The code is wrong, used, expired, or for another connection.
    Unknown,
    /// The code was sent in a shared chat.
    NotDirect,
    /// The message has codes of more than one person.
    SeveralPeople,
    /// The account is another person's.
    AccountTaken,
    NotSaved,
}

impl Pairings {
    pub(crate) fn new(
        ledger: Arc<Ledger>,
        connections: Arc<Connections>,
        invitations: Option<mpsc::Sender<Claimant>>,
    ) -> Self {
        Self {
            ledger,
            connections,
            invitations,
        }
    }

    /// Uses the invitation whose code is in `text`.
    pub(crate) async fn admit(&self, text: &str, by: Paired) -> Admission {
        let Some(invitations) = &self.invitations else {
            return Admission::Unknown;
        };
        let claim = InvitationClaim {
            code_hashes: PairingCode::find_all(text).map(|c| hash_of(&c)).collect(),
            by,
            at: self.ledger.now(),
        };
        let (reply, admission) = oneshot::channel();
        drop(invitations.send(Claimant { claim, reply }).await);
        admission.await.unwrap_or(Admission::NotSaved)
    }

    /// Makes a code. Returns it with its hash, which is all that is stored.
    pub async fn begin(&self, lifetime: Duration) -> Result<(PairingCode, String), StoreError> {
        let code = PairingCode::draw(rand::random());
        let record = PairingRecord {
            hash: hash_of(&code),
            expires_at: self.ledger.now() + lifetime,
            paired: None,
        };
        let hash = record.hash.clone();
        let batch = Batch {
            records: vec![(Record::Pairing(record), None)],
            ..Batch::default()
        };
        self.ledger.commit(batch).await?;
        let list = |record: &mut ConnectionRecord| {
            record.pairings.truncate(MOST_LISTED - 1);
            record.pairings.insert(0, hash.clone());
        };
        for name in self.connections.health().keys() {
            let ledger = &self.ledger;
            ledger
                .update_connection(name, list, Batch::default())
                .await?;
        }
        Ok((code, hash))
    }

    /// Whether a code could be sent to this connection's bot now.
    pub(crate) async fn is_waiting_on(&self, connection: &str) -> Result<bool, StoreError> {
        let (record, _) = self.ledger.connection_record(connection).await?;
        for hash in &record.pairings {
            let found = self.find(hash).await?;
            if found.is_some_and(|pairing| self.is_waiting(&pairing)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_waiting(&self, pairing: &PairingRecord) -> bool {
        pairing.paired.is_none() && self.ledger.now() < pairing.expires_at
    }

    pub async fn find(&self, hash: &str) -> Result<Option<PairingRecord>, StoreError> {
        Ok(self.load_pairing(hash).await?.map(|(record, _)| record))
    }

    /// Spends the code in `text` as part of `batch`, and returns whether the code was good.
    pub(crate) async fn spend(
        &self,
        text: &str,
        by: Paired,
        batch: &mut Batch,
    ) -> Result<bool, StoreError> {
        let found = match PairingCode::find(text) {
            Some(code) => self.load_pairing(&hash_of(&code)).await?,
            None => None,
        };
        let Some((mut record, version)) = found.filter(|(record, _)| self.is_waiting(record))
        else {
            return Ok(false);
        };
        record.paired = Some(by);
        batch.records.push((Record::Pairing(record), Some(version)));
        Ok(true)
    }

    async fn load_pairing(
        &self,
        hash: &str,
    ) -> Result<Option<(PairingRecord, Version)>, StoreError> {
        let stored = self
            .ledger
            .store()
            .load(&Key::Pairing(hash.to_owned()))
            .await?;
        Ok(stored.and_then(|stored| match stored.value {
            Record::Pairing(record) => Some((record, stored.version)),
            _ => None,
        }))
    }
}

fn hash_of(code: &PairingCode) -> String {
    sha256(code.as_str())
}
