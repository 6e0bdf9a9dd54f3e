//! The routes under `/v1/asks`.

use std::sync::Arc;

use askbridge_api::receipt::sha256;
use askbridge_api::{AskList, AskView, HistoryView, Mistake};
use askbridge_core::{Ask, AskId, Refusal, Request, Status};
use askbridge_engine::{Caller, Created, Error, Filter, Idempotency, Page};
use askbridge_mcp::AskTool;
use axum::Json;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use crate::auth::Authorised;
use crate::extract::{Body, Parameters, PathParameter};
use crate::{Failure, Server, formats};

pub const DEFAULT_PAGE: usize = 50;
pub const LARGEST_PAGE: usize = 500;
pub const LONGEST_KEY: usize = 255;

type Shared = State<Arc<Server>>;
type Reply = Result<Json<AskView>, Failure>;

fn to_view(ask: &Ask) -> Json<AskView> {
    Json(ask.into())
}

pub async fn create(
    State(server): Shared,
    Authorised(caller): Authorised,
    mut parameters: Parameters,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<impl IntoResponse, Failure> {
    let (patience, comments) = (parameters.wait(), parameters.comments());
    // Only these values are kept during the wait, to save memory when thousands wait.
    let (status, id, is_open, mut view) = {
        let accepting = Box::pin(accept(&server, &caller, parameters, headers, body));
        let Created { ask, is_new } = accepting.await?;
        (
            created_if(is_new),
            ask.id.clone(),
            ask.is_open(),
            encoded(&ask),
        )
    };
    if is_open && !patience.is_zero() {
        let wait = server.wait::<Failure>(&caller, &id, patience, comments);
        // The ask is on disk, so the caller must get its id even if the wait fails.
        view = wait.await.map_or(view, |ask| encoded(&ask));
    }
    Ok((status, [(LOCATION, format!("/v1/asks/{id}"))], view))
}

pub fn created_if(is_new: bool) -> StatusCode {
    if is_new {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    }
}

fn encoded(ask: &Ask) -> Response {
    to_view(ask).into_response()
}

async fn accept(
    server: &Server,
    caller: &Caller,
    mut parameters: Parameters,
    headers: HeaderMap,
    body: Value,
) -> Result<Created, Failure> {
    let Caller::Agent(agent) = caller else {
        return Err(Error::AgentsOnly.into());
    };
    let tool = parameters.parsed("tool", "ask_user or ask_owner", AskTool::parse);
    let request = askbridge_api::read_request(&body);
    let (request, idempotency) = match (request, idempotency(&headers, body), parameters.finish()) {
        (Ok(request), Ok(idempotency), Ok(())) => (request, idempotency),
        (a, b, c) => {
            let mistakes = [a.err(), b.err(), c.err()].into_iter().flatten().flatten();
            return Err(mistakes.collect::<Vec<_>>().into());
        }
    };
    match (tool, idempotency) {
        (None, idempotency) => Ok(server
            .engine
            .asks
            .create(agent, request, idempotency)
            .await?),
        (Some(tool), None) => Ok(create_by_tool(server, agent, request, tool).await?),
        (Some(_), Some(_)) => {
            let detail = "cannot go with `tool`, which joins a repeated request; leave one out";
            Err(vec![Mistake::new("/Idempotency-Key", detail)].into())
        }
    }
}

/// Makes an ask by the rules of an MCP tool, or joins the one that the same request made.
pub async fn create_by_tool(
    server: &Server,
    agent: &str,
    request: Request,
    tool: AskTool,
) -> Result<Created, Error> {
    let directory = server.engine.directory();
    let unattended = directory
        .agents
        .get(agent)
        .and_then(|rights| rights.unattended);
    let request = tool.apply(request, unattended);
    // With no context, a repeat cannot be told from the same words in another conversation.
    if tool == AskTool::AskUser && request.context.is_none() {
        return server.engine.asks.create(agent, request, None).await;
    }
    server.engine.asks.create_or_join(agent, request).await
}

pub fn idempotency(headers: &HeaderMap, body: Value) -> Result<Option<Idempotency>, Vec<Mistake>> {
    let Some(header) = headers.get("idempotency-key") else {
        return Ok(None);
    };
    let key = header.to_str().unwrap_or_default().trim();
    let key = key
        .strip_prefix('"')
        .and_then(|key| key.strip_suffix('"'))
        .unwrap_or(key);
    if key.is_empty() || key.len() > LONGEST_KEY {
        let detail = format!("must be 1 to {LONGEST_KEY} ASCII characters");
        return Err(vec![Mistake::new("/Idempotency-Key", detail)]);
    }
    Ok(Some(keyed(key, body)))
}

pub fn keyed(key: &str, mut body: Value) -> Idempotency {
    // Clients add these two by how they will use the outcome. A repeat that will use it in another
    // way, such as `ask` after `ask --no-wait`, still asks the same.
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|key, _| !["kind", "refuse_notes"].contains(&key.as_str()));
    }
    // The same JSON is the same body, however it is spaced or ordered.
    body.sort_all_objects();
    Idempotency {
        key: key.to_owned(),
        fingerprint: sha256(body.to_string()),
    }
}

