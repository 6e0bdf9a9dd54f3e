//! The latest messages, which show what an edit changed and where an album began.

use std::collections::VecDeque;

use askbridge_channel::{Message, Unreadable};

use crate::parse::Sent;

const KEPT: usize = 256;

#[derive(Default)]
pub struct Recent(VecDeque<Seen>);

struct Seen {
    chat: String,
    id: String,
    text: String,
    album: Option<String>,
}

impl Recent {
    /// Drops an edit that left the text as it was, which Telegram reports after a reaction or a
    /// link preview. An album's items all get the id of its first, so that it gets one hint.
    pub fn admit(&mut self, sent: Sent) -> Option<Message> {
        let (mut message, album) = (sent.message, sent.album);
        let seen = Seen {
            chat: message.place.chat.clone(),
            id: message.id.clone(),
            text: message.text.clone(),
            album,
        };
        let mut in_chat = self.0.iter().filter(|old| old.chat == seen.chat);
        if message.unreadable == Some(Unreadable::Edited) {
            let before = in_chat.rfind(|old| old.id == seen.id);
            if before.is_some_and(|before| before.text == seen.text) {
                return None;
            }
        } else if seen.album.is_some()
            && let Some(first) = in_chat.find(|old| old.album == seen.album)
        {
            message.id.clone_from(&first.id);
        }
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(seen);
        Some(message)
    }
}
