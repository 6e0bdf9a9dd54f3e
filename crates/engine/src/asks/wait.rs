//! Waiting for an ask's outcome.

use std::time::Duration;

use askbridge_core::{Ask, AskId};
use tokio::time::Instant;

use super::{Asks, Caller, Error};

/// Wake-ups may be lost, so a waiter also reads its ask this often.
const LOOK_AGAIN: Duration = Duration::from_secs(20);

impl Asks {
    /// Returns the ask as soon as it settles or has more than `comments`, after `patience`, or when the bridge stops. The ask is
    /// not kept in memory meanwhile, since thousands of callers may wait.
    pub async fn wait(
        &self,
        caller: &Caller,
        id: &AskId,
        patience: Duration,
        comments: Option<usize>,
    ) -> Result<Ask, Error> {
        let give_up = Instant::now() + patience;
        let mut waiter = self.waiters.watch(id);
        loop {
            let is_over = Instant::now() >= give_up || self.tasks.is_stopping();
            // The read is boxed so that its memory is freed while the caller waits.
            match Box::pin(self.get(caller, id.as_str())).await? {
                ask if is_over || ask.has_news(comments) => return Ok(ask),
                _ => {}
            }
            tokio::select! {
                biased;
                () = waiter.changed() => {}
                () = tokio::time::sleep_until(give_up.min(Instant::now() + LOOK_AGAIN)) => {}
                () = self.tasks.stopped() => {}
            }
        }
    }

    /// Has those who wait for an ask read it again.
    pub(crate) fn wake(&self, id: &AskId) {
        self.waiters.wake(id);
    }

    pub(crate) fn wake_all(&self) {
        self.waiters.wake_all();
    }
}
