//! An answer or a dismissal that waits, so that its writer can undo it.

use serde::{Deserialize, Serialize};

use crate::{Actor, Ask, Overdue, Response, Stamp, Timestamp, Via};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub act: HeldAct,
    pub until: Timestamp,
    /// The delivery on whose card it was given.
    pub delivery: Option<usize>,
    /// When it was given, if the platform says.
    #[serde(default)]
    pub stamp: Option<Stamp>,
    /// Set once `until` has passed, while that card is read for an undo that came in time.
    pub overdue: Option<Overdue>,
    /// The deciding vote that this veto took the place of. It is held again if the veto is undone.
    pub displaced: Option<Box<Held>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldAct {
    Answer(Response),
    Dismissal {
        actor: Actor,
        via: Via,
        reason: Option<String>,
    },
}

impl Held {
    pub fn writer(&self) -> &Actor {
        match &self.act {
            HeldAct::Answer(Response { actor, .. }) | HeldAct::Dismissal { actor, .. } => actor,
        }
    }

    /// Whether reading this delivery would bring the writer's undo. For a reply by code from a direct
    /// chat, that is any card on the same connection, since direct chats are read before cards.
    pub fn is_heard_at(&self, ask: &Ask, index: usize) -> bool {
        let connection = self
            .writer()
            .account
            .as_ref()
            .map(|account| &account.connection);
        match (self.delivery, ask.deliveries.get(index)) {
            (Some(own), _) => own == index,
            (None, card) => card.is_some_and(|card| {
                card.withheld_since.is_none() && Some(&card.destination.connection) == connection
            }),
        }
    }

    pub fn via(&self) -> Via {
        match &self.act {
            HeldAct::Answer(Response { via, .. }) | HeldAct::Dismissal { via, .. } => *via,
        }
    }

    /// The answer that is held, or that waits behind a held veto.
    pub fn response(&self) -> Option<&Response> {
        match &self.act {
            HeldAct::Answer(response) => Some(response),
            HeldAct::Dismissal { .. } => self.displaced.as_ref()?.response(),
        }
    }
}
