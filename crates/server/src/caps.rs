//! Caps on what callers hold: waits, streams, connections, and the memory of bodies. Each caller
//! has a share of each cap, so that one alone cannot get another refused.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use askbridge_core::{Ask, AskId};
use askbridge_engine::{Caller, Error, Load};

use crate::{Bearer, Failure, Limits, Server};

/// Bodies up to this size count only against their caller's share, so that other callers' large
/// bodies can never crowd out an answer.
const SMALL_BODY: usize = 32 << 10;
const MIB: usize = 1 << 20;
/// A socket buffers whole messages, so it can take far more memory than an event stream.
const SOCKETS_EACH: usize = 64;

pub struct Caps {
    pub waiters: Arc<Cap>,
    pub streams: Arc<Cap>,
    pub sockets: Arc<Cap>,
    pub connections: Arc<Cap>,
    small_bodies: Arc<Cap>,
    /// A request's body is copied several times on its way to the store, so it takes far more
    /// memory than is counted here.
    requests: Arc<Cap>,
    responses: Arc<Cap>,
}

pub struct Cap {
    /// The key under `[limits]` that sets it, or what it counts if none does.
    name: &'static str,
    mend: &'static str,
    size: usize,
    share: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by: HashMap<Holder, usize>,
}

/// Everyone without a valid credential counts as the one holder `None`.
pub type Holder = Option<Bearer>;

/// An amount under a cap, which is free again when this is dropped.
pub struct Slot {
    cap: Arc<Cap>,
    holder: Holder,
    amount: usize,
}

pub struct CapReached {
    cap: Arc<Cap>,
    is_own_share: bool,
}

impl Caps {
    pub fn new(limits: &Limits) -> Self {
        let cap = |name, mend, size, share| {
            Arc::new(Cap {
                name,
                mend,
                size,
                share,
                taken: Mutex::default(),
            })
        };
        let set = |key, size: usize| {
            cap(
                key,
                "try again, or raise that under [limits]",
                size,
                size - size / 8,
            )
        };
        let memory = |size, share| cap("bodies", "send or read fewer at once", size, share);
        Self {
            waiters: set("waiters", limits.waiters),
            streams: set("streams", limits.streams),
            sockets: cap("sockets", "close one first", usize::MAX, SOCKETS_EACH),
            connections: set("connections", limits.connections),
            small_bodies: memory(usize::MAX, 24 * MIB),
            requests: memory(32 * MIB, 16 * MIB),
            responses: memory(96 * MIB, 48 * MIB),
        }
    }

    pub fn load(&self) -> Load {
        Load {
            waiters: self.waiters.taken().total,
            streams: self.streams.taken().total,
        }
    }

    pub fn for_request(&self, bytes: usize) -> &Arc<Cap> {
        if bytes > SMALL_BODY {
            &self.requests
        } else {
            &self.small_bodies
        }
    }

    pub fn for_response(&self, bytes: usize) -> &Arc<Cap> {
        if bytes > SMALL_BODY {
            &self.responses
        } else {
            &self.small_bodies
        }
    }
}

impl Cap {
    fn taken(&self) -> MutexGuard<'_, Taken> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot {
    /// Takes over another slot of the same holder, or gives it back if it is under another cap.
    pub fn merge(&mut self, mut other: Self) -> Option<Self> {
        if !Arc::ptr_eq(&self.cap, &other.cap) {
            return Some(other);
        }
        self.amount += std::mem::take(&mut other.amount);
        None
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut taken = self.cap.taken();
        taken.total -= self.amount;
        if let Some(held) = taken.by.get_mut(&self.holder) {
            *held -= self.amount;
        }
    }
}

impl Server {
    /// Takes an amount under a cap, or refuses at once.
    pub(crate) fn take(
        &self,
        cap: &Arc<Cap>,
        holder: Holder,
        amount: usize,
    ) -> Result<Slot, CapReached> {
        let (cap, mut taken) = (Arc::clone(cap), cap.taken());
        let Taken { total, by } = &mut *taken;
        let held = by.entry(holder.clone()).or_default();
        let is_own_share = *held + amount > cap.share;
        if is_own_share || *total + amount > cap.size {
            self.engine.monitor.count_refusal(cap.name);
            return Err(CapReached { cap, is_own_share });
        }
        *held += amount;
        *total += amount;
        Ok(Slot {
            cap,
            holder,
            amount,
        })
    }

    pub(crate) fn take_one(&self, cap: &Arc<Cap>, caller: &Caller) -> Result<Slot, CapReached> {
        self.take(cap, Some(Bearer::Caller(caller.clone())), 1)
    }

    /// Waits for the outcome of an ask that was open a moment ago.
    pub(crate) async fn wait<E>(
        &self,
        caller: &Caller,
        id: &AskId,
        patience: Duration,
        comments: Option<usize>,
    ) -> Result<Ask, E>
    where
        E: From<CapReached> + From<Error>,
    {
        let _slot = self.take_one(&self.caps.waiters, caller)?;
        Ok(self
            .engine
            .asks
            .wait(caller, id, patience, comments)
            .await?)
    }

    /// Reads an ask, and waits for its outcome if it is open.
    pub(crate) async fn get_or_wait<E>(
        &self,
        caller: &Caller,
        name: &str,
        patience: Duration,
        comments: Option<usize>,
    ) -> Result<Ask, E>
    where
        E: From<CapReached> + From<Error>,
    {
        // The read is boxed so that its memory is freed while the caller waits.
        let id = match Box::pin(self.engine.asks.get(caller, name)).await? {
            ask if ask.has_news(comments) || patience.is_zero() => return Ok(ask),
            ask => ask.id,
        };
        self.wait(caller, &id, patience, comments).await
    }
}

impl fmt::Display for CapReached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Cap { name, mend, .. } = *self.cap;
        if self.is_own_share {
            write!(f, "this caller holds its whole share of `{name}`; {mend}")
        } else {
            write!(f, "this node has its most `{name}`; {mend}")
        }
    }
}

impl From<CapReached> for Failure {
    fn from(reached: CapReached) -> Self {
        Self::busy(reached.to_string())
    }
}
