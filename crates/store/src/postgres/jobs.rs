//! Claiming jobs. A claim ends with its term, or sooner with its node's heartbeat.

use std::time::Duration;

use askbridge_core::Timestamp;
use tokio_postgres::Row;

use super::pool::Params;
use super::read::{body, unsigned};
use super::{PostgresStore, bigint};
use crate::{DueJobs, Job, Lane, StoreError, TakenJob, names};

/// One row for each job claimed, or one of nulls, each with the time to come back.
const CLAIM: &str = "
    WITH picked AS MATERIALIZED (
        SELECT name, ticket IS NOT NULL AS interrupted FROM jobs
        WHERE lane = $1 AND due <= $2 AND coalesce(claimed_until(node, epoch, held_until), 0) <= $2
        ORDER BY due, number LIMIT $3 FOR UPDATE SKIP LOCKED
    ), taken AS (
        UPDATE jobs SET ticket = nextval('job_numbers'), node = $4, epoch = $5, held_until = $6
        FROM picked WHERE jobs.name = picked.name
        RETURNING body, due, number, attempts, ticket, interrupted
    ), rest AS NOT MATERIALIZED (
        SELECT * FROM jobs WHERE lane = $1 AND name NOT IN (SELECT name FROM picked)
    )
    SELECT taken.*, next_at FROM (
        SELECT least(
            (SELECT due FROM rest WHERE ticket IS NULL ORDER BY due LIMIT 1),
            (SELECT min(greatest(due, claimed_until(node, epoch, held_until)))
             FROM rest WHERE ticket IS NOT NULL)
        ) AS next_at
    ) AS later LEFT JOIN taken ON true ORDER BY due, number";

const RELEASE: &str = "
    WITH ours AS MATERIALIZED (
        SELECT number > ticket AS was_put FROM jobs WHERE name = $1 AND ticket = $2 FOR UPDATE
    ), done AS (
        DELETE FROM jobs USING ours WHERE name = $1 AND NOT was_put AND $3::bigint IS NULL
    )
    UPDATE jobs SET ticket = NULL, node = NULL, epoch = NULL, held_until = NULL,
        due = CASE WHEN was_put THEN due ELSE $3 END,
        attempts = CASE WHEN was_put THEN attempts ELSE attempts + 1 END
    FROM ours WHERE name = $1 AND (was_put OR $3 IS NOT NULL)";

/// Reads one job of each lane, and skips the rest of that lane.
const LANES: &str = "
    WITH RECURSIVE firsts AS (
        (SELECT lane, body FROM jobs ORDER BY lane LIMIT 1)
        UNION ALL
        SELECT next.* FROM firsts, LATERAL (
            SELECT lane, body FROM jobs WHERE lane > firsts.lane ORDER BY lane LIMIT 1
        ) AS next
    )
    SELECT body FROM firsts";

pub async fn take_jobs(
    store: &PostgresStore,
    lane: &Lane,
    now: Timestamp,
    lease: Duration,
    limit: usize,
) -> Result<DueJobs, StoreError> {
    let (lane, limit, node) = (names::lane(lane), bigint(limit), &store.node);
    let (now, until) = (now.millis(), (now + lease).millis());
    let rows = run(
        store,
        CLAIM,
        &[&lane, &now, &limit, &node.id, &node.epoch(), &until],
    )
    .await?;
    let mut claim = DueJobs::default();
    for row in &rows {
        claim.next_at = row
            .try_get::<_, Option<i64>>("next_at")?
            .map(Timestamp::from_millis);
        if let Some(interrupted) = row.try_get("interrupted")? {
            claim.jobs.push(TakenJob {
                job: job(row)?,
                attempts: row.try_get::<_, i32>("attempts")?.unsigned_abs(),
                interrupted,
                ticket: unsigned(row, "ticket")?,
            });
        }
    }
    Ok(claim)
}

pub async fn release(
    store: &PostgresStore,
    taken: &TakenJob,
    retry_at: Option<Timestamp>,
) -> Result<(), StoreError> {
    let (name, ticket) = (names::job(&taken.job.task), bigint(taken.ticket));
    let retry_at = retry_at.map(Timestamp::millis);
    run(store, RELEASE, &[&name, &ticket, &retry_at])
        .await
        .map(drop)
}

pub async fn abandon(store: &PostgresStore, taken: &TakenJob) {
    let (name, ticket) = (names::job(&taken.job.task), bigint(taken.ticket));
    let sql = "UPDATE jobs SET held_until = NULL WHERE name = $1 AND ticket = $2";
    drop(run(store, sql, &[&name, &ticket]).await);
}

pub async fn lanes(store: &PostgresStore) -> Result<Vec<Lane>, StoreError> {
    let rows = store.pool.run(LANES, &[]).await?;
    rows.iter().map(|row| Ok(body::<Job>(row)?.lane)).collect()
}

/// A retry changes the column and leaves the body.
pub fn job(row: &Row) -> Result<Job, StoreError> {
    Ok(Job {
        due: Timestamp::from_millis(row.try_get("due")?),
        ..body(row)?
    })
}

/// After a failure, a job may be claimed by this node with nobody here running it.
async fn run(store: &PostgresStore, sql: &str, params: Params<'_>) -> Result<Vec<Row>, StoreError> {
    let result = store.pool.run(sql, params).await;
    result.inspect_err(|_| store.node.give_up_claims())
}
