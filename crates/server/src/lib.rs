//! The HTTP API.

mod asks;
mod auth;
mod events;
mod extract;
mod failure;
mod formats;
mod health;
mod mcp;
mod openapi;
mod relay;
mod routes;
mod rpc;
mod site;

use std::sync::Arc;

use askbridge_engine::Engine;
use axum::Router;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::post;
use url::Url;

pub use auth::{Bearer, TokenHash, Tokens};
use failure::Failure;

pub struct Server {
    pub engine: Arc<Engine>,
    pub tokens: Tokens,
    /// Where people and agents reach the bridge from other machines.
    pub public_url: Option<Url>,
    pub mcp: askbridge_mcp::Endpoint,
}

pub fn router(server: Server) -> Router {
    routes::all()
        .into_router()
        .route("/mcp", post(mcp::serve))
        .fallback(async || {
            let detail = "there is no such route; asks are under /v1/asks";
            Failure::new(StatusCode::NOT_FOUND, "no_such_route", detail)
        })
        .method_not_allowed_fallback(async || {
            let detail = "this route does not take that method; see the Allow header";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
        .layer(map_response(keep_private))
        .with_state(Arc::new(server))
}

async fn keep_private(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
