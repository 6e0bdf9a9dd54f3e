//! Turning one event into what the engine is told.

use std::time::SystemTime;

use askbridge_channel::{
    Echo, Inlet, Message, Quote, Reaction, ReactionChange, Sender, Unreadable,
};
use askbridge_core::Place;
use ruma_common::OwnedEventId;
use ruma_events::reaction::ReactionEventContent;
use ruma_events::room::message::Relation;

use crate::api::Api;
use crate::classify::Failure;
use crate::event::{Event, MESSAGE, REACTION};
use crate::typed::Typed;
use crate::{direct, render, room};

pub async fn hand_over(
    api: &Api,
    inlet: &dyn Inlet,
    room: &str,
    event: &Event,
) -> Result<(), Failure> {
    if event.is_redacted() || event.state_key.is_some() {
        return Ok(());
    }
    if event.sender == api.me().await? {
        if let Some(echo) = echo(room, event) {
            inlet.echo(echo).await?;
        }
    } else if let Some(change) = reaction_change(event) {
        let (from, direct) = sender(api, room, event).await?;
        let reaction = Reaction {
            id: event.event_id.to_string(),
            from,
            chat: room.to_owned(),
            direct,
            change,
            stamp: event.stamp(),
        };
        inlet.reaction(reaction).await?;
    } else if let Some(message) = message(api, room, event).await? {
        inlet.message(message).await?;
    }
    Ok(())
}

fn echo(room: &str, event: &Event) -> Option<Echo> {
    Some(Echo {
        key: render::key_of(&event.transaction()?)?.to_owned(),
        text: event.field("body")?,
        posted: event.posted_in(room),
    })
}

fn reaction_change(event: &Event) -> Option<ReactionChange> {
    match event.kind.as_str() {
        REACTION => {
            let added = event.content::<ReactionEventContent>()?.relates_to;
            Some(ReactionChange::Added {
                message: added.event_id.to_string(),
                emoji: added.key,
            })
        }
        "m.room.redaction" => Some(ReactionChange::Removed {
            id: event.redacts()?.to_string(),
        }),
        _ => None,
    }
}

async fn message(api: &Api, room: &str, event: &Event) -> Result<Option<Message>, Failure> {
    let me = api.me().await?;
    // Bots write notices, so that other bots do not answer them.
    let is_notice = event.field::<String>("msgtype").as_deref() == Some("m.notice");
    if is_notice || ![MESSAGE, "m.sticker"].contains(&event.kind.as_str()) {
        return Ok(None);
    }
    let mut typed = Typed::of(event.message().as_ref(), me);
    let original;
    let mut event = event;
    if let Some(Relation::Replacement(edit)) = event.relation() {
        let found = api.event(room, edit.event_id.as_str()).await?;
        original = found.filter(|original| original.sender == event.sender);
        let Some(original) = &original else {
            return Ok(None);
        };
        event = original;
        typed = Typed {
            files: Vec::new(),
            unreadable: Some(Unreadable::Edited),
            ..Typed::of(Some(&edit.new_content.with_relation(None)), me)
        };
    }
    let (thread, quoted) = match event.relation() {
        Some(Relation::Reply(reply)) => (None, Some(reply.in_reply_to.event_id)),
        // For clients without threads, each message in one seems to quote the one before.
        Some(Relation::Thread(thread)) => {
            let quoted = thread.in_reply_to.filter(|_| !thread.is_falling_back);
            (Some(thread.event_id), quoted.map(|reply| reply.event_id))
        }
        _ => (None, None),
    };
    let quote = match quoted {
        Some(id) => Some(quote(api, room, id).await?),
        None => None,
    };
    let (from, direct) = sender(api, room, event).await?;
    Ok(Some(Message {
        id: event.event_id.to_string(),
        from,
        place: Place {
            chat: room.to_owned(),
            thread: thread.map(|root| root.to_string()),
        },
        direct,
        text: typed.text,
        files: typed.files,
        mentions: Vec::new(),
        mentions_bot: typed.mentions_bot,
        starts_with_mention: typed.starts_with_mention,
        unreadable: typed.unreadable,
        quote,
        stamp: event.stamp(),
        received_at: SystemTime::now().into(),
    }))
}

async fn quote(api: &Api, room: &str, mut id: OwnedEventId) -> Result<Quote, Failure> {
    let me = api.me().await?;
    let is_own = |event: &Event| event.sender == me;
    let mut own = api.event(room, id.as_str()).await?.filter(is_own);
    // A client that cannot apply an edit shows it as a message of its own, which can be quoted.
    if let Some(Relation::Replacement(edit)) = own.as_ref().and_then(Event::relation) {
        id = edit.event_id;
        own = api.event(room, id.as_str()).await?.filter(is_own);
    }
    Ok(Quote {
        id: id.to_string(),
        own: own.and_then(|own| Some((own.field("body")?, own.stamp()))),
    })
}

/// Who sent an event, and whether the room is their direct one.
async fn sender(api: &Api, room: &str, event: &Event) -> Result<(Sender, bool), Failure> {
    let (member, direct) = tokio::try_join!(
        room::member(api, room, &event.sender),
        direct::is_direct(api, &event.sender, room)
    )?;
    let sender = Sender {
        id: event.sender.to_string(),
        name: member.and_then(|member| member.displayname),
    };
    Ok((sender, direct))
}
