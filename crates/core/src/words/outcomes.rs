//! The sentences that say how an ask ended.

use crate::present::answer_lines;
use crate::text::excerpt;
use crate::{Actor, Ask, AskKind, Effect, ExpiryCause, Status, say};

/// Says in one sentence how the ask ended.
pub fn outcome(ask: &Ask) -> String {
    let (language, had_votes) = (ask.policy.language, !ask.responses.is_empty());
    match ask.status() {
        Status::Pending => say!(language, "moved-on"),
        Status::Answered => say!(language, "answered", names = responders(ask)),
        Status::Defaulted if had_votes => say!(language, "defaulted-short-of-quorum"),
        Status::Defaulted => say!(language, "defaulted"),
        Status::Expired if let Some(cause) = expiry(ask) => match cause {
            ExpiryCause::Unread => say!(language, "expired-unread"),
            ExpiryCause::Offline => say!(language, "expired-offline"),
            ExpiryCause::Refused => say!(language, "expired-refused"),
            ExpiryCause::Commented => say!(language, "expired-commented"),
            ExpiryCause::Undone => say!(language, "expired-undone"),
            ExpiryCause::Unfinished => say!(language, "expired-unfinished"),
        },
        Status::Expired if had_votes => say!(language, "expired-short-of-quorum"),
        Status::Expired => say!(language, "expired"),
        Status::Dismissed => {
            let by = ask.outcome.as_ref().and_then(|o| o.dismissed_by.as_ref());
            let name = by.map(Actor::shown_name).unwrap_or_default();
            say!(language, "dismissed", name = name)
        }
        Status::Cancelled
            if let Some(admin) = ask.outcome.as_ref().and_then(|o| o.cancelled_by.as_ref()) =>
        {
            say!(language, "cancelled-by", name = admin.shown_name())
        }
        Status::Cancelled if let Some(effect) = ask.effect => effect_sentence(ask, effect),
        Status::Cancelled => say!(language, "cancelled"),
        Status::Notifying | Status::Notified => say!(language, "how-notification"),
        Status::Superseded => say!(language, "superseded"),
        Status::Undeliverable => say!(language, "undeliverable"),
    }
}

/// Says what became of an outcome, where the agent has told.
pub fn after_outcome(ask: &Ask) -> Option<String> {
    let language = ask.policy.language;
    let Some(effect) = ask.effect else {
        let is_collected = ask.collected_at.is_some() && !ask.answers().is_empty();
        return is_collected.then(|| say!(language, "collected"));
    };
    let by_admin = ask.outcome.as_ref()?.cancelled_by.is_some();
    Some(match (ask.status(), effect) {
        (Status::Cancelled, _) if !by_admin => return None,
        // Under "looks good", the word "applied" would read as an approval.
        (Status::Answered, Effect::Applied) if permits_nothing(ask) => {
            say!(language, "applied-as-words")
        }
        (Status::Answered | Status::Dismissed, Effect::AnsweredInTerminal) => {
            say!(language, "too-late-answered")
        }
        (Status::Answered | Status::Dismissed, Effect::ClosedInTerminal | Effect::AskedBack) => {
            say!(language, "too-late-stopped")
        }
        (Status::Answered, Effect::LeftToTerminal | Effect::NotApplied) => {
            format!(
                "{} {}",
                say!(language, "not-applied"),
                effect_sentence(ask, effect)
            )
        }
        _ => effect_sentence(ask, effect),
    })
}

/// Whether a permission was answered with words, in place of an option.
fn permits_nothing(ask: &Ask) -> bool {
    let is_words = ask
        .answers()
        .iter()
        .all(|answer| answer.selected.is_empty());
    ask.request.kind == AskKind::Permission && is_words
}

fn effect_sentence(ask: &Ask, effect: Effect) -> String {
    let language = ask.policy.language;
    match effect {
        Effect::Applied => say!(language, "applied"),
        Effect::AnsweredInTerminal if !ask.expects_answer() => {
            say!(language, "went-on-in-terminal")
        }
        Effect::AnsweredInTerminal => say!(language, "answered-in-terminal"),
        Effect::ClosedInTerminal if !ask.expects_answer() => say!(language, "terminal-closed"),
        Effect::ClosedInTerminal => say!(language, "closed-in-terminal"),
        Effect::LeftToTerminal => say!(language, "left-to-terminal"),
        Effect::AskedBack => say!(language, "asked-back"),
        Effect::NotApplied => say!(language, "went-on-without"),
    }
}

/// The hint for someone who acts on an ask that is settled or overdue.
pub fn closed(ask: &Ask) -> String {
    let (language, code) = (ask.policy.language, &ask.code);
    let is_silence = expiry(ask).is_none() && ask.responses.is_empty();
    match ask.status() {
        Status::Pending => say!(language, "late", code = code),
        Status::Notifying | Status::Notified => say!(
            language,
            "only-a-notification",
            code = code,
            agent = ask.agent
        ),
        Status::Expired if is_silence => say!(language, "late-expired", code = code),
        Status::Defaulted if is_silence => say!(language, "late-defaulted", code = code),
        Status::Answered => {
            let (names, given) = (responders(ask), given(ask));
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

/// Tells someone who settled an ask away from its card what became of their reply.
pub(super) fn confirmation(ask: &Ask) -> String {
    let (language, code) = (ask.policy.language, &ask.code);
    match ask.status() {
        Status::Answered => say!(language, "answer-sent", code = code, given = given(ask)),
        _ => say!(language, "late-closed", code = code, outcome = outcome(ask)),
    }
}

fn given(ask: &Ask) -> String {
    let answers = ask.questions().iter().zip(ask.answers());
    let lines = answers.flat_map(|(q, a)| answer_lines(ask.policy.language, q, &a));
    excerpt(&lines.collect::<Vec<_>>().join("; "), 120)
}

fn expiry(ask: &Ask) -> Option<ExpiryCause> {
    ask.outcome.as_ref()?.expiry
}

fn responders(ask: &Ask) -> String {
    let names = ask.answered_by().iter().map(|r| r.actor.shown_name());
    excerpt(&names.collect::<Vec<_>>().join(", "), 300)
}
