//! The routes for agents that also ask in a terminal.

use std::sync::Arc;

use askbridge_api::{AskView, Away};
use axum::Json;
use axum::extract::State;

use crate::auth::Authorised;
use crate::extract::{Body, Parameters, PathParameter};
use crate::{Failure, Server};

type Shared = State<Arc<Server>>;

pub async fn report_effect(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
    Body(body): Body,
) -> Result<Json<AskView>, Failure> {
    let effect = askbridge_api::read_effect(&body)?;
    let ask = server.engine.asks.report_effect(&caller, &name, effect);
    Ok(Json((&ask.await?).into()))
}

pub async fn set_away(
    State(server): Shared,
    Authorised(caller): Authorised,
    Body(body): Body,
) -> Result<Json<Away>, Failure> {
    let given = askbridge_api::read_away(&body)?;
    server.engine.asks.set_away(&caller, given.away).await?;
    Ok(Json(given))
}

pub async fn is_away(
    State(server): Shared,
    Authorised(caller): Authorised,
    mut parameters: Parameters,
) -> Result<Json<Away>, Failure> {
    let binding = parameters.text("binding");
    parameters.finish_strictly()?;
    let away = server
        .engine
        .asks
        .is_away(&caller, binding.as_ref())
        .await?;
    Ok(Json(Away { away }))
}
