//! The sentences that the bridge says to people.

use crate::present::{Manners, answer_lines};
use crate::reply::Unclear;
use crate::text::{excerpt, one_line};
use crate::{
    Account, Actor, Ask, ClaimMode, Delivery, Field, Flaw, Question, Refusal, Status, Verdict,
    limits,
};

pub const UNKNOWN_ASK: &str = "This ask is no longer known to the bridge. Nothing was recorded.";
pub const MISSED_PRESSES: &str = "The bridge was away for a while, and may have missed presses. \
    If a card above is still open, please answer it again.";
pub const SEND_AGAIN: &str = "That arrived while a question was being posted, and was not taken. If it was your answer, please send it again.";
pub const COLLECTED: &str = "The agent has collected it.";
pub const PAIRING_CODE_TAKEN: &str = "Got the pairing code. Set-up goes on at the terminal.";
pub const BAD_PAIRING_CODE: &str = "That pairing code is wrong, used or expired. \
    Check it, or get a new one with: askbridge pair";
pub const TEXT_IS_ABOVE: &str = "The whole question and its options are in the messages above.";
pub const MORE_IS_ABOVE: &str = "More is in the messages above.";

/// What to tell a person about what they just did on a card, if anything.
pub fn verdict(ask: &Ask, delivery: usize, actor: &Actor, verdict: &Verdict) -> Option<String> {
    let on_show = ask.deliveries.get(delivery).map_or(0, Delivery::question);
    let question = &ask.questions()[on_show];
    match verdict {
        Verdict::Done | Verdict::OpenForm(_) => None,
        Verdict::Saved(Field::Note) if !question.multi_select => {
            Some("Note saved. Now choose an option to send it.".to_owned())
        }
        Verdict::Saved(_) => Some("Saved. Press Done to send your answer.".to_owned()),
        Verdict::Refused(refused) => Some(refusal(ask, question, actor, refused)),
    }
}

fn refusal(ask: &Ask, question: &Question, actor: &Actor, refusal: &Refusal) -> String {
    let code = &ask.code;
    match refusal {
        Refusal::NotPermitted => {
            let account = actor.account.as_ref().map(Account::to_string);
            format!(
                "You are not a responder for {code}, so nothing changed. \
                 An admin can add your account: {}",
                one_line(&account.unwrap_or_default())
            )
        }
        Refusal::WrongCard => "That control belongs to another card. Nothing changed.".to_owned(),
        Refusal::Settled | Refusal::Late => closed(ask),
        Refusal::StillOpen => format!("{code} is still open."),
        Refusal::OthersDraft(owner) => format!(
            "{} is answering {code}. To answer it yourself, choose or send “Start over”.",
            owner.shown_name()
        ),
        Refusal::Stale => format!("{code} has changed since then. Look at it again, and retry."),
        Refusal::Early => format!(
            "That was sent before the current question of {code} appeared, so it was not taken. \
             Please read the question and reply again."
        ),
        Refusal::NoteOrAnswer => "That could be a note or an answer. Reply to the prompt to give \
            a note, or start with “answer:”."
            .to_owned(),
        Refusal::Unclear(why) => format!("Not taken for {code}. {}", unclear(question, *why)),
        Refusal::Invalid { flaw: why, .. } => {
            format!("Not taken for {code}. {}", flaw(question, *why))
        }
    }
}

/// Why a reply could not be read, and what to send instead.
pub fn unclear(question: &Question, unclear: Unclear) -> String {
    let choose = what_to_send(question);
    match unclear {
        Unclear::Blank => format!("Only text can be read. {choose}"),
        Unclear::NoSuchKey if question.allow_other => {
            format!("No option has that key. {choose} To give it as text, start with “answer:”.")
        }
        Unclear::NoSuchKey => format!("No option has that key. {choose}"),
        Unclear::Ambiguous => {
            "That could mean two options. Send a key with its label, as the card lists them."
                .to_owned()
        }
        Unclear::Several { .. } => flaw(question, Flaw::OnlyOne),
        Unclear::NoteAlone => "A note goes after a choice, as in “1 note: …”.".to_owned(),
        Unclear::NoDraft if question.allow_other => {
            format!(
                "There is no draft to clear. {choose} To give it as text, start with “answer:”."
            )
        }
        Unclear::NoDraft => format!("There is no draft to clear. {choose}"),
    }
}

/// Which rule an answer broke, and how to mend it.
pub fn flaw(question: &Question, flaw: Flaw) -> String {
    let choose = what_to_send(question);
    match flaw {
        Flaw::Empty if question.multi_select => "Choose at least one option.".to_owned(),
        Flaw::Empty => format!("That is empty. {choose}"),
        Flaw::NoSuchOption => format!("There is no such option. {choose}"),
        Flaw::OnlyOne => format!("Only one option can be chosen. {choose}"),
        Flaw::NoFreeText => format!("This question takes no free text. {choose}"),
        Flaw::TextTooLong => format!("Keep it to {} characters.", limits::FREE_TEXT),
        Flaw::NotesTooLong => format!("Keep the note to {} characters.", limits::NOTES),
    }
}

