//! The relay's configuration keys and ids.

use std::sync::Arc;

use askbridge_channel::descriptor::{Descriptor, IdRules, Key, Values};
use askbridge_channel::{Adapter, ChannelError, ErrorKind};
use secrecy::ExposeSecret;

use crate::{Relay, Secret, Settings};

const TOKEN: Key = Key::InboundToken {
    example: "${RELAY_TOKEN}",
};
const URL: Key = Key::Url {
    name: "url",
    example: "https://gateway.example/cards",
};

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "relay",
    title: "Relay",
    keys: &[TOKEN, URL, Key::SigningSecret],
    // The gateway chooses its own ids, so any id may be right.
    ids: IdRules {
        is_user: |_| true,
        is_chat: |_| true,
        check_thread: |_| Err("cannot be used: a relay has no threads"),
        check_group: None,
        direct_chat: str::to_owned,
    },
    guide: None,
    second_listener_error: None,
    adapter,
};

fn adapter(values: &Values) -> Result<Arc<dyn Adapter>, ChannelError> {
    let invalid = || ChannelError::new(ErrorKind::Unauthorised, "`secret` is not valid");
    let secret = values.secret(Key::SigningSecret)?;
    Ok(Arc::new(Relay::new(Settings {
        url: values.url(URL)?,
        secret: Secret::parse(secret.expose_secret()).ok_or_else(invalid)?,
        all_types: false,
    })?))
}
