//! Ids that agents choose for their asks. Each is an alias within its agent.

use askbridge_core::{Ask, Request};
use askbridge_store::Alias;

use crate::{Caller, Created, Engine, Error, Idempotency};

/// Marks the idempotency key and the fingerprint that hold such an id. No header can carry the
/// control character and no digest has one, so no other ask can claim the id.
const MARK: &str = "\u{1}id:";

/// The id that the ask's agent chose for it.
pub fn client_id(ask: &Ask) -> Option<&str> {
    ask.fingerprint.as_deref()?.strip_prefix(MARK)
}

impl Engine {
    /// Gives the earlier ask, whatever its request was, if the agent has used the id.
    pub async fn create_with_client_id(
        &self,
        agent: &str,
        request: Request,
        id: Option<&str>,
    ) -> Result<Created, Error> {
        let idempotency = id.map(|id| Idempotency {
            key: format!("{MARK}{id}"),
            fingerprint: format!("{MARK}{id}"),
        });
        self.create(agent, request, idempotency).await
    }

    /// The caller's asks with this id. A person may see one for each agent.
    pub async fn with_client_id(&self, caller: &Caller, id: &str) -> Result<Vec<Ask>, Error> {
        let agents = match caller {
            Caller::Agent(own) => vec![own.clone()],
            Caller::Person { .. } => self.directory().agents.keys().cloned().collect(),
        };
        let mut asks = Vec::new();
        for agent in agents {
            let key = format!("{MARK}{id}");
            if let Some(found) = self.store.find(&Alias::Idempotency { agent, key }).await? {
                match self.get(caller, found.as_str()).await {
                    Err(Error::NotFound) => {}
                    ask => asks.push(ask?),
                }
            }
        }
        Ok(asks)
    }
}
