//! Recognising a long text that a client split into several messages.
//!
//! Nothing marks such messages. So a text that is long enough to be a head is held for a moment,
//! and whatever its sender writes next is taken for its tail. What is known is stored before a
//! piece is handed over, since a tail can come after its head was confirmed and the bridge killed.

use std::time::Duration;

use askbridge_channel::{Inlet, Message, NotRecorded, Unreadable};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};
use tokio::time::Instant;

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

pub struct Pastes {
    /// The latest pastes, oldest first. A batch of them covers all that can be unconfirmed.
    latest: watch::Sender<Vec<Paste>>,
    /// This keeps an older note from being stored over a newer one.
    storing: Mutex<()>,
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
    #[serde(skip, default = "Instant::now")]
    last_arrival: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Piece {
    id: u64,
    /// Telegram's time stamp, in seconds.
    at: i64,
}

impl Pastes {
    pub async fn recall(inlet: &dyn Inlet) -> Result<Self, NotRecorded> {
        let note = inlet.recall().await?;
        let latest = note.and_then(|note| serde_json::from_str(&note).ok());
        Ok(Self {
            latest: watch::Sender::new(latest.unwrap_or_default()),
            storing: Mutex::new(()),
        })
    }

    /// Notes a text of `length` UTF-16 units as it arrives. Returns whether it may be a piece,
    /// which must go through [`Self::judge`].
    pub fn admit(&self, message: &Message, length: usize) -> bool {
        let (piece, is_long) = (Piece::of(message), length >= SHORTEST_HEAD);
        let mut is_piece = true;
        self.latest.send_modify(|latest| {
            if latest.iter().any(|paste| paste.has(message)) {
                return;
            }
            match latest.iter_mut().rfind(|paste| paste.goes_on_in(message)) {
                Some(paste) if paste.is_held => paste.join(piece, is_long),
                // The head is handed over, so this tail needs a hint of its own.
                Some(paste) => {
                    paste.may_go_on = false;
                    latest.push(Paste::new(message, is_long, true));
                }
                None if is_long => latest.push(Paste::new(message, true, false)),
                None => is_piece = false,
            }
            if latest.len() > BATCH {
                latest.remove(0);
            }
        });
        is_piece
    }

    /// Ends each hold that had run out when a successful poll began. Time alone ends none, since
    /// a tail may be waiting behind a poll that has stalled.
    pub fn polled(&self, began: Instant) {
        self.latest.send_modify(|latest| {
            for paste in latest {
                paste.is_held &= began < paste.last_arrival + HOLD;
            }
        });
    }

    /// Waits until the message's paste is no longer held, and marks the message if that was split.
    /// All pieces get the id of the first, so that the person gets one hint.
    pub async fn judge(&self, message: &mut Message, inlet: &dyn Inlet) -> Result<(), NotRecorded> {
        let is_held = |paste: &Paste| paste.is_held && paste.has(message);
        let mut latest = self.latest.subscribe();
        drop(latest.wait_for(|all| !all.iter().any(is_held)).await);

        let _storing = self.storing.lock().await;
        let note = {
            let latest = self.latest.borrow();
            let paste = latest.iter().find(|paste| paste.has(message));
            if paste.is_none_or(|paste| paste.is_split) {
                message.unreadable.get_or_insert(Unreadable::Split);
            }
            if let Some(first) = paste.and_then(|paste| paste.pieces.first()) {
                message.id = first.id.to_string();
            }
            serde_json::to_string(&*latest).map_err(|_| NotRecorded)?
        };
        inlet.remember(note).await
    }
}

impl Paste {
    fn new(message: &Message, is_long: bool, is_split: bool) -> Self {
        Self {
            chat: message.place.chat.clone(),
            sender: message.from.id.clone(),
            quote: message.quote.as_ref().map(|quote| quote.id.clone()),
            pieces: vec![Piece::of(message)],
            is_split,
            may_go_on: is_long,
            is_held: is_long,
            last_arrival: Instant::now(),
        }
    }

    fn join(&mut self, piece: Piece, is_long: bool) {
        self.pieces.push(piece);
        self.is_split = true;
        self.may_go_on = is_long;
        self.is_held = is_long && self.pieces.len() < MOST_PIECES;
        self.last_arrival = Instant::now();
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
