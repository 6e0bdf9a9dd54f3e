//! Calls for comments, people's files, hand-overs, delays and notifications.

use askbridge_api::{AskView, NotificationView};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::failure::download;
use super::{Client, Failure, TRANSFER_WITHIN, key_or_random, with_retries};

impl Client {
    /// Adds a comment, which is `{text, attachments?}`. The key is as for [`Self::create`].
    pub async fn comment(
        &self,
        id: &str,
        comment: &Value,
        key: Option<&str>,
    ) -> Result<AskView, Failure> {
        let key = key_or_random(key);
        let build = |builder: RequestBuilder| builder.header("Idempotency-Key", &key).json(comment);
        self.send_with_retries(Method::POST, &[id, "comments"], build)
            .await
    }

    /// The key is as for [`Self::create`].
    pub async fn notify(
        &self,
        notification: &Value,
        key: Option<&str>,
    ) -> Result<NotificationView, Failure> {
        let key = key_or_random(key);
        self.retrying(|| {
            let request = self.route(Method::POST, &["v1", "notifications"])?;
            Ok(request.header("Idempotency-Key", &key).json(notification))
        })
        .await
    }

    /// The content of a file that came with one of an ask's answers or comments.
    pub async fn file(&self, id: &str, sha256: &str) -> Result<Vec<u8>, Failure> {
        with_retries(|| async {
            let request = self.request(Method::GET, &[id, "files", sha256])?;
            download(request.timeout(TRANSFER_WITHIN)).await
        })
        .await
    }

    pub async fn assign(&self, id: &str, to: &[String]) -> Result<AskView, Failure> {
        self.act(id, "assign", &json!({"to": to})).await
    }

    /// Has a delayed ask's cards posted now. An ask that had settled already is returned as it is.
    pub async fn end_delay(&self, id: &str) -> Result<AskView, Failure> {
        let delivered = self.act(id, "deliver", &Value::Null).await;
        delivered.or_else(Failure::or_settled)
    }
}
