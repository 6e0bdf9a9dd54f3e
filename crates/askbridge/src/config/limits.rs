//! The `[limits]` table.

use std::num::NonZeroU32;
use std::time::Duration;

use askbridge_server::Limits;

use super::reader::Reader;
use super::table::Table;

/// Far above what one node can serve, and within every counter's range.
const LARGEST: u64 = 10_000_000;

pub fn read(reader: &mut Reader<'_>, root: &mut Table<'_>) -> Limits {
    let (mut table, usual) = (root.table(reader, "limits"), Limits::default());
    let mut count = |key: &str| {
        table
            .get(key)?
            .count(reader)
            .map(|count| count.min(LARGEST))
    };
    let rate = count("requests_per_second").and_then(|rate| NonZeroU32::new(rate as u32));
    let limits = Limits {
        requests_per_second: rate.unwrap_or(usual.requests_per_second),
        waiters: count("waiters").map_or(usual.waiters, |most| most as usize),
        streams: count("streams").map_or(usual.streams, |most| most as usize),
        connections: count("connections").map_or(usual.connections, |most| most as usize),
        slow_client: count("slow_client_seconds").map_or(usual.slow_client, Duration::from_secs),
    };
    table.finish(reader);
    limits
}
