//! Where a database is, and connecting to it.

use std::error::Error;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Trust};
use super::url::{self, Parsed};
use super::{pooler, schema};
use crate::FORMAT;

const CONNECT_WITHIN: Duration = Duration::from_secs(15);
/// The time to reach each host of the URL. It is short, so that a dead host leaves time for the
/// next.
const REACH_WITHIN: Duration = Duration::from_secs(2);

/// The settings of every connection. They turn `synchronous_commit` on if it is off, because an
/// acknowledged commit must be on disk.
pub const SESSION: &str = "
    SET search_path = askbridge;
    SET default_transaction_isolation = 'read committed';
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';";

/// A checked `postgres://` URL. It is never printed, because it may hold a password.
#[derive(Clone)]
pub struct Database {
    url: String,
    pub(super) config: Config,
    trust: Trust,
    verifies_by_default: bool,
}

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;
pub type Connection = tokio_postgres::Connection<Socket, Stream>;

#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error(
        "the database has format {0}, and this askbridge reads formats up to {FORMAT}: \
         upgrade askbridge. The data was not touched"
    )]
    Newer(u32),
    #[error("cannot use the database that `database_url` names: {0}")]
    Other(String),
}

impl Database {
    /// Parses a URL. A relative `sslrootcert` starts at `folder`. The error completes the sentence
    /// "the URL …", and quotes no value from the URL.
    pub fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        let mode = std::env::var("PGSSLMODE")
            .ok()
            .filter(|mode| !mode.is_empty());
        let Parsed {
            mut config,
            trust,
            verifies_by_default,
        } = url::parse(url, mode.as_deref(), folder)?;
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.keepalives_idle(config.get_keepalives_idle().min(Duration::from_secs(30)));
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(REACH_WITHIN);
        }
        if config.get_application_name().is_none() {
            config.application_name("askbridge");
        }
        Ok(Self {
            url: url.to_owned(),
            config,
            trust,
            verifies_by_default,
        })
    }

    /// Checks that a bridge could use the database, and changes nothing in it.
    pub async fn check(&self) -> Result<(), DatabaseError> {
        schema::format(&self.connect().await?).await.map(drop)
    }

    /// Opens a connection outside the pool, with no time limit on its statements.
    pub(super) async fn connect(&self) -> Result<Client, DatabaseError> {
        let open = async || {
            let (client, connection) = self.dial().await?;
            tokio::spawn(connection);
            Ok::<_, DatabaseError>(client)
        };
        let (client, other) = (open().await?, open().await?);
        pooler::require_sessions(&client, &other).await?;
        client.batch_execute(SESSION).await?;
        Ok(client)
    }

    /// Opens a bare connection. The caller must drive it, and run [`SESSION`] on it.
    pub(super) async fn dial(&self) -> Result<(Client, Connection), DatabaseError> {
        let tls = self.tls()?;
        match tokio::time::timeout(CONNECT_WITHIN, self.config.connect(tls)).await {
            Ok(connected) => connected.map_err(|error| self.with_advice(error)),
            Err(_) => Err(DatabaseError::Other("it does not answer".to_owned())),
        }
    }

    /// Adds the mend to a failure of TLS, which the driver marks only in its text.
    fn with_advice(&self, error: tokio_postgres::Error) -> DatabaseError {
        let reason = describe(&error);
        let advice = if !error.to_string().contains("TLS") {
            ""
        } else if reason.contains("UnsupportedCertVersion") {
            ". The server's certificate is X.509 version 1, which cannot be verified: issue one of \
             version 3, or use `sslmode=require` without `sslrootcert` to encrypt without verifying"
        } else if self.verifies_by_default {
            ". A URL with no `sslmode` means `verify-full`: name the server's authority with \
             `sslrootcert=FILE`, or add `sslmode=require` to encrypt without verifying, or \
             `sslmode=disable` if the server has no TLS"
        } else if reason.contains("UnknownIssuer") {
            ". Name the authority that signed the server's certificate with `sslrootcert=FILE`"
        } else {
            ""
        };
        DatabaseError::Other(reason + advice)
    }

    pub(super) fn tls(&self) -> Result<MakeRustlsConnect, DatabaseError> {
        let config = tls::config(&self.trust).map_err(DatabaseError::Other)?;
        Ok(MakeRustlsConnect::new(config))
    }
}

impl PartialEq for Database {
    fn eq(&self, other: &Self) -> bool {
        self.url == other.url
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Database")
    }
}

impl From<tokio_postgres::Error> for DatabaseError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Other(describe(&error))
    }
}

/// Words the error for the person who ran the command. The server's detail is left out, because it
/// can quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(said), _) => said.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
