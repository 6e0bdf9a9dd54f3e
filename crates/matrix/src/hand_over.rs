//! Turning events into what the engine is told.

use std::collections::HashMap;
use std::time::SystemTime;

use askbridge_channel::{
    Echo, Inlet, Message, Quote, Reaction, ReactionChange, Sender, Unreadable,
};
use askbridge_core::{AddedReaction, Place, Timestamp};
use ruma_common::{OwnedEventId, OwnedUserId};
use ruma_events::reaction::ReactionEventContent;
use ruma_events::room::message::Relation;

use crate::api::Api;
use crate::classify::Failure;
use crate::event::{Event, MESSAGE, REACTION};
use crate::typed::Typed;
use crate::{direct, render, room};

/// Hands over one room's events, which it is given in order.
pub struct HandOver<'a> {
    api: &'a Api,
    inlet: &'a dyn Inlet,
    room: &'a str,
    /// For each user, when the last of their reactions that were never read was removed. A removed
    /// reaction no longer says which emoji it was, or where.
    unread_until: HashMap<OwnedUserId, Timestamp>,
}

impl<'a> HandOver<'a> {
    pub fn new(api: &'a Api, inlet: &'a dyn Inlet, room: &'a str) -> Self {
        Self {
            api,
            inlet,
            room,
            unread_until: HashMap::new(),
        }
    }

    pub async fn take(&mut self, event: &Event) -> Result<(), Failure> {
        let (api, inlet, room) = (self.api, self.inlet, self.room);
        if let Some(at) = event.redacted_at() {
            if event.kind == REACTION {
                let until = self.unread_until.entry(event.sender.clone()).or_default();
                *until = at.max(*until);
            }
        } else if event.sender == api.me().await? {
            if let Some(echo) = echo(room, event) {
                inlet.echo(echo).await?;
            }
        } else if let Some(change) = self.reaction_change(event).await? {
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

    async fn reaction_change(&self, event: &Event) -> Result<Option<ReactionChange>, Failure> {
        let unread_until = self.unread_until.get(&event.sender);
        Ok(match event.kind.as_str() {
            REACTION if let Some(content) = event.content::<ReactionEventContent>() => {
                let target = quote(self.api, self.room, content.relates_to.event_id).await?;
                Some(ReactionChange::Added(AddedReaction {
                    id: event.event_id.to_string(),
                    message: target.id,
                    emoji: content.relates_to.key,
                    is_in_doubt: unread_until.is_some_and(|until| event.stamp().at < *until),
                }))
            }
            "m.room.redaction" if let Some(id) = event.redacts() => {
                Some(ReactionChange::Removed { id: id.to_string() })
            }
            _ => None,
        })
    }
}

fn echo(room: &str, event: &Event) -> Option<Echo> {
    Some(Echo {
        key: render::key_of(&event.transaction()?)?.to_owned(),
        text: event.field("body")?,
        posted: event.posted_in(room),
    })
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
        let found = api.named_event(room, edit.event_id.as_str()).await?;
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
    let mut own = api.named_event(room, id.as_str()).await?.filter(is_own);
    // A client that cannot apply an edit shows it as a message of its own, which people can answer.
    if let Some(Relation::Replacement(edit)) = own.as_ref().and_then(Event::relation) {
        id = edit.event_id;
        own = api.named_event(room, id.as_str()).await?.filter(is_own);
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
