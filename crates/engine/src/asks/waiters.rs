//! Callers that are waiting for an ask to change. They are kept only in memory, because
//! a caller can wait again after a crash.

use std::collections::BTreeMap;
use std::sync::Mutex;

use askbridge_core::AskId;
use tokio::sync::watch;

use crate::support::lock;

#[derive(Default)]
pub struct Waiters(Mutex<BTreeMap<AskId, watch::Sender<()>>>);

pub struct Waiter<'a> {
    waiters: &'a Waiters,
    ask: AskId,
    changes: Option<watch::Receiver<()>>,
}

impl Waiters {
    pub fn watch(&self, ask: &AskId) -> Waiter<'_> {
        Waiter {
            waiters: self,
            ask: ask.clone(),
            changes: Some(lock(&self.0).entry(ask.clone()).or_default().subscribe()),
        }
    }

    pub fn wake(&self, ask: &AskId) {
        if let Some(sender) = lock(&self.0).get(ask) {
            sender.send_replace(());
        }
    }

    pub fn wake_all(&self) {
        lock(&self.0)
            .values()
            .for_each(|sender| sender.send_replace(()));
    }
}

impl Waiter<'_> {
    pub async fn changed(&mut self) {
        if let Some(changes) = &mut self.changes {
            // The sender lives for as long as any receiver does.
            drop(changes.changed().await);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut waiters = lock(&self.waiters.0);
        self.changes = None;
        if waiters.get(&self.ask).is_some_and(watch::Sender::is_closed) {
            waiters.remove(&self.ask);
        }
    }
}
