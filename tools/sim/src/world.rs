//! The dice, the clock, and the record of what happened and what was promised.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use askbridge_core::{Answer, Ask, AskId, Timestamp};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::Instant;

use crate::{Run, STORM};

/// A bug of the kind that the design guards against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Planted {
    /// A commit goes through whatever version it read.
    IgnoreVersions,
    /// A commit is acknowledged a moment before it is durable.
    AcknowledgeEarly,
    /// Settling an ask leaves no job to close its cards.
    LeaveCardsOpen,
    /// A job that a crash cut short does not say so.
    ForgetInterruptions,
    /// The ids of presses are not kept, so a repeat is judged anew.
    ForgetInputs,
    /// Replies written during downtime are not read.
    SkipHistory,
}

pub struct World {
    pub planted: Option<Planted>,
    began: Instant,
    /// In a hundred calls. Some seeds have none, and some a great many.
    fault_rate: u32,
    dice: Mutex<StdRng>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
pub struct Ledger {
    pub trace: Vec<String>,
    pub broken: Vec<String>,
    /// The asks that were acknowledged, with the outcome that each one's waiter got.
    pub asks: BTreeMap<AskId, Option<Ask>>,
    /// Every answer that someone tried to give.
    pub meant: Vec<Given>,
    /// The answers whose givers were told that they settled the ask.
    pub taken: Vec<Given>,
    /// The asks under whose card a responder typed a key in good time.
    pub replied: Vec<AskId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    pub ask: AskId,
    pub person: String,
    pub answer: Answer,
}

impl Planted {
    pub const ALL: [Self; 6] = [
        Self::IgnoreVersions,
        Self::AcknowledgeEarly,
        Self::LeaveCardsOpen,
        Self::ForgetInterruptions,
        Self::ForgetInputs,
        Self::SkipHistory,
    ];
}

impl World {
    pub fn new(seed: u64, planted: Option<Planted>) -> Self {
        Self {
            planted,
            began: Instant::now(),
            fault_rate: [0, 2, 5, 10][(seed % 4) as usize],
            dice: Mutex::new(StdRng::seed_from_u64(seed)),
            ledger: Mutex::default(),
        }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_seconds(1_800_000_000) + self.began.elapsed()
    }

    pub fn is_stormy(&self) -> bool {
        self.began.elapsed() < STORM
    }

    pub fn has(&self, planted: Planted) -> bool {
        self.planted == Some(planted)
    }

    pub fn below(&self, sides: usize) -> usize {
        lock(&self.dice).random_range(0..sides)
    }

    pub fn pick<'a, T>(&self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len().max(1)))
    }

    /// Whether this call meets a fault.
    pub fn strikes(&self) -> bool {
        self.is_stormy() && lock(&self.dice).random_ratio(self.fault_rate, 100)
    }

    /// Sleeps for up to this many milliseconds, which is what reorders things.
    pub async fn dawdle(&self, most: usize) {
        tokio::time::sleep(Duration::from_millis(self.below(most + 1) as u64)).await;
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    pub fn note(&self, what: impl Display) {
        let at = self.began.elapsed().as_secs_f64();
        self.ledger().trace.push(format!("{at:8.3} {what}"));
    }

    pub fn require(&self, holds: bool, broken: impl FnOnce() -> String) {
        if !holds {
            let broken = broken();
            self.note(format!("BROKEN: {broken}"));
            self.ledger().broken.push(broken);
        }
    }

    pub fn finish(&self) -> Run {
        let Ledger { broken, trace, .. } = std::mem::take(&mut *self.ledger());
        Run { broken, trace }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
