//! What `doctor` checks on Matrix.

use std::time::Duration;

use askbridge_channel::examine::{Expected, Finding, Subject};
use askbridge_core::Place;
use ruma_common::UserId;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::api::Api;
use crate::classify::{ENCRYPTED, Failure, if_found};
use crate::direct;
use crate::event::{ENCRYPTION, MESSAGE, REACTION};
use crate::room::State;
use crate::sync::Batch;

pub async fn examine(api: &Api, expected: &Expected) -> Vec<Finding> {
    let me = match api.whoami().await {
        Ok(me) => me,
        Err(failure) => return vec![Subject::Token.failed(failure)],
    };
    let mut findings = vec![Subject::Token.ok(format!("the bot is {me}"))];
    // A sync takes nothing away, so it cannot disturb a running bridge.
    let (input, invited) = match Batch::get(api, None, Duration::ZERO).await {
        Ok(batch) => (Subject::Input.ok("the bot can sync"), batch.rooms.invite),
        Err(failure) => (Subject::Input.failed(failure), Default::default()),
    };
    findings.push(input);
    for place in &expected.places {
        let subject = Subject::Place(place.clone());
        let checked = match UserId::parse(&place.chat) {
            Ok(user) => person(api, &user, &subject).await,
            Err(_) if invited.contains_key(&place.chat) => {
                Ok(vec![subject.warning(
                    "the bot is invited, and joins once the bridge runs",
                )])
            }
            Err(_) => room(api, &me, place, &subject).await,
        };
        findings.extend(subject.verdict(checked, "the bot can post"));
    }
    findings
}

async fn person(api: &Api, user: &UserId, subject: &Subject) -> Result<Vec<Finding>, Failure> {
    Ok(match direct::find(api, user).await? {
        Some(room) if room.is_joined => Vec::new(),
        Some(_) => vec![subject.warning("they see no card until they accept the bot's invitation")],
        None => match api
            .get::<IgnoredAny>(&["profile", user.as_str()], &[])
            .await
        {
            // A homeserver may keep profiles from those who share no room with the user.
            Err(failure) if failure.is("M_FORBIDDEN") => vec![subject.ok(FIRST_CARD)],
            Err(failure) if failure.is("M_UNKNOWN") => vec![subject.broken(NO_USER)],
            profile => vec![match if_found(profile)? {
                Some(_) => subject.ok(FIRST_CARD),
                None => subject.broken(NO_USER),
            }],
        },
    })
}

const FIRST_CARD: &str = "the first card will invite them to a direct room";
const NO_USER: &str = "there is no such user: check the id";

async fn room(
    api: &Api,
    me: &UserId,
    place: &Place,
    subject: &Subject,
) -> Result<Vec<Finding>, Failure> {
    let Some(state) = State::of(api, &place.chat).await? else {
        let text = format!("the bot is not in the room: invite {me}, or check the id");
        return Ok(vec![subject.broken(text)]);
    };
    let mut faults = Vec::new();
    if state.setting(ENCRYPTION).is_some() {
        faults.push(subject.broken(ENCRYPTED));
    } else if state.setting("m.room.tombstone").is_some() {
        faults.push(
            subject.broken("the room was upgraded: invite the bot to the new one, and use its id"),
        );
    } else if !may_send(&state, me, MESSAGE) {
        faults.push(subject.broken("the bot may not write: raise its power level"));
    } else if !may_send(&state, me, REACTION) {
        faults.push(subject.warning("cards will have no reactions: raise the bot's power level"));
    }
    if let Some(root) = &place.thread {
        let root = api.event(&place.chat, root).await?;
        let relation = root.map(|root| root.field::<Value>("m.relates_to").unwrap_or_default());
        if relation.is_none_or(|relation| relation.get("rel_type").is_some()) {
            faults.push(subject.broken(
                "no thread can start at that event: send `whoami` in the thread for its id",
            ));
        }
    }
    Ok(faults)
}

fn may_send(state: &State, me: &UserId, kind: &str) -> bool {
    let levels = state.setting("m.room.power_levels");
    let levels: Value = levels
        .and_then(|levels| levels.content())
        .unwrap_or_default();
    let level = |own: &Value, default: &str| own.as_i64().or(levels[default].as_i64()).unwrap_or(0);
    // From room version 12 on, a room's creator has every right without being listed.
    let create = state.setting("m.room.create");
    let own = &levels["users"][me.as_str()];
    (own.is_null() && create.is_some_and(|create| create.sender == me))
        || level(own, "users_default") >= level(&levels["events"][kind], "events_default")
}
