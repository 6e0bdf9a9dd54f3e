//! Replies to the commands that people send to the bot.

use crate::text::one_line;
use crate::{Account, Ask, Language, Place, say};

pub fn whoami(language: Language, account: &Account, place: &Place) -> String {
    let chat = &place.chat;
    one_line(&match &place.thread {
        Some(thread) => say!(
            language,
            "whoami-in-thread",
            account = account,
            chat = chat,
            thread = thread
        ),
        None => say!(language, "whoami", account = account, chat = chat),
    })
}

pub fn help(language: Language) -> String {
    let lines = [
        say!(language, "help-answering"),
        say!(language, "help-words"),
        say!(language, "help-commands"),
    ];
    lines.join("\n")
}

/// The reply to `pending`. In a shared chat, `asks` holds only the asks with a card there.
pub fn pending(language: Language, asks: &[&Ask], direct: bool) -> String {
    let mut lines = vec![match (asks.is_empty(), direct) {
        (true, true) => say!(language, "pending-none"),
        (true, false) => say!(language, "pending-none-here"),
        (false, true) => say!(language, "pending"),
        (false, false) => say!(language, "pending-here"),
    }];
    lines.extend(super::listing(asks, language));
    lines.join("\n")
}
