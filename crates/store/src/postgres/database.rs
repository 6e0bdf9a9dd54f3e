//! Where a database is, and connecting to it.

use std::error::Error;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Trust};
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
    /// "the URL …", and quotes no part of the URL.
    pub fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        const SHAPE: &str = "must be a URL such as \"postgres://user:password@host/database\"";
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(SHAPE.to_owned());
        }
        // The driver knows neither `sslrootcert` nor the modes that verify.
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut roots, mut rest) = (None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => roots = Some(value),
                _ => rest.push(pair),
            }
        }
        let mut config: Config = format!("{address}?{}", rest.join("&"))
            .parse()
            .map_err(|_| format!("{SHAPE}, with only the parameters that docs/cluster.md lists"))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("names no host; for a socket, add ?host=/var/run/postgresql".to_owned());
        }
        let trust = Trust::new(mode, roots, folder)?;
        config.ssl_mode(match mode {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if trust == Trust::Anyone => SslMode::Prefer,
            _ => SslMode::Require,
        });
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
        })
    }

    /// Opens a connection outside the pool, with no time limit on its statements.
    pub(super) async fn connect(&self) -> Result<Client, DatabaseError> {
        let (client, connection) = self.dial().await?;
        tokio::spawn(connection);
        client.batch_execute(SESSION).await?;
        Ok(client)
    }

    /// Opens a bare connection. The caller must drive it, and run [`SESSION`] on it.
    pub(super) async fn dial(&self) -> Result<(Client, Connection), DatabaseError> {
        let tls = self.tls()?;
        match tokio::time::timeout(CONNECT_WITHIN, self.config.connect(tls)).await {
            Ok(connected) => Ok(connected?),
            Err(_) => Err(DatabaseError::Other("it does not answer".to_owned())),
        }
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

/// Words the error for the person who ran the command. The server's detail is left out, because it
/// can quote a row.
impl From<tokio_postgres::Error> for DatabaseError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Other(match (error.as_db_error(), error.source()) {
            (Some(said), _) => said.message().to_owned(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(query: &str) -> Result<Database, String> {
        Database::parse(
            &format!("postgres://u:secret@db/x{query}"),
            Path::new("/etc"),
        )
    }

    #[test]
    fn tls_is_required_whenever_anything_is_verified() {
        for (query, mode, verifies) in [
            ("", SslMode::Prefer, false),
            ("?sslmode=disable", SslMode::Disable, false),
            ("?sslmode=require", SslMode::Require, false),
            ("?sslrootcert=ca.pem", SslMode::Require, true),
            (
                "?sslmode=require&sslrootcert=ca.pem",
                SslMode::Require,
                true,
            ),
            ("?port=1&sslmode=verify-full", SslMode::Require, true),
        ] {
            let database = parse(query).unwrap();
            let found = (
                database.config.get_ssl_mode(),
                database.trust != Trust::Anyone,
            );
            assert_eq!(found, (mode, verifies), "{query}");
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        for query in [
            "?sslmode=secret",
            "?secret=1",
            "?port=secret",
            "?sslmode=verify-ca",
        ] {
            assert!(!parse(query).unwrap_err().contains("secret"), "{query}");
        }
        for url in ["mysql://db/x", "host=db", "postgres:///x"] {
            assert!(Database::parse(url, Path::new("")).is_err(), "{url}");
        }
    }
}
