//! Asking the homeserver what has happened.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Method;
use ruma_common::serde::Raw;
use serde::Deserialize;
use serde_json::json;

use crate::api::{Api, REQUEST_LIMIT, call, fresh_id};
use crate::classify::Failure;
use crate::event::Event;

const EVENTS_AT_ONCE: usize = 100;

/// All that has happened since a token.
#[derive(Deserialize)]
pub struct Batch {
    pub next_batch: String,
    #[serde(default)]
    pub rooms: Rooms,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Rooms {
    pub join: BTreeMap<String, Room>,
    pub leave: BTreeMap<String, Room>,
    pub invite: BTreeMap<String, InvitedRoom>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Room {
    /// What changed in the room's state before the timeline's first event.
    pub state: Events,
    pub timeline: Timeline,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct InvitedRoom {
    pub invite_state: Events,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Events {
    pub events: Vec<Raw<Event>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Timeline {
    pub events: Vec<Raw<Event>>,
    /// Whether events were left out, which end at `prev_batch`.
    pub limited: bool,
    pub prev_batch: Option<String>,
}

/// A part of one room's history.
#[derive(Deserialize)]
pub struct Page {
    pub chunk: Vec<Raw<Event>>,
    /// Where the next page starts, if there may be one.
    pub end: Option<String>,
}

impl Batch {
    /// Waits up to `wait` for something to happen.
    pub async fn get(api: &Api, since: Option<&str>, wait: Duration) -> Result<Self, Failure> {
        // Synapse answers a repeated request from a cache, for two minutes. That would pass for
        // proof that nothing more has come, so the filter differs each time.
        let none = json!({"not_types": ["*", fresh_id()]});
        let filter = json!({
            "presence": none,
            "account_data": none,
            "room": {
                "ephemeral": none,
                "account_data": none,
                "state": {"lazy_load_members": true},
                "timeline": {"limit": EVENTS_AT_ONCE},
            },
        });
        let request = api
            .request(Method::GET, &["sync"])
            .query(&[("filter", filter.to_string())])
            .query(&[("timeout", wait.as_millis().to_string())])
            .query(&[("since", since)])
            .timeout(wait + REQUEST_LIMIT);
        call(request).await
    }
}

impl Page {
    pub async fn get(api: &Api, room: &str, query: Vec<(&str, &str)>) -> Result<Self, Failure> {
        let limit = EVENTS_AT_ONCE.to_string();
        let query = [query, vec![("limit", &limit)]].concat();
        api.get(&["rooms", room, "messages"], &query).await
    }
}
