//! Signing and sending Standard Webhooks, for agents' events and a relay's cards.

mod signature;

use std::time::{Duration, SystemTime};

use askbridge_core::Timestamp;
use askbridge_net::NoConnection;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use serde_json::{Value, json};
use url::Url;

pub use signature::Secret;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Sends signed webhooks to one endpoint. Each call makes one attempt, and the caller retries.
pub struct Sender {
    endpoint: Endpoint,
    client: reqwest::Client,
}

/// A receiver's URL and signing key. It has no `Debug`, since the URL may hold a token too.
pub struct Endpoint {
    pub url: Url,
    pub secret: Secret,
    /// Whether the receiver takes every kind of event.
    pub all_types: bool,
}

pub struct Message<'a> {
    /// The message's id. It is the same on every attempt, so that the receiver can drop a repeat.
    pub id: &'a str,
    pub kind: &'a str,
    pub at: Timestamp,
    pub data: Value,
}

/// Why a webhook was not delivered. It holds nothing of the URL or of the response's body, so it
/// may be logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("cannot set up TLS")]
    NoClient,
    #[error("cannot connect: {0}")]
    NoConnection(NoConnection),
    /// No response came, so the webhook may have arrived.
    #[error("no response")]
    NoResponse,
    /// The status was not 2xx. That includes a redirect, which is never followed.
    #[error("answered {status}")]
    Refused {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
}

impl Sender {
    pub fn new(endpoint: Endpoint) -> Result<Self, Failure> {
        let client = askbridge_net::client(&endpoint.url)
            .timeout(TIMEOUT)
            .build()
            .map_err(|_| Failure::NoClient)?;
        Ok(Self { endpoint, client })
    }

    pub fn takes_all_types(&self) -> bool {
        self.endpoint.all_types
    }

    pub async fn send(&self, message: Message<'_>) -> Result<(), Failure> {
        let Message { id, kind, at, data } = message;
        let body = json!({"type": kind, "timestamp": at.to_string(), "data": data}).to_string();
        let now = Timestamp::from(SystemTime::now());
        let signature = self.endpoint.secret.sign(id, now, &body);
        let request = self
            .client
            .post(self.endpoint.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now.seconds())
            .header("webhook-signature", signature)
            .body(body);
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(Failure::Refused {
                status: response.status(),
                retry_after: retry_after(response.headers(), SystemTime::now()),
            }),
            Err(error) => Err(transport_failure(error)),
        }
    }

    /// Sends a `HEAD` request, which delivers nothing, and returns its status.
    pub async fn probe(&self) -> Result<StatusCode, Failure> {
        let response = self.client.head(self.endpoint.url.clone()).send().await;
        Ok(response.map_err(transport_failure)?.status())
    }
}

fn transport_failure(error: reqwest::Error) -> Failure {
    if error.is_connect() {
        Failure::NoConnection(NoConnection::of(&error))
    } else {
        Failure::NoResponse
    }
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        let date = httpdate::parse_http_date(header).ok()?;
        Some(date.duration_since(now).unwrap_or_default())
    };
    header
        .trim()
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        for (header, seconds) in [
            ("7", Some(7)),
            ("Thu, 01 Jan 1970 00:01:30 GMT", Some(30)),
            ("Thu, 01 Jan 1970 00:00:30 GMT", Some(0)),
            ("soon", None),
        ] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, header.parse().unwrap())]);
            assert_eq!(retry_after(&headers, now), seconds.map(Duration::from_secs));
        }
    }
}
