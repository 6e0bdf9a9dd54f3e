//! Following the event log as one caller.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, EventKind, Timestamp};
use askbridge_store::{Cursor, Gap, Wakeup};
use tokio::sync::broadcast::Receiver;

use super::shares::{Load, size_of_ask};
use super::{Asks, Caller, Error};

const PAGE: usize = 32;
/// A read gives this many bytes of asks, or one larger ask, because it is held for as long as its
/// reader takes.
const PAGE_BYTES: usize = 32 << 10;
/// Wake-ups may be lost, so a feed also reads the log this often.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// A caller's place in the event log. Events are read from the store and never queued in memory,
/// so a slow reader misses none and holds up nobody.
pub struct Feed {
    asks: Arc<Asks>,
    caller: Caller,
    cursor: Cursor,
    /// Why events may be missing after the cursor that the caller gave.
    pub gap: Option<Gap>,
    /// Whether the caller takes every kind of event.
    pub all_types: bool,
    wakeups: Receiver<Wakeup>,
    is_behind: bool,
}

/// An event, with its ask as it was then.
#[derive(Clone, Debug)]
pub struct FeedEvent {
    pub cursor: Cursor,
    pub kind: EventKind,
    pub at: Timestamp,
    pub ask: Ask,
}

impl Asks {
    /// Follows from just after `cursor`, or from the present.
    pub async fn follow(
        self: &Arc<Self>,
        caller: Caller,
        cursor: Option<Cursor>,
    ) -> Result<Feed, Error> {
        let store = self.ledger.store();
        let wakeups = store.wakeups();
        let gap = match &cursor {
            Some(cursor) => store.gap(cursor).await?,
            None => None,
        };
        let cursor = match cursor.filter(|_| gap != Some(Gap::Unknown)) {
            Some(cursor) => cursor,
            None => store.latest_cursor().await?,
        };
        Ok(Feed {
            asks: Arc::clone(self),
            caller,
            cursor,
            gap,
            all_types: false,
            wakeups,
            is_behind: true,
        })
    }
}

impl Feed {
    /// The next events that the caller may see today, which may be none. It never waits for more.
    pub async fn read(&mut self) -> Result<Vec<FeedEvent>, Error> {
        // The read below covers every wake-up so far.
        self.wakeups = self.wakeups.resubscribe();
        let asks = &self.asks;
        let _turn = asks.turn(&self.caller, Load::OneAsk).await;
        let page = asks.ledger.store().events(Some(&self.cursor), PAGE).await?;
        let (mut seen, mut bytes, mut read_to) = (Vec::new(), 0, &self.cursor);
        for (cursor, event) in &page {
            if !self.all_types && !event.kind.is_basic() {
                read_to = cursor;
                continue;
            }
            match asks.read(&self.caller, event.ask.as_str()).await {
                Err(Error::NotFound) => {}
                ask => {
                    let ask = asks.ledger.rewind(ask?, event).await?;
                    bytes += size_of_ask(&ask);
                    if bytes > PAGE_BYTES && !seen.is_empty() {
                        break;
                    }
                    seen.push(FeedEvent {
                        cursor: cursor.clone(),
                        kind: event.kind,
                        at: event.at,
                        ask,
                    });
                }
            }
            read_to = cursor;
            if bytes > PAGE_BYTES {
                break;
            }
        }
        self.is_behind = page.len() == PAGE || bytes > PAGE_BYTES;
        self.cursor = read_to.clone();
        Ok(seen)
    }

    /// Waits until another read is worthwhile. Returns false when the bridge stops.
    /// It is safe to cancel.
    pub async fn changed(&mut self) -> bool {
        if !self.is_behind {
            tokio::select! {
                _ = tokio::time::timeout(LOOK_AGAIN, self.wakeups.recv()) => {}
                () = self.asks.tasks.stopped() => {}
            }
        }
        !self.has_ended()
    }

    /// Whether the bridge is stopping.
    pub fn has_ended(&self) -> bool {
        self.asks.tasks.is_stopping()
    }

    /// Whether the last read may have left events unread.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// The place after everything read so far, other callers' events included.
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }
}
