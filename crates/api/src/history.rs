//! An ask's history as callers see it.

use askbridge_core::{Ask, Entry, EntryKind, Via};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "History")]
pub struct HistoryView {
    pub entries: Vec<EntryView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "HistoryEntry")]
pub struct EntryView {
    #[schemars(extend("format" = "date-time"))]
    pub at: String,
    /// `requested`, `delivered`, `delivery_failed`, `drafted`, `voted`, `vote_revoked`, `reminded`,
    /// `escalated`, `commented`, `assigned`, `held`, `undone`, `discarded`, `refused`, `collected`, or the status that the ask settled with.
    pub event: String,
    /// Why an attempt was refused or a delivery failed.
    pub reason: Option<String>,
    /// The label that was voted for.
    pub option: Option<String>,
    /// The note on a vote.
    #[serde(default)]
    pub notes: Option<String>,
    /// Those whom the ask was handed over to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to: Vec<String>,
    /// Set when the agent did it.
    pub agent: Option<String>,
    pub person: Option<String>,
    pub account: Option<String>,
    pub name: Option<String>,
    pub via: Option<Via>,
    pub connection: Option<String>,
    pub chat: Option<String>,
}

impl HistoryView {
    pub fn new(ask: &Ask, entries: &[Entry]) -> Self {
        let entries = entries.iter().map(|entry| EntryView::new(ask, entry));
        Self {
            entries: entries.collect(),
        }
    }
}

impl EntryView {
    fn new(ask: &Ask, entry: &Entry) -> Self {
        let (event, reason) = match &entry.what {
            EntryKind::Requested => ("requested", None),
            EntryKind::Delivered => ("delivered", None),
            EntryKind::DeliveryFailed { error } => ("delivery_failed", Some(error.clone())),
            EntryKind::Drafted => ("drafted", None),
            EntryKind::Voted { .. } => ("voted", None),
            EntryKind::VoteRevoked => ("vote_revoked", None),
            EntryKind::Reminded => ("reminded", None),
            EntryKind::Escalated { .. } => ("escalated", None),
            EntryKind::Refused { reason } => ("refused", Some(reason.clone())),
            EntryKind::Settled(status) => (status.name(), None),
            EntryKind::Collected => ("collected", None),
            EntryKind::Commented => ("commented", None),
            EntryKind::Assigned { .. } => ("assigned", None),
            EntryKind::Held => ("held", None),
            EntryKind::Undone => ("undone", None),
            EntryKind::Discarded => ("discarded", None),
        };
        let (option, notes) = match &entry.what {
            EntryKind::Voted { option, note } => {
                let option = ask.questions().first().and_then(|q| q.options.get(*option));
                (option, note.clone())
            }
            _ => (None, None),
        };
        let actor = entry.actor.as_ref();
        let by_agent = actor.is_none()
            && matches!(
                event,
                "requested" | "cancelled" | "superseded" | "collected" | "commented" | "refused"
            );
        let delivery = entry.delivery.and_then(|index| ask.deliveries.get(index));
        Self {
            at: entry.at.to_string(),
            event: event.to_owned(),
            reason,
            option: option.map(|option| option.label.clone()),
            notes,
            to: match &entry.what {
                EntryKind::Assigned { to, .. } => to.clone(),
                _ => Vec::new(),
            },
            agent: by_agent.then(|| ask.agent.clone()),
            person: actor.and_then(|actor| actor.person.clone()),
            account: actor.and_then(|actor| Some(actor.account.as_ref()?.to_string())),
            name: actor.map(|actor| actor.name.clone()),
            via: entry.via,
            connection: delivery.map(|d| d.destination.connection.clone()),
            chat: delivery.map(|d| d.destination.chat.clone()),
        }
    }
}
