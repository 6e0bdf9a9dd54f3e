//! The sentences about comments and typed values.

use super::closed;
use super::guidance::what_to_send;
use crate::{Ask, Language, Question, Status, ValueRule, ValueType, say, show_value};

/// Tells a person what became of their comment, and how to give an answer instead.
pub(super) fn commented(ask: &Ask, question: &Question) -> String {
    let (language, code, agent) = (ask.policy.language, &ask.code, &ask.agent);
    if !ask.is_open() {
        let fate = match (ask.collected_at, ask.status()) {
            (None, Status::Answered) if ask.effect.is_none() => {
                say!(language, "commented-in-time", agent = agent)
            }
            (Some(_), Status::Answered) => say!(language, "commented-too-late", agent = agent),
            _ => say!(language, "commented-closed", agent = agent),
        };
        return format!("{}\n{fate}", closed(ask));
    }
    let fate = if ask.request.allow_comments {
        say!(language, "commented", agent = agent, code = code)
    } else {
        say!(language, "commented-unread", agent = agent, code = code)
    };
    let how = match (&question.proposal, question.allow_other) {
        (Some(_), _) => say!(language, "accept-or-correct"),
        (None, true) => say!(language, "as-answer"),
        (None, false) => say!(
            language,
            "to-answer",
            how = what_to_send(language, question)
        ),
    };
    format!("{fate} {how}")
}

/// Says what a number or a date must be.
pub fn value_wanted(language: Language, rule: &ValueRule) -> String {
    let kind = match rule.kind {
        ValueType::Number => say!(language, "give-number"),
        ValueType::Integer => say!(language, "give-integer"),
        ValueType::Date => say!(language, "give-date"),
    };
    let range = match (
        rule.min.as_ref().map(show_value),
        rule.max.as_ref().map(show_value),
    ) {
        (Some(min), Some(max)) => say!(language, "range", min = min, max = max),
        (Some(min), None) => say!(language, "range-from", min = min),
        (None, Some(max)) => say!(language, "range-to", max = max),
        (None, None) => return kind,
    };
    format!("{kind} {range}")
}
