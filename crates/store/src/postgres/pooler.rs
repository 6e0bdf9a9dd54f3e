//! Noticing a connection pooler that does not keep each client on one server connection.

use tokio_postgres::{Client, SimpleQueryMessage};

use super::DatabaseError;

/// Other clients of the pooler can hide its mode from one round by chance.
const ROUNDS: usize = 3;

/// Such a pooler either moves a client between server connections, or lends one to two clients.
pub async fn require_sessions(one: &Client, other: &Client) -> Result<(), DatabaseError> {
    let first = server_process(one).await?;
    for _ in 0..ROUNDS {
        if server_process(one).await? != first || server_process(other).await? == first {
            let reason = "it is behind a pooler in transaction or statement mode, and a bridge \
                needs `LISTEN` and prepared statements. Connect to the database directly, or \
                through a pool in session mode (PgBouncer's `pool_mode = session`)";
            return Err(DatabaseError::Other(reason.to_owned()));
        }
    }
    Ok(())
}

async fn server_process(client: &Client) -> Result<Option<String>, DatabaseError> {
    // Some poolers share a connection only until its client sets something. This setting is unused.
    let sql = "SET askbridge.session = on; SELECT pg_backend_pid()";
    let replies = client.simple_query(sql).await?;
    Ok(replies.iter().find_map(|reply| match reply {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    }))
}
