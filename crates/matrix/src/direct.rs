//! The bot's direct rooms, which the homeserver lists in the bot's `m.direct`.

use std::collections::BTreeMap;

use reqwest::Method;
use ruma_common::{OwnedRoomId, OwnedUserId, UserId};
use ruma_events::room::member::MembershipState;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::Mutex;

use crate::api::Api;
use crate::classify::{Failure, if_found};
use crate::event::ENCRYPTION;
use crate::room::State;

/// How many of one user's rooms stay listed. Each may be looked at before a post.
const MOST_ROOMS: usize = 8;

/// Each user's rooms, oldest first.
type List = BTreeMap<String, Vec<String>>;

#[derive(Default)]
pub struct DirectRooms {
    /// Held while the list is changed, since the homeserver only replaces it whole.
    changing: Mutex<()>,
}

pub struct DirectRoom {
    pub id: String,
    /// Whether the user has accepted their invitation.
    pub is_joined: bool,
}

impl DirectRooms {
    /// The user's direct room, which is made if they have none that can be used.
    pub async fn open(&self, api: &Api, user: &UserId) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Created {
            room_id: OwnedRoomId,
        }
        if let Some(room) = find(api, user).await? {
            return Ok(room.id);
        }
        let _alone = self.changing.lock().await;
        if let Some(room) = find(api, user).await? {
            return Ok(room.id);
        }
        // With these power levels, the person can neither invite others nor turn on encryption.
        let room = json!({
            "preset": "private_chat",
            "is_direct": true,
            "invite": [user],
            "power_level_content_override": {"invite": 100},
        });
        let created: Created = api.change(Method::POST, &["createRoom"], &room).await?;
        add(api, user, created.room_id.as_str()).await?;
        Ok(created.room_id.to_string())
    }

    /// Lists a direct room that the user made.
    pub async fn adopt(&self, api: &Api, user: &UserId, room: &str) -> Result<(), Failure> {
        let _alone = self.changing.lock().await;
        add(api, user, room).await
    }
}

/// The user's latest direct room that can be used.
pub async fn find(api: &Api, user: &UserId) -> Result<Option<DirectRoom>, Failure> {
    for room in rooms_of(api, user).await?.iter().rev() {
        if let Some(room) = check(api, user, room).await? {
            return Ok(Some(room));
        }
    }
    Ok(None)
}

/// Whether a room is a direct one now. It stops being one when a third person is invited.
pub async fn is_direct(api: &Api, user: &UserId, room: &str) -> Result<bool, Failure> {
    let is_listed = rooms_of(api, user).await?.iter().any(|id| id == room);
    Ok(is_listed && check(api, user, room).await?.is_some())
}

/// The user whose direct room this is or was.
pub async fn owner_of(api: &Api, room: &str) -> Result<Option<OwnedUserId>, Failure> {
    let mut list = list(api).await?.into_iter();
    let found = list.find(|(_, rooms)| rooms.iter().any(|id| id == room));
    Ok(found.and_then(|(user, _)| UserId::parse(user).ok()))
}

async fn rooms_of(api: &Api, user: &UserId) -> Result<Vec<String>, Failure> {
    Ok(list(api).await?.remove(user.as_str()).unwrap_or_default())
}

async fn check(api: &Api, user: &UserId, room: &str) -> Result<Option<DirectRoom>, Failure> {
    let me = api.me().await?;
    let state = State::of(api, room).await?.filter(|state| {
        state.is_only_for(me, user)
            && state.setting(ENCRYPTION).is_none()
            && state.setting("m.room.tombstone").is_none()
    });
    let is_joined = match state.and_then(|state| state.membership_of(user)) {
        Some(MembershipState::Join) => true,
        Some(MembershipState::Invite) => false,
        _ => return Ok(None),
    };
    let id = room.to_owned();
    Ok(Some(DirectRoom { id, is_joined }))
}

async fn add(api: &Api, user: &UserId, room: &str) -> Result<(), Failure> {
    let mut list = list(api).await?;
    let rooms = list.entry(user.to_string()).or_default();
    rooms.retain(|id| id != room);
    rooms.push(room.to_owned());
    rooms.drain(..rooms.len().saturating_sub(MOST_ROOMS));
    let path = path(api.me().await?);
    let saved = api.change::<IgnoredAny>(Method::PUT, &path, &list);
    saved.await.map(drop)
}

async fn list(api: &Api) -> Result<List, Failure> {
    let path = path(api.me().await?);
    Ok(if_found(api.get(&path, &[]).await)?.unwrap_or_default())
}

fn path(me: &UserId) -> [&str; 4] {
    ["user", me.as_str(), "account_data", "m.direct"]
}
