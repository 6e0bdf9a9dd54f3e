//! The tables, in the schema `askbridge`, and bringing them up to date.

use tokio_postgres::{Client, GenericClient};

use super::DatabaseError;
use crate::FORMAT;

/// The migration at index N turns format N into format N + 1. A released migration never changes.
const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("1.sql"), include_str!("2.sql")];

/// Makes nodes that start together migrate one at a time. A node that pauses while it holds the
/// lock is disconnected.
const LOCK_SCHEMA: &str = "
    SET LOCAL idle_in_transaction_session_timeout = '20s';
    SELECT pg_advisory_xact_lock(hashtext('askbridge schema'), 0)";

pub async fn migrate(client: &mut Client) -> Result<(), DatabaseError> {
    if format(client).await? == FORMAT {
        return Ok(());
    }
    let encoding = client.query_one("SHOW server_encoding", &[]).await?;
    if !matches!(encoding.try_get(0)?, "UTF8" | "SQL_ASCII") {
        let reason = "its encoding cannot hold every text; create it with `createdb -E UTF8`";
        return Err(DatabaseError::Other(reason.to_owned()));
    }
    let transaction = client.transaction().await?;
    transaction.batch_execute(LOCK_SCHEMA).await?;
    let found = format(&transaction).await?;
    if found == 0 {
        // `IF NOT EXISTS` would need the right to create schemas even where this one exists.
        let exists = "SELECT FROM pg_namespace WHERE nspname = 'askbridge'";
        if transaction.query(exists, &[]).await?.is_empty() {
            transaction.batch_execute("CREATE SCHEMA askbridge").await?;
        }
        let table = "CREATE TABLE askbridge.format AS SELECT 0 AS version";
        transaction.batch_execute(table).await?;
    }
    for migration in &MIGRATIONS[found as usize..] {
        transaction.batch_execute(migration).await?;
    }
    transaction
        .batch_execute(&format!("UPDATE format SET version = {FORMAT}"))
        .await?;
    Ok(transaction.commit().await?)
}

/// Reads the database's format, which is zero if it has no tables yet. A newer format is an error.
pub async fn format(client: &impl GenericClient) -> Result<u32, DatabaseError> {
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'askbridge' AND tablename = 'format'";
    if client.query(exists, &[]).await?.is_empty() {
        return Ok(0);
    }
    let row = client
        .query_one("SELECT version FROM askbridge.format", &[])
        .await?;
    match row.try_get::<_, i32>(0)?.unsigned_abs() {
        newer if newer > FORMAT => Err(DatabaseError::Newer(newer)),
        found => Ok(found),
    }
}
