//! Holding a message for a moment, because the next may be part of what its sender sent.
//!
//! A client sends a long paste, an album, and a forward with its comment as several messages. A held
//! message waits in its chat's queue, so no poll confirms it, and it comes again after a crash.

mod albums;
mod forwards;
mod note;
mod pastes;

use std::time::Duration;

use askbridge_channel::{Inlet, Message, NotRecorded, Unreadable};
use tokio::time::Instant;

use self::albums::{Albums, Part};
use self::forwards::Forwards;
use self::note::Note;
use self::pastes::Pastes;
use crate::parse::Sent;
use crate::poll::BATCH;

pub struct Holds<'a> {
    note: Note<'a>,
    pastes: Pastes,
    albums: Albums,
    forwards: Forwards,
}

/// A message that has arrived, and what it waits for.
pub struct Held {
    pub message: Message,
    waits_for: Option<Rest>,
}

enum Rest {
    OfPaste,
    OfAlbum(String),
    Forward,
}

/// A successful poll. Only a poll ends a hold, since the rest of a message may be waiting behind one
/// that has stalled.
pub struct Polled {
    pub began: Instant,
    /// The offset after the last update that it gave, if the queue goes on beyond that.
    pub cut_at: Option<i64>,
}

/// The wait of one message.
#[derive(Clone, Copy)]
struct Hold {
    /// The offset that confirms the message.
    offset: i64,
    until: Instant,
}

impl<'a> Holds<'a> {
    pub async fn recall(inlet: &'a dyn Inlet) -> Result<Self, NotRecorded> {
        let mut note = Note::recall(inlet).await?;
        Ok(Self {
            pastes: Pastes::recall(&mut note),
            albums: Albums::recall(&mut note),
            forwards: Forwards::default(),
            note,
        })
    }

    /// Notes a message as it arrives. Returns `None` if it has become part of an earlier one.
    pub fn admit(&self, sent: Sent, offset: i64) -> Option<Held> {
        let (mut message, length) = (sent.message, sent.length);
        let is_new = message.unreadable != Some(Unreadable::Edited);
        if is_new {
            self.forwards.follow(&message);
        }
        let waits_for = if let Some(album) = sent.album.filter(|_| is_new) {
            match self.albums.admit(&album, &mut message, offset) {
                Part::First => Some(Rest::OfAlbum(album)),
                Part::Joined => return None,
                Part::Stray => None,
            }
        } else if length.is_some_and(|length| self.pastes.admit(&message, length, offset)) {
            Some(Rest::OfPaste)
        } else {
            let is_held = self.forwards.admit(&message, offset);
            is_held.then_some(Rest::Forward)
        };
        Some(Held { message, waits_for })
    }

    pub fn polled(&self, poll: &Polled) {
        self.pastes.polled(poll);
        self.albums.polled(poll);
        self.forwards.polled(poll);
    }

    /// Waits for the hold to end, and returns the message whole, or marked as unreadable.
    pub async fn release(&self, held: Held) -> Result<Message, NotRecorded> {
        let mut message = held.message;
        match held.waits_for {
            Some(Rest::OfPaste) => self.pastes.judge(&mut message, &self.note).await?,
            Some(Rest::OfAlbum(album)) => {
                self.albums.gather(&album, &mut message, &self.note).await?;
            }
            Some(Rest::Forward) => self.forwards.judge(&mut message).await,
            None => {}
        }
        if message.unreadable.is_some() {
            message.files.clear();
        }
        Ok(message)
    }
}

impl Hold {
    fn new(offset: i64, time: Duration) -> Self {
        Self {
            offset,
            until: Instant::now() + time,
        }
    }

    fn extend(&mut self, time: Duration) {
        self.until = Instant::now() + time;
    }

    /// A message near the end of a full batch waits on, since its rest may be just beyond the batch.
    /// One near the start cannot, because no poll reads further until it is confirmed.
    fn is_ended_by(&self, poll: &Polled) -> bool {
        let is_near = |end: i64| end.abs_diff(self.offset) < BATCH as u64 / 2;
        poll.began >= self.until && !poll.cut_at.is_some_and(is_near)
    }
}
