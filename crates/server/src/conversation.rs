//! The routes for comments, undo, hand-over and notifications.

use std::sync::Arc;

use askbridge_api::{AskView, NotificationView};
use askbridge_engine::{Caller, Created, Error};
use axum::Json;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;

use crate::asks::{created_if, idempotency};
use crate::auth::Authorised;
use crate::extract::{Body, PathParameter};
use crate::{Failure, Server};

type Shared = State<Arc<Server>>;

pub async fn comment(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<(StatusCode, Json<AskView>), Failure> {
    let comment = askbridge_api::read_comment(&body)?;
    let commented =
        server
            .engine
            .asks
            .comment(&caller, &name, comment, idempotency(&headers, body)?);
    let Created { ask, is_new } = commented.await?;
    Ok((created_if(is_new), Json((&ask).into())))
}

pub async fn undo(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
) -> Result<Json<AskView>, Failure> {
    Ok(Json(
        (&server.engine.asks.undo(&caller, &name).await?).into(),
    ))
}

pub async fn assign(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
    Body(body): Body,
) -> Result<Json<AskView>, Failure> {
    let to = askbridge_api::read_assignees(&body)?;
    Ok(Json(
        (&server.engine.asks.assign(&caller, &name, to).await?).into(),
    ))
}

pub async fn notify(
    State(server): Shared,
    Authorised(caller): Authorised,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<impl IntoResponse, Failure> {
    let Caller::Agent(agent) = caller else {
        return Err(Error::AgentsOnly.into());
    };
    let request = askbridge_api::read_notification(&body)?;
    let notified = server
        .engine
        .asks
        .notify(&agent, request, idempotency(&headers, body)?);
    let Created { ask, is_new } = notified.await?;
    let view = NotificationView::from(&ask);
    let location = [(LOCATION, format!("/v1/notifications/{}", view.id))];
    Ok((created_if(is_new), location, Json(view)))
}

pub async fn notification(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(id): PathParameter,
) -> Result<Json<NotificationView>, Failure> {
    let found = match askbridge_api::notification_id(&id) {
        Some(id) => server.engine.asks.notification(&caller, &id).await,
        None => Err(Error::NotFound),
    };
    match found {
        Err(Error::NotFound) => Err(Failure::new(
            StatusCode::NOT_FOUND,
            "not_found",
            "there is no such notification",
        )),
        found => Ok(Json((&found?).into())),
    }
}
