//! Durations, as the configuration and the flags write them.

use std::time::Duration;

use askbridge_core::{Timeout, limits};

/// Ignores letter case, because `15M` would otherwise mean fifteen months.
pub fn parse_duration(text: &str) -> Option<Duration> {
    humantime::parse_duration(&text.trim().to_lowercase()).ok()
}

/// Parses a duration with its unit, or `never`.
pub fn parse_timeout(text: &str) -> Result<Timeout, &'static str> {
    match parse_duration(text) {
        _ if ["never", "0"].contains(&text.trim().to_lowercase().as_str()) => Ok(Timeout::Never),
        Some(Duration::ZERO) => Ok(Timeout::Never),
        Some(wait) if wait > limits::DEADLINE => {
            Err("is more than a year; shorten it, or use \"never\"")
        }
        Some(wait) => Ok(Timeout::After(wait)),
        None => Err("must be a duration with its unit, such as \"15m\" or \"4h\", or \"never\""),
    }
}
