//! The short messages beside a card: prompts, nudges, comments and captions.

use super::DOT;
use crate::text::one_line;
use crate::words::{self, SLOT, fill_slot};
use crate::{
    Ask, Attachment, Delivery, EscalationCause, Field, Handover, Language, Mention, Nudge,
    Occasion, Prompt, Style, Text, Timestamp, say,
};

/// The message that stands in for a form. It does not start with the code, so that an unrecorded
/// copy of it is never taken for the card.
pub fn prompt(ask: &Ask, prompt: &Prompt) -> Text {
    let user = prompt.actor.account.as_ref().map(|account| &account.user);
    let style = user.map_or(Style::Plain, |user| Style::Mention(user.clone()));
    let (language, code) = (ask.policy.language, &ask.code);
    let is_proposal = ask.questions()[prompt.question].proposal.is_some();
    let sentence = match prompt.field {
        Field::Other if is_proposal => {
            say!(language, "prompt-correction", name = SLOT, code = code)
        }
        Field::Other => say!(language, "prompt-answer", name = SLOT, code = code),
        Field::Note => say!(language, "prompt-note", name = SLOT, code = code),
        Field::Comment => say!(language, "prompt-comment", name = SLOT, code = code),
        Field::Reason => say!(language, "prompt-reason", name = SLOT, code = code),
    };
    let name = Text::default().with(style, prompt.actor.shown_name());
    fill_slot(&format!("✏️ {sentence}"), &name)
}

/// The text of a reminder, an escalation or a hand-over. Like a prompt, it does not start with the code.
pub fn nudge(ask: &Ask, nudge: &Nudge) -> Text {
    let (language, code) = (ask.policy.language, &ask.code);
    let call = Text::plain(match (nudge.occasion, &nudge.handover) {
        (_, Some(Handover { by, to })) => format!(
            "➡️ {}",
            say!(language, "handed-over", name = by, names = to, code = code)
        ),
        (Occasion::Reminder(number), _) => format!(
            "⏰ {}",
            say!(language, "reminder", number = number, code = code)
        ),
        (Occasion::Escalation(number) | Occasion::Handover(number), _) => format!(
            "⏰ {}",
            say!(language, "escalation", number = number, code = code)
        ),
    });
    let step = match nudge.occasion {
        Occasion::Escalation(number) => ask.policy.escalate.get(number.wrapping_sub(1)),
        _ => None,
    };
    let why = step.map(|step| {
        Text::plain(words::escalated(
            ask,
            EscalationCause::Unanswered(step.after),
        ))
    });
    Text::join(
        [
            &call,
            &why.unwrap_or_default(),
            &addressed(language, &nudge.mentions),
        ],
        "\n",
    )
}

/// One reminder of several asks, of which it lists the first `listed`. Its first line gives only
/// its time, so that a search finds it whichever of the asks have settled since.
pub fn shared_reminder(
    language: Language,
    at: Timestamp,
    asks: &[&Ask],
    listed: usize,
    mentions: &[Mention],
) -> Text {
    let heading = format!("⏰ {}", say!(language, "shared-reminder", time = SLOT));
    let heading = fill_slot(
        &heading,
        &Text::default().with(Style::Time(at), at.readable()),
    );
    let mut lines: Vec<String> = asks
        .iter()
        .take(listed)
        .map(|ask| words::list_line(language, ask, at))
        .collect();
    if asks.len() > listed {
        lines.push(say!(language, "reminder-more", count = asks.len() - listed));
    }
    lines.extend(words::how_to_use_list(language, asks));
    Text::join(
        [
            &heading,
            &Text::plain(lines.join("\n")),
            &addressed(language, mentions),
        ],
        "\n",
    )
}

/// The first line of a comment's messages. Its number tells them from any others in the chat.
pub fn comment_heading(ask: &Ask, index: usize) -> String {
    let by = ask.comments[index].by.as_ref();
    let name = by.map_or(ask.agent.clone(), |person| person.shown_name());
    let which = say!(
        ask.policy.language,
        "comment-of",
        number = index + 1,
        name = name
    );
    format!("💬 {}{DOT}{which}", ask.code)
}

/// What follows a comment's text in one chat: the names of a person's files, or a mention of the
/// person whom the agent replies to.
pub fn comment_ending(ask: &Ask, index: usize, delivery: &Delivery) -> Text {
    let (comment, language) = (&ask.comments[index], ask.policy.language);
    if comment.by.is_some() {
        return Text::plain(file_lines(&comment.files).join("\n"));
    }
    let before = ask.comments[..index]
        .last()
        .filter(|before| before.private_to.is_empty());
    let mention = before
        .and_then(|before| before.by.as_ref())
        .and_then(|person| {
            let account = person
                .account
                .as_ref()
                .filter(|a| a.connection == delivery.destination.connection)?;
            Some(Mention {
                id: account.user.clone(),
                name: person.shown_name(),
            })
        });
    addressed(language, mention.as_slice())
}

/// The caption that is posted with a file of the agent's comment.
pub fn comment_caption(ask: &Ask, index: usize, file: usize) -> Text {
    let files = &ask.comments[index].files;
    let which = say!(
        ask.policy.language,
        "file-of",
        number = file + 1,
        count = files.len()
    );
    Text::plain(format!(
        "{}{DOT}{which}\n{}",
        comment_heading(ask, index),
        one_line(&files[file].name)
    ))
}

pub fn file_lines(files: &[Attachment]) -> Vec<String> {
    files
        .iter()
        .map(|file| format!("📎 {}", one_line(&file.name)))
        .collect()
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
