//! Named leases, timed by the database's clock.

use std::time::Duration;

use async_trait::async_trait;

use super::read::unsigned;
use super::{PostgresStore, bigint};
use crate::{Holder, Lane, Peers, Priority, StoreError, names};

/// Takes or renews a lease. If another node holds it, this only reads, so followers cost the
/// database little.
const HOLD: &str = "
    WITH theirs AS MATERIALIZED (
        SELECT note FROM leases WHERE name = $1 AND node <> $2 AND until > millis()
    ), won AS (
        INSERT INTO leases SELECT $1, $2, millis() + $3, $4 WHERE NOT EXISTS (SELECT FROM theirs)
        ON CONFLICT (name) DO UPDATE
        SET node = excluded.node, until = excluded.until, note = excluded.note
        WHERE leases.node = excluded.node OR leases.until <= millis()
        RETURNING true
    )
    SELECT coalesce((SELECT note FROM theirs), '') WHERE NOT EXISTS (SELECT FROM won)";

#[async_trait]
impl Peers for PostgresStore {
    async fn hold(&self, lease: &str, note: &str, term: Duration) -> Result<Holder, StoreError> {
        let (name, term) = (names::digest(&[lease]), bigint(term.as_millis()));
        let rows = self
            .pool
            .run(HOLD, &[&name, &self.node.id, &term, &note])
            .await?;
        Ok(match rows.first() {
            None => Holder::ThisNode,
            Some(row) => Holder::Another {
                note: row.try_get(0)?,
            },
        })
    }

    async fn is_held(&self, lease: &str) -> Result<bool, StoreError> {
        let sql = "SELECT FROM leases WHERE name = $1 AND until > millis()";
        Ok(!self
            .pool
            .run(sql, &[&names::digest(&[lease])])
            .await?
            .is_empty())
    }

    async fn running(&self, lane: &Lane) -> Result<Option<u64>, StoreError> {
        let sql = "
            SELECT ticket FROM jobs
            WHERE lane IN ($1, $2) AND ticket IS NOT NULL
                AND leased_until(node, epoch, held_until) > millis()
            ORDER BY ticket DESC LIMIT 1";
        let [high, normal] = Priority::HIGHEST_FIRST.map(|priority| names::queue(lane, priority));
        let rows = self.pool.run(sql, &[&high, &normal]).await?;
        rows.first().map(|row| unsigned(row, "ticket")).transpose()
    }
}
