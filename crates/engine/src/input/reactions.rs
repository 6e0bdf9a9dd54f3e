//! Emoji that people add to cards, and remove.

use std::time::Duration;

use askbridge_channel::{Reaction, ReactionChange};
use askbridge_core::{Act, Command, Delivery, OnCard, words};
use askbridge_store::{Batch, Record, StoreError};

use super::inlet::ConnectionInlet;
use crate::ledger::{Addressee, notice_job};

impl ConnectionInlet {
    pub async fn take_reaction(&self, reaction: &Reaction) -> Result<(), StoreError> {
        let (ledger, connection, chat) = (&self.ledger, self.connection.name(), &reaction.chat);
        let (target, act) = match reaction.change.clone() {
            ReactionChange::Added(added) => (added.message.clone(), Act::React(added)),
            ReactionChange::Removed { id } => (id.clone(), Act::Retract { id }),
        };
        let input = format!("reaction/{}", reaction.id);
        let alias = ledger.message_alias(connection, chat, &target);
        let Some(stored) = ledger.find_ask(&alias).await? else {
            return Ok(());
        };
        let find_in = |(index, delivery): (usize, &Delivery)| {
            let standing = delivery.reactions.iter().find(|r| r.id == target);
            let message = delivery.message(standing.map_or(&target, |r| &r.message))?;
            (delivery.destination.connection == connection && message.place.chat == *chat)
                .then(|| (index, message.clone()))
        };
        let found = stored.value.deliveries.iter().enumerate().find_map(find_in);
        let (Some((delivery, message)), None) = (found, self.earlier(&input).await?) else {
            return Ok(());
        };
        let actor = self.actor(&reaction.from);
        let command = Command::OnCard(OnCard {
            actor: actor.clone(),
            chat: chat.clone(),
            direct: reaction.direct,
            delivery,
            message: None,
            act,
            groups_unknown: false,
            has_history: self.connection.capabilities().has_history(),
            stamp: Some(reaction.stamp),
            age: Duration::ZERO,
        });
        let mut decided = ledger.decide(&stored, &command, Batch::default()).await?;
        let (ask, batch) = (&decided.ask, &mut decided.batch);
        // A removal names only the reaction, so that must lead to the ask too.
        let standing = &ask.deliveries[delivery].reactions;
        if standing.iter().any(|standing| standing.id == reaction.id) {
            let alias = ledger.message_alias(connection, chat, &reaction.id);
            batch.aliases.push((alias, ask.id.clone()));
        }
        if let Some(told) = words::verdict(ask, Some(delivery), &actor, &decided.verdict) {
            // A reaction cannot be quoted, so the notice quotes the card and names the person.
            let text = if reaction.direct {
                told
            } else {
                format!("{}: {told}", actor.shown_name())
            };
            let to = Addressee {
                user: &reaction.from.id,
                message: Some(&message.id),
                in_private: false,
                link_for: None,
                buttons: Vec::new(),
            };
            let job = notice_job(connection, &message.place, Some(to), text, ledger.now());
            batch.jobs.push(job);
        }
        if !batch.is_empty() {
            let record = Record::Input(self.input_record(input));
            batch.records.push((record, None));
        }
        ledger.commit(decided.batch).await
    }
}
