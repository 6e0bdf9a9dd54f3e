//! Finds the configuration file, and reads it into checked values.

mod access;
mod binding;
mod connections;
mod destination;
mod duration;
pub mod edit;
mod ids;
pub mod invitation;
mod item;
mod limits;
mod reader;
mod scope;
mod secret;
mod server;
mod table;
mod variables;
mod webhook;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use askbridge_core::Directory;
use askbridge_server::Tokens;
use etcetera::BaseStrategy;

pub use access::{
    DEFAULT_TIMEOUT, {DEFAULT_MAX_MIB_PER_DAY, DEFAULT_MAX_OPEN},
};
pub use connections::Connection;
pub use duration::{parse_duration, parse_timeout};
use reader::Reader;
pub use reader::is_same_name;
pub use server::ServerSettings;
use table::Table;
pub use variables::Variables;
pub use webhook::Webhooks;

use crate::files;

pub struct Config {
    pub server: ServerSettings,
    pub connections: BTreeMap<String, Connection>,
    pub directory: Directory,
    pub webhooks: Webhooks,
    pub tokens: Tokens,
    /// These describe settings that are valid but probably not intended.
    pub warnings: Vec<String>,
    /// Those of the warnings that say that a binding is short of responders.
    pub shortfalls: Vec<String>,
}

/// Returns the file that was named, or else the one in the user's config folder if it exists.
pub fn locate(named: Option<&Path>) -> anyhow::Result<Option<PathBuf>> {
    match named.filter(|path| !path.as_os_str().is_empty()) {
        Some(path) => Ok(Some(std::path::absolute(path)?)),
        None => Ok(default_file().ok().filter(|path| path.exists())),
    }
}

pub fn default_file() -> anyhow::Result<PathBuf> {
    Ok(folders()?.config_dir().join("askbridge/config.toml"))
}

fn default_data_dir() -> anyhow::Result<PathBuf> {
    Ok(folders()?.data_dir().join("askbridge"))
}

pub fn folders() -> anyhow::Result<impl BaseStrategy> {
    etcetera::choose_base_strategy().context("cannot find your home folder; set HOME")
}

pub fn source(path: &Path) -> anyhow::Result<String> {
    files::read_named(path)
}

pub fn load(path: &Path) -> anyhow::Result<Config> {
    parse(path, &source(path)?)
}

/// Reads the whole text, and reports every mistake in it with its line.
pub fn parse(path: &Path, source: &str) -> anyhow::Result<Config> {
    read(Reader::new(path, source), read_all_tables)
}

/// Checks the text like [`parse`], for a command that runs without the bridge's variables and
/// secret files. Returns its shortfalls.
fn check_without_secrets(path: &Path, source: &str) -> anyhow::Result<Vec<String>> {
    let mut reader = Reader::new(path, source);
    reader.lacks_secrets = true;
    read(reader, |reader, root| {
        read_all_tables(reader, root);
        Some(reader.shortfalls())
    })
}

/// Reads `[server]` alone: a client needs no more, and lacks the bridge's secrets.
pub fn load_server(path: Option<&Path>) -> anyhow::Result<ServerSettings> {
    server_table(path, server::read_as_client)
}

/// Works like [`load_server`], and also reads the database's address.
pub fn load_storage(path: Option<&Path>) -> anyhow::Result<ServerSettings> {
    server_table(path, server::read)
}

fn server_table(
    path: Option<&Path>,
    table: fn(&mut Reader<'_>, &mut Table<'_>) -> Option<ServerSettings>,
) -> anyhow::Result<ServerSettings> {
    let Some(path) = path else {
        return ServerSettings::defaults();
    };
    read(Reader::new(path, &source(path)?), |reader, mut root| {
        table(reader, &mut root)
    })
}

fn read_all_tables(reader: &mut Reader<'_>, mut root: Table<'_>) -> Option<Config> {
    let mut server = server::read(reader, &mut root);
    let connections = connections::read(reader, &mut root);
    let local_agent = server.as_mut().and_then(|s| s.local_agent.as_mut());
    let (directory, webhooks) = access::read(reader, &mut root, &connections, local_agent);
    root.finish(reader);
    Some(Config {
        server: server?,
        connections: connections
            .into_iter()
            .filter_map(|(name, connection)| Some((name, connection?)))
            .collect(),
        directory,
        webhooks,
        tokens: std::mem::take(&mut reader.tokens),
        warnings: reader.warnings(),
        shortfalls: reader.shortfalls(),
    })
}

fn read<T>(
    mut reader: Reader<'_>,
    read: impl FnOnce(&mut Reader<'_>, Table<'_>) -> Option<T>,
) -> anyhow::Result<T> {
    let value = match toml::de::DeTable::parse(reader.source) {
        Ok(root) => read(&mut reader, Table::root(root.get_ref())),
        Err(error) => reader.malformed(&error),
    };
    match (value, reader.mistakes()) {
        (Some(value), mistakes) if mistakes.is_empty() => Ok(value),
        (_, mistakes) => bail!("the configuration has mistakes\n{}", mistakes.join("\n")),
    }
}
