//! What the engine measures, in the OpenMetrics text format. Labels hold only configured names.

use askbridge_core::{AskId, Entry, Happening, Status};
use askbridge_store::{Batch, Query, Record, StoreError};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::Engine;

type Label = [(&'static str, String); 1];

/// Of this process, since it started.
pub struct Metrics {
    settled: Family<Label, Counter>,
    time_to_answer: Histogram,
    delivery_lag: Family<Label, Histogram>,
    delivery_failures: Family<Label, Counter>,
    failed_calls: Family<Label, Counter>,
    refusals: Family<Label, Counter>,
}

/// Read from a batch before its commit, and counted after.
pub enum Observation {
    Settled(Status, f64),
    Delivered(String, f64),
    Failed(String),
}

impl Default for Metrics {
    fn default() -> Self {
        let lag: fn() -> Histogram = || Histogram::new(exponential_buckets(0.025, 4.0, 8));
        Self {
            settled: Family::default(),
            time_to_answer: Histogram::new([
                5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14_400.0, 86_400.0,
            ]),
            delivery_lag: Family::new_with_constructor(lag),
            delivery_failures: Family::default(),
            failed_calls: Family::default(),
            refusals: Family::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn observations(batch: &Batch) -> Vec<Observation> {
        let observe = |(id, entry): &(AskId, Entry)| {
            let ask = batch.records.iter().find_map(|(record, _)| match record {
                Record::Ask(ask) if ask.id == *id => Some(ask),
                _ => None,
            })?;
            let delivery = entry.delivery.and_then(|index| ask.deliveries.get(index));
            let connection = || delivery.map(|delivery| delivery.destination.connection.clone());
            let seconds_since = |start| entry.at.since(start).as_secs_f64();
            Some(match entry.what {
                Happening::Settled(status) => {
                    Observation::Settled(status, seconds_since(ask.created_at))
                }
                Happening::Delivered => {
                    let due = ask.chase.escalated_at.unwrap_or(ask.created_at);
                    Observation::Delivered(connection()?, seconds_since(due))
                }
                Happening::DeliveryFailed { .. } => Observation::Failed(connection()?),
                _ => return None,
            })
        };
        batch.history.iter().filter_map(observe).collect()
    }

    pub(crate) fn count(&self, observation: Observation) {
        match observation {
            Observation::Settled(status, seconds) => {
                add_one(&self.settled, "status", status.name());
                if status == Status::Answered {
                    self.time_to_answer.observe(seconds);
                }
            }
            Observation::Delivered(name, seconds) => {
                self.delivery_lag
                    .get_or_create(&[("connection", name)])
                    .observe(seconds);
            }
            Observation::Failed(name) => add_one(&self.delivery_failures, "connection", &name),
        }
    }

    pub(crate) fn call_failed(&self, connection: &str) {
        add_one(&self.failed_calls, "connection", connection);
    }

    /// `limit` is a key of `[limits]`, or `bodies`.
    pub fn refused(&self, limit: &'static str) {
        add_one(&self.refusals, "limit", limit);
    }
}

impl Engine {
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// With the store down, the figures that it holds are left out.
    pub async fn report_metrics(&self) -> String {
        let backlog = self.backlog().await;
        let (metrics, mut registry) = (&self.metrics, Registry::with_prefix("askbridge"));
        let mut gauge = |name: &str, help: &str, value: f64| {
            registry.register(name, help, ConstGauge::new(value))
        };
        gauge(
            "store_up",
            "Whether the store answers",
            f64::from(u8::from(backlog.is_ok())),
        );
        if let Ok((open, oldest)) = backlog {
            gauge("open_asks", "Asks that are open, on all nodes", open as f64);
            gauge(
                "oldest_open_ask_age_seconds",
                "How long the oldest has been open",
                oldest,
            );
        }
        gauge(
            "waiters",
            "Callers that wait on this node",
            self.seats.waiters.taken() as f64,
        );
        gauge(
            "streams",
            "Event streams and sockets on this node",
            self.seats.streams.taken() as f64,
        );
        let receiving = Family::<Label, Gauge>::default();
        for (name, health) in self.health() {
            let label = [("connection", name)];
            receiving
                .get_or_create(&label)
                .set(i64::from(health.receiving));
            // A series that appears with its first failure shows no increase.
            drop(metrics.delivery_failures.get_or_create(&label));
            drop(metrics.failed_calls.get_or_create(&label));
        }
        for status in Status::ALL
            .into_iter()
            .filter(|status| *status != Status::Pending)
        {
            drop(
                metrics
                    .settled
                    .get_or_create(&[("status", status.name().to_owned())]),
            );
        }
        registry.register(
            "connection_receiving",
            "Whether a connection can receive",
            receiving,
        );
        registry.register("asks_settled", "Asks that settled", metrics.settled.clone());
        registry.register(
            "time_to_answer_seconds",
            "From an ask to its answer",
            metrics.time_to_answer.clone(),
        );
        registry.register(
            "delivery_lag_seconds",
            "From an ask, or its escalation, to its card",
            metrics.delivery_lag.clone(),
        );
        registry.register(
            "delivery_failures",
            "Deliveries that failed for good",
            metrics.delivery_failures.clone(),
        );
        registry.register(
            "failed_calls",
            "Calls to a platform that failed, and will be made again",
            metrics.failed_calls.clone(),
        );
        registry.register(
            "refusals",
            "Requests that a limit refused",
            metrics.refusals.clone(),
        );
        let mut text = String::new();
        // Writing to memory cannot fail.
        encode(&mut text, &registry).ok();
        text
    }

    /// How many asks are open, and the oldest one's age in seconds.
    async fn backlog(&self) -> Result<(u64, f64), StoreError> {
        let query = Query {
            status: Some(Status::Pending),
            oldest_first: true,
            limit: 1,
            ..Query::default()
        };
        let oldest = self.store.list(&query).await?.pop();
        let age = oldest.map(|stored| self.now().since(stored.value.created_at));
        Ok((
            self.store.open_count().await?,
            age.unwrap_or_default().as_secs_f64(),
        ))
    }
}

fn add_one(counters: &Family<Label, Counter>, label: &'static str, value: &str) {
    counters.get_or_create(&[(label, value.to_owned())]).inc();
}
