//! An ask in words, for the terminal.

use std::time::{Duration, SystemTime};

use askbridge_api::{AskView, CommentView, DeliveryView, FileView, ResponderView, VoteView};
use askbridge_core::text::one_line;
use askbridge_core::{DeliveryState, Status, Timestamp};

/// The status of an ask as a sentence.
pub fn headline(ask: &AskView) -> String {
    let names = |people: &[ResponderView]| {
        let names: Vec<String> = people.iter().map(|person| one_line(&person.name)).collect();
        names.join(", ")
    };
    let what = match ask.status {
        Status::Pending if ask.quorum > 1 => {
            let votes = ask
                .votes
                .iter()
                .map(|vote| format!("{} for {}", vote.by.name, vote.option));
            let (votes, left) = (
                one_line(&votes.collect::<Vec<_>>().join(", ")),
                time_left(ask),
            );
            format!(
                "is open until {} people agree: {left}. Votes: [{votes}]",
                ask.quorum
            )
        }
        Status::Pending => format!("is open: {}", time_left(ask)),
        Status::Answered => format!("was answered by {}", names(&ask.answered_by)),
        Status::Defaulted => "got no answer in time, so its default was taken".to_owned(),
        Status::Expired => match &ask.reason {
            Some(reason) => format!("expired: {}", one_line(reason)),
            None => "expired with no answer".to_owned(),
        },
        Status::Dismissed => {
            let reason = ask
                .reason
                .as_ref()
                .map(|reason| format!(": {}", one_line(reason)));
            let by = names(ask.dismissed_by.as_slice());
            format!("was dismissed by {by}{}", reason.unwrap_or_default())
        }
        Status::Cancelled if ask.cancelled_by.is_some() => {
            format!("was cancelled by {}", names(ask.cancelled_by.as_slice()))
        }
        Status::Cancelled => "was cancelled".to_owned(),
        Status::Superseded => "was superseded by a newer ask".to_owned(),
        Status::Undeliverable => "is undeliverable".to_owned(),
        Status::Notifying | Status::Notified => "is a notification".to_owned(),
    };
    format!("#{} {what}.", ask.code)
}

pub fn dissent(vote: &VoteView) -> String {
    let note = vote.by.notes.as_ref().map(|note| format!(", note: {note}"));
    let (name, option) = (&vote.by.name, &vote.option);
    one_line(&format!(
        "{name} chose otherwise: {option}{}",
        note.unwrap_or_default()
    ))
}

pub fn comment(comment: &CommentView) -> String {
    let text = Some(format!("“{}”", comment.text)).filter(|_| !comment.text.is_empty());
    let parts: Vec<String> = text
        .into_iter()
        .chain(comment.attachments.iter().map(file))
        .collect();
    one_line(&format!("{} commented: {}", comment.name, parts.join(", ")))
}

pub fn file(file: &FileView) -> String {
    let size = indicatif::HumanBytes(file.size as u64);
    one_line(&format!("{} ({size})", file.name))
}

pub fn time_left(ask: &AskView) -> String {
    let Some(deadline) = deadline(ask) else {
        return "no deadline".to_owned();
    };
    if deadline < now() {
        return "the deadline has passed, and replies sent in time are being read".to_owned();
    }
    let seconds = deadline.since(now()).as_secs_f64().round() as u64;
    format!(
        "{} left",
        humantime::format_duration(Duration::from_secs(seconds))
    )
}

pub fn delivery_status(delivery: &DeliveryView) -> Option<String> {
    let place = place(delivery);
    match (delivery.state, &delivery.error) {
        (DeliveryState::Sent, _) => Some(format!("Sent to {place}.")),
        (DeliveryState::Queued, Some(error)) => Some(format!("Retrying {place}: {error}")),
        (DeliveryState::Failed, Some(error)) => Some(format!("Cannot reach {place}: {error}")),
        (_, None) => None,
    }
}

pub fn place(delivery: &DeliveryView) -> String {
    let thread = delivery.thread.as_ref().map(|id| format!(" thread {id}"));
    let (connection, chat) = (&delivery.connection, &delivery.chat);
    one_line(&format!(
        "{connection} chat {chat}{}",
        thread.unwrap_or_default()
    ))
}

pub fn deadline(ask: &AskView) -> Option<Timestamp> {
    Timestamp::parse_rfc3339(ask.expires_at.as_deref()?)
}

pub fn now() -> Timestamp {
    SystemTime::now().into()
}