fn what_to_send(question: &Question) -> String {
    match &question.keys()[..] {
        [] => "Type your answer.".to_owned(),
        [only] => format!("Send {only}."),
        [first, .., last] if question.multi_select => {
            format!("Send one or more of {first} to {last}.")
        }
        [first, .., last] => format!("Send one of {first} to {last}."),
    }
}

/// How an ask ended, in one sentence.
pub fn outcome(ask: &Ask) -> String {
    match ask.status() {
        Status::Pending => "Moved on to the next message.".to_owned(),
        Status::Answered => format!("Answered by {}.", responders(ask)),
        Status::Defaulted => "No reply in time, so the default was taken.".to_owned(),
        Status::Expired => "Expired with no reply.".to_owned(),
        Status::Dismissed => {
            let by = ask.outcome.as_ref().and_then(|o| o.dismissed_by.as_ref());
            format!(
                "Dismissed by {}.",
                by.map(Actor::shown_name).unwrap_or_default()
            )
        }
        Status::Cancelled => "Cancelled by the agent.".to_owned(),
        Status::Superseded => "Superseded by a newer ask.".to_owned(),
        Status::Undeliverable => "Closed as undeliverable.".to_owned(),
    }
}

fn responders(ask: &Ask) -> String {
    let names = ask.answered_by().iter().map(|r| r.actor.shown_name());
    names.collect::<Vec<_>>().join(", ")
}

/// What someone who comes too late is told.
pub fn closed(ask: &Ask) -> String {
    let code = &ask.code;
    match ask.status() {
        Status::Pending => format!("Expired: the deadline of {code} has passed."),
        Status::Expired => format!("Expired: {code} got no reply in time."),
        Status::Defaulted => format!("Expired: {code} got no reply in time and took its default."),
        Status::Answered => {
            let answers = ask.questions().iter().zip(ask.answers());
            let given: Vec<String> = answers.flat_map(|(q, a)| answer_lines(q, a)).collect();
            let given = excerpt(&given.join("; "), 120);
            format!(
                "{code} was already answered by {}: {given}",
                responders(ask)
            )
        }
        _ => format!("{code} is closed. {}", outcome(ask)),
    }
}

/// The hint for a message that could not be tied to one ask.
pub fn which_ask(open: &[&Ask], settled: &[&Ask], manners: Manners) -> String {
    const LISTED: usize = 10;
    let mut lines = vec!["That was not taken as an answer.".to_owned()];
    lines.extend(settled.iter().take(3).map(|ask| closed(ask)));
    if let Some(first) = open.first() {
        let key = first.questions()[0].keys().into_iter().next();
        let example = key.unwrap_or_else(|| "your answer".to_owned());
        lines.push(format!(
            "To answer, {} or start with its code, as in “{} {example}”. Open here:",
            if manners.quotes {
                "reply to the card"
            } else {
                "reply in the card's thread"
            },
            first.code.as_str(),
        ));
    }
    for ask in open.iter().take(LISTED) {
        let question = excerpt(&one_line(&ask.questions()[0].text), 50);
        lines.push(format!("{} {question}", ask.code));
    }
    if open.len() > LISTED {
        lines.push("…and more.".to_owned());
    }
    lines.join("\n")
}

pub fn whoami(account: &Account, chat: &str, thread: Option<&str>) -> String {
    let thread = thread
        .map(|id| format!(", thread {id}"))
        .unwrap_or_default();
    one_line(&format!(
        "Your account is {account}. This is chat {chat}{thread}."
    ))
}

/// The card's line on how to answer in its chat.
pub fn how_to_answer(ask: &Ask, delivery: &Delivery, manners: Manners) -> String {
    let question = &ask.questions()[delivery.question()];
    let code = ask.code.as_str();
    if !delivery.numbered {
        return match (question.multi_select, question.options.is_empty()) {
            (true, _) => "Choose any that apply, then press Done.",
            (_, true) => "Press Other… to type your answer.",
            _ => "",
        }
        .to_owned();
    }
    if ask.policy.claim == ClaimMode::Off {
        return format!("Replies here are not read. To answer, run: askbridge answer {code}");
    }
    let keys = question.keys();
    let kind = if question.has_letter_keys() {
        "letter"
    } else {
        "number"
    };
    let (what, example) = match &keys[..] {
        [] => ("your answer".to_owned(), "your answer".to_owned()),
        [first, second, ..] if question.multi_select => {
            (format!("one or more {kind}s"), format!("{first},{second}"))
        }
        [first, ..] => (format!("a {kind}"), first.clone()),
    };
    let mut how = match (manners.sees_bare_messages, keys.is_empty()) {
        (false, true) => "Quote this message and reply with your answer.".to_owned(),
        (false, false) => format!("Quote this message and reply with {what}, such as {example}."),
        (true, true) => format!("Reply with the code and your answer: “{code} your answer”."),
        (true, false) => format!(
            "Reply with {what}, such as {example}. If several asks are open: “{code} {example}”."
        ),
    };
    let lead = if manners.sees_bare_messages {
        format!("{code} ")
    } else {
        String::new()
    };
    if question.allow_other && !keys.is_empty() {
        how.push_str(&format!(" In your own words: “{lead}answer: …”."));
    }
    if delivery.question() > 0 {
        how.push_str(&format!(" To go back: “{lead}back”."));
    }
    how + &format!(" To decline: “{lead}dismiss”.")
}
