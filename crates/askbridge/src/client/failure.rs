//! Sends one request, and classifies its failure.

use askbridge_api::{AskView, Problem};
use askbridge_core::Status;
use askbridge_net::NoConnection;
use reqwest::{RequestBuilder, Response};
use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{reason}")]
    Unreachable {
        reason: String,
        may_have_arrived: bool,
    },
    #[error(transparent)]
    Problem(Box<Problem>),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            Self::Problem(problem) => {
                ["unavailable", "busy", "rate_limited"].contains(&problem.code.as_str())
            }
            Self::Other(_) => false,
        }
    }

    /// Returns the ask if the request failed only because the ask had already settled.
    pub fn or_settled(self) -> Result<AskView, Self> {
        match self {
            Self::Problem(problem) => match &problem.ask {
                Some(ask) if ask.status != Status::Pending => Ok(AskView::clone(ask)),
                _ => Err(Self::Problem(problem)),
            },
            other => Err(other),
        }
    }
}

pub async fn send<T: DeserializeOwned>(builder: RequestBuilder) -> Result<T, Failure> {
    read(accepted(builder).await?).await
}

pub async fn download(builder: RequestBuilder) -> Result<Vec<u8>, Failure> {
    let content = accepted(builder).await?.bytes().await;
    Ok(content.map_err(unreachable)?.into())
}

/// Sends the request, and turns an error status into a failure.
pub async fn accepted(builder: RequestBuilder) -> Result<Response, Failure> {
    let response = builder.send().await.map_err(unreachable)?;
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(Failure::Problem(read(response).await?))
    }
}

async fn read<T: DeserializeOwned>(response: Response) -> Result<T, Failure> {
    let status = response.status();
    let body = response.bytes().await.map_err(unreachable)?;
    serde_json::from_slice(&body).map_err(|_| {
        let reason = format!("the reply ({status}) is not the bridge's; check ASKBRIDGE_URL");
        // A proxy in front of a restarting bridge answers like this.
        if status.is_server_error() {
            Failure::Unreachable {
                reason,
                may_have_arrived: true,
            }
        } else {
            Failure::Other(reason)
        }
    })
}

fn unreachable(error: reqwest::Error) -> Failure {
    let origin = error
        .url()
        .map(|url| format!(" at {}", url.origin().ascii_serialization()));
    let may_have_arrived = !error.is_connect();
    if error.is_builder() {
        return Failure::Other(format!("cannot make the request: {}", error.without_url()));
    }
    let cause = NoConnection::of(&error);
    if cause != NoConnection::Other {
        return Failure::Other(format!(
            "cannot trust the bridge{}: {cause}",
            origin.unwrap_or_default()
        ));
    }
    let cause = anyhow::Error::from(error.without_url())
        .root_cause()
        .to_string();
    Failure::Unreachable {
        reason: format!(
            "cannot reach the bridge{}: {cause}",
            origin.unwrap_or_default()
        ),
        may_have_arrived,
    }
}
