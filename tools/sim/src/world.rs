//! The dice, the clocks, and what is broken at the moment.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use askbridge_core::Timestamp;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::Instant;

use crate::STORM;
use crate::ledger::Ledger;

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
    /// Every card counts as read 30 s after the deadline or the start, whichever is later.
    HoldFor30Seconds,
    /// A comment's idempotency key is not kept, so a repeat is stored again.
    ForgetCommentKeys,
    /// A comment from a direct chat is shown in every chat.
    ShareDirectComments,
    /// A held answer does not survive a crash.
    ForgetHolds,
    /// A hold ends without its card being read for an undo.
    ReleaseUnread,
    /// A deadline does not wait for the files of a reply.
    ForgetDownloads,
}

/// What stays the same for a whole run.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    pub seed: u64,
    pub planted: Option<Planted>,
    /// How many calls in a hundred meet a fault.
    pub fault_rate: u32,
    /// How many seconds the bridge's clock is ahead of the platforms'.
    pub skew: i64,
    /// The platform's limit on reads of history, if it is not the 50 that the adapter expects.
    pub reads_a_minute: Option<usize>,
}

pub struct World {
    pub setting: Setting,
    began: Instant,
    dice: Mutex<StdRng>,
    machine: Mutex<Machine>,
    ledger: Mutex<Ledger>,
}

/// The state of the machine that the bridge runs on.
#[derive(Default)]
pub struct Machine {
    /// The time that has passed in the world, but not for the machine's timers.
    pub slept: Duration,
    pub jumped_by: Duration,
    /// When the clock was set back, and by how much. It happens once at most.
    pub set_back: Option<(Timestamp, Duration)>,
    pub store_down_until: Timestamp,
    pub disk_full_until: Timestamp,
}

impl Planted {
    pub const ALL: [Self; 12] = [
        Self::IgnoreVersions,
        Self::AcknowledgeEarly,
        Self::LeaveCardsOpen,
        Self::ForgetInterruptions,
        Self::ForgetInputs,
        Self::SkipHistory,
        Self::HoldFor30Seconds,
        Self::ForgetCommentKeys,
        Self::ShareDirectComments,
        Self::ForgetHolds,
        Self::ReleaseUnread,
        Self::ForgetDownloads,
    ];
}

impl World {
    pub fn new(setting: Setting) -> Self {
        Self {
            setting,
            began: Instant::now(),
            dice: Mutex::new(StdRng::seed_from_u64(setting.seed)),
            machine: Mutex::default(),
            ledger: Mutex::default(),
        }
    }

    /// The true time, which the platforms keep.
    pub fn now(&self) -> Timestamp {
        start() + self.began.elapsed() + self.machine().slept
    }

    /// The time on the bridge's clock.
    pub fn clock(&self) -> Timestamp {
        let now = Timestamp::from_millis(self.now().millis() + self.setting.skew * 1000);
        let machine = self.machine();
        now + machine.jumped_by - machine.set_back.unwrap_or_default().1
    }

    /// The true times at which the bridge's clock reaches `time` from `since` on, jumps aside.
    /// There are two if it is set back in between.
    pub fn times_of(&self, time: Timestamp, since: Timestamp) -> Vec<Timestamp> {
        let first = Timestamp::from_millis(time.millis() - self.setting.skew * 1000);
        match self.machine().set_back {
            Some((at, by)) if at <= first || at <= since => vec![first + by],
            Some((at, by)) if at < first + by => vec![first, first + by],
            _ => vec![first],
        }
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        lock(&self.machine)
    }

    pub fn is_stormy(&self) -> bool {
        self.began.elapsed() < STORM
    }

    pub fn has(&self, planted: Planted) -> bool {
        self.setting.planted == Some(planted)
    }

    pub fn below(&self, sides: usize) -> usize {
        lock(&self.dice).random_range(0..sides)
    }

    pub fn pick<'a, T>(&self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len().max(1)))
    }

    /// Whether this call meets a fault.
    pub fn strikes(&self) -> bool {
        let rate = self.setting.fault_rate;
        rate > 0 && self.is_stormy() && lock(&self.dice).random_ratio(rate, 100)
    }

    /// Sleeps for up to this many milliseconds, which is what reorders things.
    pub async fn dawdle(&self, most: usize) {
        tokio::time::sleep(Duration::from_millis(self.below(most + 1) as u64)).await;
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    pub fn note(&self, what: impl Display) {
        let at = self.now().since(start()).as_secs_f64();
        self.ledger().trace.push(format!("{at:8.3} {what}"));
    }

    pub fn require(&self, holds: bool, broken: impl FnOnce() -> String) {
        if !holds {
            let broken = broken();
            self.note(format!("BROKEN: {broken}"));
            self.ledger().broken.push(broken);
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start() -> Timestamp {
    Timestamp::from_seconds(1_800_000_000)
}
