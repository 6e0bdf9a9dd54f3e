//! Bringing open asks in line with a changed configuration.

use std::collections::BTreeMap;

use askbridge_core::{Ask, Command, Verdict, limits};
use askbridge_store::StoreError;

use super::Asks;
use crate::support::lock;

impl Asks {
    /// Has each open ask recount its votes and withhold its cards from chats that have left its
    /// binding. It also cancels the asks of agents that have been missing for long, and returns how many.
    pub async fn review_open(&self) -> Result<usize, StoreError> {
        let (now, directory) = (self.ledger.time().certain_now(), self.ledger.directory());
        let (known, mut absent_since) = (lock(&self.absent_since).clone(), BTreeMap::new());
        let command_for = |ask: &Ask| {
            if !directory.agents.contains_key(&ask.agent) {
                let since = known.get(&ask.agent).copied().unwrap_or(now);
                absent_since.insert(ask.agent.clone(), since);
                if now.since(since) >= limits::AGENT_ABSENCE {
                    return Some(Command::Cancel);
                }
            }
            let has_votes = !ask.responses.is_empty() || !ask.revoked_votes.is_empty();
            (has_votes || directory.changes_reach(ask)).then_some(Command::Review)
        };
        let cancelled = self.apply_to_open(command_for).await?;
        for agent in absent_since
            .keys()
            .filter(|agent| !known.contains_key(*agent))
        {
            tracing::warn!(
                agent,
                "an agent with open asks is not in the configuration; unless it is put back, they are cancelled in an hour"
            );
        }
        *lock(&self.absent_since) = absent_since;
        Ok(cancelled)
    }

    /// Whether the last review found open asks of an agent that is missing.
    pub fn has_absent_agents(&self) -> bool {
        !lock(&self.absent_since).is_empty()
    }

    /// Cancels an agent's open asks, and returns how many.
    pub async fn cancel_all_of(&self, agent: &str) -> Result<usize, StoreError> {
        self.apply_to_open(|ask| (ask.agent == agent).then_some(Command::Cancel))
            .await
    }

    /// Returns how many asks it cancelled.
    async fn apply_to_open(
        &self,
        mut command_for: impl FnMut(&Ask) -> Option<Command>,
    ) -> Result<usize, StoreError> {
        let (mut open, mut cancelled) = (self.ledger.open_asks(), 0);
        while let Some(page) = open.next_page().await? {
            for ask in &page {
                if let Some(command) = command_for(ask) {
                    let applied = self.ledger.apply(&ask.id, &command).await?;
                    cancelled += usize::from(matches!(
                        (command, applied),
                        (Command::Cancel, Some((_, Verdict::Done)))
                    ));
                }
            }
        }
        Ok(cancelled)
    }
}
