//! An ask as it was at one of its events, worked out from its history.

use crate::{
    Answer, Ask, DeliveryState, Entry, EntryKind, EventKind, Response, Status, Timestamp, Via,
};

impl Ask {
    /// Undoes every visible change that came after the event, so that an `ask.requested` that is
    /// read a day late still shows an open ask. The result is only for showing, and must not be
    /// stored.
    pub fn rewound(mut self, kind: EventKind, at: Timestamp, history: &[Entry]) -> Self {
        let past = &history[..entries_until(kind, at, history)];
        let has_settled = past.iter().any(is_settling);
        if kind != EventKind::Resolved && !has_settled {
            self.outcome = None;
            self.responses = votes_in(past);
            self.dissent.clear();
        }
        // Only the effect that cancels an ask is known by the time that it settles.
        if self.is_open() || kind == EventKind::Resolved && self.status() != Status::Cancelled {
            self.effect = None;
        }
        let count = |what: EntryKind| past.iter().filter(|entry| entry.what == what).count();
        self.comments.truncate(count(EntryKind::Commented));
        let assigned = past.iter().map(|entry| match &entry.what {
            EntryKind::Assigned { to, .. } => to.len(),
            _ => 0,
        });
        self.assigned.truncate(assigned.sum());
        let held = |entries: &[Entry]| entries.iter().filter(|e| e.what == EntryKind::Held).count();
        self.held.take_if(|_| held(past) != held(history));
        if !past.iter().any(|entry| entry.what == EntryKind::Collected) {
            self.collected_at = None;
        }
        let later_step = history[past.len()..]
            .iter()
            .find_map(|entry| match entry.what {
                EntryKind::Escalated { first_delivery }
                | EntryKind::Assigned { first_delivery, .. } => Some(first_delivery),
                _ => None,
            });
        self.deliveries.truncate(later_step.unwrap_or(usize::MAX));
        // The deadline fails unposted deliveries without writing an entry for each, so the history
        // cannot rebuild their states.
        if self.status() == Status::Undeliverable {
            return self;
        }
        for (index, delivery) in self.deliveries.iter_mut().enumerate() {
            let own = past.iter().filter(|entry| entry.delivery == Some(index));
            let mut changes = own.filter_map(|entry| match &entry.what {
                EntryKind::Delivered => Some((DeliveryState::Sent, None)),
                EntryKind::DeliveryFailed { error } => {
                    Some((DeliveryState::Failed, Some(error.clone())))
                }
                _ => None,
            });
            (delivery.state, delivery.error) =
                changes.next_back().unwrap_or((DeliveryState::Queued, None));
        }
        self
    }
}

/// How many entries the history had once the event was committed.
fn entries_until(kind: EventKind, at: Timestamp, history: &[Entry]) -> usize {
    if kind == EventKind::Requested {
        return 0;
    }
    let is_its_kind = |entry: &Entry| entry.what.event() == Some(kind);
    let own_entry = history
        .iter()
        .rposition(|entry| is_its_kind(entry) && entry.at <= at)
        // The clock was set back between the entry and its event.
        .or_else(|| history.iter().position(is_its_kind));
    own_entry.map_or(history.len(), |index| index + 1)
}

/// The votes that stood after these entries.
fn votes_in(history: &[Entry]) -> Vec<Response> {
    let mut votes: Vec<Response> = Vec::new();
    for entry in history {
        let (Some(actor), EntryKind::Voted { .. } | EntryKind::VoteRevoked) =
            (&entry.actor, &entry.what)
        else {
            continue;
        };
        votes.retain(|vote| !vote.actor.is(actor));
        if let EntryKind::Voted { option, note } = &entry.what {
            votes.push(Response {
                actor: actor.clone(),
                via: entry.via.unwrap_or(Via::Button),
                answers: vec![Answer {
                    selected: vec![*option],
                    notes: note.clone(),
                    ..Answer::default()
                }],
                at: entry.at,
                untrusted: false,
            });
        }
    }
    votes
}

fn is_settling(entry: &Entry) -> bool {
    matches!(entry.what, EntryKind::Settled(_))
}
