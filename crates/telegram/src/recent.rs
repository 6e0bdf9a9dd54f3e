//! The latest messages, which show what an edit changed.

use std::collections::VecDeque;

use askbridge_channel::{Message, Unreadable};

const KEPT: usize = 256;

#[derive(Default)]
pub struct Recent(VecDeque<Seen>);

struct Seen {
    chat: String,
    id: String,
    text: String,
}

impl Recent {
    /// Returns false for an edit that left the text as it was, which Telegram reports after a
    /// reaction or a link preview.
    pub fn admit(&mut self, message: &Message) -> bool {
        let is_it = |old: &&Seen| old.chat == message.place.chat && old.id == message.id;
        let before = self.0.iter().rfind(is_it);
        if message.unreadable == Some(Unreadable::Edited)
            && before.is_some_and(|before| before.text == message.text)
        {
            return false;
        }
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Seen {
            chat: message.place.chat.clone(),
            id: message.id.clone(),
            text: message.text.clone(),
        });
        true
    }
}
