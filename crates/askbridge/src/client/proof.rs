//! Calls for attachments, keys and the audit export.

use askbridge_api::UploadView;
use askbridge_api::receipt::Jwks;
use reqwest::{Method, Response};

use super::{Client, Failure, TRANSFER_WITHIN, accepted, send};

impl Client {
    pub async fn upload(&self, name: &str, content: &[u8]) -> Result<UploadView, Failure> {
        self.retrying(|| {
            let request = self.route(Method::POST, &["v1", "attachments"])?;
            Ok(request
                .query(&[("name", name)])
                .body(content.to_vec())
                .timeout(TRANSFER_WITHIN))
        })
        .await
    }

    pub async fn keys(&self, rotate: bool) -> Result<Jwks, Failure> {
        send(if rotate {
            self.route(Method::POST, &["v1", "keys", "rotate"])?
        } else {
            self.route(Method::GET, &[".well-known", "jwks.json"])?
        })
        .await
    }

    pub async fn audit(&self, filter: &[(&str, Option<String>)]) -> Result<Response, Failure> {
        let request = self.route(Method::GET, &["v1", "audit"])?;
        accepted(request.query(filter).timeout(TRANSFER_WITHIN)).await
    }
}
