//! The time of day, and what can go wrong with it: the machine sleeps, or its clock jumps.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use askbridge_core::Timestamp;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::lock;

/// The engine is given its clock, so that tests and the simulation can set it.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// How often the engine looks at the clock, even when it is idle.
pub const TICK: Duration = Duration::from_secs(1);
/// A longer time between two looks means that the process was not running, or that the clock jumped.
const GAP: Duration = Duration::from_millis(2500);
/// How long a clock that has jumped ahead must stay there, before its time counts as certain.
const JUMP_DOUBTED_FOR: Duration = Duration::from_secs(15);

pub fn system_clock() -> Clock {
    Arc::new(|| SystemTime::now().into())
}

/// Compares the clock with the time that has passed for the process.
pub struct Timekeeper {
    clock: Clock,
    looks: Mutex<Looks>,
    woke: Notify,
}

struct Looks {
    last: RunningTime,
    /// When the process started, woke from a sleep, or last saw the clock jump either way.
    awake_since: Instant,
    /// The time as it would be without the clock's latest jump ahead, while that jump is in doubt.
    without_jump: Option<RunningTime>,
}

/// A time that runs on from one reading, whatever the clock does.
#[derive(Clone, Copy)]
pub struct RunningTime {
    time: Timestamp,
    read_at: Instant,
}

impl Timekeeper {
    pub fn new(clock: Clock) -> Self {
        let looks = Looks {
            last: RunningTime::from(clock()),
            awake_since: Instant::now(),
            without_jump: None,
        };
        Self {
            clock,
            looks: Mutex::new(looks),
            woke: Notify::new(),
        }
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// The time that has surely come. A machine's sleep looks like a jump too, so this catches up
    /// with the clock shortly after one.
    pub fn certain_now(&self) -> Timestamp {
        let mut looks = lock(&self.looks);
        let now = self.now();
        let last = std::mem::replace(&mut looks.last, now.into());
        let moved = now.since(last.time).max(last.time.since(now));
        let gap = moved.max(last.read_at.elapsed());
        if gap > GAP {
            tracing::info!(
                seconds = gap.as_secs(),
                "woke from a sleep, or the clock jumped"
            );
            looks.awake_since = Instant::now();
            self.woke.notify_waiters();
        }
        if now.since(last.now()) > GAP {
            // Each jump is doubted for the full time, even if it follows another.
            looks.without_jump = Some(looks.without_jump.unwrap_or(last).now().into());
        }
        looks.without_jump.take_if(|old| {
            old.read_at.elapsed() >= JUMP_DOUBTED_FOR || now.since(old.now()) <= GAP
        });
        looks.without_jump.map_or(now, |old| old.now())
    }

    pub fn awake_since(&self) -> Instant {
        self.certain_now();
        lock(&self.looks).awake_since
    }

    /// Waits until the process has woken from a sleep at some time after `since`.
    pub async fn woke_after(&self, since: Instant) {
        loop {
            let woke = self.woke.notified();
            if lock(&self.looks).awake_since > since {
                return;
            }
            woke.await;
        }
    }

    /// Keeps looking at the clock, so that only a sleep or a jump leaves a gap between two looks.
    pub async fn keep_watch(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TICK).await;
            self.certain_now();
        }
    }
}

impl RunningTime {
    pub fn now(&self) -> Timestamp {
        self.time + self.read_at.elapsed()
    }
}

impl From<Timestamp> for RunningTime {
    fn from(time: Timestamp) -> Self {
        Self {
            time,
            read_at: Instant::now(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_jump_ahead_is_certain_only_once_it_has_lasted() {
        let (truth, jump) = (
            RunningTime::from(Timestamp::from_seconds(9000)),
            Arc::new(AtomicI64::new(0)),
        );
        let error = jump.clone();
        let clock = move || Timestamp::from_seconds(truth.now().seconds() + error.load(Relaxed));
        let time = Arc::new(Timekeeper::new(Arc::new(clock)));
        tokio::spawn(time.clone().keep_watch());
        for (seconds, lasting, expected) in [
            (3600, 8, 0),
            (0, 1, 0),
            (3600, 14, 0),
            (7200, 8, 0),
            (3600, 10, 3600),
            (-3600, 1, -3600),
        ] {
            jump.store(seconds, Relaxed);
            tokio::time::sleep(Duration::from_secs(lasting)).await;
            assert_eq!(
                time.certain_now().seconds() - truth.now().seconds(),
                expected
            );
        }
    }
}
