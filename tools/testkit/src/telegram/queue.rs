//! The update queue, and the long poll that waits on it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

const PRESS_LIFETIME: Duration = Duration::from_secs(150);

pub struct Queue {
    updates: VecDeque<Queued>,
    next_id: i64,
    /// The kinds that the bot last asked for. Empty means all.
    pub allowed: Vec<String>,
    poll: Option<oneshot::Sender<Wake>>,
    /// Cancelled to close every poll that is open, dead ones included.
    closing: CancellationToken,
    /// An interruption that fell between two long polls, and so meets the second.
    missed: Option<Interruption>,
    /// The offset of the last poll, and when it came.
    last_poll: Option<(i64, Instant)>,
}

struct Queued {
    id: i64,
    update: Value,
    at: Instant,
}

#[derive(Clone, Copy)]
pub enum Interruption {
    Close,
    Silence,
}

/// Why a long poll stops waiting.
pub enum Wake {
    Update,
    AnotherPoll,
    Interrupted(Interruption),
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            updates: VecDeque::new(),
            next_id: 500_000_000,
            allowed: Vec::new(),
            poll: None,
            closing: CancellationToken::new(),
            missed: None,
            last_poll: None,
        }
    }
}

impl Queue {
    /// Returns the update with the id that it was given.
    pub fn push(&mut self, mut update: Value) -> Value {
        update["update_id"] = self.next_id.into();
        self.updates.push_back(Queued {
            id: self.next_id,
            update: update.clone(),
            at: Instant::now(),
        });
        self.next_id += 1;
        self.wake(Wake::Update);
        update
    }

    pub fn allows(&self, update: &Value) -> bool {
        self.allowed.is_empty() || self.allowed.iter().any(|kind| update.get(kind).is_some())
    }

    /// Forgets the updates below `offset` and presses that are too old, and returns the next ones.
    pub fn read(&mut self, offset: i64, limit: usize) -> Vec<Value> {
        self.updates.retain(|queued| {
            let is_press = queued.update.get("callback_query").is_some();
            queued.id >= offset && !(is_press && queued.at.elapsed() > PRESS_LIFETIME)
        });
        let next = self.updates.iter().take(limit);
        next.map(|queued| queued.update.clone()).collect()
    }

    /// Notes a poll's offset. If the last poll had it too, returns the time since then.
    pub fn repeats(&mut self, offset: i64) -> Option<Duration> {
        let (last, at) = self.last_poll.replace((offset, Instant::now()))?;
        (last == offset).then(|| at.elapsed())
    }

    pub fn age(&mut self, by: Duration) {
        for queued in &mut self.updates {
            queued.at -= by;
        }
    }

    /// Ends the poll that is waiting. Returns the interruption that the new one meets, if any.
    pub fn begin_poll(&mut self, is_long: bool) -> Option<Interruption> {
        self.wake(Wake::AnotherPoll);
        // A bot that starts afresh does not wait, and has no connection that could have broken.
        self.missed.take().filter(|_| is_long)
    }

    pub fn wait(&mut self) -> oneshot::Receiver<Wake> {
        let (sender, receiver) = oneshot::channel();
        self.poll = Some(sender);
        receiver
    }

    pub fn closing(&self) -> CancellationToken {
        self.closing.clone()
    }

    pub fn interrupt(&mut self, interruption: Interruption) {
        if !self.wake(Wake::Interrupted(interruption)) {
            self.missed = Some(interruption);
        }
        if matches!(interruption, Interruption::Close) {
            std::mem::take(&mut self.closing).cancel();
        }
    }

    pub fn is_polled(&self) -> bool {
        self.poll.as_ref().is_some_and(|poll| !poll.is_closed())
    }

    pub fn restart_ids(&mut self) {
        self.next_id = 1;
    }

    pub fn len(&self) -> usize {
        self.updates.len()
    }

    /// Returns whether a poll was waiting.
    fn wake(&mut self, why: Wake) -> bool {
        self.poll.take().is_some_and(|poll| poll.send(why).is_ok())
    }
}
