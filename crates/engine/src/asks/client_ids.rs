//! Ids that agents choose for their asks. Each is unique within its agent.

use askbridge_core::{Ask, Request};
use askbridge_store::{Alias, Batch};

use super::create::Names;
use super::{Asks, Caller, Created, Error};
use crate::ledger::until_committed;

impl Asks {
    /// Makes an ask with this id. If the agent has used the id, it returns that earlier ask,
    /// whatever its request was.
    pub async fn create_with_client_id(
        &self,
        agent: &str,
        request: Request,
        id: Option<&str>,
    ) -> Result<Created, Error> {
        let Some(id) = id else {
            return self.create(agent, request, None).await;
        };
        let alias = alias(agent, id);
        until_committed(|| async {
            if let Some(earlier) = self.ledger.find_ask(&alias).await? {
                let ask = earlier.value;
                return Ok(Ok(Created { ask, is_new: false }));
            }
            let names = Names {
                alias: Some(alias.clone()),
                client_id: Some(id.to_owned()),
                ..Names::default()
            };
            self.insert(agent, &request, names, Batch::default()).await
        })
        .await?
    }

    /// The caller's asks with this id. A person may see one for each agent.
    pub async fn with_client_id(&self, caller: &Caller, id: &str) -> Result<Vec<Ask>, Error> {
        let agents = match caller {
            Caller::Agent(own) => vec![own.clone()],
            Caller::Person { .. } => self.ledger.directory().agents.keys().cloned().collect(),
        };
        let mut asks = Vec::new();
        for agent in agents {
            let found = self.ledger.find_ask(&alias(&agent, id)).await?;
            asks.extend(
                found
                    .map(|stored| stored.value)
                    .filter(|ask| self.may_read(caller, ask)),
            );
        }
        Ok(asks)
    }
}

fn alias(agent: &str, id: &str) -> Alias {
    Alias::ClientId {
        agent: agent.to_owned(),
        id: id.to_owned(),
    }
}
