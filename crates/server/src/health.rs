//! Whether the bridge runs, and whether every connection can receive.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Map, Value, json};

use crate::Server;

pub async fn alive() -> Json<Value> {
    Json(json!({"status": "ok", "name": "askbridge", "version": env!("CARGO_PKG_VERSION")}))
}

pub async fn ready(State(server): State<Arc<Server>>) -> (StatusCode, Json<Value>) {
    let health = server.engine.health();
    let store = server.engine.probe_store().await.err();
    let ready = store.is_none() && health.values().all(|connection| connection.receiving);
    let connections: Map<String, Value> = (health.into_iter())
        .map(|(name, health)| {
            (
                name,
                json!({"receiving": health.receiving, "error": health.error}),
            )
        })
        .collect();
    let status = if ready {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };
    let store_error = store.map(|error| error.to_string());
    (
        status,
        Json(json!({"ready": ready, "connections": connections, "store_error": store_error})),
    )
}
