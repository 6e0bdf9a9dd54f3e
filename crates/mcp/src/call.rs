//! What each tool does.

use std::time::{Duration, SystemTime};

use askbridge_api::AskView;
use askbridge_core::{Status, Timestamp};
use futures::future::{join_all, select_all};
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::arguments::{Arguments, mistake};
use crate::bridge::{Bridge, Reply};
use crate::context::Context;
use crate::report;
use crate::tools::Tool;

/// A collected outcome is shown again for this long, in case its result was lost on the way.
const SHOW_AGAIN_FOR: Duration = Duration::from_secs(600);
/// The most outcomes in one result, which keeps it within what clients pass on to a model.
const MAX_OUTCOMES: usize = 20;
/// How long marking an outcome as collected may delay its return to the client.
const COLLECT_LIMIT: Duration = Duration::from_secs(4);

pub struct Call<'a, B> {
    pub bridge: &'a B,
    pub context: Context,
    pub source: Option<String>,
    pub began: Instant,
    /// How long after `began` the client is still sure to be listening.
    pub max_wait: Duration,
    pub takes_tasks: bool,
    /// A token that is cancelled when the client stops waiting.
    pub abandoned: CancellationToken,
}

pub enum Done {
    Report(Value),
    /// The client will poll for this open ask.
    Task(Box<AskView>),
}

impl<B: Bridge> Call<'_, B> {
    pub async fn run(&self, tool: Tool, mut arguments: Arguments) -> Reply<Done> {
        let wait = arguments.wait()?;
        let context = arguments
            .context()?
            .map_or_else(|| self.context.clone(), Context::Own);
        let report = match tool {
            Tool::AskUser | Tool::AskOwner => {
                let request = arguments.into_request(context.of_new_ask(tool), self.source.clone());
                let ask = self.bridge.ask(tool.name(), &request).await?;
                let wait = wait.unwrap_or(self.max_wait);
                if tool == Tool::AskOwner || wait.is_zero() {
                    self.deliver(&ask, false).await
                } else if self.takes_tasks && is_awaited(&ask) {
                    return Ok(Done::Task(Box::new(ask)));
                } else {
                    self.deliver(&self.wait(&ask, wait).await?, true).await
                }
            }
            Tool::GetAnswers => match (arguments.id()?, wait.unwrap_or_default()) {
                (Some(id), wait) => {
                    let ask = self.bridge.get(&id).await?;
                    self.deliver(&self.wait(&ask, wait).await?, true).await
                }
                (None, wait) => self.report_context(&context, wait).await?,
            },
            Tool::CancelAsk => match arguments.id()? {
                Some(id) => self.deliver(&self.bridge.cancel(&id).await?, false).await,
                None => return mistake("/id: is missing; say which ask to withdraw"),
            },
        };
        Ok(Done::Report(report))
    }

    async fn wait(&self, ask: &AskView, wait: Duration) -> Reply<AskView> {
        let left = wait.min(self.max_wait).saturating_sub(self.began.elapsed());
        if !is_awaited(ask) || left.is_zero() {
            return Ok(ask.clone());
        }
        let waited = self
            .abandoned
            .run_until_cancelled(self.bridge.wait(ask, left));
        waited.await.unwrap_or_else(|| Ok(ask.clone()))
    }

    async fn deliver(&self, ask: &AskView, is_blocked: bool) -> Value {
        self.collect(ask).await;
        report::one(
            ask,
            (is_blocked && is_awaited(ask)).then_some(self.max_wait),
        )
    }

    /// Marks an outcome as collected, unless the client has stopped waiting. It then stays
    /// uncollected, so that a repeat of the call still finds it.
    async fn collect(&self, ask: &AskView) {
        if !self.abandoned.is_cancelled() {
            collect(self.bridge, ask).await;
        }
    }

    async fn report_context(&self, context: &Context, wait: Duration) -> Reply<Value> {
        let (mut settled, mut open) = self.current(context).await?;
        let is_new = |ask: &AskView| ask.collected_at.is_none();
        if !wait.is_zero() && !settled.iter().any(is_new) && open.iter().any(is_awaited) {
            let awaited = open.iter().filter(|ask| is_awaited(ask));
            let waits = awaited.map(|ask| Box::pin(self.wait(ask, wait)));
            let first = select_all(waits).await.0?;
            if first.status != Status::Pending {
                (settled, open) = self.current(context).await?;
            }
        }
        let held_back = settled
            .iter()
            .filter(|ask| is_new(ask))
            .count()
            .saturating_sub(MAX_OUTCOMES);
        // New outcomes come first, oldest first. The collected ones follow, most recently collected
        // first.
        settled.sort_by_key(|ask| ask.collected_at.clone().map(std::cmp::Reverse));
        settled.truncate(MAX_OUTCOMES);
        join_all(settled.iter().map(|ask| self.collect(ask))).await;
        Ok(report::many(&settled, &open, held_back))
    }

    /// A context's outcomes that are still to be shown, and its open asks.
    async fn current(&self, context: &Context) -> Reply<(Vec<AskView>, Vec<AskView>)> {
        let now = Timestamp::from(SystemTime::now());
        let mut current = Vec::new();
        for listed in context.listed() {
            let mut cursor = None;
            loop {
                let page = self.bridge.list(listed.name, cursor.as_deref()).await?;
                current.extend(page.asks.into_iter().filter(|ask| {
                    (ask.deferred || !listed.only_deferred)
                        && is_current(ask.collected_at.as_deref(), now)
                }));
                cursor = page.next_cursor;
                if cursor.is_none() {
                    break;
                }
            }
        }
        Ok(current
            .into_iter()
            .partition(|ask| ask.status != Status::Pending))
    }
}

/// Marks a settled ask's outcome as collected. A failure is ignored, since the outcome is then only
/// shown once more.
pub async fn collect(bridge: &impl Bridge, ask: &AskView) {
    if ask.status != Status::Pending && ask.collected_at.is_none() {
        drop(timeout(COLLECT_LIMIT, bridge.collect(&ask.id)).await);
    }
}

fn is_awaited(ask: &AskView) -> bool {
    ask.status == Status::Pending && !ask.unattended
}

fn is_current(collected_at: Option<&str>, now: Timestamp) -> bool {
    collected_at
        .and_then(Timestamp::parse_rfc3339)
        .is_none_or(|at| now.since(at) <= SHOW_AGAIN_FOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collected_outcome_is_shown_for_ten_minutes() {
        let now = Timestamp::parse_rfc3339("2026-01-01T12:10:00Z").unwrap();
        assert!(is_current(None, now));
        assert!(is_current(Some("2026-01-01T12:00:00Z"), now));
        assert!(!is_current(Some("2026-01-01T11:59:59Z"), now));
    }
}
