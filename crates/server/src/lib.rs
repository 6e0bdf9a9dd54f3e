//! The HTTP API and the web inbox.

mod asks;
mod attachments;
mod auth;
mod caps;
mod conversation;
mod events;
mod extract;
mod failure;
mod formats;
mod health;
mod inbox;
mod limits;
mod listen;
mod mcp;
mod meter;
mod openapi;
mod proof;
mod relay;
mod routes;
mod rpc;
mod site;
mod strangers;
mod terminal;

use std::sync::Arc;

use askbridge_engine::Engine;
use axum::Router;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::post;
use tokio::sync::watch;

pub use auth::{Bearer, TokenHash, Tokens};
pub use failure::Failure;
pub use limits::Limits;
pub use listen::listen;
pub use site::Site;

pub struct Server {
    pub engine: Arc<Engine>,
    tokens: watch::Sender<Tokens>,
    site: Site,
    limits: Limits,
    limiters: limits::Limiters,
    caps: caps::Caps,
    attempts: inbox::Attempts,
    mcp: askbridge_mcp::Endpoint,
}

impl Server {
    pub fn new(engine: Arc<Engine>, tokens: Tokens, site: Site, limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            engine,
            tokens: watch::Sender::new(tokens),
            site,
            limiters: limits::Limiters::new(&limits),
            caps: caps::Caps::new(&limits),
            limits,
            attempts: inbox::Attempts::default(),
            mcp: askbridge_mcp::Endpoint::default(),
        })
    }
}

/// Builds the router that [`listen`] serves.
pub fn router(server: Arc<Server>) -> Router {
    routes::all()
        .into_router()
        .route("/mcp", post(mcp::serve))
        .merge(inbox::routes(&server))
        .fallback(async || Failure::no_such_route())
        .method_not_allowed_fallback(async || {
            let detail = "this route does not take that method; see the Allow header";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
        .layer(from_fn_with_state(Arc::clone(&server), meter::charge))
        .layer(from_fn_with_state(Arc::clone(&server), auth::authenticate))
        .layer(map_response(add_privacy_headers))
        .with_state(server)
}

async fn add_privacy_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
