//! An ask's history as the page shows it: each step with who took it, and why.

use askbridge_api::HistoryView;
use askbridge_core::present::shown_label;
use askbridge_core::text::{one_line, visible};
use askbridge_core::{Actor, Ask, Directory, Entry, EntryKind};
use serde::Serialize;

#[derive(Serialize)]
pub struct Step {
    at: String,
    event: String,
    who: Option<String>,
    place: Option<String>,
    /// The label that was voted for, or those whom the ask went on to.
    target: Option<String>,
    note: Option<String>,
    reason: Option<String>,
    /// How long the ask had been open when it was escalated.
    after_seconds: Option<u64>,
}

pub fn steps(ask: &Ask, history: &[Entry], directory: &Directory) -> Vec<Step> {
    let mut escalations = ask.policy.escalate.iter();
    let described = HistoryView::new(ask, history).entries;
    let mut steps = Vec::new();
    for (described, entry) in described.into_iter().zip(history) {
        let name = |id: &String| {
            directory
                .people
                .get(id)
                .map_or(id, |person| &person.name)
                .clone()
        };
        let targets: Vec<String> = match &entry.what {
            EntryKind::Drafted => continue,
            EntryKind::Assigned { to, .. } => to.iter().map(name).collect(),
            EntryKind::Escalated { .. } => escalations.next().map_or(Vec::new(), |step| {
                let people = step.responders.iter().map(|who| directory.name_of(who));
                people
                    .chain(step.to.iter().map(|to| to.connection.clone()))
                    .collect()
            }),
            _ => Vec::from_iter(described.option.as_deref().map(shown_label)),
        };
        let is_escalation = matches!(entry.what, EntryKind::Escalated { .. });
        steps.push(Step {
            at: described.at,
            event: described.event,
            who: entry
                .actor
                .as_ref()
                .map(Actor::shown_name)
                .or(described.agent),
            place: described.connection,
            target: (!targets.is_empty()).then(|| one_line(&targets.join(", "))),
            note: described.notes.as_deref().map(visible),
            reason: described.reason,
            after_seconds: is_escalation.then(|| entry.at.since(ask.created_at).as_secs()),
        });
    }
    steps
}
