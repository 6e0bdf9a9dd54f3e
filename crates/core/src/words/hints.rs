//! The hint for a message that was claimed for no ask.

use super::{closed, listing};
use crate::claim::{Hint, Reason};
use crate::present::ReplyModes;
use crate::reply::Unreadable;
use crate::{Ask, Language, limits, say};

/// `fallback` is the language for a hint that concerns no ask.
pub fn hint(hint: &Hint<'_>, modes: ReplyModes, fallback: Language) -> String {
    let any = hint
        .open
        .iter()
        .chain(&hint.closed)
        .chain(&hint.withheld)
        .next();
    let language = any.map_or(fallback, |ask| ask.policy.language);
    let why = match (hint.reason, &hint.open[..]) {
        (Reason::NotHere, _) => Some(say!(language, "not-here")),
        (Reason::Unreadable(Unreadable::Edited), []) => Some(say!(language, "edit-ignored")),
        (_, []) | (Reason::WhichAsk, _) => None,
        (Reason::Unmarked, [ask, ..]) => Some(unmarked(ask, language)),
        (Reason::MixedCodes, _) => Some(say!(language, "mixed-codes")),
        (Reason::RepliesOff, _) => Some(say!(language, "replies-off")),
        (Reason::Unreadable(why), _) => Some(unreadable(language, why)),
    };
    let is_about_one = hint.closed.is_empty() && hint.reason != Reason::NotHere;
    let mut lines = vec![match (&hint.open[..], why) {
        ([ask], Some(why)) if is_about_one => {
            say!(language, "not-taken", code = ask.code, why = why)
        }
        (_, Some(why)) => format!("{} {why}", say!(language, "no-answer-taken")),
        (_, None) => say!(language, "no-answer-taken"),
    }];
    lines.extend(hint.closed.iter().take(3).map(|ask| closed(ask)));
    let withheld = hint.withheld.iter().take(3);
    lines.extend(withheld.map(|ask| say!(language, "withheld-refused", code = ask.code)));
    if let (Reason::WhichAsk, [first, ..]) = (hint.reason, &hint.open[..]) {
        let (code, example) = (first.code.as_str(), super::example(first));
        lines.push(if modes.quotes {
            say!(language, "which-by-quote", code = code, example = example)
        } else {
            say!(language, "which-by-thread", code = code, example = example)
        });
        lines.extend(listing(&hint.open, language));
    }
    lines.join("\n")
}

fn unmarked(ask: &Ask, language: Language) -> String {
    let has = |wanted: fn(&crate::Question) -> bool| ask.questions().iter().any(wanted);
    match (has(|q| !q.options.is_empty()), has(|q| q.allow_other)) {
        (true, true) => say!(language, "thread-key-or-mark"),
        (true, false) => say!(language, "thread-key"),
        (false, _) => say!(language, "thread-mark"),
    }
}

fn unreadable(language: Language, why: Unreadable) -> String {
    match why {
        Unreadable::NoText => format!(
            "{} {}",
            say!(language, "only-text"),
            say!(language, "send-text")
        ),
        Unreadable::WithAttachment => say!(language, "with-attachment"),
        Unreadable::WithQuotation => say!(language, "with-quotation"),
        Unreadable::Split => say!(language, "split", limit = limits::FREE_TEXT),
        Unreadable::Edited => say!(language, "edited"),
        Unreadable::Forwarded => say!(language, "forwarded"),
        Unreadable::Anonymous => say!(language, "anonymous"),
        Unreadable::Hidden => say!(language, "hidden"),
    }
}
