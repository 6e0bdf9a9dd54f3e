//! Recognising the comment on a forward, which a client sends just before the forward itself.
//!
//! Nothing marks such a comment, so any text that could be one is held very briefly.

use std::time::Duration;

use askbridge_channel::{Message, Unreadable};
use askbridge_core::Timestamp;
use tokio::sync::watch;

use super::{Hold, Polled};
use crate::typed;

/// How long a text waits for a forward. A client sends the two with no pause between them.
const HOLD: Duration = Duration::from_millis(400);
/// A text that ends in a colon says that more is coming, so it waits longer.
const HOLD_AFTER_COLON: Duration = Duration::from_secs(2);
/// A forward that Telegram stamps at most this much later than a text may belong to it.
const FORWARD_WITHIN: Duration = Duration::from_secs(2);

/// The texts that may be comments, until they are handed over.
#[derive(Default)]
pub struct Forwards(watch::Sender<Vec<Text>>);

struct Text {
    chat: String,
    id: String,
    sender: String,
    at: Timestamp,
    hold: Option<Hold>,
    is_comment: bool,
}

impl Forwards {
    /// Returns whether the message may be a comment, which must go through [`Self::judge`]. A client
    /// cannot quote while it forwards, and a key or a command is whole in itself.
    pub fn admit(&self, message: &Message, offset: i64) -> bool {
        let text = message.text.trim();
        let may_be_comment = message.unreadable.is_none()
            && message.files.is_empty()
            && message.quote.is_none()
            && !typed::is_only_keys(text)
            && !is_command(text);
        if may_be_comment {
            let announces = text.ends_with([':', '：']);
            let time = if announces { HOLD_AFTER_COLON } else { HOLD };
            self.0.send_modify(|texts| {
                texts.push(Text {
                    chat: message.place.chat.clone(),
                    id: message.id.clone(),
                    sender: message.from.id.clone(),
                    at: message.stamp.at,
                    hold: Some(Hold::new(offset, time)),
                    is_comment: false,
                });
            });
        }
        may_be_comment
    }

    /// Ends the hold on the sender's last text, since their next message shows what it was.
    pub fn follow(&self, next: &Message) {
        self.0.send_modify(|texts| {
            for text in texts {
                let is_theirs = text.chat == next.place.chat && text.sender == next.from.id;
                if is_theirs && text.hold.take().is_some() {
                    text.is_comment = next.unreadable == Some(Unreadable::Forwarded)
                        && next.stamp.at.since(text.at) <= FORWARD_WITHIN;
                }
            }
        });
    }

    pub fn polled(&self, poll: &Polled) {
        self.0.send_modify(|texts| {
            for text in texts {
                text.hold.take_if(|hold| hold.is_ended_by(poll));
            }
        });
    }

    /// Waits until the message is no longer held, and marks it if it went with a forward.
    pub async fn judge(&self, message: &mut Message) {
        let is_it = |text: &Text| text.chat == message.place.chat && text.id == message.id;
        let is_held = |text: &Text| is_it(text) && text.hold.is_some();
        let mut texts = self.0.subscribe();
        drop(texts.wait_for(|all| !all.iter().any(is_held)).await);
        let mut is_comment = false;
        self.0.send_modify(|texts| {
            let index = texts.iter().position(is_it);
            is_comment = index.is_some_and(|index| texts.remove(index).is_comment);
        });
        if is_comment {
            message.unreadable = Some(Unreadable::WithAttachment);
        }
    }
}

fn is_command(text: &str) -> bool {
    text.starts_with('/') && !text.contains(char::is_whitespace)
}