pub async fn get(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
    mut parameters: Parameters,
) -> Result<Response, Failure> {
    let (patience, comments) = (parameters.wait(), parameters.comments());
    let format = formats::wanted(&mut parameters);
    parameters.finish()?;
    let wait = server.get_or_wait::<Failure>(&caller, &name, patience, comments);
    formats::respond(&wait.await?, format)
}

pub async fn list(
    State(server): Shared,
    Authorised(caller): Authorised,
    mut parameters: Parameters,
) -> Result<Json<AskList>, Failure> {
    let statuses = format!("one of {}", Status::ALL.map(Status::name).join(", "));
    let limit = |text: &str| text.parse::<usize>().ok().filter(|limit| *limit > 0);
    let order = |text: &str| matches!(text, "oldest" | "newest").then_some(text == "oldest");
    let filter = Filter {
        status: parameters.parsed("status", &statuses, Status::parse),
        context: parameters.text("context"),
        agent: parameters.text("agent"),
        binding: parameters.text("binding"),
        oldest_first: parameters
            .parsed("order", "newest or oldest", order)
            .unwrap_or(false),
        after: parameters.parsed("cursor", "the `next_cursor` of a list", AskId::parse),
        limit: parameters
            .parsed("limit", "a whole number above 0", limit)
            .map_or(DEFAULT_PAGE, |limit| limit.min(LARGEST_PAGE)),
    };
    parameters.finish_strictly()?;
    Ok(Json(listed(
        server.engine.asks.list(&caller, filter).await?,
    )))
}

pub fn listed(page: Page) -> AskList {
    AskList {
        asks: page.asks.iter().map(AskView::from).collect(),
        next_cursor: page.next.map(|id| id.to_string()),
    }
}

pub async fn answer(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
    Body(body): Body,
) -> Result<(StatusCode, Json<AskView>), Failure> {
    let reply = |ask: Ask| {
        if ask.is_open() {
            (StatusCode::ACCEPTED, to_view(&ask))
        } else {
            (StatusCode::OK, to_view(&ask))
        }
    };
    if askbridge_api::is_dismissal(&body) {
        return Ok(reply(
            server.engine.asks.dismiss(&caller, &name, None).await?,
        ));
    }
    let mut mistakes = None;
    let answered = server.engine.asks.answer(&caller, &name, |questions| {
        let answers = askbridge_api::read_any_answers(&body, questions);
        answers.map_err(|found| mistakes = Some(found)).ok()
    });
    match (answered.await, mistakes) {
        (Err(Error::Refused(_, Refusal::Invalid { .. })), Some(mistakes)) => Err(mistakes.into()),
        (answered, _) => Ok(reply(answered?)),
    }
}

pub async fn dismiss(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
    Body(body): Body,
) -> Reply {
    let reason = askbridge_api::read_reason(&body)?;
    Ok(to_view(
        &server.engine.asks.dismiss(&caller, &name, reason).await?,
    ))
}

pub async fn cancel(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
) -> Reply {
    Ok(to_view(&server.engine.asks.cancel(&caller, &name).await?))
}

pub async fn end_delay(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
) -> Reply {
    Ok(to_view(
        &server.engine.asks.end_delay(&caller, &name).await?,
    ))
}

pub async fn collect(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
) -> Reply {
    Ok(to_view(&server.engine.asks.collect(&caller, &name).await?))
}

pub async fn history(
    State(server): Shared,
    Authorised(caller): Authorised,
    PathParameter(name): PathParameter,
) -> Result<Json<HistoryView>, Failure> {
    let (ask, entries) = server.engine.asks.history(&caller, &name).await?;
    Ok(Json(HistoryView::new(&ask, &entries)))
}
