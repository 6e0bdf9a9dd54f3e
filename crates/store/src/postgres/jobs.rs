//! Taking and releasing jobs. A job's lease ends with its term, or sooner if its node's heartbeat
//! stops.

use std::time::Duration;

use askbridge_core::Timestamp;
use itertools::Itertools;
use tokio_postgres::Row;

use super::pool::Params;
use super::read::{body, unsigned};
use super::{PostgresStore, bigint};
use crate::{DueJobs, Job, Lane, Priority, StoreError, TakenJob, names};

/// Returns one row for each job taken, or else one row of nulls. Every row has the time at which to
/// look again. The `lane` column holds a queue's name: `$1` is the high one and `$2` the normal one.
const TAKE: &str = "
    WITH high AS MATERIALIZED (
        SELECT name, ticket IS NOT NULL AS interrupted FROM jobs
        WHERE lane = $1 AND due <= $3 AND coalesce(leased_until(node, epoch, held_until), 0) <= $3
        ORDER BY due, number LIMIT $4 FOR UPDATE SKIP LOCKED
    ), normal AS MATERIALIZED (
        SELECT name, ticket IS NOT NULL AS interrupted FROM jobs
        WHERE lane = $2 AND due <= $3 AND coalesce(leased_until(node, epoch, held_until), 0) <= $3
        ORDER BY due, number LIMIT $4 - (SELECT count(*) FROM high) FOR UPDATE SKIP LOCKED
    ), picked AS MATERIALIZED (
        SELECT * FROM high UNION ALL SELECT * FROM normal
    ), taken AS (
        UPDATE jobs SET ticket = nextval('job_numbers'), node = $5, epoch = $6, held_until = $7
        FROM picked
        -- The array keeps the planner on the primary key, though it cannot tell how few are picked.
        WHERE jobs.name = ANY (ARRAY(SELECT name FROM picked)) AND jobs.name = picked.name
        RETURNING lane, body, due, number, attempts, ticket, interrupted
    ), rest AS NOT MATERIALIZED (
        SELECT * FROM jobs WHERE name <> ALL (ARRAY(SELECT name FROM picked))
    )
    SELECT taken.*, next_at, awaits_lease FROM (
        SELECT least(
            (SELECT due FROM rest WHERE lane = $1 AND ticket IS NULL ORDER BY due LIMIT 1),
            (SELECT due FROM rest WHERE lane = $2 AND ticket IS NULL ORDER BY due LIMIT 1),
            min(greatest(due, leased_until(node, epoch, held_until)))
        ) AS next_at, coalesce(bool_or(leased_until(node, epoch, held_until) > $3), false) AS awaits_lease
        FROM rest WHERE lane IN ($1, $2) AND ticket IS NOT NULL
    ) AS later LEFT JOIN taken ON true ORDER BY lane = $1 DESC, due, number";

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

/// Reads one job of each queue, and skips the rest of that queue.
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
    let [high, normal] = Priority::HIGHEST_FIRST.map(|priority| names::queue(lane, priority));
    let (limit, node) = (bigint(limit), &store.node);
    let (now, until) = (now.millis(), (now + lease).millis());
    let rows = run(
        store,
        TAKE,
        &[
            &high,
            &normal,
            &now,
            &limit,
            &node.id,
            &node.epoch(),
            &until,
        ],
    )
    .await?;
    let mut due_jobs = DueJobs::default();
    for row in &rows {
        due_jobs.next_at = row
            .try_get::<_, Option<i64>>("next_at")?
            .map(Timestamp::from_millis);
        due_jobs.awaits_lease = row.try_get("awaits_lease")?;
        if let Some(interrupted) = row.try_get("interrupted")? {
            due_jobs.jobs.push(TakenJob {
                job: job(row)?,
                attempts: row.try_get::<_, i32>("attempts")?.unsigned_abs(),
                interrupted,
                ticket: unsigned(row, "ticket")?,
            });
        }
    }
    Ok(due_jobs)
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
    let jobs = rows.iter().map(body::<Job>);
    jobs.process_results(|jobs| jobs.map(|job| job.lane).unique().collect())
}

/// Reads a job. Its due time comes from the column, because a retry does not change the body.
pub fn job(row: &Row) -> Result<Job, StoreError> {
    Ok(Job {
        due: Timestamp::from_millis(row.try_get("due")?),
        ..body(row)?
    })
}

/// Runs a statement on jobs. A failed one may have left a job leased to this node with nothing
/// running it, so the node then gives up all its jobs.
async fn run(store: &PostgresStore, sql: &str, params: Params<'_>) -> Result<Vec<Row>, StoreError> {
    let result = store.pool.run(sql, params).await;
    result.inspect_err(|_| store.node.give_up_jobs())
}
