//! Lists of the asks that wait on people, and how long they have waited.

use std::time::Duration;

use super::example;
use crate::present::{DOT, shown_label};
use crate::text::{excerpt, one_line};
use crate::{
    Ask, AskKind, ClaimMode, EscalationCause, Language, ListButton, Timestamp, limits, say,
};

/// One page of the reply to `pending`.
pub struct PendingPage<'a> {
    pub language: Language,
    /// Everything that waits on the person here, nearest deadline first.
    pub asks: &'a [&'a Ask],
    /// How many of them come before this page.
    pub skipped: usize,
    pub direct: bool,
    pub now: Timestamp,
}

impl PendingPage<'_> {
    pub fn text(&self, with_options: bool) -> String {
        let (language, count, listed) = (self.language, self.asks.len(), self.listed());
        let mut lines = vec![match (count, self.direct) {
            (0, true) => say!(language, "pending-none"),
            (0, false) => say!(language, "pending-none-here"),
            (_, true) => say!(language, "pending", count = count),
            (_, false) => say!(language, "pending-here", count = count),
        }];
        for ask in listed {
            lines.push(list_line(language, ask, self.now));
            lines.extend(options_line(ask).filter(|_| with_options));
        }
        lines.extend(how_to_use_list(language, listed));
        if listed.len() < count {
            let (first, last) = (self.skipped + 1, self.skipped + listed.len());
            lines.push(say!(
                language,
                "pending-page",
                first = first,
                last = last,
                count = count
            ));
        }
        if let Some(last) = self.last_before_more() {
            lines.push(say!(language, "pending-next", code = last.code.as_str()));
        }
        lines.join("\n")
    }

    pub fn buttons(&self) -> Vec<ListButton> {
        let mut buttons = open_buttons(self.language, self.listed());
        buttons.extend(self.last_before_more().map(|last| ListButton {
            label: say!(self.language, "next-page"),
            ask: last.id.clone(),
            is_next_page: true,
        }));
        buttons
    }

    fn listed(&self) -> &[&Ask] {
        let rest = self.asks.get(self.skipped..).unwrap_or_default();
        &rest[..rest.len().min(limits::LISTED)]
    }

    /// The next page starts after an ask and not at a number, so that answering this page skips nothing.
    fn last_before_more(&self) -> Option<&Ask> {
        let has_more = self.skipped + limits::LISTED < self.asks.len();
        self.listed().last().copied().filter(|_| has_more)
    }
}

/// How much of a question a list shows.
const LISTED_CHARS: usize = 50;

pub fn list_line(language: Language, ask: &Ask, now: Timestamp) -> String {
    let question = excerpt(&one_line(&ask.questions()[0].text), LISTED_CHARS);
    let mut parts = vec![format!("{} {question}", ask.code), excerpt(&ask.agent, 20)];
    parts.extend(
        ask.expires_at
            .map(|at| say!(language, "time-left", time = span(at.since(now)))),
    );
    parts.join(DOT)
}

/// The options of an ask that has one question. A list does not invite anyone to allow what it
/// cannot show whole.
fn options_line(ask: &Ask) -> Option<String> {
    let [question] = ask.questions() else {
        return None;
    };
    let is_cut = question.text.chars().count() > LISTED_CHARS;
    if ask.permits_more_than_its_question() || (is_cut && ask.request.kind == AskKind::Permission) {
        return Some(format!("↳ {}", say!(ask.policy.language, "open-to-allow")));
    }
    let keyed = question.keys().into_iter().zip(&question.options);
    let options: Vec<String> = keyed
        .map(|(key, option)| format!("{key}. {}", shown_label(&option.label)))
        .collect();
    (!options.is_empty()).then(|| format!("↳ {}", excerpt(&options.join(DOT), 70)))
}

/// Says how to answer or open the asks of a list by typing, if any of them takes typed replies.
pub fn how_to_use_list(language: Language, asks: &[&Ask]) -> Option<String> {
    let first = asks.iter().find(|ask| ask.policy.claim != ClaimMode::Off)?;
    Some(say!(
        language,
        "pending-how",
        code = first.code.as_str(),
        example = example(first)
    ))
}

pub fn open_buttons(language: Language, asks: &[&Ask]) -> Vec<ListButton> {
    let button = |ask: &&Ask| ListButton {
        label: say!(language, "open-ask", code = ask.code),
        ask: ask.id.clone(),
        is_next_page: false,
    };
    asks.iter().map(button).collect()
}

/// Says why an ask has come to more people.
pub fn escalated(ask: &Ask, cause: EscalationCause) -> String {
    let language = ask.policy.language;
    match cause {
        EscalationCause::Undelivered => say!(language, "escalated-undelivered"),
        EscalationCause::Unanswered(after) if ask.policy.quorum > 1 => {
            say!(language, "escalated-short-of-quorum", time = span(after))
        }
        EscalationCause::Unanswered(after) => {
            say!(language, "escalated-unanswered", time = span(after))
        }
    }
}

/// A length of time, rounded down, in symbols that every language shares.
fn span(time: Duration) -> String {
    let seconds = time.as_secs();
    match (seconds / 3600, seconds / 60 % 60) {
        (0, 0) => format!("{seconds} s"),
        (0, minutes) => format!("{minutes} min"),
        (hours @ 48.., _) => format!("{} d", hours / 24),
        (hours, 0) => format!("{hours} h"),
        (hours, minutes) => format!("{hours} h {minutes} min"),
    }
}
