//! The sentences that the bridge says to people. Their text is in `locales`.

mod commands;
mod guidance;
mod outcomes;

use std::sync::LazyLock;

pub use commands::{help, pending, whoami};
pub use guidance::{flaw, how_to_answer, unclear, verdict, which_ask};
pub use outcomes::{closed, outcome};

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

/// A line for each of the first few asks.
fn listing(asks: &[&Ask], language: Language) -> Vec<String> {
    const LISTED: usize = 10;
    let line = |ask: &&Ask| {
        let question = excerpt(&one_line(&ask.questions()[0].text), 50);
        format!("{} {question}", ask.code)
    };
    let more = (asks.len() > LISTED).then(|| say!(language, "and-more"));
    asks.iter().take(LISTED).map(line).chain(more).collect()
}
