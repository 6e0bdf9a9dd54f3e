//! The sentences that say how an ask ended.

use crate::present::answer_lines;
use crate::text::excerpt;
use crate::{Actor, Ask, Status, say};

/// Says in one sentence how the ask ended.
pub fn outcome(ask: &Ask) -> String {
    let (language, had_votes) = (ask.policy.language, !ask.responses.is_empty());
    match ask.status() {
        Status::Pending => say!(language, "moved-on"),
        Status::Answered => say!(language, "answered", names = responders(ask)),
        Status::Defaulted if had_votes => say!(language, "defaulted-short-of-quorum"),
        Status::Defaulted => say!(language, "defaulted"),
        Status::Expired if had_votes => say!(language, "expired-short-of-quorum"),
        Status::Expired => say!(language, "expired"),
        Status::Dismissed => {
            let by = ask.outcome.as_ref().and_then(|o| o.dismissed_by.as_ref());
            let name = by.map(Actor::shown_name).unwrap_or_default();
            say!(language, "dismissed", name = name)
        }
        Status::Cancelled => say!(language, "cancelled"),
        Status::Superseded => say!(language, "superseded"),
        Status::Undeliverable => say!(language, "undeliverable"),
    }
}

/// The hint for someone who acts on an ask that is settled or overdue.
pub fn closed(ask: &Ask) -> String {
    let (language, code) = (ask.policy.language, &ask.code);
    match ask.status() {
        Status::Pending => say!(language, "late", code = code),
        Status::Expired => say!(language, "late-expired", code = code),
        Status::Defaulted => say!(language, "late-defaulted", code = code),
        Status::Answered => {
            let answers = ask.questions().iter().zip(ask.answers());
            let given: Vec<String> = answers
                .flat_map(|(q, a)| answer_lines(language, q, &a))
                .collect();
            let (names, given) = (responders(ask), excerpt(&given.join("; "), 120));
            say!(
                language,
                "late-answered",
                code = code,
                names = names,
                given = given
            )
        }
        _ => say!(language, "late-closed", code = code, outcome = outcome(ask)),
    }
}

fn responders(ask: &Ask) -> String {
    let names = ask.answered_by().iter().map(|r| r.actor.shown_name());
    excerpt(&names.collect::<Vec<_>>().join(", "), 300)
}
