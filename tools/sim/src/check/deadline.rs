//! What was given in time counts, and a default is taken only over true silence.

use std::ops::Range;
use std::time::Duration;

use askbridge_channel::Feedback;
use askbridge_core::{EntryKind, LONGEST_READING, OnTimeout, Status, Timeout, Timestamp, limits};

use super::{Case, Promises};
use crate::ledger::{Deed, Fate, Meaning};
use crate::people::STRANGER;

/// The broken promise that a deadline which does not wait for its chats must lead to.
pub const LOST: &str = "an answer was given in time, and lost";

impl Case<'_> {
    pub fn deadline(&self) -> Promises {
        let (node, ledger, ask) = (self.node, self.ledger, self.ask);
        let (Some(open), Some(expires_at), Some(Timeout::After(timeout))) = (
            ledger.open.get(&ask.id),
            ask.expires_at,
            ask.request.timeout,
        ) else {
            return Vec::new();
        };
        let deadlines = node.world.times_of(expires_at, open.start);
        // A wrong clock can put a deadline off, but people are promised only the time that was asked for.
        let promised =
            node.world.times_of(ask.created_at + timeout, open.start)[0].min(open.start + timeout);
        let extra_time = self.time_after_reply().unwrap_or_default();
        let is_in_time = |deed: &Deed| deed.at < promised || extra_time.contains(&deed.at);
        let in_time = || {
            self.deeds
                .iter()
                .filter(|deed| self.was_permitted(deed) && is_in_time(deed))
        };
        let is_lost = |deed: &&Deed| {
            // A key that is typed beside ticks only joins a draft.
            let is_answer =
                matches!(deed.meaning, Meaning::Choose(_)) && !ask.questions()[0].multi_select;
            let has_voted = ask.responses.iter().any(|r| r.actor.name == deed.person);
            // It was undone, or refused while something that was later undone was held.
            let met_an_undo = self
                .entries
                .iter()
                .any(|(at, entry)| entry.what == EntryKind::Undone && deed.at <= *at);
            let was_undone = self.deeds.iter().any(|undo| {
                undo.meaning == Meaning::Undo && undo.person == deed.person && deed.at < undo.at
            });
            let counts = (is_answer && !has_voted) || deed.meaning == Meaning::Dismiss;
            deed.is_kept() && self.is_whole(deed) && counts && !met_an_undo && !was_undone
        };
        let has_spoken = |deed: &&Deed| match (&deed.fate, &deed.meaning) {
            (Fate::Acknowledged(Feedback::Tell(_)), _) => true,
            // What could not be saved is known only until the process ends.
            (Fate::NotSaved, _) => ledger.crashes.iter().all(|at| *at < deed.at),
            (_, Meaning::Menu | Meaning::HandOver(_) | Meaning::Tick(..)) => false,
            _ => deed.is_kept(),
        };
        let could_hear = |at: &Timestamp| {
            let cards = ask.deliveries.iter().filter(|d| d.mains().next().is_some());
            let mut platforms = cards.map(|card| node.platform(&card.destination.connection));
            *at <= open.end && platforms.all(|platform| platform.was_heard_at(*at))
        };
        let mut troubles = ledger.troubles.iter();
        let was_calm = node.world.setting.fault_rate == 0
            && self.deeds.iter().all(|deed| deed.person == STRANGER)
            && troubles.all(|trouble| trouble.end < open.start || open.end < trouble.start);
        let well_since = ledger.troubles.iter().map(|trouble| trouble.end);
        let well_since = well_since.chain(deadlines.iter().copied()).max();
        let has_tried_enough = open.end >= deadlines[0] + LONGEST_READING;

        let (status, has_lapsed) = (ask.status(), self.has_lapsed());
        let is_defaulted = status == Status::Defaulted;
        let has_reason = ask.outcome.iter().any(|outcome| outcome.reason.is_some());
        let missed_default =
            status == Status::Expired && ask.request.on_timeout == OnTimeout::Recommended;
        vec![
            (
                !has_lapsed || (has_tried_enough && !is_defaulted) || !in_time().any(is_lost),
                LOST,
            ),
            (
                !has_lapsed || open.end >= deadlines[0].min(promised).max(extra_time.end),
                "it lapsed before its deadline",
            ),
            (
                !is_defaulted || deadlines.iter().any(could_hear),
                "it took its default, though the bridge was down or deaf at the deadline",
            ),
            (
                !is_defaulted || !in_time().any(has_spoken),
                "it took its default, though a responder commented, undid an answer or had a reply refused",
            ),
            (
                !missed_default || !was_calm,
                "it took no default, though all was quiet and well",
            ),
            (
                !missed_default || has_reason,
                "it does not say why it took no default",
            ),
            (
                well_since.is_some_and(|at| open.end <= at + LONGEST_READING),
                "it stayed open after 15 minutes of trying",
            ),
        ]
    }

    /// The time that people are promised by the agent's first reply to a comment on the open ask.
    fn time_after_reply(&self) -> Option<Range<Timestamp>> {
        let open = self
            .entries
            .iter()
            .take_while(|(_, entry)| !matches!(entry.what, EntryKind::Settled(_)));
        let comments = open.filter(|(_, entry)| entry.what == EntryKind::Commented);
        let (at, _) = comments
            .skip_while(|(_, entry)| entry.actor.is_none())
            .find(|(_, entry)| entry.actor.is_none())?;
        // The deadline was worked out a moment before its commit.
        Some(*at..*at + limits::AFTER_REPLY - Duration::from_secs(1))
    }
}
