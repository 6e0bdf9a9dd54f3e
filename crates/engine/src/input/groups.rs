//! Asking the platform, at each press or reply, whether someone is in a group that may answer.

use std::collections::BTreeSet;
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind};
use askbridge_core::{Actor, Ask, Group, Responder};
use futures::future::join_all;

use super::inlet::ConnectionInlet;

/// A look-up must end inside the three seconds that a platform allows for the acknowledgement.
const LOOK_UP_WITHIN: Duration = Duration::from_secs(2);

/// How the look-ups of someone's groups went.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LookUp {
    Done,
    Refused,
    /// One failed, and may work later.
    Later,
}

impl ConnectionInlet {
    /// The groups on this connection that could let `actor` answer one of `asks`.
    pub fn groups_to_check<'a>(
        &self,
        actor: &Actor,
        asks: impl IntoIterator<Item = &'a Ask>,
    ) -> Vec<Group> {
        let directory = self.ledger.directory();
        let closed_to_them = asks
            .into_iter()
            .filter(|ask| !directory.permits(ask, actor));
        let groups: BTreeSet<Group> = closed_to_them.flat_map(|ask| self.groups_of(ask)).collect();
        groups.into_iter().collect()
    }

    /// The groups that could let `actor` answer `ask` away from its card, for which `anyone` does
    /// not count.
    pub fn groups_to_name(&self, actor: &Actor, ask: &Ask) -> Vec<Group> {
        if self.ledger.directory().names(ask, actor) {
            Vec::new()
        } else {
            self.groups_of(ask)
        }
    }

    /// A chat of the ask's on this connection. A direct chat belongs to no server whose roles could
    /// be looked up.
    pub fn chat_for_groups<'a>(&self, ask: &'a Ask) -> Option<&'a str> {
        let mut deliveries = ask.deliveries.iter();
        let here = deliveries.find(|d| d.destination.connection == self.connection.name())?;
        Some(&here.place.chat)
    }

    fn groups_of(&self, ask: &Ask) -> Vec<Group> {
        let directory = self.ledger.directory();
        let today = directory.bindings.get(&ask.binding).into_iter();
        let today = today.flat_map(|binding| binding.policy.all_responders());
        let on_this_connection = |responder: &Responder| match responder {
            Responder::Group(group) if group.connection == self.connection.name() => {
                Some(group.clone())
            }
            _ => None,
        };
        ask.responders()
            .chain(today)
            .filter_map(on_this_connection)
            .collect()
    }

    /// Keeps those of the actor's groups that the platform confirms. A look-up that fails
    /// counts as no.
    pub async fn confirm_groups(&self, actor: &mut Actor, chat: &str) -> LookUp {
        let unconfirmed = std::mem::take(&mut actor.groups);
        let user = actor.account.as_ref().map_or("", |account| &account.user);
        let adapter = self.connection.adapter();
        let look_ups = unconfirmed.iter().map(|group| {
            tokio::time::timeout(LOOK_UP_WITHIN, adapter.is_member(chat, user, &group.id))
        });
        let results = join_all(look_ups).await;
        let mut worst = LookUp::Done;
        for (group, result) in unconfirmed.iter().zip(results) {
            match result
                .unwrap_or_else(|_| Err(ChannelError::new(ErrorKind::NotSent, "no response")))
            {
                Ok(is_member) => actor.groups.extend(is_member.then(|| group.clone())),
                Err(error) => {
                    let (connection, group) = (&group.connection, &group.id);
                    tracing::warn!(connection, group, %error, "cannot look up a group");
                    worst = worst.max(if error.is_transient() {
                        LookUp::Later
                    } else {
                        LookUp::Refused
                    });
                }
            }
        }
        worst
    }
}
