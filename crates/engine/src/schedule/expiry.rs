//! Keeping an overdue ask open while a reply that was sent in time may be unread.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::Backlog;
use askbridge_core::{Ask, DeliveryState, Timestamp};

use crate::connections::Connections;
use crate::ledger::ExpiryHold;

/// The longest that expiry waits for a connection to catch up.
const CATCH_UP: Duration = Duration::from_secs(30);
/// The time that a gateway is given to retry replies that it could not hand over.
const PUSH_GRACE: Duration = Duration::from_secs(20);

pub fn expiry_hold(connections: Arc<Connections>) -> ExpiryHold {
    Box::new(move |ask, now| holds_expiry(&connections, ask, now))
}

/// Whether a reply sent before the deadline may still be unread.
fn holds_expiry(connections: &Connections, ask: &Ask, now: Timestamp) -> bool {
    let Some(deadline) = ask
        .expires_at
        .filter(|_| ask.is_open() && ask.is_overdue(now))
    else {
        return false;
    };
    let woke_at = connections.awake_since(now);
    let mut cards = ask.deliveries.iter().enumerate();
    cards.any(|(index, delivery)| {
        let Some(connection) = connections.get(&delivery.destination.connection) else {
            return false;
        };
        // A time without the store, or without a leader, is as good as a sleep.
        let woke_at = woke_at.max(connection.steady_since(now));
        // A follower cannot tell whether the leader died in the middle of a post.
        let may_be_unrecorded = ask.created_at < woke_at || connection.leading_since().is_none();
        let may_have_card = delivery.mains().next().is_some()
            || (may_be_unrecorded && delivery.state == DeliveryState::Queued);
        // Only its job knows whether a crash cut a post short, and that may not have run yet.
        let may_be_cut_short =
            || ask.created_at < woke_at && !connections.was_never_posted(&ask.id, index);
        let may_be_found =
            delivery.state == DeliveryState::Queued && (delivery.unsure || may_be_cut_short());
        let may_be_unread = match connection.capabilities().backlog {
            // The search may yet find a card, with replies under it.
            Backlog::History if may_be_found => true,
            Backlog::Pushed => deadline <= woke_at && now < woke_at + PUSH_GRACE,
            _ => connection
                .unread_since(deadline, now)
                .is_some_and(|since| now < since + CATCH_UP),
        };
        // A connection that keeps reconnecting cannot put expiry off for ever.
        may_have_card && may_be_unread && now < deadline.max(woke_at) + CATCH_UP
    })
}
