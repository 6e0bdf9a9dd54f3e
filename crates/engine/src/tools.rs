//! Asks made by MCP tools. A client that timed out repeats its call with no key, so the request
//! itself names the ask.

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_core::{Ask, Attendance, Request, Status, Timeout, Unattended};
use askbridge_store::{Alias, Batch, Query, StoreError};

use crate::commit::until_committed;
use crate::{Created, Engine, Error};

/// How long an outcome that nobody collected still answers the same request.
const JOINABLE: Duration = Duration::from_secs(600);
pub const MOST_DEFERRED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    AskUser,
    AskOwner,
}

impl Tool {
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "ask_user" => Some(Self::AskUser),
            "ask_owner" => Some(Self::AskOwner),
            _ => None,
        }
    }
}

impl Engine {
    /// Makes an ask, or joins the one that the same request made. The context's guard is read
    /// first and written with the ask, so racing calls see each other.
    pub async fn create_by_tool(
        &self,
        agent: &str,
        request: Request,
        tool: Tool,
    ) -> Result<Created, Error> {
        let unattended = self
            .directory()
            .agents
            .get(agent)
            .and_then(|rights| rights.unattended);
        let request = by_rules_of(tool, unattended, request);
        let context = request.context.as_deref().unwrap_or_default();
        let alias = Alias::Request {
            agent: agent.to_owned(),
            digest: digest(&request),
        };
        until_committed(|| async {
            let mut batch = Batch::default();
            self.guard(agent, context, &mut batch).await?;
            let earlier = self.find_ask(&alias).await?.map(|stored| stored.value);
            if let Some(ask) = earlier.filter(|ask| self.is_joinable(ask)) {
                return Ok(Ok(Created { ask, is_new: false }));
            }
            if tool == Tool::AskOwner
                && !request.supersede
                && self.count_deferred(agent, &request).await? >= MOST_DEFERRED
            {
                return Ok(Err(Error::TooManyDeferred));
            }
            let alias = Some(alias.clone());
            self.insert(agent, &request, None, alias, batch).await
        })
        .await?
    }

    fn is_joinable(&self, ask: &Ask) -> bool {
        ask.collected_at.is_none()
            && ask
                .outcome
                .as_ref()
                .is_none_or(|outcome| self.now().since(outcome.at) <= JOINABLE)
    }

    async fn count_deferred(&self, agent: &str, like: &Request) -> Result<usize, StoreError> {
        let query = Query {
            agent: Some(agent.to_owned()),
            context: like.context.clone(),
            status: Some(Status::Pending),
            limit: usize::MAX,
            ..Query::default()
        };
        let open = self.store.list(&query).await?;
        let requests = open.iter().map(|stored| &stored.value.request);
        Ok(requests
            .filter(|r| r.attendance == Attendance::Deferred && r.context == like.context)
            .count())
    }
}

fn by_rules_of(tool: Tool, unattended: Option<Unattended>, mut request: Request) -> Request {
    let has_defaults = request.questions.iter().all(|q| !q.options.is_empty());
    request.attendance = match (tool, unattended) {
        (Tool::AskOwner, _) => Attendance::Deferred,
        (_, None) => Attendance::Waiting,
        (_, Some(Unattended::Recommended)) if has_defaults => Attendance::TakesDefault,
        (_, Some(_)) => Attendance::Unattended,
    };
    if tool == Tool::AskOwner
        && let Some(Timeout::After(_)) = request.timeout.replace(Timeout::Never)
    {
        let warning = "/timeout_seconds: was ignored, since ask_owner has no deadline";
        request.warnings.push(warning.to_owned());
    }
    request
}

/// Another spelling of a request is the same request, and so is one sent from another branch.
fn digest(request: &Request) -> String {
    let mut meaning = serde_json::json!(Request {
        source: None,
        warnings: Vec::new(),
        ..request.clone()
    });
    meaning.sort_all_objects();
    sha256(meaning.to_string())
}
