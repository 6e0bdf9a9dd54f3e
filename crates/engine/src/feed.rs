//! Following the event log as one caller.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, EventKind, Timestamp};
use askbridge_store::{Cursor, Event, StoreError, Wakeup};
use tokio::sync::broadcast::Receiver;

use crate::seats::Seat;
use crate::{Caller, Engine, Error};

/// Small, since a page holds whole asks for as long as its reader takes.
const PAGE: usize = 32;
/// Hints may be lost, so a feed also looks for itself now and then.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// A caller's place in the event log. Events are read from the store and never queued in memory,
/// so a slow reader misses none and holds up nobody.
pub struct Feed {
    engine: Arc<Engine>,
    caller: Caller,
    cursor: Cursor,
    wakeups: Receiver<Wakeup>,
    is_behind: bool,
    _seat: Seat,
}

/// An event, with its ask as it was then.
#[derive(Clone, Debug)]
pub struct Happened {
    pub cursor: Cursor,
    pub kind: EventKind,
    pub at: Timestamp,
    pub ask: Ask,
}

impl Engine {
    /// Follows from just after `cursor`, or from the present.
    pub async fn follow(
        self: &Arc<Self>,
        caller: Caller,
        cursor: Option<Cursor>,
    ) -> Result<Feed, Error> {
        let _seat = self.take_seat(&self.seats.streams, "streams")?;
        let wakeups = self.store.wakeups();
        let cursor = match cursor {
            Some(cursor) => cursor,
            None => self.store.latest_cursor().await?,
        };
        Ok(Feed {
            engine: Arc::clone(self),
            caller,
            cursor,
            wakeups,
            is_behind: true,
            _seat,
        })
    }

    pub(crate) async fn rewind(&self, ask: Ask, event: &Event) -> Result<Ask, StoreError> {
        let history = match event.kind {
            EventKind::Requested => Vec::new(),
            _ => self.store.history(&ask.id).await?,
        };
        Ok(ask.rewound(event.kind, event.at, &history))
    }
}

impl Feed {
    /// The next events that the caller may see today, which may be none. It never waits for more.
    pub async fn read(&mut self) -> Result<Vec<Happened>, Error> {
        // The read below covers every hint so far.
        self.wakeups = self.wakeups.resubscribe();
        let engine = &self.engine;
        let page = engine.store.events(Some(&self.cursor), PAGE).await?;
        let mut seen = Vec::new();
        for (cursor, event) in &page {
            match engine.get(&self.caller, event.ask.as_str()).await {
                Err(Error::NotFound) => {}
                ask => seen.push(Happened {
                    cursor: cursor.clone(),
                    kind: event.kind,
                    at: event.at,
                    ask: engine.rewind(ask?, event).await?,
                }),
            }
        }
        self.is_behind = page.len() == PAGE;
        if let Some((last, _)) = page.into_iter().next_back() {
            self.cursor = last;
        }
        Ok(seen)
    }

    /// Waits until another read is worthwhile. False when the bridge stops. Safe to cancel.
    pub async fn changed(&mut self) -> bool {
        if !self.is_behind {
            tokio::select! {
                _ = tokio::time::timeout(LOOK_AGAIN, self.wakeups.recv()) => {}
                () = self.engine.stopping.cancelled() => {}
            }
        }
        !self.has_ended()
    }

    /// Whether the bridge is stopping.
    pub fn has_ended(&self) -> bool {
        self.engine.stopping.is_cancelled()
    }

    /// Whether the last read may have left events unread.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Past everything read so far, other callers' events included.
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }
}
