//! Where this node stands on one connection of a shared store: leading, or following the leader.

use std::sync::Mutex;
use std::time::Duration;

use askbridge_core::Timestamp;
use askbridge_store::Holder;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{Clock, Health, lock};

/// How long a connection is without a leader after that one dies.
pub const TERM: Duration = Duration::from_secs(5);
/// What the store said is acted on for this long, which ends safely before the lease does.
const TRUSTED_FOR: Duration = Duration::from_millis(4500);

pub struct Standing {
    clock: Clock,
    known: Mutex<Known>,
    /// Whether the listener should run. A call asks [`Standing::reign`], which is never out of date.
    pub is_leading: watch::Sender<bool>,
}

/// What a leader leaves on its lease for the others.
#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    /// Why it cannot receive.
    pub error: Option<String>,
    pub behind_since: Option<Timestamp>,
}

struct Known {
    role: Role,
    /// When the question was put that the store last answered.
    asked_at: Timestamp,
    /// Since when this node has been in touch with the store, and in its role, without a break.
    steady_since: Timestamp,
}

enum Role {
    Leader,
    Follower(Option<Note>),
}

impl Standing {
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

    /// Takes the store's answer to a bid that was sent at `asked_at`.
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
    pub fn reign(&self) -> Option<Timestamp> {
        let known = lock(&self.known);
        let leads = matches!(known.role, Role::Leader) && !known.is_stale((self.clock)());
        leads.then_some(known.steady_since)
    }

    /// What people sent before this may have waited for the store, or for a leader.
    pub fn steady_since(&self, now: Timestamp) -> Timestamp {
        let known = lock(&self.known);
        if known.is_stale(now) {
            now
        } else {
            known.steady_since
        }
    }

    /// Since when another node, as the leader, may have left unread what was sent by `deadline`.
    pub fn leader_behind_since(&self, deadline: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let known = lock(&self.known);
        match &known.role {
            _ if known.is_stale(now) => Some(now),
            Role::Leader => None,
            Role::Follower(Some(note)) if note.at >= deadline => note.behind_since,
            Role::Follower(_) => Some(now),
        }
    }

    /// `None` unless another node leads, and has said how it is.
    pub fn leader_health(&self) -> Option<Health> {
        match &lock(&self.known).role {
            Role::Follower(Some(note)) => Some(Health {
                receiving: note.error.is_none(),
                error: note.error.clone(),
            }),
            _ => None,
        }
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

    fn standing() -> (Standing, impl Fn(i64)) {
        let now = Arc::new(AtomicI64::new(100));
        let read = Arc::clone(&now);
        let standing = Standing::new(Arc::new(move || at(read.load(Relaxed))));
        (standing, move |seconds| now.store(seconds, Relaxed))
    }

    #[test]
    fn a_reign_ends_before_its_lease_and_a_break_begins_another() {
        let (standing, set_clock) = standing();
        assert_eq!(standing.reign(), None);
        standing.learn(&Holder::ThisNode, at(100));
        set_clock(104);
        // An answer that was slow to come is worth only what is left of its term.
        standing.learn(&Holder::ThisNode, at(101));
        assert_eq!(standing.reign(), Some(at(100)));
        set_clock(106);
        assert_eq!(standing.reign(), None);
        standing.learn(&Holder::ThisNode, at(106));
        assert_eq!(standing.reign(), Some(at(106)));
    }

    #[test]
    fn a_follower_waits_for_word_from_after_the_deadline() {
        let (standing, _) = standing();
        let note = r#"{"at": 99000, "error": null, "behind_since": null}"#.to_owned();
        standing.learn(&Holder::Another { note }, at(100));
        assert_eq!(standing.leader_behind_since(at(99), at(101)), None);
        assert_eq!(
            standing.leader_behind_since(at(100), at(101)),
            Some(at(101))
        );
        assert_eq!(standing.leader_behind_since(at(99), at(105)), Some(at(105)));
    }
}
