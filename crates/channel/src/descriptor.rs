//! What the binary needs to know about a platform before it has an adapter for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use secrecy::SecretString;
use url::Url;

use crate::{Adapter, Bot, ChannelError, ErrorKind};

/// Describes one platform. Each adapter crate exports one, as `DESCRIPTOR`.
pub struct Descriptor {
    /// The value of `platform` in the configuration.
    pub name: &'static str,
    /// The platform's name as a sentence spells it.
    pub title: &'static str,
    /// The keys of a connection's table, besides `platform` and `pace`.
    pub keys: &'static [Key],
    pub ids: IdRules,
    /// `askbridge init` offers only the platforms that have a guide.
    pub guide: Option<Guide>,
    /// Part of the error that `listen` gives when another program takes the same bot's input.
    /// Two such programs take turns, so `doctor` then watches the connection for a few seconds.
    pub second_listener_error: Option<&'static str>,
    /// Builds the adapter, without using the network.
    pub adapter: fn(&Values) -> Result<Arc<dyn Adapter>, ChannelError>,
}

/// One key of a connection's table. An `example` is shown when the key is missing.
#[derive(Clone, Copy)]
pub enum Key {
    /// `api_url`, an optional server to use in place of the platform's own.
    ApiUrl,
    /// A required URL.
    Url {
        name: &'static str,
        example: &'static str,
    },
    /// A secret with which the bridge logs in to the platform. `init` asks for it by its `label`.
    Credential {
        name: &'static str,
        label: &'static str,
    },
    /// `secret`, the Standard Webhooks secret that signs what the bridge sends.
    SigningSecret,
    /// `token`, with which the other side calls the bridge. The adapter is not given it.
    InboundToken { example: &'static str },
}

impl Key {
    /// The key that most platforms have, and that `init --token` fills in.
    pub const BOT_TOKEN: Self = Self::Credential {
        name: "token",
        label: "bot token",
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::ApiUrl => "api_url",
            Self::Url { name, .. } | Self::Credential { name, .. } => name,
            Self::SigningSecret => "secret",
            Self::InboundToken { .. } => "token",
        }
    }
}

/// What the configuration gives for one connection's keys. It has no `Debug`, because a URL may
/// hold a token too.
#[derive(Default)]
pub struct Values {
    pub urls: BTreeMap<&'static str, Url>,
    pub secrets: BTreeMap<&'static str, SecretString>,
}

impl Values {
    pub fn api_url(&self) -> Option<Url> {
        self.url(Key::ApiUrl).ok()
    }

    pub fn url(&self, key: Key) -> Result<Url, ChannelError> {
        required(&self.urls, key)
    }

    pub fn secret(&self, key: Key) -> Result<SecretString, ChannelError> {
        required(&self.secrets, key)
    }
}

fn required<T: Clone>(values: &BTreeMap<&str, T>, key: Key) -> Result<T, ChannelError> {
    let name = key.name();
    let missing = || ChannelError::new(ErrorKind::Unauthorised, format!("`{name}` is missing"));
    values.get(name).cloned().ok_or_else(missing)
}

/// Checks an id. The error follows the key's name in a message, and says how to mend the id.
pub type IdCheck = fn(&str) -> Result<(), &'static str>;

/// What ids look like on a platform. The rules catch what cannot be right, such as a name in the
/// place of an id, without using the network.
pub struct IdRules {
    pub is_user: fn(&str) -> bool,
    pub is_chat: fn(&str) -> bool,
    pub check_thread: IdCheck,
    /// Checks `group:ID` or `role:ID`. It is `None` if the platform has no groups.
    pub check_group: Option<IdCheck>,
    /// Returns the chat id with which a destination names the direct chat with a user.
    pub direct_chat: fn(&str) -> String,
}

/// What the set-up commands tell a person to do on a platform.
pub struct Guide {
    /// Says how to create a bot and get its tokens.
    pub create_bot: fn() -> String,
    /// Says how to send the bot a pairing code, in a way that its privacy settings let through.
    pub send_code: fn(bot: &Bot, code: &str) -> String,
    /// Recognises one of this platform's tokens under a key where it does not belong, and returns
    /// what to tell the person. It is asked whichever platform is being set up.
    pub misplaced_token: fn(key: &str, token: &str) -> Option<&'static str>,
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The [`IdRules::check_thread`] of a platform that numbers its threads.
pub fn check_numeric_thread(id: &str) -> Result<(), &'static str> {
    is_number(id)
        .then_some(())
        .ok_or("must be the thread's numeric id")
}
