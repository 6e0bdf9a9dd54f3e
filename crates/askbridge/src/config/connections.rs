//! The `[connections]` tables.

use std::collections::BTreeMap;

use askbridge_server::{Bearer, TokenHash};
use secrecy::{ExposeSecret, SecretString};

use super::platform::{Kind, Platform};
use super::reader::Reader;
use super::table::Table;
use super::webhook;

pub struct Connection {
    pub platform: Platform,
    pub pace: bool,
    /// Of all its settings, so that a reload restarts only what has changed.
    pub fingerprint: TokenHash,
}

/// `None` stands for a connection with a mistake in it, so that its uses raise no more.
pub type Connections = BTreeMap<String, Option<Connection>>;

pub fn read(reader: &mut Reader<'_>, root: &mut Table<'_>) -> Connections {
    let tables = root.named_tables(reader, "connections").into_iter();
    tables
        .map(|(name, table)| (name.clone(), read_one(reader, name, table)))
        .collect()
}

fn read_one(reader: &mut Reader<'_>, name: String, mut table: Table<'_>) -> Option<Connection> {
    let kinds = [Kind::Telegram, Kind::Discord, Kind::Slack, Kind::Relay].map(|k| (k.name(), k));
    let earlier_secrets = reader.secrets.len();
    let kind = table.require(reader, "platform", "\"telegram\"");
    let pace = table.flag(reader, "pace", true);
    let platform = match kind.and_then(|item| item.choice(reader, &kinds)) {
        Some(Kind::Relay) => relay(reader, name, &mut table),
        Some(kind) => bot(reader, kind, &mut table),
        None => {
            // Without the platform, any platform's key may be right.
            let keys = [
                "token",
                "app_token",
                "secret",
                "api_url",
                "url",
                "token_sha256",
            ];
            let files = ["token_file", "app_token_file", "secret_file"];
            keys.iter()
                .chain(&files)
                .for_each(|key| drop(table.get(key)));
            None
        }
    };
    table.finish(reader);
    let platform = platform?;
    let secrets = reader.secrets[earlier_secrets..].iter();
    let secrets: Vec<&str> = secrets.map(ExposeSecret::expose_secret).collect();
    let settings = (platform.kind().name(), platform.url(), pace, secrets);
    Some(Connection {
        fingerprint: TokenHash::of(&format!("{settings:?}")),
        platform,
        pace,
    })
}

fn bot(reader: &mut Reader<'_>, kind: Kind, table: &mut Table<'_>) -> Option<Platform> {
    let api_url = table.get("api_url").and_then(|item| item.url(reader));
    let token = credential(reader, table, "token");
    let app_token = (kind == Kind::Slack).then(|| credential(reader, table, "app_token"));
    Platform::bot(kind, token?, app_token.flatten(), api_url)
}

/// Two connections on one login would each get only some of the presses.
fn credential(reader: &mut Reader<'_>, table: &mut Table<'_>, key: &str) -> Option<SecretString> {
    let given = table.secret(reader, key);
    let (item, token) =
        given.or_else(|| table.missing(reader, key, "\"${NAME_OF_A_VARIABLE}\""))?;
    let token = token?;
    reader.require_unshared(TokenHash::of(token.expose_secret()), &item)?;
    Some(token)
}

fn relay(reader: &mut Reader<'_>, name: String, table: &mut Table<'_>) -> Option<Platform> {
    if !table.own_token(reader, Bearer::Gateway(name)) {
        table.missing::<()>(reader, "token", "\"${RELAY_TOKEN}\"");
    }
    let endpoint = webhook::endpoint(reader, table, "\"https://gateway.example/cards\"")?;
    Some(Platform::Relay(Box::new(endpoint)))
}
