//! Connections that have shown no token, and so are in nobody's share.
//!
//! The oldest make way for new ones. Refusing by address would not do, since the agents on one
//! machine or behind one proxy all have the same address.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use tokio::task::AbortHandle;

use crate::caps::Slot;

/// How many are kept while the node has room. Each can hold a buffer of headers.
const MOST: usize = 1024;
/// How long a connection has to show its token before it can be closed to make room.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Strangers(VecDeque<Stranger>);

pub struct Stranger {
    pub since: Instant,
    /// The connection's place in a share, which it gets with its first valid token.
    pub slot: Weak<OnceLock<Slot>>,
    /// Whether it was given a stream, as a signed-in browser or an export is without such a token.
    pub has_stream: Arc<AtomicBool>,
    pub task: AbortHandle,
}

impl Strangers {
    pub fn add(&mut self, stranger: Stranger) {
        self.0.push_back(stranger);
        if self.0.len() > MOST {
            self.0.retain(Stranger::is_unknown);
            while self.0.len() > MOST && self.close_oldest() {}
        }
    }

    /// Closes the oldest, and returns whether there was one that has had its time.
    pub fn close_oldest(&mut self) -> bool {
        while let Some(oldest) = self.0.pop_front_if(|first| first.since.elapsed() >= GRACE) {
            if oldest.is_unknown() {
                oldest.task.abort();
                return true;
            }
        }
        false
    }
}

impl Stranger {
    fn is_unknown(&self) -> bool {
        !self.has_stream.load(Ordering::Relaxed)
            && self.slot.upgrade().is_some_and(|slot| slot.get().is_none())
    }
}
