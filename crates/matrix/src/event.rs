//! Events, read one at a time, so that a malformed one spoils no other.

use askbridge_channel::Posted;
use askbridge_core::{Place, Stamp, Timestamp};
use ruma_common::serde::Raw;
use ruma_common::{MilliSecondsSinceUnixEpoch, OwnedEventId, OwnedUserId, UserId};
use ruma_events::room::member::MembershipState;
use ruma_events::room::message::{
    Relation, RoomMessageEventContent, RoomMessageEventContentWithoutRelation, deserialize_relation,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::render::TRANSACTION_FIELD;

pub const MESSAGE: &str = "m.room.message";
pub const REACTION: &str = "m.reaction";
pub const MEMBER: &str = "m.room.member";
pub const ENCRYPTION: &str = "m.room.encryption";

#[derive(Deserialize)]
pub struct Event {
    pub event_id: OwnedEventId,
    pub sender: OwnedUserId,
    #[serde(rename = "type")]
    pub kind: String,
    origin_server_ts: MilliSecondsSinceUnixEpoch,
    pub state_key: Option<String>,
    /// Room versions before 11 have it here, and later ones in the content.
    redacts: Option<OwnedEventId>,
    content: Raw<()>,
    #[serde(default)]
    unsigned: Unsigned,
}

#[derive(Default, Deserialize)]
struct Unsigned {
    redacted_because: Option<Raw<()>>,
    prev_content: Option<Raw<()>>,
}

impl Event {
    pub fn read(raw: &Raw<Self>) -> Option<Self> {
        raw.deserialize().ok()
    }

    pub fn read_all(raw: &[Raw<Self>]) -> Vec<Self> {
        raw.iter().filter_map(Self::read).collect()
    }

    pub fn stamp(&self) -> Stamp {
        Stamp::exact(Timestamp::from_millis(self.origin_server_ts.0.into()))
    }

    pub fn content<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.content.json().get()).ok()
    }

    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.content.get_field(name).ok()?
    }

    pub fn message(&self) -> Option<RoomMessageEventContent> {
        (self.kind == MESSAGE).then(|| self.content())?
    }

    /// It is read apart from the rest of the content, which may be of an unknown kind.
    pub fn relation(&self) -> Option<Relation<RoomMessageEventContentWithoutRelation>> {
        let mut content = serde_json::Deserializer::from_str(self.content.json().get());
        deserialize_relation(&mut content).ok()?
    }

    /// When the event was removed, if it was.
    pub fn redacted_at(&self) -> Option<Timestamp> {
        let redaction = self.unsigned.redacted_because.as_ref()?;
        let at = redaction.get_field("origin_server_ts").ok().flatten();
        Some(at.map_or(Timestamp::MAX, Timestamp::from_millis))
    }

    pub fn redacts(&self) -> Option<OwnedEventId> {
        self.redacts.clone().or_else(|| self.field("redacts"))
    }

    /// Whether this is the room's state of that kind, which holds for the whole room.
    pub fn is_setting(&self, kind: &str) -> bool {
        self.kind == kind && self.state_key.as_deref() == Some("")
    }

    /// The membership that this event gives a user, if it is about them.
    pub fn membership_of(&self, user: &UserId) -> Option<MembershipState> {
        (self.kind == MEMBER && self.state_key.as_deref() == Some(user.as_str()))
            .then(|| self.field("membership"))?
    }

    /// Whether the user joins with this event, and does not only change their name.
    pub fn is_arrival_of(&self, user: &UserId) -> bool {
        let before = self.unsigned.prev_content.as_ref();
        let before = before.and_then(|content| content.get_field("membership").ok()?);
        self.membership_of(user) == Some(MembershipState::Join)
            && before != Some(MembershipState::Join)
    }

    /// The transaction id that the bot posted this message with.
    pub fn transaction(&self) -> Option<String> {
        self.field(TRANSACTION_FIELD)
    }

    pub fn posted_in(&self, room: &str) -> Posted {
        let thread = match self.relation() {
            Some(Relation::Thread(thread)) => Some(thread.event_id.to_string()),
            _ => None,
        };
        Posted {
            id: self.event_id.to_string(),
            place: Place {
                chat: room.to_owned(),
                thread,
            },
            stamp: self.stamp(),
        }
    }
}
