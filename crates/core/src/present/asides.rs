//! The short messages beside a card: prompts, nudges and captions.

use super::DOT;
use crate::text::one_line;
use crate::words::{SLOT, fill_slot};
use crate::{Ask, Field, Language, Mention, Nudge, Occasion, Prompt, Style, Text, say};

/// The message that stands in for a form. It does not start with the code, so that an unrecorded
/// copy of it is never taken for the card.
pub fn prompt(ask: &Ask, prompt: &Prompt) -> Text {
    let user = prompt.actor.account.as_ref().map(|account| &account.user);
    let style = user.map_or(Style::Plain, |user| Style::Mention(user.clone()));
    let (language, code) = (ask.policy.language, &ask.code);
    let sentence = match prompt.field {
        Field::Other => say!(language, "prompt-answer", name = SLOT, code = code),
        Field::Note => say!(language, "prompt-note", name = SLOT, code = code),
    };
    let name = Text::default().with(style, prompt.actor.shown_name());
    fill_slot(&format!("✏️ {sentence}"), &name)
}

/// The text of a reminder or an escalation. Like a prompt, it does not start with the code.
pub fn nudge(ask: &Ask, nudge: &Nudge) -> Text {
    let (language, code) = (ask.policy.language, &ask.code);
    let sentence = match nudge.occasion {
        Occasion::Reminder(number) => say!(language, "reminder", number = number, code = code),
        Occasion::Escalation(number) => say!(language, "escalation", number = number, code = code),
    };
    let call = Text::plain(format!("⏰ {sentence}"));
    Text::join([&call, &addressed(language, &nudge.mentions)], "\n")
}

/// The caption that is posted with an attachment.
pub fn caption(ask: &Ask, file: usize) -> Text {
    let files = &ask.request.attachments;
    let which = say!(
        ask.policy.language,
        "file-of",
        number = file + 1,
        count = files.len()
    );
    Text::plain(format!(
        "{}{DOT}{which}\n{}",
        ask.code,
        one_line(&files[file].name)
    ))
}

pub fn addressed(language: Language, mentions: &[Mention]) -> Text {
    let name = |m: &Mention| Text::default().with(Style::Mention(m.id.clone()), &m.name);
    match Text::join(&mentions.iter().map(name).collect::<Vec<_>>(), ", ") {
        nobody if nobody.is_empty() => nobody,
        names => fill_slot(&say!(language, "addressed", names = SLOT), &names),
    }
}
