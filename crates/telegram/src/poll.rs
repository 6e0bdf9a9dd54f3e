//! Reading Telegram's queue of updates.
//!
//! Telegram keeps an update until a poll passes an offset above its id, and until then gives it to
//! every poll. The offset is never stored: after a crash the updates come again, and the engine
//! ignores repeats.

use std::mem::{replace, take};
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use askbridge_channel::ChannelError;
use serde_json::Value;
use teloxide::payloads::GetUpdates;
use teloxide::types::AllowedUpdate;
use tokio::time::{Instant, sleep_until};

use crate::client::{Client, Request};
use crate::{SECOND_POLLER, classify};

/// The most updates that Telegram gives to one poll.
pub const BATCH: usize = 100;
/// How long Telegram keeps a press.
const PRESS_LIFETIME: Duration = Duration::from_secs(150);
/// How long a press is allowed for its way from the person to a poll that is waiting for it.
const IN_TRANSIT: Duration = Duration::from_secs(1);
const PROBE_LIMIT: Duration = Duration::from_secs(5);
/// This keeps the loop from spinning on a server that does not hold long polls.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(100);

/// Ids are positive, so these two offsets confirm nothing. The first is sent as no offset.
const NO_OFFSET: i64 = 0;
const LOWEST_ID: i64 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Poll {
    /// It waits for an update, and may only follow a batch that was whole.
    Long,
    Short,
    /// A short poll that is soon given up.
    Probe,
}

pub struct Batch {
    /// The updates that no earlier batch had, each with the offset that confirms it.
    pub updates: Vec<(Value, i64)>,
    /// The earliest moment at which any of them can have been made.
    pub earliest: Instant,
    /// Whether it reaches the end of the queue.
    pub is_whole: bool,
}

pub struct Poller<'a> {
    client: &'a Client,
    /// The offset that confirms what is recorded.
    recorded: &'a AtomicI64,
    /// The offset that would confirm what has been read.
    read: i64,
    last_offset: i64,
    /// Everything that was made before this has been read.
    heard_until: Option<Instant>,
    is_polling: bool,
    /// Whether a poll was dropped since the last long poll ended.
    has_dropped_poll: bool,
}

impl<'a> Poller<'a> {
    pub fn new(client: &'a Client, recorded: &'a AtomicI64) -> Self {
        Self {
            client,
            recorded,
            read: NO_OFFSET,
            last_offset: NO_OFFSET,
            heard_until: None,
            is_polling: false,
            has_dropped_poll: false,
        }
    }

    /// The offset that would confirm what has been read.
    pub fn read(&self) -> i64 {
        self.read
    }

    /// Confirms what is recorded, and reads on. It is safe to cancel.
    pub async fn next(&mut self, mut poll: Poll) -> Result<Batch, ChannelError> {
        self.has_dropped_poll |= replace(&mut self.is_polling, true);
        let began = Instant::now();
        let mut updates = self.call(poll).await;
        // A dropped poll can reach Telegram late, and then ends this one as a second poller would.
        let is_conflict = |error: &ChannelError| error.reason.contains(SECOND_POLLER);
        if poll == Poll::Long
            && take(&mut self.has_dropped_poll)
            && updates.as_ref().is_err_and(is_conflict)
        {
            poll = Poll::Short;
            updates = self.call(poll).await;
        }
        self.is_polling = false;
        let batch = self.batch(updates?, poll, began);
        if batch.updates.is_empty() && (poll == Poll::Long || !batch.is_whole) {
            sleep_until(began + SHORTEST_EMPTY_POLL).await;
        }
        Ok(batch)
    }

    async fn call(&mut self, poll: Poll) -> Result<Vec<Value>, ChannelError> {
        let timeout = self.client.timeout;
        let (hold, limit) = match poll {
            Poll::Long => (timeout, timeout * 2),
            Poll::Short => (Duration::ZERO, timeout),
            Poll::Probe => (Duration::ZERO, timeout.min(PROBE_LIMIT)),
        };
        let mut request = Request::new(&GetUpdates {
            offset: None,
            limit: None,
            timeout: hold.as_secs().try_into().ok(),
            // Without this list, Telegram would keep whichever list another program last set for
            // the bot.
            allowed_updates: Some(vec![
                AllowedUpdate::Message,
                AllowedUpdate::EditedMessage,
                AllowedUpdate::CallbackQuery,
            ]),
        });
        self.last_offset = self.next_offset(poll);
        if self.last_offset != NO_OFFSET {
            request.body["offset"] = self.last_offset.into();
        }
        match self.client.call_within(&request, limit).await? {
            Value::Array(updates) => Ok(updates),
            _ => Err(classify::unreadable()),
        }
    }

    /// Telegram holds a poll that soon repeats the last one's offset for 3 s, and may give it only
    /// one update. So no two polls in a row have the same offset.
    fn next_offset(&self, poll: Poll) -> i64 {
        let recorded = Some(self.recorded.load(SeqCst)).filter(|offset| *offset != NO_OFFSET);
        // A bridge mostly stops in a long poll, and starts with a short one.
        let (usual, other) = match poll {
            Poll::Long => (NO_OFFSET, LOWEST_ID),
            Poll::Short | Poll::Probe => (LOWEST_ID, NO_OFFSET),
        };
        let mut offsets = recorded.into_iter().chain([usual]);
        offsets
            .find(|offset| *offset != self.last_offset)
            .unwrap_or(other)
    }

    fn batch(&mut self, all: Vec<Value>, poll: Poll, began: Instant) -> Batch {
        let now = Instant::now();
        let ago = |time| now.checked_sub(time).unwrap_or(began);
        let mut earliest = self.heard_until.unwrap_or_else(|| ago(PRESS_LIFETIME));
        if poll == Poll::Long {
            earliest = earliest.max(ago(IN_TRANSIT));
        }
        let is_whole = all.len() < BATCH;
        self.heard_until = Some(if is_whole {
            earliest.max(began)
        } else {
            earliest
        });
        // Ids start afresh after a quiet week, and an old offset would then discard new updates.
        if all.is_empty() {
            self.read = NO_OFFSET;
            self.recorded.store(NO_OFFSET, SeqCst);
        }
        let if_new = |update: Value| {
            let offset = update["update_id"].as_i64()?.checked_add(1)?;
            (offset > self.read).then(|| {
                self.read = offset;
                (update, offset)
            })
        };
        Batch {
            updates: all.into_iter().filter_map(if_new).collect(),
            earliest,
            is_whole,
        }
    }
}
