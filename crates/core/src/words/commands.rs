//! Replies to the commands that people send to the bot.

use crate::text::one_line;
use crate::{Account, Ask, ClaimMode, Language, Place, say};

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

/// The commands to offer in a platform's menu, each with its description.
pub fn command_menu(language: Language) -> [(&'static str, String); 6] {
    [
        ("pending", say!(language, "menu-pending")),
        ("away", say!(language, "menu-away")),
        ("here", say!(language, "menu-here")),
        ("inbox", say!(language, "menu-inbox")),
        ("whoami", say!(language, "menu-whoami")),
        ("help", say!(language, "menu-help")),
    ]
}

pub fn help(language: Language) -> String {
    let lines = [
        say!(language, "help-answering"),
        say!(language, "help-words"),
        say!(language, "help-conversation"),
        say!(language, "help-commands"),
        say!(language, "help-away"),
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
    lines.extend(super::listing(asks, language, true));
    if let Some(first) = asks.iter().find(|ask| ask.policy.claim != ClaimMode::Off) {
        let (code, example) = (first.code.as_str(), super::example(first));
        lines.push(say!(
            language,
            "pending-how",
            code = code,
            example = example
        ));
    }
    lines.join("\n")
}
