//! The routes that prove who answered: evidence, the receipts' keys, and the audit export.

use std::sync::Arc;

use askbridge_api::receipt::Jwks;
use askbridge_api::{AuditFormat, Evidence};
use askbridge_core::Timestamp;
use askbridge_engine::{Caller, Engine, Error, Filter};
use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures::{StreamExt, stream};

use crate::auth::Authorised;
use crate::extract::{Parameters, PathParameter};
use crate::{Failure, Server};

/// The number of asks in a page of the export. It is small, because a page stays in memory until
/// the client has read it.
const PAGE: usize = 25;

type Shared = State<Arc<Server>>;

pub async fn evidence(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
) -> Result<Json<Evidence>, Failure> {
    Ok(Json(
        (&server.engine.asks.get(&caller, &name).await?).into(),
    ))
}

pub async fn keys(State(server): Shared) -> Result<Json<Jwks>, Failure> {
    Ok(Json(
        server.engine.keys.public().await.map_err(Error::from)?,
    ))
}

pub async fn rotate_keys(
    State(server): Shared,
    Authorised(caller): Authorised,
) -> Result<Json<Jwks>, Failure> {
    server.engine.asks.require_admin(&caller)?;
    Ok(Json(
        server.engine.keys.rotate().await.map_err(Error::from)?,
    ))
}

/// Streams the audit export. A failure midway aborts the response, so that half an export never
/// passes for a whole one.
pub async fn audit(
    State(server): Shared,
    Authorised(caller): Authorised,
    mut parameters: Parameters,
) -> Result<impl IntoResponse, Failure> {
    let format = parameters.parsed("format", "jsonl or csv", AuditFormat::parse);
    let since = parameters.parsed("since", "an RFC 3339 time", Timestamp::parse_rfc3339);
    let export = Export {
        engine: Arc::clone(&server.engine),
        caller,
        format: format.unwrap_or(AuditFormat::JsonLines),
        since: since.unwrap_or_default(),
    };
    let filter = Filter {
        context: parameters.text("context"),
        agent: parameters.text("agent"),
        binding: parameters.text("binding"),
        oldest_first: true,
        limit: PAGE,
        ..Filter::default()
    };
    parameters.finish_strictly()?;
    let (first, rest) = export.page(filter).await?;
    let (format, first) = (export.format, [export.format.opening(), first].concat());
    let rest = stream::try_unfold((export, rest), |(export, filter)| async {
        let Some(filter) = filter else {
            return Ok(None);
        };
        let (page, rest) = export.page(filter).await?;
        Ok::<_, Error>(Some((page, (export, rest))))
    });
    let body = Body::from_stream(stream::iter([Ok(first)]).chain(rest));
    Ok(([(CONTENT_TYPE, format.media_type())], body))
}

struct Export {
    engine: Arc<Engine>,
    caller: Caller,
    format: AuditFormat,
    since: Timestamp,
}

impl Export {
    /// Writes one page of the export. Also returns the filter for the next page, if there is one.
    async fn page(&self, filter: Filter) -> Result<(Vec<u8>, Option<Filter>), Error> {
        let page = self.engine.asks.list(&self.caller, filter.clone()).await?;
        let mut written = Vec::new();
        for ask in page.asks.iter().filter(|ask| ask.created_at >= self.since) {
            match self
                .engine
                .asks
                .history(&self.caller, ask.id.as_str())
                .await
            {
                Ok((ask, entries)) => written.extend(self.format.write(&ask, &entries)),
                Err(Error::NotFound) => {}
                Err(error) => return Err(error),
            }
        }
        let after = page.next;
        Ok((
            written,
            after.is_some().then_some(Filter { after, ..filter }),
        ))
    }
}
