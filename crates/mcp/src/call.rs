//! What each tool does.

use std::time::{Duration, SystemTime};

use askbridge_api::AskView;
use askbridge_api::receipt::sha256;
use askbridge_core::{Status, Timestamp};
use futures::future::{join_all, select_all};
use rmcp::model::CallToolResult;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::arguments::{Arguments, mistake};
use crate::bridge::{Bridge, Reply};
use crate::context::Context;
use crate::report::Report;
use crate::seen::Seen;
use crate::tools::Tool;

/// A collected outcome is shown again for this long, in case its result was lost on the way.
const SHOW_AGAIN_FOR: Duration = Duration::from_secs(600);
/// The most outcomes in one result, which keeps it within what clients pass on to a model.
const MAX_OUTCOMES: usize = 20;
/// How long marking an outcome as collected may delay its return to the client.
const COLLECT_LIMIT: Duration = Duration::from_secs(4);
/// The wait of a call that gives no `comments_seen`, for an ask with a comment that has no reply. It
/// keeps a program that knows nothing of comments, and so never replies, from calling without pause.
const REPEAT_PAUSE: Duration = Duration::from_millis(500);

pub struct Call<'a, B> {
    pub bridge: &'a B,
    pub context: Context,
    pub source: Option<String>,
    pub began: Instant,
    /// How long after `began` the client is still sure to be listening.
    pub max_wait: Duration,
    pub takes_tasks: bool,
    pub hides_pictures: bool,
    /// A token that is cancelled when the client stops waiting.
    pub abandoned: CancellationToken,
}

pub enum Done {
    Result(CallToolResult),
    /// The client will poll for this open ask.
    Task(Box<AskView>),
}

