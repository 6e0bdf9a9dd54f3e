//! Caps on what callers can hold open. One past a cap is refused at once, never queued.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Engine, Error};

#[derive(Default)]
pub struct Seats {
    pub waiters: Arc<Row>,
    pub streams: Arc<Row>,
}

pub struct Row {
    taken: AtomicUsize,
    most: AtomicUsize,
}

/// Free again when dropped.
pub struct Seat(Arc<Row>);

impl Engine {
    /// Until this is called there is no cap.
    pub fn set_caps(&self, waiters: usize, streams: usize) {
        self.seats.waiters.most.store(waiters, Relaxed);
        self.seats.streams.most.store(streams, Relaxed);
    }

    /// `limit` names the row in the refusal.
    pub(crate) fn take_seat(&self, row: &Arc<Row>, limit: &'static str) -> Result<Seat, Error> {
        let (before, seat) = (row.taken.fetch_add(1, Relaxed), Seat(Arc::clone(row)));
        if before >= row.most.load(Relaxed) {
            self.metrics.refused(limit);
            return Err(Error::Busy(limit));
        }
        Ok(seat)
    }
}

impl Row {
    pub fn taken(&self) -> usize {
        self.taken.load(Relaxed)
    }
}

impl Default for Row {
    fn default() -> Self {
        Self {
            taken: AtomicUsize::new(0),
            most: AtomicUsize::new(usize::MAX),
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.taken.fetch_sub(1, Relaxed);
    }
}
