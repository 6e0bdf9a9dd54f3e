//! How the bridge is doing: the health of its store and connections, and its metrics.

use std::collections::BTreeMap;
use std::sync::Arc;

use askbridge_core::Status;
use askbridge_store::{Query, StoreError};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use crate::cluster::Sending;
use crate::connections::{Connections, Health};
use crate::ledger::Ledger;
use crate::support::Metrics;

pub struct Monitor {
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    metrics: Arc<Metrics>,
}

/// What callers hold open on this node, as the server counts it.
pub struct Load {
    pub waiters: usize,
    pub streams: usize,
}

impl Monitor {
    pub(crate) fn new(
        ledger: Arc<Ledger>,
        connections: Arc<Connections>,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            ledger,
            connections,
            metrics,
        }
    }

    /// The health of each connection, by its name.
    pub fn health(&self) -> BTreeMap<String, Health> {
        self.connections.health()
    }

    /// Whether each connection can send. It may call the platforms.
    pub async fn sending(&self) -> BTreeMap<String, Sending> {
        self.connections.sending().await
    }

    pub async fn probe_store(&self) -> Result<(), StoreError> {
        self.ledger.store().probe().await
    }

    /// Counts a request that a limit refused. `limit` is a key of `[limits]`, or `bodies`.
    pub fn count_refusal(&self, limit: &'static str) {
        self.metrics.refused(limit);
    }

    /// Every metric, as OpenMetrics text. While the store is down, its figures are left out.
    pub async fn report(&self, load: Load) -> String {
        let open = self.open_asks().await;
        let is_up = open.is_ok() && self.probe_store().await.is_ok();
        let mut registry = Registry::with_prefix("askbridge");
        let mut gauge = |name: &str, help: &str, value: f64| {
            registry.register(name, help, ConstGauge::new(value))
        };
        gauge(
            "store_up",
            "Whether the store answers and has room for a new ask",
            f64::from(u8::from(is_up)),
        );
        if let Ok((count, oldest)) = open {
            gauge(
                "open_asks",
                "Asks that are open, on all nodes",
                count as f64,
            );
            gauge(
                "oldest_open_ask_age_seconds",
                "How long the oldest has been open",
                oldest,
            );
        }
        gauge(
            "waiters",
            "Callers that wait on this node",
            load.waiters as f64,
        );
        gauge(
            "streams",
            "Event streams and sockets on this node",
            load.streams as f64,
        );
        let health = self.health();
        let receiving = Family::<[(&str, String); 1], Gauge>::default();
        for (name, health) in &health {
            let label = [("connection", name.clone())];
            receiving
                .get_or_create(&label)
                .set(i64::from(health.receiving));
        }
        registry.register(
            "connection_receiving",
            "Whether a connection can receive",
            receiving,
        );
        self.metrics.register(&mut registry, health.keys());
        let mut text = String::new();
        // Writing to memory cannot fail.
        encode(&mut text, &registry).ok();
        text
    }

    /// How many asks are open, and the oldest one's age in seconds.
    async fn open_asks(&self) -> Result<(u64, f64), StoreError> {
        let query = Query {
            status: Some(Status::Pending),
            oldest_first: true,
            limit: 1,
            ..Query::default()
        };
        let store = self.ledger.store();
        let oldest = store.list(&query).await?.pop();
        let age = oldest.map(|stored| self.ledger.now().since(stored.value.created_at));
        Ok((
            store.open_count().await?,
            age.unwrap_or_default().as_secs_f64(),
        ))
    }
}
