//! Recognising a long text that a client split into several messages.
//!
//! Nothing marks such messages. So a text that is long enough to be a head is held for a moment,
//! and whatever its sender writes next is taken for its tail. What is known is stored before a
//! piece is handed over, since a tail can come after its head was confirmed and the bridge killed.

use std::time::Duration;

use askbridge_channel::{Message, NotRecorded, Unreadable};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;

use super::note::Note;
use super::{Hold, Polled};
use crate::poll::BATCH;

/// Telegram Desktop cuts at the best break after half of the 4,096 characters, and the piece is
/// then trimmed.
const SHORTEST_HEAD: usize = 2_000;
/// How long a head waits for its tail.
const HOLD: Duration = Duration::from_secs(5);
/// A message that is sent within this many seconds of a head may be its tail.
const TAIL_WITHIN: i64 = 30;
/// A paste is held for no more pieces than this, so that nobody can hold up a chat for long.
const MOST_PIECES: usize = 10;
const IN_NOTE: &str = "pastes";

pub struct Pastes {
    /// The latest pastes, oldest first. A batch of them covers all that can be unconfirmed.
    latest: watch::Sender<Vec<Paste>>,
}

#[derive(Serialize, Deserialize)]
struct Paste {
    chat: String,
    sender: String,
    quote: Option<String>,
    pieces: Vec<Piece>,
    is_split: bool,
    /// Whether the last piece is long enough for another to follow.
    may_go_on: bool,
    /// Whether pieces can still join, because none has been handed over.
    is_held: bool,
    /// After a restart, the hold begins anew when the first piece comes again.
    #[serde(skip)]
    hold: Option<Hold>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Piece {
    id: u64,
    /// Telegram's time stamp, in seconds.
    at: i64,
}

impl Pastes {
    pub fn recall(note: &mut Note<'_>) -> Self {
        Self {
            latest: watch::Sender::new(note.part(IN_NOTE)),
        }
    }

    /// Notes a text of `length` UTF-16 units as it arrives. Returns whether it may be a piece,
    /// which must go through [`Self::judge`].
    pub fn admit(&self, message: &Message, length: usize, offset: i64) -> bool {
        let (piece, is_long) = (Piece::of(message), length >= SHORTEST_HEAD);
        let mut is_piece = true;
        self.latest.send_modify(|latest| {
            if let Some(known) = latest.iter_mut().find(|paste| paste.has(message)) {
                known.hold.get_or_insert(Hold::new(offset, HOLD));
                return;
            }
            match latest.iter_mut().rfind(|paste| paste.goes_on_in(message)) {
                Some(paste) if paste.is_held => paste.join(piece, is_long),
                // The head is handed over, so this tail needs a hint of its own.
                Some(paste) => {
                    paste.may_go_on = false;
                    latest.push(Paste::new(message, is_long, true, offset));
                }
                None if is_long => latest.push(Paste::new(message, true, false, offset)),
                None => is_piece = false,
            }
            if latest.len() > BATCH {
                latest.remove(0);
            }
        });
        is_piece
    }

    pub fn polled(&self, poll: &Polled) {
        self.latest.send_modify(|latest| {
            for paste in latest {
                paste.is_held &= !paste.hold.is_some_and(|hold| hold.is_ended_by(poll));
            }
        });
    }

    /// Waits until the message's paste is no longer held, and marks the message if that was split.
    /// All pieces get the id of the first, so that the person gets one hint.
    pub async fn judge(&self, message: &mut Message, note: &Note<'_>) -> Result<(), NotRecorded> {
        let is_held = |paste: &Paste| paste.is_held && paste.has(message);
        let mut latest = self.latest.subscribe();
        drop(latest.wait_for(|all| !all.iter().any(is_held)).await);

        let judge = || {
            let latest = self.latest.borrow();
            let paste = latest.iter().find(|paste| paste.has(message));
            if paste.is_none_or(|paste| paste.is_split) {
                message.unreadable.get_or_insert(Unreadable::Split);
            }
            if let Some(first) = paste.and_then(|paste| paste.pieces.first()) {
                message.id = first.id.to_string();
            }
            json!(*latest)
        };
        note.store(IN_NOTE, judge).await
    }
}

impl Paste {
    fn new(message: &Message, is_long: bool, is_split: bool, offset: i64) -> Self {
        Self {
            chat: message.place.chat.clone(),
            sender: message.from.id.clone(),
            quote: message.quote.as_ref().map(|quote| quote.id.clone()),
            pieces: vec![Piece::of(message)],
            is_split,
            may_go_on: is_long,
            is_held: is_long,
            hold: Some(Hold::new(offset, HOLD)),
        }
    }

    fn join(&mut self, piece: Piece, is_long: bool) {
        self.pieces.push(piece);
        self.is_split = true;
        self.may_go_on = is_long;
        self.is_held = is_long && self.pieces.len() < MOST_PIECES;
        if let Some(hold) = &mut self.hold {
            hold.extend(HOLD);
        }
    }

    fn has(&self, message: &Message) -> bool {
        self.chat == message.place.chat && self.pieces.contains(&Piece::of(message))
    }

    /// A tail quotes what its head quotes, or nothing.
    fn goes_on_in(&self, message: &Message) -> bool {
        let (next, quote) = (Piece::of(message), message.quote.as_ref());
        let follows =
            |last: &Piece| last.id < next.id && next.at.saturating_sub(last.at) <= TAIL_WITHIN;
        self.may_go_on
            && self.chat == message.place.chat
            && self.sender == message.from.id
            && quote.is_none_or(|quote| Some(&quote.id) == self.quote.as_ref())
            && self.pieces.last().is_some_and(follows)
    }
}

impl Piece {
    fn of(message: &Message) -> Self {
        Self {
            id: message.stamp.order.unwrap_or_default(),
            at: message.stamp.at.seconds(),
        }
    }
}
