//! Extractors for bodies, paths and query strings, which report mistakes as problems.

use std::sync::Arc;
use std::time::Duration;

use askbridge_api::{Mistake, parse_json};
use askbridge_core::limits;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use futures::StreamExt;
use serde_json::Value;

use crate::meter::Meter;
use crate::{Failure, Server};

pub const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The most bytes past the limit that are read and dropped, because a client that is still sending
/// would miss an early response.
const MOST_DRAINED: usize = 7 * 1024 * 1024;

/// A body that is parsed as JSON whatever its content type, so that a plain `curl -d` works. An
/// empty body is null.
pub struct Body(pub Value);

/// The one parameter in a route's path.
pub struct PathParameter(pub String);

/// A query string, and what is wrong with the parts of it that have been read.
pub struct Parameters {
    given: Vec<(String, String)>,
    known: Vec<&'static str>,
    mistakes: Vec<Mistake>,
}

impl FromRequest<Arc<Server>> for Body {
    type Rejection = Failure;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Failure> {
        Self::read(server, request, limits::BODY_BYTES).await
    }
}

impl Body {
    pub async fn read(server: &Server, request: Request, limit: usize) -> Result<Self, Failure> {
        match bytes(server, request, limit).await? {
            bytes if bytes.trim_ascii().is_empty() => Ok(Self(Value::Null)),
            bytes => Ok(Self(parse_json(&bytes).map_err(|mistake| vec![mistake])?)),
        }
    }
}

/// Reads a body of at most `limit` bytes, which must be a whole number of MiB.
pub async fn bytes(server: &Server, request: Request, limit: usize) -> Result<Vec<u8>, Failure> {
    let too_large = || {
        let detail = format!("the body is over {} MiB; shorten it", limit >> 20);
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    };
    let slow = || {
        Failure::new(
            StatusCode::REQUEST_TIMEOUT,
            "slow_body",
            "the body never arrived",
        )
    };
    let header = request.headers().get(CONTENT_LENGTH);
    let declared = header.and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|length| length > limit + MOST_DRAINED) {
        return Err(too_large());
    }
    let meter = request.extensions().get::<Meter>().cloned();
    let meter = meter.ok_or_else(Failure::no_such_route)?;
    let mut chunks = request.into_body().into_data_stream();
    let (mut bytes, mut length) = (Vec::new(), 0);
    let mut charged = Ok(());
    let read = async {
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| slow())?;
            length += chunk.len();
            let excess = length.max(declared.unwrap_or(0)).saturating_sub(limit);
            if charged.is_ok() && excess == 0 {
                charged = meter.received(chunk.len(), length);
            }
            match excess {
                0 if charged.is_ok() => bytes.extend_from_slice(&chunk),
                0..=MOST_DRAINED => {
                    bytes = Vec::new();
                    meter.discard();
                }
                _ => break,
            }
        }
        Ok::<_, Failure>(())
    };
    // The time allowed grows with the size limit, so that an upload gets longer.
    let read =
        tokio::time::timeout(server.limits.slow_client * (1 + (limit >> 21) as u32), read).await;
    if length.max(declared.unwrap_or(0)) > limit {
        Err(too_large())
    } else {
        read.map_err(|_| slow())??;
        charged?;
        Ok(bytes)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for PathParameter {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = Path::<String>::from_request_parts(parts, state).await;
        // A name that is not UTF-8 names nothing, like any other unknown one.
        Ok(Self(path.map(|Path(name)| name).unwrap_or_default()))
    }
}

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let Query(given) = Query::try_from_uri(&parts.uri)
            .map_err(|_| vec![Mistake::new("", "the query string is malformed")])?;
        Ok(Self {
            given,
            known: Vec::new(),
            mistakes: Vec::new(),
        })
    }
}

impl Parameters {
    /// Reads a parameter as text. An empty value counts as absent.
    pub fn text(&mut self, name: &'static str) -> Option<String> {
        self.known.push(name);
        let mut given = self.given.iter().rev();
        let (_, value) = given.find(|(key, value)| key == name && !value.is_empty())?;
        Some(value.clone())
    }

    pub fn parsed<T>(
        &mut self,
        name: &'static str,
        must_be: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let parsed = parse(&self.text(name)?);
        if parsed.is_none() {
            self.mistakes.push(Mistake::new(
                format!("/{name}"),
                format!("must be {must_be}"),
            ));
        }
        parsed
    }

    /// Reads `wait`. A wait that is too long is shortened and not refused, since the caller can
    /// simply wait again.
    pub fn wait(&mut self) -> Duration {
        let seconds = |text: &str| {
            let seconds = text.parse::<f64>().ok().filter(|s| s.is_finite())?;
            Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT.as_secs_f64())).ok()
        };
        self.parsed("wait", "a number of seconds from 0 to 300", seconds)
            .unwrap_or_default()
    }

    /// Reads `comments`, which is how many of an ask's comments a waiting caller has seen.
    pub fn comments(&mut self) -> Option<usize> {
        self.parsed("comments", "a whole number, 0 or more", |text| {
            text.parse().ok()
        })
    }

    /// Like [`Self::finish`], but also refuses unknown parameters, because a misspelt filter would
    /// silently select everything.
    pub fn finish_strictly(mut self) -> Result<(), Vec<Mistake>> {
        let is_unknown = |name: &&String| !self.known.contains(&name.as_str());
        if let Some(name) = self.given.iter().map(|(name, _)| name).find(is_unknown) {
            let name: String = name.chars().take(64).collect();
            let pointer = format!("/{}", name.replace('~', "~0").replace('/', "~1"));
            let detail = format!("is not a parameter here; use {}", self.known.join(", "));
            self.mistakes.push(Mistake::new(pointer, detail));
        }
        self.finish()
    }

    pub fn finish(self) -> Result<(), Vec<Mistake>> {
        self.mistakes.is_empty().then_some(()).ok_or(self.mistakes)
    }
}
