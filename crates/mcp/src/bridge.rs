//! How the tools reach the bridge.

use std::time::Duration;

use askbridge_api::{AskList, AskView, NotificationView, Problem};
use serde_json::Value;

/// The bridge, as one agent sees it.
pub trait Bridge: Send + Sync + 'static {
    /// Makes an ask by the rules of `tool`, or joins the same one made earlier.
    fn ask(&self, tool: &str, request: &Value) -> impl Future<Output = Reply<AskView>> + Send;

    fn get(&self, id: &str) -> impl Future<Output = Reply<AskView>> + Send;

    /// Returns the ask as soon as it settles or has more comments than `ask`. After `max_wait`,
    /// returns it as it was last seen.
    fn wait(
        &self,
        ask: &AskView,
        max_wait: Duration,
    ) -> impl Future<Output = Reply<AskView>> + Send;

    /// A page of a context's asks, oldest first.
    fn list(
        &self,
        context: &str,
        cursor: Option<&str>,
    ) -> impl Future<Output = Reply<AskList>> + Send;

    /// Cancels an ask. One that has settled already is returned as it is.
    fn cancel(&self, id: &str) -> impl Future<Output = Reply<AskView>> + Send;

    fn collect(&self, id: &str) -> impl Future<Output = Reply<AskView>> + Send;

    /// Adds a comment, unless one with this idempotency key was added before.
    fn comment(
        &self,
        id: &str,
        comment: &Value,
        key: &str,
    ) -> impl Future<Output = Reply<AskView>> + Send;

    /// The content of a file that came with one of an ask's answers or comments.
    fn file(&self, id: &str, sha256: &str) -> impl Future<Output = Reply<Vec<u8>>> + Send;

    fn notify(&self, notification: &Value) -> impl Future<Output = Reply<NotificationView>> + Send;
}

pub type Reply<T> = Result<T, ToolError>;

#[derive(Clone, Debug)]
pub enum ToolError {
    /// The call itself is wrong.
    Mistake(String),
    /// The call is right, and the bridge cannot serve it now.
    Failure(String),
}

impl From<Problem> for ToolError {
    fn from(problem: Problem) -> Self {
        match problem.code.as_str() {
            "invalid_input" | "too_large" => Self::Mistake(problem.to_string()),
            "not_found" | "binding_not_granted" | "too_many_comments" | "comments_closed" => {
                Self::Mistake(problem.detail)
            }
            _ => Self::Failure(problem.detail),
        }
    }
}
