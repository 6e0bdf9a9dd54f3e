//! Storing who is away, and ending the delays of the asks that they may answer.

use askbridge_core::{Ask, Command, Presence, Speaker};
use askbridge_store::{Batch, Key, Record, StoreError, Version};

use super::{Ledger, until_committed};

impl Ledger {
    pub async fn presence(&self) -> Result<Presence, StoreError> {
        Ok(self.stored_presence().await?.0)
    }

    pub async fn set_away(&self, by: Speaker, is_away: bool) -> Result<(), StoreError> {
        until_committed(|| async {
            let (mut presence, version) = self.stored_presence().await?;
            presence.set(by.clone(), is_away);
            let batch = Batch {
                records: vec![(Record::Presence(presence), version)],
                ..Batch::default()
            };
            self.commit(batch).await
        })
        .await?;
        let mut open = self.open_asks();
        while is_away && let Some(page) = open.next_page().await? {
            for ask in &page {
                self.end_delay_if_away(ask).await?;
            }
        }
        Ok(())
    }

    /// Returns the ask if this changed it. A new ask is checked after its commit, as the open ones
    /// are after a person's, so that one of the two always sees the other.
    pub async fn end_delay_if_away(&self, ask: &Ask) -> Result<Option<Ask>, StoreError> {
        if ask.delayed.is_none() {
            return Ok(None);
        }
        let responders: Vec<_> = ask.responders().collect();
        if !self.presence().await?.is_away(&ask.agent, &responders) {
            return Ok(None);
        }
        let applied = self.apply(&ask.id, &Command::EndDelay).await?;
        Ok(applied.map(|(ask, _)| ask))
    }

    async fn stored_presence(&self) -> Result<(Presence, Option<Version>), StoreError> {
        let stored = self.store.load(&Key::Presence).await?;
        Ok(match stored.map(|stored| (stored.value, stored.version)) {
            Some((Record::Presence(presence), version)) => (presence, Some(version)),
            _ => (Presence::default(), None),
        })
    }
}
