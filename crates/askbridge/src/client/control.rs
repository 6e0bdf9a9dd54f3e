//! Calls to the local bridge's control routes.

use std::time::Duration;

use anyhow::Context;
use futures::{Stream, StreamExt};
use reqwest::Method;

use super::{Client, Failure, send};
use crate::control::{
    AskCount, ConnectionView, NewPairing, Pairing, PairingRequest, Reloaded, StatusReport,
};

const PURGE_WITHIN: Duration = Duration::from_secs(3600);
const EXPORT_WITHIN: Duration = Duration::from_secs(7 * 24 * 3600);

impl Client {
    pub async fn reload(&self) -> Result<Reloaded, Failure> {
        send(self.route(Method::POST, &["v1", "control", "reload"])?).await
    }

    pub async fn connections(&self) -> Result<Vec<ConnectionView>, Failure> {
        send(self.route(Method::GET, &["v1", "control", "connections"])?).await
    }

    pub async fn status(&self) -> Result<StatusReport, Failure> {
        send(self.route(Method::GET, &["v1", "control", "status"])?).await
    }

    pub async fn begin_pairing(&self, lifetime: Duration) -> Result<NewPairing, Failure> {
        let seconds = lifetime.as_secs();
        let request = self.route(Method::POST, &["v1", "control", "pairings"])?;
        send(request.json(&PairingRequest { seconds })).await
    }

    pub async fn pairing(&self, id: &str) -> Result<Pairing, Failure> {
        send(self.route(Method::GET, &["v1", "control", "pairings", id])?).await
    }

    pub async fn export(
        &self,
    ) -> anyhow::Result<impl Stream<Item = anyhow::Result<Vec<u8>>> + use<>> {
        let request = self.route(Method::GET, &["v1", "control", "export"])?;
        let response = request.timeout(EXPORT_WITHIN).send().await?;
        if !response.status().is_success() {
            let problem = response.json().await.context("the bridge refused")?;
            return Err(Failure::Problem(problem).into());
        }
        let chunks = response.bytes_stream();
        Ok(chunks.map(|chunk| {
            chunk
                .ok()
                .map(Vec::from)
                .context("the bridge broke off; its log says why")
        }))
    }

    pub async fn cancel_asks(&self, agent: &str) -> Result<AskCount, Failure> {
        let request = self.route(Method::POST, &["v1", "control", "agents", agent, "cancel"])?;
        send(request.timeout(PURGE_WITHIN)).await
    }

    pub async fn purge(&self, agent: &str) -> Result<AskCount, Failure> {
        let request = self.route(Method::POST, &["v1", "control", "agents", agent, "purge"])?;
        send(request.timeout(PURGE_WITHIN)).await
    }
}
