//! Notifications. Each is stored as an ask that needs no answer, so that it is posted as a card is.

use askbridge_core::{Ask, AskId, Idempotency, Request, Status, limits};
use askbridge_store::{Batch, Query, StoreError};

use super::shares::Load;
use super::{Asks, Caller, Created, Error};

/// What keeps a notification's idempotency key, and its guard, apart from any ask's. No header can hold it.
const APART: &str = "\nnotification\n";

impl Asks {
    /// Makes a notification, and returns once it is on disk.
    pub async fn notify(
        &self,
        agent: &str,
        request: Request,
        idempotency: Option<Idempotency>,
    ) -> Result<Created, Error> {
        let apart = |given: Idempotency| Idempotency {
            key: format!("{APART}{}", given.key),
            ..given
        };
        self.create(agent, request, idempotency.map(apart)).await
    }

    pub async fn notification(&self, caller: &Caller, id: &AskId) -> Result<Ask, Error> {
        let _turn = self.turn(caller, Load::OneAsk).await;
        let found = self.ledger.load_ask(id).await?.map(|stored| stored.value);
        found
            .filter(|ask| ask.is_notification() && self.may_read(caller, ask))
            .ok_or(Error::NotFound)
    }

    /// Whether the agent may make another notification. `batch` then conflicts with any other that does.
    pub(super) async fn has_room_to_notify(
        &self,
        agent: &str,
        batch: &mut Batch,
    ) -> Result<bool, StoreError> {
        self.guard(agent, APART, batch).await?;
        let query = Query {
            agent: Some(agent.to_owned()),
            status: Some(Status::Notifying),
            limit: limits::UNDELIVERED,
            ..Query::default()
        };
        Ok(self.ledger.store().list(&query).await?.len() < limits::UNDELIVERED)
    }
}
