//! The protocol's side of a call: listing, progress, cancellation, tasks and resources.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use askbridge_core::Status;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, CreateTaskResult, DetailedTask,
    GetTaskParams, GetTaskResult, Implementation, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerCapabilities,
    ServerConfig, TaskPayload, UpdateTaskParams,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::arguments::Arguments;
use crate::bridge::{Bridge, ToolError};
use crate::call::{self, Call, Done};
use crate::report::{self, Report};
use crate::session::{Session, hides_pictures, works_on_during_tasks};
use crate::tools::{INSTRUCTIONS, Tool};
use crate::{files, task};

const PROGRESS_EVERY: Duration = Duration::from_secs(10);
/// How long past its wait a call may spend on a bridge that does not reply.
const REPLY_GRACE: Duration = Duration::from_secs(10);
/// However short the wait, the bridge is given this long to start and reply.
const SHORTEST_CALL: Duration = Duration::from_secs(45);

type Request = RequestContext<RoleServer>;

pub struct Handler<B> {
    pub bridge: Arc<B>,
    pub session: Session,
    /// A token that the transport cancels when it learns that the client is no longer waiting.
    pub abandoned: CancellationToken,
}

impl<B: Bridge> ServerHandler for Handler<B> {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tasks();
        // There are no prompts, but the conformance suite lists them, and takes a refusal for a
        // fault.
        let capabilities = capabilities.enable_prompts().enable_resources();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("askbridge", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    /// The protocols that have `initialize` do not have the Tasks extension.
    async fn initialize(
        &self,
        params: InitializeRequestParams,
        request: Request,
    ) -> Result<InitializeResult, ErrorData> {
        let mut greeting = self.negotiate_initialize(&params)?;
        greeting.capabilities.extensions = None;
        request.peer.set_peer_info(params);
        Ok(greeting)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<ListToolsResult, ErrorData> {
        let client = self.session.client(&request.meta, request.client_info());
        let tools = Tool::listings(client.as_deref());
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = Tool::named(&params.name).ok_or_else(|| {
            let names = Tool::ALL.map(Tool::name).join(", ");
            ErrorData::invalid_params(format!("there is no such tool; use {names}"), None)
        })?;
        let call = self.call(&request);
        let arguments = Arguments(params.arguments.unwrap_or_default());
        let limit = call.max_wait.max(SHORTEST_CALL).saturating_add(REPLY_GRACE);
        let done = tokio::select! {
            biased;
            never = send_progress(&request, &call.abandoned) => never,
            done = timeout(limit, call.run(tool, arguments)) => done,
        };
        let silent = |_| Err(ToolError::Failure("the bridge did not reply".to_owned()));
        Ok(match done.unwrap_or_else(silent) {
            Ok(Done::Result(result)) => result.into(),
            Ok(Done::Task(ask)) => CallToolResponse::Task(CreateTaskResult::new(task::start(&ask))),
            Err(tool_error) => report::error(tool, &tool_error).into(),
        })
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        _: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let file = files::read(&*self.bridge, &params.uri).await?;
        Ok(ReadResourceResult::new(vec![file]).into())
    }

    async fn get_task(
        &self,
        params: GetTaskParams,
        request: Request,
    ) -> Result<GetTaskResult, ErrorData> {
        let (id, seen) = task::parse_id(&params.task_id);
        let ask = self.bridge.get(id).await?;
        let payload = if !task::has_ended(&params.task_id, &ask) {
            TaskPayload::Working
        } else if ask.status == Status::Cancelled && !seen.has_unread(&ask) {
            TaskPayload::Cancelled
        } else {
            let call = self.call(&request);
            let report = Report::one(&ask, seen, Some(call.max_wait));
            let result = json!(report.finish(call.bridge, call.hides_pictures).await);
            let result = result.as_object().cloned().unwrap_or_default();
            TaskPayload::Completed { result }
        };
        call::collect(&*self.bridge, &ask).await;
        let task = task::describe(&params.task_id, &ask);
        Ok(GetTaskResult::new(DetailedTask::new(task, payload)))
    }

    /// Only checks that the task exists. A task never asks the client for input, and nothing that
    /// an agent sends can answer it.
    async fn update_task(&self, params: UpdateTaskParams, _: Request) -> Result<(), ErrorData> {
        self.bridge.get(task::parse_id(&params.task_id).0).await?;
        Ok(())
    }

    async fn cancel_task(&self, params: CancelTaskParams, _: Request) -> Result<(), ErrorData> {
        let ask = self
            .bridge
            .cancel(task::parse_id(&params.task_id).0)
            .await?;
        // An answer that came first has not been handed over, so it stays uncollected.
        if ask.status == Status::Cancelled {
            call::collect(&*self.bridge, &ask).await;
        }
        Ok(())
    }
}

impl<B> Handler<B> {
    fn call(&self, request: &Request) -> Call<'_, B> {
        let (session, meta) = (&self.session, &request.meta);
        let client = session.client(meta, request.client_info());
        let client = client.as_deref();
        let context = session.context(client, meta);
        Call {
            bridge: &self.bridge,
            source: session.source(client, &context),
            context,
            began: Instant::now(),
            max_wait: session.max_wait(client, meta.get_progress_token().is_some()),
            takes_tasks: takes_tasks(request) && !works_on_during_tasks(client),
            hides_pictures: hides_pictures(client),
            abandoned: self.abandoned.child_token(),
        }
    }
}

/// The tasks of 2025-11-25 have another shape, so a client of that version never gets one, whatever
/// it declares.
fn takes_tasks(request: &Request) -> bool {
    request.protocol_version() >= Some(ProtocolVersion::NO_INITIALIZE)
        && request
            .client_capabilities()
            .is_some_and(|has| has.supports_tasks())
}

/// Sends progress, and passes a cancellation on. The first notice goes at once, since over HTTP
/// the response's headers wait for it.
async fn send_progress<T>(request: &Request, abandoned: &CancellationToken) -> T {
    let progress = async {
        let Some(token) = request.meta.get_progress_token() else {
            return;
        };
        for count in 1u32.. {
            let notice = ProgressNotificationParam::new(token.clone(), count.into());
            let notice = notice.with_message("Waiting for an answer.");
            drop(request.peer.notify_progress(notice).await);
            sleep(PROGRESS_EVERY).await;
        }
    };
    request.ct.run_until_cancelled(progress).await;
    request.ct.cancelled().await;
    abandoned.cancel();
    std::future::pending().await
}

impl From<ToolError> for ErrorData {
    fn from(tool_error: ToolError) -> Self {
        match tool_error {
            ToolError::Mistake(what) => Self::invalid_params(Cow::Owned(what), None),
            ToolError::Failure(what) => Self::internal_error(Cow::Owned(what), None),
        }
    }
}
