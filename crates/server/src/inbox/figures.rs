//! What the admin view plots, day by day.

use std::time::Duration;

use askbridge_core::{Ask, Status, Timestamp};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Day {
    start: String,
    /// The median time to an answer, over the asks that were answered that day.
    median_seconds: Option<u64>,
    most_open: usize,
}

/// When an ask was open, and whether it ended in an answer.
#[derive(Clone, Copy)]
pub struct OpenPeriod {
    from: Timestamp,
    until: Timestamp,
    is_answered: bool,
}

/// The days between each of `midnights` and the next. The caller gives them, because a day on which
/// the clocks change is not 24 hours long.
pub fn days(periods: &[OpenPeriod], midnights: &[Timestamp]) -> Vec<Day> {
    let bounds = midnights.windows(2);
    bounds
        .map(|bounds| day(periods, bounds[0], bounds[1]))
        .collect()
}

fn day(periods: &[OpenPeriod], start: Timestamp, end: Timestamp) -> Day {
    let mut waits: Vec<Duration> = periods
        .iter()
        .filter(|period| period.is_answered && (start..end).contains(&period.until))
        .map(|period| period.until.since(period.from))
        .collect();
    waits.sort();
    let middle = |wait: &Duration| (*wait + waits[(waits.len() - 1) / 2]) / 2;
    // At the same instant an end sorts before a start, so that an ask and its replacement do not
    // count as two.
    let mut changes: Vec<(Timestamp, isize)> = periods
        .iter()
        .filter(|period| period.from < end && period.until > start)
        .flat_map(|period| [(period.from, 1), (period.until, -1)])
        .collect();
    changes.sort();
    let open = changes.iter().scan(0, |open: &mut isize, (_, change)| {
        *open += change;
        Some(*open)
    });
    Day {
        start: start.to_string(),
        median_seconds: waits.get(waits.len() / 2).map(|w| middle(w).as_secs()),
        most_open: open.max().unwrap_or(0).unsigned_abs(),
    }
}

impl OpenPeriod {
    pub fn reaches(&self, time: Timestamp) -> bool {
        self.until >= time
    }
}

impl From<&Ask> for OpenPeriod {
    fn from(ask: &Ask) -> Self {
        Self {
            from: ask.created_at,
            until: ask.outcome.as_ref().map_or(Timestamp::MAX, |o| o.at),
            is_answered: ask.status() == Status::Answered,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_counts_what_was_open_or_answered_during_it() {
        let today = Timestamp::from_seconds(10_000_000);
        let at = |seconds: i64| Timestamp::from_seconds(today.seconds() + seconds);
        let period = |from, until, is_answered| OpenPeriod {
            from: at(from),
            until: at(until),
            is_answered,
        };
        let periods = [
            period(-90_000, 10_000_000, false),
            period(-10, 10, true),
            period(10, 70, true),
            period(20, 900, false),
        ];
        // The second day has 25 hours, so the first ask began just as it did.
        let week = days(&periods, &[at(-176_400), at(-90_000), at(0), at(86_400)]);
        let figures: Vec<_> = week
            .iter()
            .map(|d| (d.median_seconds, d.most_open))
            .collect();
        assert_eq!(figures, [(None, 0), (None, 2), (Some(40), 3)]);
    }
}
