//! Invitations to rooms, and what the bot says in one where it cannot work.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use askbridge_channel::{ChannelError, ErrorKind, Inlet, Outgoing, Welcome};
use askbridge_core::{Place, Text, Timestamp, words};
use reqwest::Method;
use ruma_common::UserId;
use ruma_events::room::member::RoomMemberEventContent;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::Mutex;

use crate::classify::{Failure, if_allowed};
use crate::event::{MEMBER, MESSAGE};
use crate::note::Invite;
use crate::sync::{InvitedRoom, Rooms};
use crate::{Matrix, direct, render, room, send};

const MOST_WAITING: usize = 100;
/// A pairing or a reload can make an invitation welcome at any time.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
const EXPLAIN_EVERY_SECONDS: i64 = 24 * 3600;

/// Brings the waiting invitations up to date with a sync.
pub fn update(invites: &mut Vec<Invite>, rooms: &Rooms, me: &UserId) {
    invites.retain(|Invite { room, .. }| {
        !rooms.join.contains_key(room)
            && !rooms.leave.contains_key(room)
            && !rooms.invite.contains_key(room)
    });
    let new = rooms.invite.iter();
    invites.extend(new.filter_map(|(id, room)| read(id, room, me)));
    invites.drain(..invites.len().saturating_sub(MOST_WAITING));
}

fn read(id: &str, room: &InvitedRoom, me: &UserId) -> Option<Invite> {
    let own = room.invite_state.events.iter().rfind(|event| {
        let text = |name: &str| event.get_field::<String>(name).ok().flatten();
        text("type").as_deref() == Some(MEMBER) && text("state_key").as_deref() == Some(me.as_str())
    })?;
    let content: RoomMemberEventContent = own.get_field("content").ok()??;
    Some(Invite {
        room: id.to_owned(),
        from: own.get_field("sender").ok()??,
        direct: content.is_direct == Some(true),
    })
}

/// It runs beside the sync loop, since joining a room of another server can take long.
pub async fn keep_answering(matrix: &Matrix, inlet: &dyn Inlet) -> Result<Infallible, Failure> {
    loop {
        let invites = matrix.note().invites.clone();
        for invite in invites {
            let (room, from) = (&invite.room, invite.from.as_str());
            let answered = match inlet.welcome(room, from, invite.direct).await? {
                Welcome::NotYet => continue,
                Welcome::Join => accept(matrix, &invite).await,
                Welcome::OwnChat => decline(matrix, inlet, &invite).await,
            };
            match if_allowed(answered) {
                Ok(_) => matrix.note().invites.retain(|other| other.room != *room),
                Err(failure) => {
                    let pause = match failure.kind() {
                        ErrorKind::RateLimited { wait, .. } => wait,
                        _ => PAUSE_AFTER_FAILURE,
                    };
                    let error = ChannelError::from(failure);
                    tracing::warn!(%error, "an invitation to a room cannot be answered yet");
                    tokio::time::sleep(pause).await;
                }
            }
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn accept(matrix: &Matrix, invite: &Invite) -> Result<(), Failure> {
    let api = &matrix.api;
    // It is listed first, so that its very first message is known to be direct.
    if invite.direct {
        let rooms = &matrix.direct_rooms;
        rooms.adopt(api, &invite.from, &invite.room).await?;
    }
    room::join(api, &invite.room).await.map(drop)
}

async fn decline(matrix: &Matrix, inlet: &dyn Inlet, invite: &Invite) -> Result<(), Failure> {
    greet(matrix, inlet, &invite.from, &invite.room).await?;
    let (path, body) = (["rooms", &invite.room, "leave"], json!({}));
    let left = matrix.api.change::<IgnoredAny>(Method::POST, &path, &body);
    left.await.map(drop)
}

/// Writes to a user in the bot's own direct room, which takes the place of `theirs`.
async fn greet(
    matrix: &Matrix,
    inlet: &dyn Inlet,
    user: &UserId,
    theirs: &str,
) -> Result<(), Failure> {
    let greeting = Outgoing {
        key: format!("greeting{:x}", crc32fast::hash(theirs.as_bytes())),
        text: Text::plain(words::own_chat(inlet.language(user.as_str()))),
        ..Outgoing::default()
    };
    let to = Place::chat(user.as_str());
    send::post(matrix, &to, &greeting, None).await.map(drop)
}

/// The day on which each encrypted room was last told why the bot does not work there.
#[derive(Default)]
pub struct Explained(Mutex<HashMap<String, i64>>);

impl Explained {
    /// A failure must not hold up other rooms, so it waits for the room's next message.
    pub async fn explain(&self, matrix: &Matrix, inlet: &dyn Inlet, room: &str) {
        let day = Timestamp::from(SystemTime::now()).seconds() / EXPLAIN_EVERY_SECONDS;
        let mut explained = self.0.lock().await;
        if explained.get(room) == Some(&day) {
            return;
        }
        match if_allowed(explain(matrix, inlet, room, day).await) {
            Ok(Some(false)) => {}
            Ok(_) => drop(explained.insert(room.to_owned(), day)),
            Err(failure) => {
                let error = ChannelError::from(failure);
                tracing::warn!(%error, "an encrypted room was not told that it cannot be used");
            }
        }
    }
}

/// Returns whether the room is encrypted. Anyone can send an encrypted event to one that is not.
async fn explain(
    matrix: &Matrix,
    inlet: &dyn Inlet,
    room: &str,
    day: i64,
) -> Result<bool, Failure> {
    let api = &matrix.api;
    if !room::is_encrypted(api, room).await? {
        return Ok(false);
    }
    let message = Outgoing {
        key: format!("encrypted{day}"),
        text: Text::plain(words::encrypted_room(inlet.language(room))),
        ..Outgoing::default()
    };
    let post = render::post(render::text(&message), None, &message)?;
    api.send(room, MESSAGE, &post.transaction, &post).await?;
    if let Some(user) = direct::owner_of(api, room).await? {
        greet(matrix, inlet, &user, room).await?;
    }
    Ok(true)
}
