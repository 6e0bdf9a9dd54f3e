//! The `[connections]` tables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use askbridge_channel::descriptor::{Descriptor, Key, Values};
use askbridge_channel::{Adapter, ChannelError};
use askbridge_server::{Bearer, TokenHash};
use secrecy::{ExposeSecret, SecretString};

use super::reader::Reader;
use super::table::Table;
use super::webhook;
use crate::platforms;

pub struct Connection {
    pub platform: &'static Descriptor,
    values: Values,
    pub pace: bool,
    is_trusted: bool,
    /// A hash of all its settings, so that a reload restarts only the connections that changed.
    pub fingerprint: TokenHash,
}

impl Connection {
    pub fn adapter(&self) -> Result<Arc<dyn Adapter>, ChannelError> {
        (self.platform.adapter)(&self.values)
    }
}

/// The connections by name. One with a mistake is `None`, so that references to it cause no further
/// mistakes.
pub type Connections = BTreeMap<String, Option<Connection>>;

pub fn read(reader: &mut Reader<'_>, root: &mut Table<'_>) -> Connections {
    let tables = root.named_tables(reader, "connections").into_iter();
    tables
        .map(|(name, table)| (name.clone(), read_one(reader, name, table)))
        .collect()
}

pub fn untrusted(connections: &Connections) -> BTreeSet<String> {
    let is_untrusted = |connection: &Option<Connection>| connection.iter().any(|c| !c.is_trusted);
    let found = connections.iter().filter(|(_, c)| is_untrusted(c));
    found.map(|(name, _)| name.clone()).collect()
}

fn read_one(reader: &mut Reader<'_>, name: String, mut table: Table<'_>) -> Option<Connection> {
    let choices: Vec<_> = platforms::ALL.iter().map(|&p| (p.name, p)).collect();
    let earlier_secrets = reader.secrets.len();
    let platform = table.require(reader, "platform", &quoted(platforms::ALL[0].name));
    let pace = table.flag(reader, "pace", true);
    let Some(platform) = platform.and_then(|item| item.choice(reader, &choices)) else {
        allow_every_platforms_keys(&mut table);
        table.finish(reader);
        return None;
    };
    let mut values = Values::default();
    // Every key is read even after a mistake, so that all mistakes are reported together.
    let mut is_complete = true;
    for &key in platform.keys {
        is_complete &= read_key(reader, &name, &mut table, key, &mut values).is_some();
    }
    // A platform knows who is signed in. A gateway that calls the bridge may only pass on a claim.
    let has_gateway = platform
        .keys
        .iter()
        .any(|key| matches!(key, Key::InboundToken { .. }));
    let is_trusted = !has_gateway || table.flag(reader, "trusted", false);
    table.finish(reader);
    let secrets = reader.secrets[earlier_secrets..].iter();
    let secrets: Vec<&str> = secrets.map(ExposeSecret::expose_secret).collect();
    let settings = (platform.name, &values.urls, pace, secrets);
    let fingerprint = TokenHash::of(&format!("{settings:?}"));
    is_complete.then_some(Connection {
        platform,
        values,
        pace,
        is_trusted,
        fingerprint,
    })
}

/// Adds the key's value to `values`. Returns `None` if the adapter cannot be built without it.
fn read_key(
    reader: &mut Reader<'_>,
    connection: &str,
    table: &mut Table<'_>,
    key: Key,
    values: &mut Values,
) -> Option<()> {
    let name = key.name();
    match key {
        Key::ApiUrl => {
            let url = table.get(name).and_then(|item| item.url(reader));
            values.urls.extend(url.map(|url| (name, url)));
        }
        Key::Url { example, .. } => {
            let url = table.require(reader, name, &quoted(example))?.url(reader)?;
            values.urls.insert(name, url);
        }
        Key::Credential { .. } => {
            values
                .secrets
                .insert(name, credential(reader, table, name)?);
        }
        Key::SigningSecret => {
            let (text, _) = webhook::signing_secret(reader, table)?;
            values.secrets.insert(name, text);
        }
        Key::InboundToken { example } => {
            if !table.own_token(reader, Bearer::Gateway(connection.to_owned())) {
                table.missing::<()>(reader, name, &quoted(example));
            }
        }
    }
    Some(())
}

/// When the platform is not known, any platform's key may be right, so none is called unknown.
fn allow_every_platforms_keys(table: &mut Table<'_>) {
    table.get("trusted");
    for key in platforms::ALL.iter().flat_map(|platform| platform.keys) {
        let suffixes: &[&str] = match key {
            Key::ApiUrl | Key::Url { .. } => &[""],
            Key::Credential { .. } | Key::SigningSecret => &["", "_file"],
            Key::InboundToken { .. } => &["", "_file", "_sha256"],
        };
        for suffix in suffixes {
            table.get(&format!("{}{suffix}", key.name()));
        }
    }
}

/// Reads a token and refuses one that is already in use, because two connections on one login would
/// each get only some of the presses.
fn credential(reader: &mut Reader<'_>, table: &mut Table<'_>, key: &str) -> Option<SecretString> {
    let given = table.secret(reader, key);
    let (item, token) =
        given.or_else(|| table.missing(reader, key, "\"${NAME_OF_A_VARIABLE}\""))?;
    let token = token?;
    reader.require_unshared(TokenHash::of(token.expose_secret()), &item)?;
    Some(token)
}

fn quoted(example: &str) -> String {
    format!("\"{example}\"")
}
