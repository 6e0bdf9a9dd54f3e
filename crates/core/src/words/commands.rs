//! Replies to the commands that people send to the bot.

use crate::text::one_line;
use crate::{Account, Language, Place, say};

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

/// What someone is told once their account has been added.
pub fn welcome(language: Language, name: &str) -> String {
    let greeting = say!(language, "welcome", name = one_line(name));
    format!("{greeting}\n{}", help(language))
}
