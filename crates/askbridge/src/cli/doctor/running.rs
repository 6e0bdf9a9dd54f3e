//! What a running bridge says of its connections, on `/readyz`, which takes no token.

use std::collections::BTreeMap;
use std::time::Duration;

use askbridge_channel::descriptor::Descriptor;
use askbridge_channel::examine::{Finding, Subject};
use serde::Deserialize;
use tokio::time::Instant;

use crate::client;
use crate::config::ServerSettings;
use crate::local::{Local, url_of};

/// Two programs that listen for one bot take turns, so a single look could miss the conflict.
const WATCH_FOR: Duration = Duration::from_secs(5);
const POLL_EVERY: Duration = Duration::from_millis(50);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub struct RunningBridge {
    url: String,
    http: reqwest::Client,
    /// The names of its connections, or `None` if the bridge holds the data folder but does not
    /// answer.
    connections: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Readiness {
    connections: BTreeMap<String, Health>,
}

#[derive(Deserialize)]
struct Health {
    receiving: bool,
    error: Option<String>,
}

impl RunningBridge {
    /// Looks for the bridge on the data folder first. Otherwise it tries `ASKBRIDGE_URL`, or
    /// `listen` if that is unset, since the bridge's folder may belong to another user.
    pub async fn find(server: &ServerSettings) -> Option<Self> {
        let local = Local {
            config: None,
            server: server.clone(),
        };
        if let Some(presence) = local.running() {
            return Self::at(presence.url).await;
        }
        let named = client::named_url();
        let found = Self::at(named.unwrap_or_else(|| url_of(server.listen))).await;
        found.filter(|bridge| bridge.connections.is_some())
    }

    async fn at(url: String) -> Option<Self> {
        let url = format!("{}/readyz", url.trim_end_matches('/'));
        let http = askbridge_net::client(&url.parse().ok()?).timeout(REQUEST_TIMEOUT);
        let mut bridge = Self {
            url,
            http: http.build().ok()?,
            connections: None,
        };
        bridge.connections = bridge.health().await.map(|all| all.into_keys().collect());
        Some(bridge)
    }

    pub fn uses(&self, connection: &str) -> bool {
        self.connections
            .as_ref()
            .is_none_or(|all| all.iter().any(|name| name == connection))
    }

    pub async fn watch(&self, connection: &str, platform: &Descriptor) -> Finding {
        let conflict = platform.second_listener_error;
        let until = Instant::now() + WATCH_FOR;
        loop {
            let Some(health) = self
                .health()
                .await
                .and_then(|mut all| all.remove(connection))
            else {
                return Subject::Input.broken("the running bridge does not answer: restart it");
            };
            let (error, is_over) = (health.error.unwrap_or_default(), Instant::now() > until);
            if health.receiving && (is_over || conflict.is_none()) {
                return Subject::Input.ok("the running bridge is receiving");
            }
            if is_over || conflict.is_some_and(|conflict| error.contains(conflict)) {
                return Subject::Input
                    .broken(format!("the running bridge cannot receive: {error}"));
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    async fn health(&self) -> Option<BTreeMap<String, Health>> {
        let response = self.http.get(&self.url).send().await.ok()?;
        Some(response.json::<Readiness>().await.ok()?.connections)
    }
}
