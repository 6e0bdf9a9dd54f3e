//! The limit on failed attempts to sign in.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const MOST_FAILURES: u32 = 10;
pub const WINDOW: Duration = Duration::from_secs(60);
/// Addresses past this many share one count, so that the table cannot grow without bound.
const MOST_ADDRESSES: usize = 4096;

/// For each address, when its window began and how many of its attempts have failed since.
#[derive(Default)]
pub struct Attempts(Mutex<Counts>);

type Counts = HashMap<Option<IpAddr>, (Instant, u32)>;

impl Attempts {
    /// Counts an attempt as failed before it is made, so that concurrent attempts cannot exceed the
    /// limit. Returns false if the address has no attempts left.
    pub fn begin(&self, from: IpAddr, now: Instant) -> bool {
        let mut counts = self.counts();
        counts.retain(|_, (began, _)| now.duration_since(*began) < WINDOW);
        let has_room = counts.len() < MOST_ADDRESSES || counts.contains_key(&Some(from));
        let (_, failures) = counts.entry(has_room.then_some(from)).or_insert((now, 0));
        *failures = failures.saturating_add(1);
        *failures <= MOST_FAILURES
    }

    pub fn succeeded(&self, from: IpAddr) {
        if let Some((_, failures)) = self.counts().get_mut(&Some(from)) {
            *failures = failures.saturating_sub(1);
        }
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_failures_count_and_only_for_their_address_and_minute() {
        let (attempts, now) = (Attempts::default(), Instant::now());
        let [one, other] = [1, 2].map(|last| IpAddr::from([127, 0, 0, last]));
        for _ in 0..50 {
            assert!(attempts.begin(one, now));
            attempts.succeeded(one);
        }
        assert_eq!((0..50).filter(|_| attempts.begin(one, now)).count(), 10);
        assert!(attempts.begin(other, now));
        assert!(attempts.begin(one, now + WINDOW));
    }
}
