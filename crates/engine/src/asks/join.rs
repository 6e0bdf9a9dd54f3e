//! Asks that a repeat of their request joins. An MCP client that timed out repeats its call with no
//! key, so the request itself has to name the ask.

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_core::{Ask, Attendance, Request, Status};
use askbridge_store::{Alias, Batch, Query, StoreError};

use super::create::Names;
use super::shares::Load;
use super::{Asks, Caller, Created, Error};
use crate::ledger::until_committed;

/// How long an outcome that nobody collected still answers the same request.
const JOINABLE: Duration = Duration::from_secs(600);
/// How many asks that nobody waits for may be open in one context.
pub const MOST_DEFERRED: usize = 5;

impl Asks {
    /// Makes an ask, or joins the one that the same request made. The context's guard is read
    /// first and written with the ask, so racing calls see each other.
    pub async fn create_or_join(&self, agent: &str, request: Request) -> Result<Created, Error> {
        let context = request.context.as_deref().unwrap_or_default();
        let alias = Alias::Request {
            agent: agent.to_owned(),
            digest: digest(&request),
        };
        until_committed(|| async {
            let mut batch = Batch::default();
            self.guard(agent, context, &mut batch).await?;
            let earlier = self
                .ledger
                .find_ask(&alias)
                .await?
                .map(|stored| stored.value);
            if let Some(ask) = earlier.filter(|ask| self.is_joinable(ask)) {
                return Ok(Ok(Created { ask, is_new: false }));
            }
            if request.attendance == Attendance::Deferred
                && !request.supersede
                && self.count_deferred(agent, &request).await? >= MOST_DEFERRED
            {
                return Ok(Err(Error::TooManyDeferred));
            }
            let names = Names {
                alias: Some(alias.clone()),
                ..Names::default()
            };
            self.insert(agent, &request, names, batch).await
        })
        .await?
    }

    fn is_joinable(&self, ask: &Ask) -> bool {
        ask.collected_at.is_none()
            && ask
                .outcome
                .as_ref()
                .is_none_or(|outcome| self.ledger.now().since(outcome.at) <= JOINABLE)
    }

    async fn count_deferred(&self, agent: &str, like: &Request) -> Result<usize, StoreError> {
        let query = Query {
            agent: Some(agent.to_owned()),
            context: like.context.clone(),
            status: Some(Status::Pending),
            limit: usize::MAX,
            ..Query::default()
        };
        let caller = Caller::Agent(agent.to_owned());
        let _turn = self.turn(&caller, Load::Large).await;
        let open = self.ledger.store().list(&query).await?;
        let requests = open.iter().map(|stored| &stored.value.request);
        Ok(requests
            .filter(|r| r.attendance == Attendance::Deferred && r.context == like.context)
            .count())
    }
}

/// The digest leaves out `source` and the warnings, so that a request is still the same when it is
/// spelt differently or sent from another branch.
fn digest(request: &Request) -> String {
    let mut meaning = serde_json::json!(Request {
        source: None,
        warnings: Vec::new(),
        ..request.clone()
    });
    meaning.sort_all_objects();
    sha256(meaning.to_string())
}
