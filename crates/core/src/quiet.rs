//! The hours of each day in which nobody is to be notified.

use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// A daily period by the wall clock of a named time zone. It may span midnight.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuietHours {
    pub from: Time,
    pub to: Time,
    pub zone: String,
}

impl QuietHours {
    /// Parses a time of day, such as `22:00` or `7:30`.
    pub fn parse_time(text: &str) -> Option<Time> {
        Time::strptime("%H:%M", text.replace("24:00", "00:00")).ok()
    }

    /// The zone's name as the time zone database spells it.
    pub fn parse_zone(name: &str) -> Option<String> {
        Some(TimeZone::get(name).ok()?.iana_name()?.to_owned())
    }

    /// When the quiet hours end, if `at` is within them.
    pub fn until(&self, at: Timestamp) -> Option<Timestamp> {
        let zone = TimeZone::get(&self.zone).ok()?;
        let local = zone.to_datetime(jiff::Timestamp::from_millisecond(at.millis()).ok()?);
        let (has_begun, is_before_end) = (local.time() >= self.from, local.time() < self.to);
        let last_day = match (self.from < self.to, has_begun, is_before_end) {
            (true, true, true) | (false, _, true) => local.date(),
            (false, true, false) => local.date().tomorrow().ok()?,
            _ => return None,
        };
        // When clocks go back, the end time can occur twice. The first occurrence after `at`
        // counts.
        let end = zone.to_ambiguous_timestamp(last_day.to_datetime(self.to));
        let ends = [end.compatible(), end.later()].into_iter().flatten();
        ends.map(|end| Timestamp::from_millis(end.as_millisecond()))
            .find(|end| *end > at)
    }
}
