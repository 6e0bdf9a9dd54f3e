//! What the admin view plots, day by day.

use std::time::Duration;

use askbridge_core::{Ask, Status, Timestamp};
use serde::Serialize;

const DAY: Duration = Duration::from_secs(24 * 3600);
const DAYS: u32 = 7;

#[derive(Debug, PartialEq, Serialize)]
pub struct Day {
    start: String,
    /// Of the asks that were answered that day.
    median_seconds: Option<u64>,
    most_open: usize,
}

/// When an ask was open, and whether it ended in an answer.
#[derive(Clone, Copy)]
pub struct Life {
    from: Timestamp,
    until: Timestamp,
    is_answered: bool,
}

pub fn first_day(today: Timestamp) -> Timestamp {
    today - DAY * (DAYS - 1)
}

/// The week that ends with the day that starts at `today`.
pub fn week(lives: &[Life], today: Timestamp) -> Vec<Day> {
    let day = |number: u32| day(lives, first_day(today) + DAY * number);
    (0..DAYS).map(day).collect()
}

fn day(lives: &[Life], start: Timestamp) -> Day {
    let end = start + DAY;
    let mut waits: Vec<Duration> = lives
        .iter()
        .filter(|life| life.is_answered && (start..end).contains(&life.until))
        .map(|life| life.until.since(life.from))
        .collect();
    waits.sort();
    let middle = |wait: &Duration| (*wait + waits[(waits.len() - 1) / 2]) / 2;
    // At one instant an end sorts before a start, so a replacement does not count twice.
    let mut changes: Vec<(Timestamp, isize)> = lives
        .iter()
        .filter(|life| life.from < end && life.until > start)
        .flat_map(|life| [(life.from, 1), (life.until, -1)])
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

impl From<&Ask> for Life {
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
        let today = Timestamp::EPOCH + DAY * 100;
        let at = |seconds: i64| Timestamp::from_seconds(today.seconds() + seconds);
        let life = |from, until, is_answered| Life {
            from: at(from),
            until: at(until),
            is_answered,
        };
        let lives = [
            life(-90_000, 10_000_000, false),
            life(-10, 10, true),
            life(10, 70, true),
            life(20, 900, false),
        ];
        let week = week(&lives, today);
        let figures: Vec<_> = week
            .iter()
            .map(|d| (d.median_seconds, d.most_open))
            .collect();
        assert_eq!(
            figures[3..],
            [(None, 0), (None, 1), (None, 2), (Some(40), 3)]
        );
    }
}
