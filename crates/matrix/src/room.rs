//! What a room's state says about whether the bot may work there.

use askbridge_channel::ErrorKind;
use reqwest::Method;
use ruma_common::UserId;
use ruma_common::serde::Raw;
use ruma_events::room::member::{MembershipState, RoomMemberEventContent};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::api::Api;
use crate::classify::{ENCRYPTED, Failure, NOT_IN_ROOM, if_allowed, if_found};
use crate::direct;
use crate::event::{ENCRYPTION, Event, MEMBER};

/// A room's whole state. It lists every member, so it is read only for small rooms and by `doctor`.
pub struct State(Vec<Event>);

impl State {
    /// Gives `None` unless the bot is in the room.
    pub async fn of(api: &Api, room: &str) -> Result<Option<Self>, Failure> {
        let me = api.me().await?;
        let events: Option<Vec<Raw<Event>>> =
            if_allowed(api.get(&["rooms", room, "state"], &[]).await)?;
        let state = events.map(|events| Self(Event::read_all(&events)));
        Ok(state.filter(|state| state.membership_of(me) == Some(MembershipState::Join)))
    }

    pub fn setting(&self, kind: &str) -> Option<&Event> {
        self.0.iter().find(|event| event.is_setting(kind))
    }

    pub fn membership_of(&self, user: &UserId) -> Option<MembershipState> {
        self.0.iter().find_map(|event| event.membership_of(user))
    }

    /// Whether nobody but these two can read the room, or enter it uninvited.
    pub fn is_only_for(&self, one: &UserId, other: &UserId) -> bool {
        let value = |kind: &str, name: &str| self.setting(kind)?.field::<String>(name);
        let is_outsider = |event: &Event| {
            let user = event.state_key.as_deref();
            event.kind == MEMBER
                && user != Some(one.as_str())
                && user != Some(other.as_str())
                && matches!(
                    event.field("membership"),
                    Some(MembershipState::Join | MembershipState::Invite)
                )
        };
        !self.0.iter().any(is_outsider)
            && value("m.room.join_rules", "join_rule").as_deref() == Some("invite")
            && value("m.room.history_visibility", "history_visibility").as_deref()
                != Some("world_readable")
    }
}

/// The homeserver is asked each time, because it would take a message in the clear all the same.
pub async fn is_encrypted(api: &Api, room: &str) -> Result<bool, Failure> {
    let path = ["rooms", room, "state", ENCRYPTION, ""];
    Ok(if_found(api.get::<IgnoredAny>(&path, &[]).await)?.is_some())
}

/// Whether an answer could come from the room. None can from a direct room that its person has
/// left, or has never entered.
pub async fn carries_answers(api: &Api, room: &str) -> Result<bool, Failure> {
    if let Some(person) = direct::owner_of(api, room).await? {
        let member = member(api, room, &person).await?;
        if member.is_none_or(|member| member.membership != MembershipState::Join) {
            return Ok(false);
        }
    }
    Ok(!is_encrypted(api, room).await?)
}

pub async fn member(
    api: &Api,
    room: &str,
    user: &UserId,
) -> Result<Option<RoomMemberEventContent>, Failure> {
    let path = ["rooms", room, "state", MEMBER, user.as_str()];
    let found: Option<Raw<RoomMemberEventContent>> = if_allowed(api.get(&path, &[]).await)?;
    Ok(found.and_then(|content| content.deserialize().ok()))
}

/// Makes sure that the bot may post in a room. One that it has never been in is a binding's, so it
/// joins. From one that it was put out of, it stays away until it is invited again.
pub async fn enter(api: &Api, room: &str) -> Result<(), Failure> {
    let member = member(api, room, api.me().await?).await?;
    let is_in = match member.map(|member| member.membership) {
        Some(MembershipState::Join) => true,
        Some(MembershipState::Leave | MembershipState::Ban) => false,
        _ => join(api, room).await?,
    };
    if !is_in {
        Err(Failure::new(ErrorKind::ChatGone, NOT_IN_ROOM))
    } else if is_encrypted(api, room).await? {
        Err(Failure::new(ErrorKind::ChatGone, ENCRYPTED))
    } else {
        Ok(())
    }
}

/// Returns whether the bot was let in.
pub async fn join(api: &Api, room: &str) -> Result<bool, Failure> {
    let (path, body) = (["join", room], json!({}));
    let joined = api.change::<IgnoredAny>(Method::POST, &path, &body);
    Ok(if_allowed(joined.await)?.is_some())
}
