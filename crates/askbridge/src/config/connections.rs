//! The `[connections]` tables, and what ids look like on each platform.

use std::collections::BTreeMap;

use askbridge_server::{Bearer, TokenHash};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;

use super::reader::Reader;
use super::table::Table;
use super::webhook;

pub struct Connection {
    pub platform: Platform,
    pub pace: bool,
    /// Of all its settings, so that a reload restarts only what has changed.
    pub fingerprint: TokenHash,
}

pub enum Platform {
    Telegram(askbridge_telegram::Settings),
    Discord(askbridge_discord::Settings),
    Slack(askbridge_slack::Settings),
    Relay(Box<askbridge_relay::Settings>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Telegram,
    Discord,
    Slack,
    Relay,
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

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Telegram => "telegram",
            Self::Discord => "discord",
            Self::Slack => "slack",
            Self::Relay => "relay",
        }
    }
}

impl Platform {
    /// `None` for a relay, which has no bot, and for Slack without its `app_token`.
    pub fn bot(
        kind: Kind,
        token: SecretString,
        app_token: Option<SecretString>,
        api_url: Option<Url>,
    ) -> Option<Self> {
        Some(match kind {
            Kind::Telegram => Self::Telegram(askbridge_telegram::Settings { token, api_url }),
            Kind::Discord => Self::Discord(askbridge_discord::Settings { token, api_url }),
            Kind::Slack => Self::Slack(askbridge_slack::Settings {
                token,
                app_token: app_token?,
                api_url,
            }),
            Kind::Relay => return None,
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Telegram(_) => Kind::Telegram,
            Self::Discord(_) => Kind::Discord,
            Self::Slack(_) => Kind::Slack,
            Self::Relay(_) => Kind::Relay,
        }
    }

    fn url(&self) -> Option<&Url> {
        match self {
            Self::Telegram(settings) => settings.api_url.as_ref(),
            Self::Discord(settings) => settings.api_url.as_ref(),
            Self::Slack(settings) => settings.api_url.as_ref(),
            Self::Relay(endpoint) => Some(&endpoint.url),
        }
    }
}

/// Each check gives the mend for an id that cannot be right, such as a name in an id's place.
impl Platform {
    pub fn check_user(&self, id: &str) -> Result<(), &'static str> {
        let is_id = match self {
            Self::Telegram(_) | Self::Discord(_) => is_number(id),
            Self::Slack(_) => id.starts_with(['U', 'W']) && !id.contains([' ', ':']),
            Self::Relay(_) => true,
        };
        is_id
            .then_some(())
            .ok_or("needs a user id, never a name; send `whoami` to the bot for it")
    }

    pub fn check_group(&self, id: &str) -> Result<(), &'static str> {
        let is_slack_id = |id: &str| {
            id.starts_with('S')
                && id
                    .bytes()
                    .all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
        };
        match (self, id.split_once(':')) {
            (Self::Slack(_), Some(("group", id))) if is_slack_id(id) => Ok(()),
            (Self::Slack(_), _) => Err("needs a user group's id, as in \"work:group:S012\""),
            (Self::Discord(_), Some(("role", id))) if is_number(id) => Ok(()),
            (Self::Discord(_), _) => Err("needs a role's id, as in \"dc:role:123\""),
            _ => Err("is a group, and only Slack and Discord have them; list people"),
        }
    }

    /// How a destination names the direct chat with a user.
    pub fn direct_chat(&self, user: &str) -> String {
        match self {
            Self::Discord(_) => format!("user:{user}"),
            _ => user.to_owned(),
        }
    }

    pub fn check_chat(&self, id: &str) -> Result<(), &'static str> {
        let is_id = match self {
            Self::Telegram(_) => is_number(id.trim_start_matches('-')) || id.starts_with('@'),
            Self::Discord(_) => is_number(id.trim_start_matches("user:")),
            Self::Slack(_) => id.starts_with(|c: char| c.is_ascii_uppercase()),
            Self::Relay(_) => true,
        };
        is_id
            .then_some(())
            .ok_or("must be the chat's id, not its name; send `whoami` there for it")
    }

    pub fn check_thread(&self, id: &str) -> Result<(), &'static str> {
        match self {
            Self::Relay(_) => Err("cannot be used: a relay has no threads"),
            Self::Slack(_) if !id.split('.').all(is_number) || !id.contains('.') => {
                Err("must be the first message's ts, in quotes, such as \"1700000000.000100\"")
            }
            Self::Telegram(_) | Self::Discord(_) if !is_number(id) => {
                Err("must be the thread's numeric id")
            }
            _ => Ok(()),
        }
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
