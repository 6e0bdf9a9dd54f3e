//! How much a soak really did.

use std::collections::BTreeMap;
use std::fmt;

use super::check::Case;
use super::plan::Way;

#[derive(Default)]
pub struct Tally(BTreeMap<String, usize>);

/// The least of each that a hundred rounds must give.
const LEAST: [(&str, usize); 22] = [
    ("asks", 300),
    ("asks cancelled", 5),
    ("asks that met their deadline", 10),
    ("cards", 500),
    ("comments by agents", 10),
    ("comments by people", 10),
    ("answers held", 10),
    ("answers undone", 5),
    ("files", 10),
    ("hand-overs", 5),
    ("notifications", 10),
    ("kills during start-up", 5),
    ("log lines", 100),
    ("requests cut off by a kill", 30),
    ("presses refused as too late", 5),
    ("won by the API", 10),
    ("won by a press on dc", 5),
    ("won by a press on tg", 5),
    ("won by a press on work", 5),
    ("won by typing on dc", 5),
    ("won by typing on tg", 5),
    ("won by typing on work", 5),
];

impl Tally {
    pub fn of(cases: &[Case]) -> Self {
        let mut tally = Self::default();
        for case in cases {
            tally.add("asks", 1);
            tally.add("requests cut off by a kill", case.story.cut_off);
            tally.add("requests refused with a 503", case.story.unavailable);
            tally.add("cards", case.chats.iter().map(|c| c.cards.len()).sum());
            for comment in &case.story.comments {
                tally.add(
                    if comment.by_agent {
                        "comments by agents"
                    } else {
                        "comments by people"
                    },
                    1,
                );
            }
            let (plan, answer) = (&case.story.plan, &case.ask["answers"][0]);
            tally.add("answers held", case.count("held"));
            tally.add("answers undone", case.count("undone"));
            tally.add(
                "answers that are numbers",
                answer["value"].is_number().into(),
            );
            tally.add("answers to proposals", answer["edited"].is_boolean().into());
            tally.add("asks with a delay", (plan.delay_seconds > 0).into());
            tally.add("files", case.files().count());
            tally.add("hand-overs", case.count("assigned"));
            tally.add("notifications", plan.reports.into());
            let ending = match case.ask["status"].as_str().unwrap_or("lost") {
                "expired" | "defaulted" | "undeliverable" => "that met their deadline",
                _ if case.swept => "left open until the audit",
                status => status,
            };
            tally.add(&format!("asks {ending}"), 1);
            for attempt in &case.story.attempts {
                let on = |index: usize| case.chats[index].connection;
                let how = match attempt.made.way {
                    Way::Press(index) => format!("a press on {}", on(index)),
                    Way::Type(index) => format!("typing on {}", on(index)),
                    Way::Answer | Way::Dismiss | Way::Cancel => "the API".to_owned(),
                };
                tally.add(&format!("won by {how}"), case.won(attempt).into());
                tally.add("attempts to settle", 1);
                tally.add("attempts acknowledged", attempt.acknowledged.into());
                let was_refused = attempt.acknowledged && case.came_too_late(attempt);
                tally.add("presses refused as too late", was_refused.into());
            }
        }
        tally
    }

    pub fn add(&mut self, what: &str, count: usize) {
        *self.0.entry(what.to_owned()).or_default() += count;
    }

    pub fn count(&self, what: &str) -> usize {
        self.0.get(what).copied().unwrap_or(0)
    }

    /// What happened too seldom for so many rounds.
    pub fn too_thin(&self, rounds: usize) -> Vec<&'static str> {
        let thin = LEAST
            .into_iter()
            .filter(|(what, least)| self.count(what) * 100 < least * rounds);
        thin.map(|(what, _)| what).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|(what, count)| writeln!(out, "{count:>7}  {what}"))
    }
}
