//! Telling the pieces of a long text that Slack broke into several messages. Nothing marks them.
//!
//! This is only what one process has seen. After a restart, or with several nodes, history shows
//! the rest.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use askbridge_channel::{Message, Unreadable};
use askbridge_core::{Place, Timestamp};

/// Slack breaks a text at about 4,000 characters. A message this long is no valid answer anyway.
const FULL_PIECE: usize = 3500;
pub const NEXT_PIECE_WITHIN: Duration = Duration::from_secs(3);
const MOST_REMEMBERED: usize = 256;

/// The sender, place and time of the latest full pieces, whether they came live or from history.
#[derive(Default)]
pub struct Pastes(Mutex<VecDeque<(String, Place, Timestamp)>>);

impl Pastes {
    /// Marks a message that is a full piece, or that closely follows one.
    pub fn mark(&self, mut message: Message) -> Message {
        let mut pieces = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (user, at) = (&message.from.id, message.stamp.at);
        if message.text.chars().count() >= FULL_PIECE {
            pieces.push_front((user.clone(), message.place.clone(), at));
            pieces.truncate(MOST_REMEMBERED);
        }
        let is_piece = pieces.iter().any(|(sender, place, start)| {
            (sender, place) == (user, &message.place)
                && (*start..=*start + NEXT_PIECE_WITHIN).contains(&at)
        });
        message.unreadable = message.unreadable.or(is_piece.then_some(Unreadable::Split));
        if is_piece {
            message.files.clear();
        }
        message
    }
}
