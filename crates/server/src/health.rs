//! The routes for liveness, readiness and metrics.

use std::collections::BTreeMap;
use std::sync::Arc;

use askbridge_engine::{Error, Health};
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Bearer, Failure, Server};

#[derive(Serialize, JsonSchema)]
pub struct Alive {
    status: &'static str,
    name: &'static str,
    version: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct Readiness {
    ready: bool,
    connections: BTreeMap<String, ConnectionHealth>,
    store_error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ConnectionHealth {
    receiving: bool,
    error: Option<String>,
}

pub async fn alive() -> Json<Alive> {
    Json(Alive {
        status: "ok",
        name: "askbridge",
        version: env!("CARGO_PKG_VERSION"),
    })
}

pub async fn ready(State(server): State<Arc<Server>>) -> (StatusCode, Json<Readiness>) {
    let health = server.engine.monitor.health();
    let store = server.engine.monitor.probe_store().await.err();
    let ready = store.is_none() && health.values().all(|connection| connection.receiving);
    let shown = |(name, health): (String, Health)| {
        let (receiving, error) = (health.receiving, health.error);
        (name, ConnectionHealth { receiving, error })
    };
    let status = if ready {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };
    let readiness = Readiness {
        ready,
        connections: health.into_iter().map(shown).collect(),
        store_error: store.map(|error| error.to_string()),
    };
    (status, Json(readiness))
}

pub async fn metrics(
    State(server): State<Arc<Server>>,
    bearer: Bearer,
) -> Result<impl IntoResponse, Failure> {
    match bearer {
        Bearer::Metrics => {}
        Bearer::Caller(caller) => server.engine.asks.require_admin(&caller)?,
        Bearer::Gateway(_) => return Err(Error::AdminsOnly.into()),
    }
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok((
        [(CONTENT_TYPE, kind)],
        server.engine.monitor.report(server.caps.load()).await,
    ))
}
