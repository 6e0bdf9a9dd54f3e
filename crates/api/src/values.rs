//! Reading a question's proposal, and what its number or date must be.

use askbridge_core::{
    Answer, Flaw, Language, Question, ValueRule, ValueType, limits, secrets, show_value,
};

use crate::fields::{Fields, Findings, Located};

/// Adds the `proposal`, the type and its `min` and `max` to a question that has its options.
pub fn read(
    question: &mut Question,
    kind: Option<ValueType>,
    fields: &mut Fields<'_>,
    findings: &mut Findings,
) {
    let here = fields.pointer.clone();
    let has_options = !question.options.is_empty();
    let is_only_chosen = has_options && (question.multi_select || !question.allow_other);
    if kind.is_some() && is_only_chosen {
        findings.warn(
            &format!("{here}/type"),
            "ignored, as the answer is a choice of options",
        );
    }
    if let Some(kind) = kind.filter(|_| !is_only_chosen) {
        let bound = |at: &Located<'_>, findings: &mut Findings| {
            kind.take(&at.value)
                .ok()
                .or_else(|| at.refuse(findings, &must_be(kind)))
        };
        fields.drop_empty(&["min", "max"], findings);
        let rule = ValueRule {
            kind,
            min: fields.read(&["min", "minimum"], findings, bound),
            max: fields.read(&["max", "maximum"], findings, bound),
        };
        if rule
            .min
            .as_ref()
            .is_some_and(|min| rule.check_range(min).is_err())
        {
            findings.mistake(&format!("{here}/max"), "is below `min`; swap them");
        }
        question.value = Some(rule);
    }
    question.proposal = fields.text(&["proposal"], limits::COMMENT, findings);
    let Some(proposal) = &question.proposal else {
        return;
    };
    let accepted = Answer {
        text: Some(proposal.clone()),
        ..Answer::default()
    };
    let mend = if has_options {
        "cannot go with `options`; people accept it or correct it".to_owned()
    } else if secrets::mask(proposal).is_some() {
        "seems to hold a secret, which people would not see and so could not accept; take it out"
            .to_owned()
    } else if let Some((rule, Err(flaw))) = question
        .value
        .as_ref()
        .zip(Some(question.complete(accepted, Language::English)))
    {
        mend(rule, flaw)
    } else {
        return;
    };
    findings.mistake(&format!("{here}/proposal"), mend);
}

/// Says how to mend a value that has this flaw.
pub fn mend(rule: &ValueRule, flaw: Flaw) -> String {
    if flaw != Flaw::OutOfRange {
        return must_be(rule.kind);
    }
    let min = rule
        .min
        .iter()
        .map(|min| format!("at least {}", show_value(min)));
    let max = rule
        .max
        .iter()
        .map(|max| format!("at most {}", show_value(max)));
    format!(
        "must be {}",
        min.chain(max).collect::<Vec<_>>().join(" and ")
    )
}

fn must_be(kind: ValueType) -> String {
    let what = match kind {
        ValueType::Number => "a number, such as 1500 or 1.5",
        ValueType::Integer => "a whole number of up to 15 digits, such as 1500",
        ValueType::Date => "a date as YYYY-MM-DD",
    };
    format!("must be {what}")
}
