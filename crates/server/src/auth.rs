//! Identifying the caller of a request, and ending the request if their access is revoked.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askbridge_api::role;
use askbridge_core::Via;
use askbridge_engine::{Caller, Error};
use askbridge_store::Proof;
use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{Extensions, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use sha2::{Digest, Sha256};

use crate::{Failure, Server, inbox, limits};

/// How often an open request checks its sign-in. A sign-in can expire, or be ended on another node,
/// without this node being told.
const RECHECK_EVERY: Duration = Duration::from_secs(30);

/// The holder of each token. Tokens are kept and compared only as hashes, so the time that a
/// look-up takes reveals nothing.
pub type Tokens = HashMap<TokenHash, Bearer>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Bearer {
    Caller(Caller),
    /// The gateway of this relay connection.
    Gateway(String),
    /// Whatever reads the metrics.
    Metrics,
}

/// The credential that a request presents.
#[derive(Clone)]
pub enum Credential {
    Token(TokenHash),
    /// The secret of a sign-in to the inbox.
    SignIn(String),
}

/// An authenticated caller who is an agent or a person, and not a relay's gateway.
pub struct Authorised(pub Caller);

/// The result of [`authenticate`], which the extractors read from the request.
#[derive(Clone)]
struct Identity(Result<Bearer, Failure>);

/// Identifies the caller and applies their rate limit. Ends the request, or its event stream, as
/// soon as their access is revoked.
pub async fn authenticate(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let mut known = None;
    if let Some(credential) = Credential::of(&parts, &server) {
        let identity = server.identify(&credential).await;
        parts.extensions.insert(Identity(identity.clone()));
        parts.extensions.insert(credential.clone());
        known = identity.ok().map(|bearer| (credential, bearer));
    }
    if let Err(refusal) =
        limits::check_rate(&server, &parts, known.as_ref().map(|(_, bearer)| bearer))
    {
        return refusal.into_response();
    }
    let serving = next.run(Request::from_parts(parts, body));
    let Some((credential, bearer)) = known else {
        return serving.await;
    };
    let mut revoked = Box::pin(server.revoked(credential, bearer));
    let response = tokio::select! {
        biased;
        response = serving => response,
        () = &mut revoked => return Failure::unauthorized("access was revoked").into_response(),
    };
    let kind = response.headers().get(CONTENT_TYPE);
    if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        return response;
    }
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(revoked)))
}

impl Server {
    /// Replaces every token, and makes open requests and streams check their credentials again.
    /// Call it after the engine has its new directory, because sign-ins depend on that.
    pub fn set_tokens(&self, tokens: Tokens) {
        self.tokens.send_replace(tokens);
    }

    pub fn bearer(&self, token: &TokenHash) -> Option<Bearer> {
        self.tokens.borrow().get(token).cloned()
    }

    /// Returns once `credential` no longer stands for `bearer`.
    pub(crate) async fn revoked(self: Arc<Self>, credential: Credential, bearer: Bearer) {
        let mut changes = self.tokens.subscribe();
        loop {
            // A store failure does not count as a revocation.
            match self.identify(&credential).await {
                Ok(now) if now != bearer => return,
                Err(failure) if failure.is_unauthorized() => return,
                _ => {}
            }
            match credential {
                Credential::Token(_) => drop(changes.changed().await),
                Credential::SignIn(_) => {
                    drop(tokio::time::timeout(RECHECK_EVERY, changes.changed()).await);
                }
            }
        }
    }

    /// Makes open requests and streams check their credentials again.
    pub(crate) fn recheck(&self) {
        self.tokens.send_modify(|_| {});
    }

