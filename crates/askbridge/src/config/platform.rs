//! The platforms, and what ids look like on each.

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use url::Url;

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

    pub(super) fn url(&self) -> Option<&Url> {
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
