//! Running statements, none of which waits long for a database that is down or hung.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Connect, Manager, ManagerConfig, Object, PoolError, Runtime};
use futures::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Database;
use super::database::SESSION;
use super::node::Node;
use crate::StoreError;

/// The time limit for a statement of ordinary size.
pub const TIME_LIMIT: Duration = Duration::from_secs(3);
/// The time limit for a statement that moves much data. The database is told to give up after it
/// too.
pub const LONG_TIME_LIMIT: Duration = Duration::from_secs(20);
const CONNECTIONS: usize = 12;
/// How long a caller waits for a connection. Waiting, connecting and the statement each have their
/// own limit. With one limit for all, a long queue would hand each connection to a caller about to
/// give up, and every connection would be dropped.
const QUEUE_FOR: Duration = Duration::from_secs(2);
const CONNECT_WITHIN: Duration = Duration::from_secs(5);

pub type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Pool {
    connections: deadpool_postgres::Pool,
    node: Arc<Node>,
}

struct Connector(MakeRustlsConnect);

impl Pool {
    pub fn new(database: &Database, tls: MakeRustlsConnect, node: Arc<Node>) -> Self {
        let config = database.config.clone();
        let manager = Manager::from_connect(config, Connector(tls), ManagerConfig::default());
        let connections = deadpool_postgres::Pool::builder(manager)
            .max_size(CONNECTIONS)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(QUEUE_FOR))
            .create_timeout(Some(CONNECT_WITHIN));
        Self {
            connections: connections.build().expect("a runtime is given"),
            node,
        }
    }

    pub async fn run(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>, StoreError> {
        self.run_within(TIME_LIMIT, sql, params).await
    }

    /// Runs a statement that returns one `bigint`.
    pub async fn number(&self, sql: &str, params: Params<'_>) -> Result<u64, StoreError> {
        let rows = self.run(sql, params).await?;
        let number = rows.first().map(|row| row.try_get(0)).transpose()?;
        Ok(number.map_or(0, i64::unsigned_abs))
    }

    pub async fn run_within(
        &self,
        time_limit: Duration,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        tokio::select! {
            biased;
            () = self.node.cut_off() => {
                // After a failover, the idle connections lead to a host that will never answer.
                self.connections.retain(|_, _| false);
                Err(no_answer())
            }
            result = self.query(time_limit, sql, params) => result,
        }
    }

    async fn query(
        &self,
        time_limit: Duration,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        let client = self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error.into(),
            _ => no_answer(),
        })?;
        let call = async {
            client
                .query(&client.prepare_cached(sql).await?, params)
                .await
        };
        let result = match timeout(time_limit, call).await {
            Ok(result) => result.map_err(StoreError::from),
            Err(_) => Err(no_answer()),
        };
        if result.is_err() {
            drop(Object::take(client));
        }
        result
    }
}

impl Connect for Connector {
    fn connect(
        &self,
        config: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        let config = config.clone();
        Box::pin(async move {
            let (client, connection) = config.connect(self.0.clone()).await?;
            let task = tokio::spawn(async { drop(connection.await) });
            let limit = format!(
                "{SESSION} SET statement_timeout = {}",
                LONG_TIME_LIMIT.as_millis()
            );
            client.batch_execute(&limit).await.map(|()| (client, task))
        })
    }
}

fn no_answer() -> StoreError {
    StoreError::Unavailable("the database does not answer".to_owned())
}

/// Leaves out the server's own message, which can hold names and rows, because `/readyz` shows this
/// error to anyone.
impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let io = error
            .source()
            .and_then(|cause| cause.downcast_ref::<std::io::Error>());
        Self::Unavailable(match (error.code(), io) {
            (Some(state), _) => format!("the database gave error {}", state.code()),
            (None, Some(cause)) => format!("the database: {error}: {}", cause.kind()),
            (None, None) => format!("the database: {error}"),
        })
    }
}