    /// The caller that a sign-in makes of a person, as long as the token or account that it was
    /// issued to is still theirs.
    pub(crate) fn proven(&self, person: &str, proof: &Proof) -> Option<Caller> {
        let via = match proof {
            Proof::Token(hash) => match self.bearer(&TokenHash::from_hex(hash)?)? {
                Bearer::Caller(Caller::Person { id, via }) if id == person => via,
                _ => return None,
            },
            Proof::Account(account) => {
                let directory = self.engine.directory();
                let accounts = &directory.people.get(person)?.accounts;
                let is_trusted = !directory.untrusted.contains(&account.connection);
                (is_trusted && accounts.contains(account)).then_some(Via::Inbox)?
            }
        };
        Some(Caller::Person {
            id: person.to_owned(),
            // A sign-in made with the local admin's token stays `Local`, so that a link never gives
            // more trust than its token.
            via: if via == Via::Local { via } else { Via::Inbox },
        })
    }

    async fn identify(&self, credential: &Credential) -> Result<Bearer, Failure> {
        match credential {
            Credential::Token(hash) => self.bearer(hash).ok_or_else(|| {
                Failure::unauthorized("this token is not in the bridge's configuration")
            }),
            Credential::SignIn(secret) => {
                let sign_in = self
                    .engine
                    .sign_ins
                    .find(secret)
                    .await
                    .map_err(Error::from)?;
                let caller = sign_in
                    .as_ref()
                    .and_then(|s| self.proven(&s.person, &s.proof));
                if sign_in.is_some() && caller.is_none() {
                    // A sign-in of 0.1.0 has no grant to lose, so only this ends it for good.
                    self.engine
                        .sign_ins
                        .sign_out(secret)
                        .await
                        .map_err(Error::from)?;
                }
                caller
                    .map(Bearer::Caller)
                    .ok_or_else(|| Failure::unauthorized("this sign-in has ended; get a new link"))
            }
        }
    }
}

impl Credential {
    fn of(parts: &Parts, server: &Server) -> Option<Self> {
        let Some(header) = parts.headers.get(AUTHORIZATION) else {
            return inbox::secret(parts, &server.site).map(Self::SignIn);
        };
        let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
        scheme
            .eq_ignore_ascii_case("bearer")
            .then(|| Self::Token(TokenHash::of(token.trim())))
    }
}

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        hex::decode(text).ok()?.try_into().ok().map(Self)
    }

    pub fn to_hex(self) -> String {
        hex::encode(self.0)
    }
}

/// Who made a request, if its credential is valid.
pub fn bearer_of(extensions: &Extensions) -> Option<Bearer> {
    extensions.get::<Identity>()?.0.clone().ok()
}

fn check_role(parts: &Parts, caller: &Caller) -> Result<(), Failure> {
    let detail = match (parts.headers.get(role::HEADER), caller) {
        (Some(meant), Caller::Person { .. }) if meant == role::AGENT => {
            "this is a person's token, with which an agent could answer for them; unset \
             ASKBRIDGE_TOKEN or set it to an agent's, and give a person's with --token-file"
        }
        (Some(meant), Caller::Agent(_)) if meant == role::PERSON => {
            "this is an agent's token; give a person's own"
        }
        _ => return Ok(()),
    };
    Err(Failure::new(
        StatusCode::FORBIDDEN,
        role::WRONG_ROLE,
        detail,
    ))
}

fn anonymous() -> Failure {
    Failure::unauthorized("send the header `Authorization: Bearer TOKEN`")
}

impl<S: Sync> FromRequestParts<S> for Credential {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        parts.extensions.get().cloned().ok_or_else(anonymous)
    }
}

impl<S: Sync> FromRequestParts<S> for Bearer {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let identity = parts.extensions.get::<Identity>().ok_or_else(anonymous)?;
        identity.0.clone()
    }
}

impl<S: Sync> FromRequestParts<S> for Authorised {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        match Bearer::from_request_parts(parts, state).await? {
            Bearer::Caller(caller) => check_role(parts, &caller).map(|()| Self(caller)),
            Bearer::Gateway(_) => Err(Failure::forbidden("a relay's token only hands in replies")),
            Bearer::Metrics => Err(Failure::forbidden("this token only reads /metrics")),
        }
    }
}
