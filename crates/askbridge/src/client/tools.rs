//! The bridge as the stdio MCP server reaches it.

use std::path::PathBuf;
use std::time::Duration;

use askbridge_api::{AskList, AskView, NotificationView};
use askbridge_core::Status;
use askbridge_mcp::{Bridge, ToolError};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::{Client, Failure, LONG_POLL_SECONDS, RETRY_EVERY, Role};

/// Finds the bridge anew for each request, so that a mended configuration or a stopped bridge
/// does not need the agent to be restarted.
#[derive(Clone)]
pub struct McpBridge {
    pub config: Option<PathBuf>,
}

impl McpBridge {
    pub async fn client(&self, role: Role) -> Result<Client, ToolError> {
        let client = Client::new(self.config.as_deref(), role).await;
        client.map_err(|error| ToolError::Failure(format!("{error:#}")))
    }
}

impl Bridge for McpBridge {
    /// A request that is sent again joins its own ask, so it needs no idempotency key.
    async fn ask(&self, tool: &str, request: &Value) -> Result<AskView, ToolError> {
        let build = |builder: RequestBuilder| builder.query(&[("tool", tool)]).json(request);
        let client = self.client(Role::Asker).await?;
        Ok(client.send_with_retries(Method::POST, &[], build).await?)
    }

    async fn get(&self, id: &str) -> Result<AskView, ToolError> {
        Ok(self.client(Role::Asker).await?.get(id).await?)
    }

    /// A wait starts no bridge, since one that went away may have been stopped on purpose.
    async fn wait(&self, ask: &AskView, time_limit: Duration) -> Result<AskView, ToolError> {
        let client = self.client(Role::Agent).await?;
        let mut latest = ask.clone();
        let polling = async {
            // The first poll is short, to learn what became of the card.
            let mut seconds = 2;
            let comments = ask.comments.len();
            while latest.status == Status::Pending && latest.comments.len() == comments {
                match client.poll(&ask.id, seconds, comments).await {
                    Ok(polled) => (latest, seconds) = (polled, LONG_POLL_SECONDS),
                    Err(failure) if failure.is_transient() => tokio::time::sleep(RETRY_EVERY).await,
                    Err(failure) => return Err(failure),
                }
            }
            Ok(())
        };
        let polled = tokio::time::timeout(time_limit, polling).await;
        polled.unwrap_or(Ok(()))?;
        Ok(latest)
    }

    async fn list(&self, context: &str, cursor: Option<&str>) -> Result<AskList, ToolError> {
        let filter = [
            ("context", context),
            ("cursor", cursor.unwrap_or_default()),
            ("order", "oldest"),
            ("limit", "500"),
        ];
        Ok(self.client(Role::Asker).await?.list(&filter).await?)
    }

    async fn cancel(&self, id: &str) -> Result<AskView, ToolError> {
        let client = self.client(Role::Asker).await?;
        Ok(client.cancel(id).await?)
    }

    async fn collect(&self, id: &str) -> Result<AskView, ToolError> {
        let client = self.client(Role::Agent).await?;
        Ok(client.collect(id).await?)
    }

    async fn comment(&self, id: &str, comment: &Value, key: &str) -> Result<AskView, ToolError> {
        let client = self.client(Role::Asker).await?;
        Ok(client.comment(id, comment, Some(key)).await?)
    }

    async fn file(&self, id: &str, sha256: &str) -> Result<Vec<u8>, ToolError> {
        Ok(self.client(Role::Asker).await?.file(id, sha256).await?)
    }

    async fn notify(&self, notification: &Value) -> Result<NotificationView, ToolError> {
        let client = self.client(Role::Asker).await?;
        Ok(client.notify(notification, None).await?)
    }
}

impl From<Failure> for ToolError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Problem(problem) => (*problem).into(),
            other => Self::Failure(other.to_string()),
        }
    }
}
