//! The sentences that the bridge says to people. Their text is in `locales`.

mod commands;
mod conversation;
mod guidance;
mod hints;
mod lists;
mod outcomes;

use std::sync::LazyLock;

pub use commands::{command_menu, help, welcome, whoami};
pub use conversation::value_wanted;
pub use guidance::{flaw, how_to_answer, unclear, verdict};
pub use hints::hint;
pub use lists::{PendingPage, escalated, how_to_use_list, list_line, open_buttons};
pub use outcomes::{after_outcome, closed, outcome};

use crate::text::{excerpt, one_line};
use crate::{Ask, Catalogue, Language, Text};

pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    Catalogue::new([
        include_str!("../../locales/en.ftl"),
        include_str!("../../locales/es.ftl"),
        include_str!("../../locales/pt.ftl"),
        include_str!("../../locales/de.ftl"),
    ])
});

/// The placeholder for styled text in a sentence, which [`fill_slot`] replaces.
pub(crate) const SLOT: char = '\u{1}';

/// Formats a message of the catalogue: `say!(language, "message-id", variable = value, …)`.
#[macro_export]
macro_rules! say {
    ($language:expr, $id:literal $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::words::CATALOGUE.say($language, $id, &[$((stringify!($name), &$value.to_string())),*])
    };
}

pub(crate) fn fill_slot(sentence: &str, styled: &Text) -> Text {
    let (before, after) = sentence.split_once(SLOT).unwrap_or((sentence, ""));
    let mut text = Text::plain(before);
    text.append(styled);
    text.append(&Text::plain(after));
    text
}

/// Tells someone whose press was not saved, because the store is unavailable.
pub fn not_recorded(language: Language) -> String {
    say!(language, "not-recorded")
}

/// Tells someone who pressed a button whose payload the bridge did not write.
pub fn foreign_button(language: Language) -> String {
    say!(language, "foreign-button")
}

/// Tells someone whose press should have opened a form, and could not.
pub fn form_not_opened(language: Language) -> String {
    say!(language, "form-not-opened")
}

/// Says why the bot does not work in an encrypted room.
pub fn encrypted_room(language: Language) -> String {
    say!(language, "encrypted-room")
}

/// Greets someone in the direct chat that the bot has made in place of theirs.
pub fn own_chat(language: Language) -> String {
    say!(language, "own-chat")
}

/// A line for each of the first few asks.
fn listing(asks: &[&Ask], language: Language) -> Vec<String> {
    const LISTED: usize = 10;
    let mut lines = Vec::new();
    for ask in asks.iter().take(LISTED) {
        let question = &ask.questions()[0];
        lines.push(format!(
            "{} {}",
            ask.code,
            excerpt(&one_line(&question.text), 50)
        ));
    }
    lines.extend((asks.len() > LISTED).then(|| say!(language, "and-more")));
    lines
}

/// What could follow an ask's code in a reply.
fn example(ask: &Ask) -> String {
    let (question, text) = (&ask.questions()[0], say!(ask.policy.language, "some-text"));
    match question.keys().into_iter().next() {
        Some(key) => key,
        None if question.proposal.is_some() => "accept".to_owned(),
        None if !ask.expects_answer() => format!("answer: {text}"),
        None => text,
    }
}
