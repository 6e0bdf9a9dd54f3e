//! The route on which a relay's gateway hands in replies.

use std::sync::Arc;

use askbridge_channel::{Message, Quote, Sender};
use askbridge_core::Place;
use askbridge_core::reply::Unreadable;
use askbridge_core::text::is_blank;
use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use crate::extract::{Body, PathParameter};
use crate::{Bearer, Failure, Server};

#[derive(Serialize, JsonSchema)]
pub struct Received {
    received: bool,
}

/// Takes a reply from a gateway. It succeeds only once the reply's effect is on disk, so the
/// gateway should retry after any other result.
pub async fn receive(
    State(server): State<Arc<Server>>,
    bearer: Bearer,
    PathParameter(connection): PathParameter,
    Body(body): Body,
) -> Result<Json<Received>, Failure> {
    let inlet = server
        .engine
        .input
        .inlet(&connection)
        .filter(|_| bearer == Bearer::Gateway(connection))
        .ok_or_else(|| Failure::forbidden("this route takes that relay connection's own token"))?;
    let reply = askbridge_api::read_relay_reply(&body)?;
    // A gateway has only `text` to give, so an empty one stands for a picture or the like.
    let unreadable = is_blank(&reply.text).then_some(Unreadable::NoText);
    let message = Message {
        id: reply.id,
        from: Sender {
            id: reply.from,
            name: None,
        },
        place: Place::chat(reply.chat),
        direct: reply.direct,
        text: reply.text,
        quote: reply.reply_to.map(|id| Quote { id, own: None }),
        stamp: reply.sent_at,
        received_at: server.engine.now(),
        mentions: Vec::new(),
        starts_with_mention: false,
        files: Vec::new(),
        mentions_bot: false,
        unreadable,
    };
    inlet
        .message(message)
        .await
        .map_err(|error| Failure::unavailable(error.to_string()))?;
    Ok(Json(Received { received: true }))
}
