//! The `[server]` table.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use askbridge_server::Limits;
use askbridge_store::Database;
use secrecy::ExposeSecret;
use url::Url;

use super::duration::parse_duration;
use super::item::Item;
use super::reader::Reader;
use super::table::Table;

const DEFAULT_PORT: u16 = 7466;
const AN_ADDRESS: &str = "must be an IP address and port, such as \"127.0.0.1:7466\"";

#[derive(Clone, Debug)]
pub struct ServerSettings {
    pub listen: SocketAddr,
    pub data_dir: PathBuf,
    /// The PostgreSQL database to use in place of sled. Only [`read`] sets it.
    pub database: Option<Box<Database>>,
    pub public_url: Option<Url>,
    /// How long settled asks are kept. `None` keeps them for ever.
    pub retention: Option<Duration>,
    /// These come from the `[limits]` table.
    pub limits: Limits,
    /// The agent that a client on this machine acts as when it has no token.
    pub local_agent: Option<String>,
}

impl ServerSettings {
    pub fn defaults() -> anyhow::Result<Self> {
        Ok(Self {
            listen: default_address()?,
            data_dir: super::default_data_dir()?,
            database: None,
            public_url: None,
            retention: None,
            limits: Limits::default(),
            local_agent: None,
        })
    }

    /// Returns the keys that differ in `new` and that a running bridge cannot change.
    pub fn needs_restart_for(&self, new: &Self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("listen", self.listen != new.listen),
            ("data_dir", self.data_dir != new.data_dir),
            ("database_url", self.database != new.database),
            ("public_url", self.public_url != new.public_url),
            ("limits", self.limits != new.limits),
        ];
        keys.into_iter()
            .filter_map(|(key, differs)| differs.then_some(key))
    }
}

pub fn read(reader: &mut Reader<'_>, root: &mut Table<'_>) -> Option<ServerSettings> {
    let mut table = root.table(reader, "server");
    let database = table
        .secret(reader, "database_url")
        .and_then(|(item, url)| {
            let parsed = Database::parse(url?.expose_secret(), &reader.resolve(""));
            parsed
                .map_or_else(|why| item.refuse(reader, why), Some)
                .map(Box::new)
        });
    all_but_secrets(reader, root, table).map(|server| ServerSettings { database, ..server })
}

/// Reads the table without `database_url`, because a client runs without the bridge's secrets.
pub fn read_as_client(reader: &mut Reader<'_>, root: &mut Table<'_>) -> Option<ServerSettings> {
    let mut table = root.table(reader, "server");
    for secret in ["database_url", "database_url_file"] {
        table.get(secret);
    }
    all_but_secrets(reader, root, table)
}

fn all_but_secrets(
    reader: &mut Reader<'_>,
    root: &mut Table<'_>,
    mut table: Table<'_>,
) -> Option<ServerSettings> {
    let listen = match table.get("listen") {
        Some(item) => address(reader, &item),
        None => default_address().map_or_else(|error| reader.mistake(table.at, error), Some),
    };
    let data_dir = match table.get("data_dir") {
        Some(item) => item.id(reader).map(|path| reader.resolve(&path)),
        None => super::default_data_dir()
            .ok()
            .or_else(|| table.missing(reader, "data_dir", "\"data\"")),
    };
    let public_url = table
        .get("public_url")
        .and_then(|item| public_url(reader, &item));
    let retention = table
        .get("retention")
        .and_then(|item| retention(reader, &item));
    let local_agent = table.get("local_agent").and_then(|item| item.id(reader));
    table.finish(reader);
    Some(ServerSettings {
        listen: listen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()),
        data_dir: data_dir?,
        database: None,
        public_url,
        retention,
        limits: super::limits::read(reader, root),
        local_agent,
    })
}

fn retention(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Duration> {
    let text = item.id(reader)?;
    // `6M` could be minutes or months, and the wrong one would delete what was to be kept.
    let parsed = parse_duration(&text);
    match parsed.filter(|kept| kept.as_secs() > 0 && !has_capital_m(&text)) {
        None if text.eq_ignore_ascii_case("keep") => None,
        None => item.refuse(
            reader,
            "must be a duration such as \"90d\" or \"6months\", or \"keep\"",
        ),
        kept => kept,
    }
}

fn has_capital_m(duration: &str) -> bool {
    let mut units = duration.split(|c: char| !c.is_alphabetic());
    units.any(|unit| unit == "M")
}

fn address(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<SocketAddr> {
    parse_address(&item.id(reader)?).or_else(|| item.refuse(reader, AN_ADDRESS))
}

/// `ASKBRIDGE_LISTEN` lets a bridge with no configuration file have another address.
fn default_address() -> anyhow::Result<SocketAddr> {
    match std::env::var("ASKBRIDGE_LISTEN").unwrap_or_default().trim() {
        "" => Ok((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()),
        text => parse_address(text).with_context(|| format!("ASKBRIDGE_LISTEN {AN_ADDRESS}")),
    }
}

fn parse_address(text: &str) -> Option<SocketAddr> {
    let text = text.to_lowercase().replace("localhost:", "127.0.0.1:");
    text.parse().ok()
}

/// Links to the bridge are made from it, so it may hold nothing but an address.
fn public_url(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Url> {
    let url = item.url(reader)?;
    if url.as_str() == format!("{}/", url.origin().ascii_serialization()) {
        Some(url)
    } else {
        item.refuse(
            reader,
            "must be a scheme, a host and perhaps a port, such as \"https://ask.example.com\"",
        )
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::config::parse;

    #[test]
    fn a_retention_that_could_be_minutes_or_months_is_refused() {
        let is_taken = |retention: &str| {
            let source = format!("[server]\ndata_dir = 'data'\nretention = '{retention}'");
            parse(Path::new("config.toml"), &source).is_ok()
        };
        assert_eq!(["6M", "1y 6M", "6M 2d", "6M2d"].map(is_taken), [false; 4]);
        assert_eq!(["6Months", "90D", "30m", "Keep"].map(is_taken), [true; 4]);
    }
}
