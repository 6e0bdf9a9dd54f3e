//! `POST /mcp`: the MCP server, which calls the engine directly.

use std::sync::Arc;
use std::time::Duration;

use askbridge_api::{AskList, AskView, NotificationView};
use askbridge_core::{Ask, AskId, Refusal, limits};
use askbridge_engine::{Caller, Error, Filter};
use askbridge_mcp::{AskTool, Bridge, Preferences, ToolError};
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::asks::keyed;
use crate::auth::Authorised;
use crate::extract::{Body, Parameters};
use crate::{Failure, Server};

const PAGE: usize = 500;

pub async fn serve(
    State(server): State<Arc<Server>>,
    caller: Result<Authorised, Failure>,
    parameters: Parameters,
    head: Parts,
    body: Result<Body, Failure>,
) -> Result<Response, Failure> {
    server.site.admit(&head.headers)?;
    let Authorised(Caller::Agent(agent)) = caller? else {
        return Err(Error::AgentsOnly.into());
    };
    let preferences = preferences(parameters)?;
    let message = match body {
        Ok(Body(message)) => message,
        Err(failure) if failure.problem().code == "invalid_input" => {
            let error = json!({"code": -32700, "message": failure.problem().to_string()});
            let reply = json!({"jsonrpc": "2.0", "id": null, "error": error});
            return Ok((StatusCode::BAD_REQUEST, Json(reply)).into_response());
        }
        Err(failure) => return Err(failure),
    };
    let bridge = AsAgent {
        server: Arc::clone(&server),
        agent: agent.clone(),
    };
    Ok(server
        .mcp
        .serve(&agent, bridge, preferences, head, &message)
        .await)
}

fn preferences(mut parameters: Parameters) -> Result<Preferences, Failure> {
    let context = |text: &str| (text.chars().count() <= limits::NAME).then(|| text.to_owned());
    let wait = |text: &str| {
        let wait = Duration::from_secs(text.parse().ok()?);
        (!wait.is_zero() && wait <= limits::DEADLINE).then_some(wait)
    };
    let preferences = Preferences {
        context: parameters.parsed("context", "up to 200 characters", context),
        wait: parameters.parsed("wait", "whole seconds, above 0 and within a year", wait),
    };
    parameters.finish()?;
    Ok(preferences)
}

struct AsAgent {
    server: Arc<Server>,
    agent: String,
}

impl AsAgent {
    fn caller(&self) -> Caller {
        Caller::Agent(self.agent.clone())
    }
}

impl Bridge for AsAgent {
    async fn ask(&self, tool: &str, request: &Value) -> Result<AskView, ToolError> {
        let tool = AskTool::parse(tool).unwrap_or(AskTool::AskUser);
        let request = askbridge_api::read_request(request).map_err(tool_error)?;
        let created = crate::asks::create_by_tool(&self.server, &self.agent, request, tool).await;
        to_view(created.map(|created| created.ask))
    }

    async fn get(&self, id: &str) -> Result<AskView, ToolError> {
        to_view(self.server.engine.asks.get(&self.caller(), id).await)
    }

    async fn wait(&self, ask: &AskView, patience: Duration) -> Result<AskView, ToolError> {
        let caller = self.caller();
        let waited = self.server.get_or_wait::<Failure>(
            &caller,
            &ask.id,
            patience,
            Some(ask.comments.len()),
        );
        // The ask is on disk, so the caller must get its id even if the wait fails.
        Ok(waited
            .await
            .map_or_else(|_| ask.clone(), |ask| AskView::from(&ask)))
    }

    async fn list(&self, context: &str, cursor: Option<&str>) -> Result<AskList, ToolError> {
        let filter = Filter {
            context: Some(context.to_owned()),
            oldest_first: true,
            after: cursor.and_then(AskId::parse),
            limit: PAGE,
            ..Filter::default()
        };
        let page = self.server.engine.asks.list(&self.caller(), filter).await;
        page.map(crate::asks::listed).map_err(tool_error)
    }

    async fn cancel(&self, id: &str) -> Result<AskView, ToolError> {
        to_view(
            match self.server.engine.asks.cancel(&self.caller(), id).await {
                Err(Error::Refused(ask, Refusal::Settled)) => Ok(*ask),
                other => other,
            },
        )
    }

    async fn collect(&self, id: &str) -> Result<AskView, ToolError> {
        to_view(self.server.engine.asks.collect(&self.caller(), id).await)
    }

    async fn comment(&self, id: &str, comment: &Value, key: &str) -> Result<AskView, ToolError> {
        let (caller, idempotency) = (self.caller(), keyed(key, comment.clone()));
        let comment = askbridge_api::read_comment(comment).map_err(tool_error)?;
        let asks = &self.server.engine.asks;
        let commented = asks.comment(&caller, id, comment, Some(idempotency)).await;
        to_view(commented.map(|commented| commented.ask))
    }

    async fn file(&self, id: &str, sha256: &str) -> Result<Vec<u8>, ToolError> {
        let file = self
            .server
            .engine
            .asks
            .file(&self.caller(), id, sha256)
            .await;
        file.map(|(_, content)| content).map_err(tool_error)
    }

    async fn notify(&self, notification: &Value) -> Result<NotificationView, ToolError> {
        let request = askbridge_api::read_notification(notification).map_err(tool_error)?;
        let created = self.server.engine.asks.notify(&self.agent, request, None);
        Ok((&created.await.map_err(tool_error)?.ask).into())
    }
}

fn to_view(result: Result<Ask, Error>) -> Result<AskView, ToolError> {
    result.map(|ask| AskView::from(&ask)).map_err(tool_error)
}

/// Converts an error through its HTTP problem, so that MCP over HTTP and over stdio report it in
/// the same words.
fn tool_error(error: impl Into<Failure>) -> ToolError {
    error.into().problem().clone().into()
}
