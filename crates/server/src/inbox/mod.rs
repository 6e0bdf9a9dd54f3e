//! The web inbox: one page, and the routes that only it uses.
//!
//! The page answers, dismisses and comments through the public API, with its sign-in.

mod admin;
mod asks;
mod assets;
mod attempts;
mod cookie;
mod events;
mod figures;
mod prose;
mod row;
mod sign_in;
mod timeline;
mod view;
mod words;

use std::sync::Arc;

use askbridge_engine::{Caller, Error};
use axum::Router;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::HeaderValue;
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};

pub use attempts::Attempts;
pub use cookie::secret;
pub use sign_in::{end_lapsed_sign_ins, issue_link};

use crate::auth::Authorised;
use crate::{Failure, Server};

const SECURITY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; \
         media-src blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    // Under `no-referrer`, a form would be posted with no origin to check.
    ("referrer-policy", "same-origin"),
    ("x-frame-options", "DENY"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

type Shared = State<Arc<Server>>;

/// A caller who is a person.
struct Visitor {
    caller: Caller,
    person: String,
}

pub fn routes(server: &Arc<Server>) -> Router<Arc<Server>> {
    Router::new()
        .route("/", get(assets::page))
        .route("/assets/{name}", get(assets::file))
        .route(
            "/login/{link}",
            get(sign_in::confirmation_page).post(sign_in::redeem_link),
        )
        .route("/inbox/sign-out", post(sign_in::sign_out))
        .route("/inbox/start", get(asks::start))
        .route("/inbox/events", get(events::follow))
        .route("/inbox/asks", get(asks::list))
        .route("/inbox/asks/{id}", get(asks::get))
        .route("/inbox/asks/{id}/retry", post(admin::retry))
        .route("/inbox/admin", get(admin::overview))
        .route("/inbox/figures", get(admin::figures))
        .route_layer(from_fn_with_state(Arc::clone(server), protect))
}

async fn protect(State(server): Shared, request: Request, next: Next) -> Result<Response, Failure> {
    server.site.admit(request.headers())?;
    let mut response = next.run(request).await;
    for (name, value) in SECURITY_HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let Authorised(caller) = Authorised::from_request_parts(parts, state).await?;
        let Caller::Person { id, .. } = &caller else {
            return Err(Error::PeopleOnly.into());
        };
        let person = id.clone();
        Ok(Self { caller, person })
    }
}
