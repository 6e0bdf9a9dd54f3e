//! Matrix's configuration keys, ids and set-up guide.

use std::sync::Arc;

use askbridge_channel::Bot;
use askbridge_channel::descriptor::{Descriptor, Guide, IdRules, Key};
use ruma_common::{EventId, RoomId, UserId};

use crate::{Matrix, Settings};

const URL: Key = Key::Url {
    name: "url",
    example: "https://matrix.example.org",
};
const TOKEN: Key = Key::Credential {
    name: "token",
    label: "access token",
};

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "matrix",
    title: "Matrix",
    keys: &[URL, TOKEN],
    ids: IdRules {
        is_user: |id| UserId::parse(id).is_ok(),
        is_chat: |id| RoomId::parse(id).is_ok() || UserId::parse(id).is_ok(),
        check_thread: |id| {
            let mend = "must be the id of the thread's first event, which starts with $";
            EventId::parse(id).map(drop).map_err(|_| mend)
        },
        check_group: None,
        direct_chat: str::to_owned,
    },
    guide: Some(Guide {
        create_bot,
        send_code,
        misplaced_token: |_, _| None,
    }),
    second_listener_error: None,
    adapter: |values| {
        Ok(Arc::new(Matrix::new(Settings {
            url: values.url(URL)?,
            token: values.secret(TOKEN)?,
        })?))
    },
};

fn create_bot() -> String {
    "Make an account for the bot on your homeserver, and log it in to get an access token:\n  \
     curl https://matrix.example.org/_matrix/client/v3/login -d '{\"type\": \"m.login.password\",\n    \
     \"identifier\": {\"type\": \"m.id.user\", \"user\": \"NAME\"}, \"password\": \"PASSWORD\"}'\n\
     On Synapse, have an admin exempt it from the rate limits, or its cards will come slowly."
        .to_owned()
}

fn send_code(Bot { id, .. }: &Bot, _code: &str) -> String {
    format!(
        "On Matrix, start a direct chat with\n  {id}\n\
         or invite it to a room that is not encrypted. Send the code once it has joined."
    )
}
