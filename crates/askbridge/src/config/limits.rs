//! The `[limits]` table.

use std::num::NonZeroU32;
use std::time::Duration;

use askbridge_server::Limits;

use super::reader::Reader;
use super::table::Table;

/// Larger limits are lowered to this. It is far above what one node can serve, and fits every
/// counter.
const LARGEST_LIMIT: u64 = 10_000_000;

pub fn read(reader: &mut Reader<'_>, root: &mut Table<'_>) -> Limits {
    let (mut table, defaults) = (root.table(reader, "limits"), Limits::default());
    let mut count = |key: &str| {
        table
            .get(key)?
            .count(reader)
            .map(|count| count.min(LARGEST_LIMIT))
    };
    let rate = count("requests_per_second").and_then(|rate| NonZeroU32::new(rate as u32));
    let limits = Limits {
        requests_per_second: rate.unwrap_or(defaults.requests_per_second),
        waiters: count("waiters").map_or(defaults.waiters, |most| most as usize),
        streams: count("streams").map_or(defaults.streams, |most| most as usize),
        connections: count("connections").map_or(defaults.connections, |most| most as usize),
        slow_client: count("slow_client_seconds").map_or(defaults.slow_client, Duration::from_secs),
    };
    table.finish(reader);
    limits
}
