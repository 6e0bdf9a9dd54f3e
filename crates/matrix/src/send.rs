//! Posting, editing and reacting, and finding a post whose result was lost.

use askbridge_channel::{ErrorKind, Outgoing, Posted, upload_name};
use askbridge_core::{Attachment, Place, Timestamp};
use ruma_common::UserId;
use ruma_events::reaction::ReactionEventContent;
use ruma_events::relation::Annotation;
use serde_json::json;

use crate::api::{Api, fresh_id};
use crate::classify::{ENCRYPTED, Failure};
use crate::event::{Event, MESSAGE, REACTION};
use crate::sync::Page;
use crate::{Matrix, direct, render, room};

/// How far back a search goes. A post that it misses is still not repeated while the homeserver
/// remembers the transaction id.
const SEARCHED_PAGES: usize = 5;

pub async fn post(
    matrix: &Matrix,
    to: &Place,
    message: &Outgoing,
    file: Option<(&Attachment, &[u8])>,
) -> Result<Posted, Failure> {
    let api = &matrix.api;
    let to = resolve(matrix, to, message).await?;
    room::enter(api, &to.chat).await?;
    let kind = match file {
        Some((file, content)) => {
            let name = upload_name(file);
            let address = api.upload(&name, &file.media_type, content).await?;
            render::file(message, file, content, address)
        }
        None => render::text(message),
    };
    let post = render::post(kind, to.thread.as_deref(), message)?;
    let id = api
        .send(&to.chat, MESSAGE, &post.transaction, &post)
        .await?;
    // Only the event itself has its time, by which replies are put before or after it.
    match api.event(&to.chat, id.as_str()).await {
        Ok(Some(event)) => Ok(Posted {
            place: to.clone(),
            ..event.posted_in(&to.chat)
        }),
        _ => Err(Failure::new(
            ErrorKind::Uncertain,
            "the homeserver did not show the message that it had taken",
        )),
    }
}

/// The room that a message goes to.
async fn resolve(matrix: &Matrix, to: &Place, message: &Outgoing) -> Result<Place, Failure> {
    let api = &matrix.api;
    if let Ok(user) = UserId::parse(&to.chat) {
        return Ok(Place {
            chat: matrix.direct_rooms.open(api, &user).await?,
            thread: to.thread.clone(),
        });
    }
    let Some(Ok(user)) = message.private_to.as_ref().map(UserId::parse) else {
        return Ok(to.clone());
    };
    // A hint is not worth an invitation, so without a room it is left to be said in the open.
    let room = direct::find(api, &user)
        .await?
        .filter(|room| room.is_joined);
    room.map(|room| Place::chat(room.id))
        .ok_or_else(|| Failure::new(ErrorKind::ChatGone, "the user has no direct room"))
}

pub async fn edit(api: &Api, room: &str, id: &str, message: &Outgoing) -> Result<(), Failure> {
    if room::is_encrypted(api, room).await? {
        return Err(Failure::new(ErrorKind::MessageGone, ENCRYPTED));
    }
    // The homeserver would take an edit of a removed message, and keep its text in the room.
    if api
        .event(room, id)
        .await?
        .is_none_or(|event| event.redacted_at().is_some())
    {
        return Err(Failure::new(
            ErrorKind::MessageGone,
            "the message was removed",
        ));
    }
    let content = render::edit(id, message)?;
    api.send(room, MESSAGE, &fresh_id(), &content)
        .await
        .map(drop)
}

pub async fn react(api: &Api, room: &str, id: &str, emoji: &str) -> Result<(), Failure> {
    let content = ReactionEventContent::new(Annotation::new(render::event_id(id)?, emoji.into()));
    match api.send(room, REACTION, &fresh_id(), &content).await {
        Err(failure) if failure.is("M_DUPLICATE_ANNOTATION") => Ok(()),
        sent => sent.map(drop),
    }
}

pub async fn find(
    matrix: &Matrix,
    at: &Place,
    message: &Outgoing,
    since: Timestamp,
) -> Result<Option<Posted>, Failure> {
    let (api, wanted) = (&matrix.api, Some(render::transaction(message)));
    let room = match UserId::parse(&at.chat) {
        Ok(user) => direct::find(api, &user).await?.map(|room| room.id),
        Err(_) => Some(at.chat.clone()),
    };
    let Some(room) = room else {
        return Ok(None);
    };
    let filter = json!({"senders": [api.me().await?], "types": [MESSAGE]}).to_string();
    let mut from: Option<String> = None;
    for _ in 0..SEARCHED_PAGES {
        let mut query = vec![("dir", "b"), ("filter", &filter)];
        query.extend(from.as_deref().map(|from| ("from", from)));
        let page = Page::get(api, &room, query).await?;
        let events = Event::read_all(&page.chunk);
        if let Some(event) = events.iter().find(|event| event.transaction() == wanted) {
            return Ok(Some(event.posted_in(&room)));
        }
        from = page.end;
        if from.is_none() || events.iter().any(|event| event.stamp().at < since) {
            break;
        }
    }
    Ok(None)
}
