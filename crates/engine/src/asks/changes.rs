//! Hearing which asks have changed. Unlike the event log, this covers every change, and cannot be
//! resumed.

use std::collections::BTreeSet;

use askbridge_core::AskId;
use askbridge_store::Wakeup;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::{RecvError, TryRecvError};

use super::Asks;
use crate::support::Tasks;

pub struct Changes {
    wakeups: Receiver<Wakeup>,
    tasks: Tasks,
}

pub enum Change {
    /// These may be anyone's asks, so a caller must still be allowed to read each.
    Asks(BTreeSet<AskId>),
    /// Some changes were missed.
    Everything,
}

impl Asks {
    pub fn changes(&self) -> Changes {
        Changes {
            wakeups: self.ledger.store().wakeups(),
            tasks: self.tasks.clone(),
        }
    }
}

impl Changes {
    /// Waits for a change, and gives all so far. It gives `None` when the bridge stops, and is safe
    /// to cancel.
    pub async fn next(&mut self) -> Option<Change> {
        let mut ids = BTreeSet::new();
        loop {
            let wakeup = match self.wakeups.try_recv() {
                Ok(wakeup) => wakeup,
                Err(TryRecvError::Lagged(_)) => Wakeup::Everything,
                Err(_) if !ids.is_empty() => return Some(Change::Asks(ids)),
                Err(_) => tokio::select! {
                    wakeup = self.wakeups.recv() => match wakeup {
                        Err(RecvError::Closed) => return None,
                        wakeup => wakeup.unwrap_or(Wakeup::Everything),
                    },
                    () = self.tasks.stopped() => return None,
                },
            };
            match wakeup {
                Wakeup::Ask(id) | Wakeup::Progress(id) => drop(ids.insert(id)),
                Wakeup::Lane(_) | Wakeup::Timer(_) => {}
                Wakeup::Everything => {
                    self.wakeups = self.wakeups.resubscribe();
                    return Some(Change::Everything);
                }
            }
        }
    }
}
