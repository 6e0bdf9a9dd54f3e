//! Writes a batch through `write_batch`, which `2.sql` defines, and purges old records and events.

use askbridge_core::{AskId, Timestamp};
use serde_json::{Value, json};

use super::pool::{LONG_TIME_LIMIT, Pool, TIME_LIMIT};
use super::{PostgresStore, bigint};
use crate::json::encode;
use crate::{Batch, JobChange, Record, StoreError, Version, names};

pub const COMMIT: &str = "SELECT write_batch($1::text::jsonb)";
const LARGE_BATCH_BYTES: usize = 256 * 1024;

pub async fn commit(store: &PostgresStore, batch: &Batch) -> Result<(), StoreError> {
    let wakeups = batch.wakeups();
    let mut argument = argument(batch)?;
    argument["node"] = store.node.id.as_str().into();
    argument["wakeups"] = wakeups
        .iter()
        .filter_map(|wakeup| store.node.payload(wakeup))
        .collect();
    let argument = encode(&argument)?;
    let time_limit = if argument.len() > LARGE_BATCH_BYTES || !batch.removed.is_empty() {
        LONG_TIME_LIMIT
    } else {
        TIME_LIMIT
    };
    let rows = store
        .pool
        .run_within(time_limit, COMMIT, &[&argument])
        .await?;
    let refusal = rows.first().map(|row| row.try_get(0)).transpose()?;
    match refusal.flatten() {
        None => {
            wakeups
                .into_iter()
                .for_each(|wakeup| drop(store.node.wakeups.send(wakeup)));
            Ok(())
        }
        Some("too_many_open") => Err(StoreError::TooManyOpen),
        Some(name) => {
            let taken = batch
                .aliases
                .iter()
                .find(|(alias, _)| names::alias(alias) == name);
            Err(taken.map_or(StoreError::Conflict, |(alias, _)| {
                StoreError::AliasTaken(alias.clone())
            }))
        }
    }
}

/// Builds the argument of `write_batch`. Rows are sorted by name, so that two commits lock them in
/// the same order and cannot deadlock.
pub fn argument(batch: &Batch) -> Result<Value, StoreError> {
    let mut removed: Vec<_> = batch
        .removed
        .iter()
        .map(|(id, version)| (id.as_str(), version.0))
        .collect();
    removed.sort_unstable();
    let mut records = each(&batch.records, record)?;
    let mut aliases = each(&batch.aliases, |(given, ask)| {
        Ok(alias(&names::alias(given), ask, given.is_unique()))
    })?;
    for rows in [&mut records, &mut aliases] {
        rows.sort_by(|one, other| one["name"].as_str().cmp(&other["name"].as_str()));
    }
    let mut argument = json!({
        "removed": removed,
        "aliases": aliases,
        "most_open": batch.max_open.as_ref().map(|(agent, most)| (names::digest(&[agent]), most)),
        "history": each(&batch.history, |(ask, entry)| Ok(json!([ask, encode(entry)?])))?,
        "jobs": each(&batch.jobs, job)?,
        "events": each(&batch.events, |event| Ok(json!([event.at, encode(event)?])))?,
    });
    // The records are moved in, because `json!` would copy every attachment.
    argument["records"] = records.into();
    Ok(argument)
}

pub fn alias(name: &str, ask: &AskId, is_unique: bool) -> Value {
    json!({"name": name, "ask": ask, "is_unique": is_unique})
}

fn record((record, replaces): &(Record, Option<Version>)) -> Result<Value, StoreError> {
    let digest = |name: &String| names::digest(&[name]);
    let mut row = match record {
        Record::Ask(ask) => json!({
            "status": ask.status().name(),
            "agent": digest(&ask.agent),
            "binding": digest(&ask.binding),
            "context": ask.request.context.as_ref().map(digest),
            "places": names::places(ask).collect::<Vec<_>>(),
            "settled_at": ask.outcome.as_ref().map(|outcome| outcome.at),
        }),
        Record::Content(content) => {
            json!({"owner": content.ask, "keep_until": record.keep_until()})
        }
        _ => json!({"keep_until": record.keep_until()}),
    };
    row["name"] = names::record(&record.key()).into();
    row["version"] = replaces.map_or(1, |old| old.0 + 1).into();
    row["body"] = encode(record)?.into();
    Ok(row)
}

fn job(change: &JobChange) -> Result<Value, StoreError> {
    Ok(match change {
        JobChange::Remove(task) => json!({"name": names::job(task)}),
        JobChange::Put(job) => json!({
            "name": names::job(&job.task),
            "lane": names::queue(&job.lane, job.priority),
            "due": job.due,
            "ask": job.task.ask(),
            "body": encode(job)?,
        }),
    })
}

fn each<T>(
    items: &[T],
    row: impl Fn(&T) -> Result<Value, StoreError>,
) -> Result<Vec<Value>, StoreError> {
    items.iter().map(row).collect()
}

pub async fn purge(pool: &Pool, now: Timestamp, limit: usize) -> Result<usize, StoreError> {
    let sql = "
        DELETE FROM records WHERE name = ANY (ARRAY(
            SELECT name FROM records WHERE keep_until < $1
            ORDER BY keep_until LIMIT $2 FOR UPDATE SKIP LOCKED
        )) RETURNING true";
    Ok(pool
        .run_within(LONG_TIME_LIMIT, sql, &[&now.millis(), &bigint(limit)])
        .await?
        .len())
}

pub async fn purge_events(
    pool: &Pool,
    before: Timestamp,
    limit: usize,
) -> Result<usize, StoreError> {
    let sql = "
        WITH purged AS (
            DELETE FROM events WHERE number = ANY (ARRAY(
                SELECT number FROM (
                    SELECT number, max(at) OVER (ORDER BY number) AS latest
                    FROM (SELECT number, at FROM events ORDER BY number LIMIT $2) AS first
                ) AS running WHERE latest < $1
            )) RETURNING number
        ), noted AS (
            UPDATE last_purged_event SET number = (SELECT max(number) FROM purged)
            WHERE number < (SELECT max(number) FROM purged)
        )
        SELECT FROM purged";
    Ok(pool
        .run_within(LONG_TIME_LIMIT, sql, &[&before.millis(), &bigint(limit)])
        .await?
        .len())
}
