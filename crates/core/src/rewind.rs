//! An ask as it was at one of its events, worked out from its history.

use crate::{Ask, DeliveryState, Entry, EntryKind, EventKind, Status, Timestamp};

impl Ask {
    /// Undoes every visible change that came after the event, so that an `ask.requested` that is
    /// read a day late still shows an open ask. The result is only for showing, and must not be
    /// stored.
    pub fn rewound(mut self, kind: EventKind, at: Timestamp, history: &[Entry]) -> Self {
        let past = &history[..entries_until(kind, at, history)];
        let has_settled = past.iter().any(is_settling);
        if kind != EventKind::Resolved && !has_settled {
            self.outcome = None;
            self.responses.clear();
            self.dissent.clear();
        }
        if !past.iter().any(|entry| entry.what == EntryKind::Collected) {
            self.collected_at = None;
        }
        let later_step = history[past.len()..]
            .iter()
            .find_map(|entry| match entry.what {
                EntryKind::Escalated { first_delivery } => Some(first_delivery),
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
    let is_delivery = |entry: &Entry| entry.what == EntryKind::Delivered;
    let own_entry = match kind {
        EventKind::Requested => return 0,
        EventKind::Resolved => history.iter().position(is_settling),
        EventKind::Delivered => history
            .iter()
            .rposition(|entry| is_delivery(entry) && entry.at <= at)
            // The clock was set back between the entry and its event.
            .or_else(|| history.iter().position(is_delivery)),
    };
    own_entry.map_or(history.len(), |index| index + 1)
}

fn is_settling(entry: &Entry) -> bool {
    matches!(entry.what, EntryKind::Settled(_))
}
