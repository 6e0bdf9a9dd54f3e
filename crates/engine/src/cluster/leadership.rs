//! Whether this node leads one connection of a shared store, or follows another node that does.

use std::sync::Mutex;
use std::time::Duration;

use askbridge_core::Timestamp;
use askbridge_store::Holder;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::support::{Clock, lock};

/// The length of a lease, which is how long a connection has no leader after its leader dies.
pub const LEASE_TERM: Duration = Duration::from_secs(5);
/// What the store said is acted on for this long, which ends safely before the lease does.
const TRUSTED_FOR: Duration = Duration::from_millis(4500);

pub struct Leadership {
    clock: Clock,
    known: Mutex<Known>,
    /// Tells the listener when to start and stop. A call to the platform asks
    /// [`Leadership::leading_since`] instead, which is never out of date.
    is_leading: watch::Sender<bool>,
}

/// What a leader writes on its lease, for the other nodes to read.
#[derive(Clone, Serialize, Deserialize)]
pub struct LeaderNote {
    pub at: Timestamp,
    /// Why the leader cannot receive, if it cannot.
    pub error: Option<String>,
    #[serde(default)]
    pub sending: Sending,
}

/// Whether a connection can send, as far as is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sending {
    #[default]
    Unknown,
    Works,
    Fails(String),
}

struct Known {
    role: Role,
    /// When this node sent the latest request for the lease that the store answered.
    asked_at: Timestamp,
    /// Since when this node has been in touch with the store, and in its role, without a break.
    steady_since: Timestamp,
}

enum Role {
    Leader,
    Follower(Option<LeaderNote>),
}

impl Leadership {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            known: Mutex::new(Known {
                role: Role::Follower(None),
                asked_at: Timestamp::EPOCH,
                steady_since: Timestamp::EPOCH,
            }),
            is_leading: watch::Sender::new(false),
        }
    }

    /// Records the store's answer to a request for the lease that was sent at `asked_at`.
    pub fn learn(&self, holder: &Holder, asked_at: Timestamp) {
        let now = (self.clock)();
        let role = match holder {
            Holder::ThisNode => Role::Leader,
            Holder::Another { note } => Role::Follower(serde_json::from_str(note).ok()),
        };
        let mut known = lock(&self.known);
        let is_elected = matches!((&known.role, &role), (Role::Follower(_), Role::Leader));
        if is_elected || known.is_stale(now) {
            known.steady_since = now;
        }
        (known.role, known.asked_at) = (role, asked_at);
    }

    /// When this node's unbroken time as the leader began. `None` if it does not lead.
    pub fn leading_since(&self) -> Option<Timestamp> {
        let known = lock(&self.known);
        let leads = matches!(known.role, Role::Leader) && !known.is_stale((self.clock)());
        leads.then_some(known.steady_since)
    }

    /// What the leader last wrote on its lease, if another node leads.
    pub fn leader_note(&self) -> Option<LeaderNote> {
        match &lock(&self.known).role {
            Role::Follower(note) => note.clone(),
            Role::Leader => None,
        }
    }

    /// Tells those who watch whether this node leads now, and returns whether that has changed.
    pub fn publish(&self) -> bool {
        let leads = self.leading_since().is_some();
        self.is_leading
            .send_if_modified(|led| std::mem::replace(led, leads) != leads)
    }

    /// Waits until this node leads, or with `leads` false, until it does not.
    pub async fn wait_until(&self, leads: bool) {
        drop(
            self.is_leading
                .subscribe()
                .wait_for(|now| *now == leads)
                .await,
        );
    }
}

impl Known {
    fn is_stale(&self, now: Timestamp) -> bool {
        now >= self.asked_at + TRUSTED_FOR
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_seconds(seconds)
    }

    fn leadership() -> (Leadership, impl Fn(i64)) {
        let now = Arc::new(AtomicI64::new(100));
        let read = Arc::clone(&now);
        let leadership = Leadership::new(Arc::new(move || at(read.load(Relaxed))));
        (leadership, move |seconds| now.store(seconds, Relaxed))
    }

    #[test]
    fn leading_ends_before_its_lease_and_begins_anew_after_a_break() {
        let (leadership, set_clock) = leadership();
        assert_eq!(leadership.leading_since(), None);
        leadership.learn(&Holder::ThisNode, at(100));
        set_clock(104);
        // An answer that was slow to come is worth only what is left of its term.
        leadership.learn(&Holder::ThisNode, at(101));
        assert_eq!(leadership.leading_since(), Some(at(100)));
        set_clock(106);
        assert_eq!(leadership.leading_since(), None);
        leadership.learn(&Holder::ThisNode, at(106));
        assert_eq!(leadership.leading_since(), Some(at(106)));
    }
}
