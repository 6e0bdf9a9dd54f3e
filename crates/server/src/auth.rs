//! Who a token belongs to.

use std::collections::HashMap;
use std::sync::Arc;

use askbridge_engine::Caller;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use sha2::{Digest, Sha256};

use crate::{Failure, Server};

/// Tokens are kept and compared only as hashes, so the time a look-up takes tells nothing.
pub type Tokens = HashMap<TokenHash, Bearer>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bearer {
    Caller(Caller),
    /// The gateway of this relay connection.
    Gateway(String),
}

/// An agent or a person.
pub struct Authorised(pub Caller);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        hex::decode(text).ok()?.try_into().ok().map(Self)
    }
}

impl FromRequestParts<Arc<Server>> for Bearer {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Failure> {
        let refuse = |detail: &str| Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
        let header = parts
            .headers
            .get(AUTHORIZATION)
            .and_then(|h| h.to_str().ok());
        let (_, token) = (header.and_then(|header| header.split_once(' ')))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| refuse("send the header `Authorization: Bearer TOKEN`"))?;
        (server.tokens.get(&TokenHash::of(token.trim())).cloned())
            .ok_or_else(|| refuse("this token is not in the bridge's configuration"))
    }
}

impl FromRequestParts<Arc<Server>> for Authorised {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Failure> {
        match Bearer::from_request_parts(parts, server).await? {
            Bearer::Caller(caller) => Ok(Self(caller)),
            Bearer::Gateway(_) => Err(Failure::forbidden("a relay's token only hands in replies")),
        }
    }
}
