//! The routes that the set-up commands, `status` and `export` use.
//!
//! They take the control token from the data folder. No other route knows that token, so it can
//! never ask or answer, and reads only what the data folder's owner could anyway.

use std::sync::Arc;
use std::time::Duration;

use askbridge_engine::{Engine, Error};
use askbridge_server::{Failure, TokenHash};
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout};

use super::reload::{Reloader, RunningConnection};
use crate::control::{
    AskCount, ConnectionView, LONGEST_PAIRING, NewPairing, Pairing, PairingRequest, Reloaded,
    StatusReport,
};
use crate::storage::Storage;

/// How long a connection is given to come up. Together with [`BOT_LOOKUP_LIMIT`], it must stay
/// under the client's timeout.
const CONNECT_LIMIT: Duration = Duration::from_secs(20);
/// How long a failed connection is given to recover. A first failure is often brief, as when the
/// previous bridge was still polling, but Discord allows the next attempt only 5 s later.
const RECOVERY_LIMIT: Duration = Duration::from_secs(8);
const BOT_LOOKUP_LIMIT: Duration = Duration::from_secs(8);

type Bridge = State<Arc<Reloader>>;

pub fn router(reloader: Arc<Reloader>, token: TokenHash) -> Router {
    Router::new()
        .route("/v1/control/reload", post(reload))
        .route("/v1/control/connections", get(connections))
        .route("/v1/control/pairings", post(begin_pairing))
        .route("/v1/control/pairings/{id}", get(pairing))
        .route("/v1/control/agents/{name}/cancel", post(cancel_asks))
        .route("/v1/control/agents/{name}/purge", post(purge))
        .route_layer(from_fn_with_state(token, require_token))
        .with_state(reloader)
}

/// These routes are separate, because a bridge with no configuration serves them too.
pub fn reading_router(engine: Arc<Engine>, storage: Arc<Storage>, token: TokenHash) -> Router {
    Router::new()
        .route(
            "/v1/control/export",
            get(export).with_state(storage.clone()),
        )
        .route(
            "/v1/control/status",
            get(status).with_state((engine, storage)),
        )
        .route_layer(from_fn_with_state(token, require_token))
}

async fn status(
    State((engine, storage)): State<(Arc<Engine>, Arc<Storage>)>,
) -> Result<Json<StatusReport>, Failure> {
    let report = super::status::report(&engine, &*storage.store()).await;
    Ok(Json(report.map_err(Error::from)?))
}

/// Streams an export. After the first chunk the status has been sent, so a failure can only be
/// logged and end the response early.
async fn export(State(storage): State<Arc<Storage>>) -> Result<Body, Failure> {
    let mut chunks = storage
        .export()
        .inspect_err(|error| tracing::error!(%error, "an export failed"));
    let first = chunks
        .try_next()
        .await
        .map_err(|error| Failure::unavailable(error.to_string()))?;
    Ok(Body::from_stream(stream::iter(first.map(Ok)).chain(chunks)))
}

async fn require_token(
    State(token): State<TokenHash>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let header = request.headers().get(AUTHORIZATION);
    let given = header.and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    if given.map(TokenHash::of) != Some(token) {
        let detail = "this route takes the token in the data folder's control.token";
        return Err(Failure::unauthorized(detail));
    }
    Ok(next.run(request).await)
}

async fn reload(State(bridge): Bridge) -> Result<Json<Reloaded>, Failure> {
    bridge.reload().await.map(Json).map_err(|error| {
        let status = StatusCode::UNPROCESSABLE_ENTITY;
        Failure::new(status, "invalid_configuration", format!("{error:#}"))
    })
}

/// Gives each connection time to come up, since a code sent before that could be lost.
async fn connections(State(bridge): Bridge) -> Json<Vec<ConnectionView>> {
    let engine = &bridge.server.engine;
    let began = Instant::now();
    let view = |(name, running): (String, RunningConnection)| async move {
        let mut give_up = began + CONNECT_LIMIT;
        let error = loop {
            match engine.monitor.health().remove(&name) {
                Some(health) if health.is_connecting() => {
                    if Instant::now() > give_up {
                        let seconds = CONNECT_LIMIT.as_secs();
                        break Some(format!(
                            "it did not connect within {seconds} s; check the network and any proxy"
                        ));
                    }
                }
                Some(health) if !health.receiving => {
                    give_up = give_up.min(Instant::now() + RECOVERY_LIMIT);
                    if Instant::now() > give_up {
                        break health.error;
                    }
                }
                _ => break None,
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        };
        let bot = match timeout(BOT_LOOKUP_LIMIT, running.adapter.bot()).await {
            Ok(Ok(Some(bot))) => Some((bot.id, bot.name)),
            _ => None,
        };
        ConnectionView {
            name,
            platform: running.platform.to_owned(),
            error,
            bot,
        }
    };
    Json(join_all(bridge.connections().await.into_iter().map(view)).await)
}

async fn begin_pairing(
    State(bridge): Bridge,
    Json(request): Json<PairingRequest>,
) -> Result<Json<NewPairing>, Failure> {
    let lifetime = Duration::from_secs(request.seconds).min(LONGEST_PAIRING);
    let begun = bridge.server.engine.pairings.begin(lifetime).await;
    let (code, id) = begun.map_err(Error::from)?;
    let code = code.to_string();
    Ok(Json(NewPairing { id, code }))
}

async fn pairing(State(bridge): Bridge, Path(id): Path<String>) -> Result<Json<Pairing>, Failure> {
    let engine = &bridge.server.engine;
    let now = engine.now();
    let record = engine.pairings.find(&id).await.map_err(Error::from)?;
    Ok(Json(match record.map(|r| (r.paired, r.expires_at)) {
        Some((Some(paired), _)) => Pairing::Paired(paired),
        Some((None, expires_at)) if now < expires_at => Pairing::Pending,
        _ => Pairing::Expired,
    }))
}

/// Cancels the open asks of an agent that has been removed.
async fn cancel_asks(
    State(bridge): Bridge,
    Path(name): Path<String>,
) -> Result<Json<AskCount>, Failure> {
    let engine = &bridge.server.engine;
    if engine.directory().agents.contains_key(&name) {
        let detail = "this agent is still in the configuration; remove it first";
        return Err(Failure::new(StatusCode::CONFLICT, "agent_exists", detail));
    }
    let asks = engine
        .asks
        .cancel_all_of(&name)
        .await
        .map_err(Error::from)?;
    Ok(Json(AskCount { asks }))
}

async fn purge(State(bridge): Bridge, Path(name): Path<String>) -> Result<Json<AskCount>, Failure> {
    drop(cancel_asks(State(bridge.clone()), Path(name.clone())).await?);
    let asks = bridge
        .server
        .engine
        .retention
        .purge_agent(&name)
        .await
        .map_err(Error::from)?;
    Ok(Json(AskCount { asks }))
}
