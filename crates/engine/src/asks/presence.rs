//! Saying that one is away from the desk, and asking whether someone is.

use askbridge_core::{Responder, Speaker};

use super::create::granted_binding;
use super::shares::Load;
use super::{Asks, Caller, Error};

impl Asks {
    pub async fn set_away(&self, caller: &Caller, is_away: bool) -> Result<(), Error> {
        let speaker = match caller {
            Caller::Agent(name) => Speaker::Agent(name.clone()),
            Caller::Person { .. } => Speaker::Person(self.person(caller)?.0),
        };
        let _turn = self.turn(caller, Load::Large).await;
        Ok(self.ledger.set_away(speaker, is_away).await?)
    }

    /// Whether an ask of the caller's through this binding, or its first, would skip its delay.
    pub async fn is_away(&self, caller: &Caller, binding: Option<&String>) -> Result<bool, Error> {
        let Caller::Agent(agent) = caller else {
            return Err(Error::AgentsOnly);
        };
        let directory = self.ledger.directory();
        let (_, binding) = granted_binding(&directory, agent, binding)?;
        let responders: Vec<&Responder> = binding.policy.responders.iter().collect();
        Ok(self.ledger.presence().await?.is_away(agent, &responders))
    }
}
