//! Caps on the waits and event streams that callers hold open. One past a cap is refused at once,
//! never queued.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, AskId};
use askbridge_engine::{Caller, Error, Load};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Failure, Limits, Server};

pub struct Caps {
    waiters: Cap,
    streams: Cap,
}

struct Cap {
    /// The key under `[limits]` that sets it.
    key: &'static str,
    size: usize,
    free: Arc<Semaphore>,
}

/// A place under a cap, which is free again when this is dropped.
pub type Slot = OwnedSemaphorePermit;

/// The cap with this key has no free place.
pub struct CapReached(&'static str);

impl Caps {
    pub fn new(limits: &Limits) -> Self {
        Self {
            waiters: Cap::new("waiters", limits.waiters),
            streams: Cap::new("streams", limits.streams),
        }
    }

    pub fn load(&self) -> Load {
        Load {
            waiters: self.waiters.taken(),
            streams: self.streams.taken(),
        }
    }
}

impl Cap {
    fn new(key: &'static str, size: usize) -> Self {
        let size = size.min(Semaphore::MAX_PERMITS);
        Self {
            key,
            size,
            free: Arc::new(Semaphore::new(size)),
        }
    }

    fn taken(&self) -> usize {
        self.size - self.free.available_permits()
    }
}

impl Server {
    /// Waits for the outcome of an ask that was open a moment ago.
    pub(crate) async fn wait<E>(
        &self,
        caller: &Caller,
        id: &AskId,
        patience: Duration,
    ) -> Result<Ask, E>
    where
        E: From<CapReached> + From<Error>,
    {
        let _slot = self.take_slot(&self.caps.waiters)?;
        Ok(self.engine.asks.wait(caller, id, patience).await?)
    }

    /// Reads an ask, and waits for its outcome if it is open.
    pub(crate) async fn get_or_wait<E>(
        &self,
        caller: &Caller,
        name: &str,
        patience: Duration,
    ) -> Result<Ask, E>
    where
        E: From<CapReached> + From<Error>,
    {
        // The read is boxed so that its memory is freed while the caller waits.
        let id = match Box::pin(self.engine.asks.get(caller, name)).await? {
            ask if !ask.is_open() || patience.is_zero() => return Ok(ask),
            ask => ask.id,
        };
        self.wait(caller, &id, patience).await
    }

    pub(crate) fn take_stream_slot(&self) -> Result<Slot, CapReached> {
        self.take_slot(&self.caps.streams)
    }

    fn take_slot(&self, cap: &Cap) -> Result<Slot, CapReached> {
        cap.free.clone().try_acquire_owned().map_err(|_| {
            self.engine.monitor.count_refusal(cap.key);
            CapReached(cap.key)
        })
    }
}

impl fmt::Display for CapReached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.0;
        write!(
            f,
            "this node has its most `{key}`; try again, or raise that under [limits]"
        )
    }
}

impl From<CapReached> for Failure {
    fn from(reached: CapReached) -> Self {
        Self::busy(reached.to_string())
    }
}