impl<B: Bridge> Call<'_, B> {
    pub async fn run(&self, tool: Tool, mut arguments: Arguments) -> Reply<Done> {
        let wait = arguments.wait()?;
        let seen = arguments.seen()?;
        let context = arguments
            .context()?
            .map_or_else(|| self.context.clone(), Context::Own);
        let source = self.source.clone();
        match tool {
            Tool::AskUser | Tool::AskOwner => {
                let request = arguments.into_request(context.of_new_ask(tool), source);
                let ask = self.bridge.ask(tool.name(), &request).await?;
                let wait = wait.filter(|_| tool == Tool::AskUser);
                self.wait_on(tool, ask, Seen::default(), wait).await
            }
            Tool::Reply => {
                let Some(id) = arguments.id()? else {
                    return mistake("/id: is missing; say which ask the reply is about");
                };
                let comment = Value::Object(arguments.0);
                let key = reply_key(&id, &comment, seen);
                let ask = self.bridge.comment(&id, &comment, &key).await?;
                let seen = seen.checked(&ask).before_reply(&ask);
                self.wait_on(tool, ask, seen, wait).await
            }
            Tool::GetAnswers => match (arguments.id()?, wait.unwrap_or_default()) {
                (Some(id), wait) => {
                    let ask = self.bridge.get(&id).await?;
                    let seen = seen.checked(&ask);
                    let ask = self.wait(ask, seen, wait).await?;
                    Ok(self.deliver(self.report(&ask, seen, true), &[ask]).await)
                }
                (None, wait) => self.report_context(&context, wait).await,
            },
            Tool::CancelAsk => {
                let Some(id) = arguments.id()? else {
                    return mistake("/id: is missing; say which ask to withdraw");
                };
                let ask = self.bridge.cancel(&id).await?;
                let report = self.report(&ask, seen.checked(&ask), false);
                Ok(self.deliver(report, &[ask]).await)
            }
            Tool::Notify => {
                let body = arguments.into_request(context.of_new_ask(tool), source);
                let notification = self.bridge.notify(&body).await?;
                Ok(self.deliver(Report::notification(&notification), &[]).await)
            }
        }
    }

    /// What follows asking or replying: a task, a wait, or for an ask that can wait, neither.
    async fn wait_on(
        &self,
        tool: Tool,
        ask: AskView,
        seen: Seen,
        wait: Option<Duration>,
    ) -> Reply<Done> {
        let usual = if ask.deferred {
            Duration::ZERO
        } else {
            self.max_wait
        };
        let wait = wait.unwrap_or(usual);
        if self.takes_tasks && !wait.is_zero() && is_awaited(&ask) && !seen.has_unread(&ask) {
            return Ok(Done::Task(Box::new(ask)));
        }
        let ask = self.wait(ask, seen, wait).await?;
        let mut report = self.report(&ask, seen, !wait.is_zero());
        // With no count, a reply may have been taken for a repeat of an earlier one.
        if tool == Tool::Reply && (seen.0.is_some() || !seen.has_unread(&ask)) {
            report = report.prefixed("Your reply was sent.");
        }
        Ok(self.deliver(report, &[ask]).await)
    }

    /// Waits until the ask settles or has an unread comment.
    async fn wait(&self, mut ask: AskView, seen: Seen, mut wait: Duration) -> Reply<AskView> {
        if seen.has_unread(&ask) {
            if seen.0.is_some() {
                return Ok(ask);
            }
            wait = wait.min(REPEAT_PAUSE);
        }
        loop {
            let left = wait.min(self.max_wait).saturating_sub(self.began.elapsed());
            if !is_awaited(&ask) || left.is_zero() {
                return Ok(ask);
            }
            let waiting = self.bridge.wait(&ask, left);
            let Some(latest) = self.abandoned.run_until_cancelled(waiting).await else {
                return Ok(ask);
            };
            let latest = latest?;
            // A comment of the agent's own, made by another call, does not end the wait.
            if latest.comments.len() == ask.comments.len() || seen.has_unread(&latest) {
                return Ok(latest);
            }
            ask = latest;
        }
    }

    fn report(&self, ask: &AskView, seen: Seen, is_blocked: bool) -> Report {
        let max_wait = (is_blocked && is_awaited(ask)).then_some(self.max_wait);
        Report::one(ask, seen, max_wait)
    }

    /// Finishes a report, and marks the outcomes of the asks in it as collected.
    async fn deliver(&self, report: Report, asks: &[AskView]) -> Done {
        let result = report.finish(self.bridge, self.hides_pictures).await;
        join_all(asks.iter().map(|ask| self.collect(ask))).await;
        Done::Result(result)
    }

    /// Marks an outcome as collected, unless the client has stopped waiting. It then stays
    /// uncollected, so that a repeat of the call still finds it.
    async fn collect(&self, ask: &AskView) {
        if !self.abandoned.is_cancelled() {
            collect(self.bridge, ask).await;
        }
    }

    async fn report_context(&self, context: &Context, wait: Duration) -> Reply<Done> {
        let (mut settled, mut open) = self.current(context).await?;
        let is_new = |ask: &AskView| ask.collected_at.is_none();
        if !wait.is_zero() && !settled.iter().any(is_new) && open.iter().any(is_awaited) {
            let awaited = open.iter().filter(|ask| is_awaited(ask));
            let seen = Seen::default();
            let waits = awaited.map(|ask| Box::pin(self.wait(ask.clone(), seen, wait)));
            let first = select_all(waits).await.0?;
            if first.status != Status::Pending || seen.has_unread(&first) {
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
        let report = Report::many(&settled, &open, held_back);
        Ok(self.deliver(report, &settled).await)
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
                    // A person may write under a card after its answer was collected.
                    let last = Seen::default().unread(ask).pop();
                    let is_commented =
                        last.is_some_and(|comment| is_current(Some(&comment.at), now));
                    (ask.deferred || !listed.only_deferred)
                        && (is_commented || is_current(ask.collected_at.as_deref(), now))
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

/// The idempotency key of a reply. A client that timed out repeats its call word for word, while the
/// same words later in the conversation come with another count.
fn reply_key(id: &str, comment: &Value, seen: Seen) -> String {
    let mut call = json!([id, comment, seen.0]);
    call.sort_all_objects();
    format!("reply-{}", sha256(call.to_string()))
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
