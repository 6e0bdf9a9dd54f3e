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

/// For a statement of ordinary size.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(3);
/// For one that moves a great deal. The database is told to give up then too.
pub const AT_LENGTH: Duration = Duration::from_secs(20);
const CONNECTIONS: usize = 12;
/// Waiting, connecting and the statement each have their own time. With one limit for all, a long
/// queue would hand each connection to a caller about to give up, and none would last.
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
        self.run_within(ANSWER_WITHIN, sql, params).await
    }

    /// For a statement that gives one `bigint`.
    pub async fn number(&self, sql: &str, params: Params<'_>) -> Result<u64, StoreError> {
        let rows = self.run(sql, params).await?;
        let number = rows.first().map(|row| row.try_get(0)).transpose()?;
        Ok(number.map_or(0, i64::unsigned_abs))
    }

    pub async fn run_within(
        &self,
        patience: Duration,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        tokio::select! {
            biased;
            () = self.node.cut_off() => {
                // After a failover, the idle connections lead to a host that will never answer.
                self.connections.retain(|_, _| false);
                Err(silent())
            }
            result = self.query(patience, sql, params) => result,
        }
    }

    async fn query(
        &self,
        patience: Duration,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        let client = self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error.into(),
            _ => silent(),
        })?;
        let call = async {
            client
                .query(&client.prepare_cached(sql).await?, params)
                .await
        };
        let result = match timeout(patience, call).await {
            Ok(result) => result.map_err(StoreError::from),
            Err(_) => Err(silent()),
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
                AT_LENGTH.as_millis()
            );
            client.batch_execute(&limit).await.map(|()| (client, task))
        })
    }
}

fn silent() -> StoreError {
    StoreError::Unavailable("the database does not answer".to_owned())
}

/// `/readyz` shows this to anyone, and the server's own words can hold names and rows.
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
