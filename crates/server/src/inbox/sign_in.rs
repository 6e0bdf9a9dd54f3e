//! Issuing a one-time link, redeeming it, and signing out.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use askbridge_api::SignInLink;
use askbridge_core::Language;
use askbridge_engine::{Caller, Error, SIGN_IN_LIFE};
use askbridge_store::Proof;
use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::header::{RETRY_AFTER, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::json;

use super::{Shared, attempts, cookie, words};
use crate::auth::{Authorised, Credential};
use crate::extract::PathParameter;
use crate::{Failure, Server};

const TRY_AGAIN: Duration = Duration::from_secs(1);

/// Handles `POST /v1/logins`. The link always signs in the owner of the token.
pub async fn issue_link(
    State(server): Shared,
    Authorised(caller): Authorised,
    credential: Credential,
) -> Result<(StatusCode, Json<SignInLink>), Failure> {
    let Caller::Person { id: person, .. } = caller else {
        return Err(Error::PeopleOnly.into());
    };
    let Credential::Token(token) = credential else {
        return Err(Failure::forbidden("a sign-in cannot renew itself"));
    };
    let issued = server
        .engine
        .sign_ins
        .issue_link(person.clone(), Proof::Token(token.to_hex()));
    let (secret, lapses_at) = issued.await.map_err(Error::from)?;
    let path = format!("/login/{secret}");
    let link = SignInLink {
        person,
        url: server
            .site
            .public
            .as_ref()
            .and_then(|base| Some(base.join(&path).ok()?.into())),
        path,
        expires_at: lapses_at.to_string(),
    };
    Ok((StatusCode::CREATED, Json(link)))
}

/// Shows the button that confirms a sign-in. Link previews and scanners fetch this page, so it
/// neither redeems the link nor looks it up.
pub async fn confirmation_page(headers: HeaderMap) -> Html<String> {
    let language = words::preferred(&headers);
    let button = words::say(language, "sign-in");
    let form = format!(r#"<form method="post"><button class="primary">{button}</button></form>"#);
    page(language, "sign-in-confirm", &form)
}

pub async fn redeem_link(
    State(server): Shared,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    PathParameter(link): PathParameter,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let refusal = |message: &str| page(words::preferred(&headers), message, "");
    if !server.attempts.begin(from.ip(), Instant::now()) {
        let wait = [(RETRY_AFTER, attempts::WINDOW.as_secs())];
        let status = StatusCode::TOO_MANY_REQUESTS;
        return Ok((status, wait, refusal("sign-in-limited")).into_response());
    }
    let spent = server.engine.sign_ins.spend_link(&link, |link| {
        server.proven(&link.person, &link.proof).is_some()
    });
    let Some(secret) = spent.await.map_err(Error::from)? else {
        return Ok((StatusCode::FORBIDDEN, refusal("sign-in-spent")).into_response());
    };
    server.attempts.succeeded(from.ip());
    let (half, key) = cookie::halves(&secret);
    let cookie = cookie::set(&server.site, &headers, half, SIGN_IN_LIFE);
    Ok((
        [(SET_COOKIE, cookie)],
        Redirect::to(&format!("/#key={key}")),
    )
        .into_response())
}

pub async fn sign_out(
    State(server): Shared,
    credential: Credential,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Failure> {
    if let Credential::SignIn(secret) = credential {
        server
            .engine
            .sign_ins
            .sign_out(&secret)
            .await
            .map_err(Error::from)?;
        server.recheck();
    }
    let cookie = cookie::set(&server.site, &headers, "", Duration::ZERO);
    Ok(([(SET_COOKIE, cookie)], Json(json!({"signed_out": true}))))
}

/// At the start and after each reload, ends the sign-ins whose token or account is no longer their
/// person's. They would otherwise work again if it were put back.
pub async fn end_lapsed_sign_ins(server: Arc<Server>) {
    let mut reloads = server.tokens.subscribe();
    loop {
        let holds = |person: &str, proof: &Proof| server.proven(person, proof).is_some();
        if server.engine.sign_ins.end_unless(holds).await.is_err() {
            tokio::time::sleep(TRY_AGAIN).await;
        } else if reloads.changed().await.is_err() {
            return;
        }
    }
}

/// Renders the sign-in page. It holds only the bridge's own words and nothing from the request, so
/// nothing needs escaping.
fn page(language: Language, message: &str, action: &str) -> Html<String> {
    Html(format!(
        include_str!("../../assets/sign-in.html"),
        language = language.tag(),
        title = words::say(language, "sign-in"),
        message = words::say(language, message),
        action = action,
    ))
}
