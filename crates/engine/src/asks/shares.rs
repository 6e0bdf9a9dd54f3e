//! Each caller's share of the memory, the processor and the disk that asks take.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_core::{Ask, limits};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::{Asks, Caller, Error};
use crate::support::lock;

/// How many asks may be on their way from the store to one caller.
const LOADS_AT_ONCE: u32 = 32;
/// Less than this is quick to write out, and is never paced.
const LARGE_BYTES: usize = 64 << 10;
/// How fast one caller is given large asks and pages.
const LARGE_MIB_PER_SECOND: f64 = 32.0;
/// What a record costs on disk beyond its own size, in indexes, events and history.
pub const OVERHEAD: usize = 2048;
/// What a person may store in a day from outside chat.
const PERSONS_MIB_PER_DAY: u64 = 256;
const DAY: Duration = Duration::from_secs(24 * 3600);
const MIB: f64 = 1024.0 * 1024.0;

#[derive(Default)]
pub struct Shares {
    loads: Mutex<HashMap<Caller, Arc<Semaphore>>>,
    paces: Mutex<HashMap<Caller, Arc<tokio::sync::Mutex<()>>>>,
    stored: Mutex<HashMap<Caller, Stored>>,
}

#[derive(Clone, Copy)]
pub enum Load {
    OneAsk,
    /// Many asks, or an attachment.
    Large,
    /// A file of this many bytes on its way to the store, where it is copied several times.
    Upload(usize),
}

/// What a caller has stored lately. It drains at the rate of the caller's daily allowance.
struct Stored {
    mib: f64,
    at: Instant,
}

impl Asks {
    /// Waits behind the caller's own earlier loads, and nobody else's. Never wait for a second turn
    /// while holding one.
    pub(super) async fn turn(&self, caller: &Caller, load: Load) -> Option<OwnedSemaphorePermit> {
        let new = || Arc::new(Semaphore::new(LOADS_AT_ONCE as usize));
        let loads = lock(&self.shares.loads)
            .entry(caller.clone())
            .or_insert_with(new)
            .clone();
        let weight = match load {
            Load::OneAsk => 1,
            Load::Large => LOADS_AT_ONCE / 2,
            Load::Upload(bytes) => {
                let share = bytes * LOADS_AT_ONCE as usize / limits::ATTACHMENT_BYTES;
                (share as u32).clamp(1, LOADS_AT_ONCE)
            }
        };
        loads.acquire_many_owned(weight).await.ok()
    }

    /// Spaces out a caller's large reads, which would otherwise keep every thread busy writing its
    /// responses. The caller must hold its turn meanwhile, so that few of them are in memory.
    pub(super) async fn pace(&self, caller: &Caller, bytes: usize) {
        if bytes < LARGE_BYTES {
            return;
        }
        let pace = lock(&self.shares.paces)
            .entry(caller.clone())
            .or_default()
            .clone();
        let _alone = pace.lock().await;
        tokio::time::sleep(Duration::from_secs_f64(
            bytes as f64 / MIB / LARGE_MIB_PER_SECOND,
        ))
        .await;
    }

    /// Counts bytes that a caller is about to store, unless its allowance is used up.
    pub(super) fn charge(&self, caller: &Caller, bytes: usize) -> Result<(), Error> {
        let directory = self.ledger.directory();
        let allowance = match caller {
            Caller::Agent(agent) => {
                directory
                    .agents
                    .get(agent)
                    .ok_or(Error::NotFound)?
                    .max_mib_per_day
            }
            Caller::Person { .. } => PERSONS_MIB_PER_DAY,
        };
        let (mut all, at) = (lock(&self.shares.stored), Instant::now());
        let stored = all.entry(caller.clone()).or_insert(Stored { mib: 0.0, at });
        let drained = allowance as f64 * (at - stored.at).div_duration_f64(DAY);
        let mib = (stored.mib - drained).max(0.0) + bytes as f64 / MIB;
        if mib > allowance as f64 {
            return Err(Error::OverAllowance(allowance));
        }
        *stored = Stored { mib, at };
        Ok(())
    }

    /// Takes back the charge for what was not stored after all.
    pub(super) fn refund(&self, caller: &Caller, bytes: usize) {
        if let Some(stored) = lock(&self.shares.stored).get_mut(caller) {
            stored.mib -= bytes as f64 / MIB;
        }
    }
}

/// The size of the texts that can make an ask large. It is much quicker than [`size_of_ask`].
pub fn size_of_texts(ask: &Ask) -> usize {
    let options = ask
        .questions()
        .iter()
        .flat_map(|question| &question.options);
    let of_options =
        options.flat_map(|o| [Some(&o.label), o.description.as_ref(), o.preview.as_ref()]);
    let comments = ask.comments.iter().map(|comment| &comment.text);
    of_options
        .flatten()
        .chain(comments)
        .chain(&ask.request.details)
        .map(String::len)
        .sum()
}

/// The size of an ask's JSON, in bytes.
pub fn size_of_ask(ask: &Ask) -> usize {
    serde_json::to_vec(ask).map_or(0, |json| json.len())
}
