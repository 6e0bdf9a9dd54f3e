//! MCP tasks. A task is one wait for an ask. Its id says all that there is to know about it, so it
//! lasts as long as the ask and survives restarts.

use askbridge_api::AskView;
use askbridge_core::Status;
use rmcp::model::{Task, TaskStatus};

use crate::seen::Seen;

/// Short enough that a person's comment reaches the model within a second.
const POLL_MILLIS: u64 = 800;

/// Returns the ask that a task waits for, and how many comments it had when the wait began.
pub fn parse_id(id: &str) -> (&str, Seen) {
    let counted = id
        .split_once('.')
        .and_then(|(ask, count)| Some((ask, count.parse().ok()?)));
    let (ask, count) = counted.unwrap_or((id, 0));
    (ask, Seen(Some(count)))
}

/// Starts a task for an ask that has no unread comment. A task that has ended never works again, so
/// each wait after a comment has an id of its own.
pub fn start(ask: &AskView) -> Task {
    match ask.comments.len() {
        0 => describe(&ask.id, ask),
        count => describe(&format!("{}.{count}", ask.id), ask),
    }
}

pub fn describe(id: &str, ask: &AskView) -> Task {
    let commented = ask.comments.last().map(|comment| &comment.at);
    let updated = ask.resolved_at.as_ref().or(commented);
    let updated = updated.unwrap_or(&ask.created_at);
    let task = Task::new(id, TaskStatus::Working, &ask.created_at, updated);
    if has_ended(id, ask) {
        return task;
    }
    task.with_poll_interval_ms(POLL_MILLIS)
        .with_status_message(format!("Waiting for an answer to #{}.", ask.code))
}

pub fn has_ended(id: &str, ask: &AskView) -> bool {
    ask.status != Status::Pending || parse_id(id).1.has_unread(ask)
}
