//! The route on which a relay's gateway hands in replies.

use std::sync::Arc;

use askbridge_channel::{Message, Quote, RemoteFile, Sender};
use askbridge_core::Place;
use askbridge_core::reply::Unreadable;
use askbridge_core::text::is_blank;
use axum::Json;
use axum::extract::{Request, State};
use schemars::JsonSchema;
use serde::Serialize;

use crate::extract::{Body, PathParameter};
use crate::{Bearer, Failure, Server};

/// This holds one file of the largest size, in base 64.
const LARGEST_BODY: usize = 12 << 20;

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
    request: Request,
) -> Result<Json<Received>, Failure> {
    let inlet = server
        .engine
        .input
        .inlet(&connection)
        .filter(|_| bearer == Bearer::Gateway(connection))
        .ok_or_else(|| Failure::forbidden("this route takes that relay connection's own token"))?;
    let Body(body) = Body::read(&server, request, LARGEST_BODY).await?;
    let reply = askbridge_api::read_relay_reply(&body)?;
    // An empty reply stands for something that the gateway cannot pass on, such as a sticker.
    let is_empty = is_blank(&reply.text) && reply.attachments.is_empty();
    let unreadable = is_empty.then_some(Unreadable::NoText);
    let files = reply.attachments.into_iter().map(|file| RemoteFile {
        name: file.name,
        size: Some(file.size),
        handle: file.base64,
    });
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
        files: files.collect(),
        mentions_bot: false,
        unreadable,
    };
    inlet
        .message(message)
        .await
        .map_err(|error| Failure::unavailable(error.to_string()))?;
    Ok(Json(Received { received: true }))
}
