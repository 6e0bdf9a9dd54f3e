//! The counters and histograms of this process. Their labels hold only configured names.

use askbridge_core::{AskId, Entry, EntryKind, Status};
use askbridge_store::{Batch, Record};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Label = [(&'static str, String); 1];

/// What this process has counted since it started.
pub struct Metrics {
    settled: Family<Label, Counter>,
    time_to_answer: Histogram,
    delivery_lag: Family<Label, Histogram>,
    delivery_failures: Family<Label, Counter>,
    failed_calls: Family<Label, Counter>,
    refusals: Family<Label, Counter>,
}

/// Something to count. It is read from a batch before the commit, and counted after it.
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
    pub fn observations(batch: &Batch) -> Vec<Observation> {
        let observe = |(id, entry): &(AskId, Entry)| {
            let ask = batch.records.iter().find_map(|(record, _)| match record {
                Record::Ask(ask) if ask.id == *id => Some(ask),
                _ => None,
            })?;
            let delivery = entry.delivery.and_then(|index| ask.deliveries.get(index));
            let connection = || delivery.map(|delivery| delivery.destination.connection.clone());
            let seconds_since = |start| entry.at.since(start).as_secs_f64();
            Some(match entry.what {
                EntryKind::Settled(status) => {
                    Observation::Settled(status, seconds_since(ask.created_at))
                }
                EntryKind::Delivered => {
                    let due = ask
                        .chase
                        .escalated_at
                        .or(ask.chase.began_at)
                        .unwrap_or(ask.created_at);
                    Observation::Delivered(connection()?, seconds_since(due))
                }
                EntryKind::DeliveryFailed { .. } => Observation::Failed(connection()?),
                _ => return None,
            })
        };
        batch.history.iter().filter_map(observe).collect()
    }

    pub fn count(&self, observation: Observation) {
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

    pub fn call_failed(&self, connection: &str) {
        add_one(&self.failed_calls, "connection", connection);
    }

    /// Adds these metrics to a report. Every connection and outcome starts at zero, because a
    /// series that appears with its first event shows no increase.
    pub fn register<'a>(
        &self,
        registry: &mut Registry,
        connections: impl Iterator<Item = &'a String>,
    ) {
        for name in connections {
            let label = [("connection", name.clone())];
            drop(self.delivery_failures.get_or_create(&label));
            drop(self.failed_calls.get_or_create(&label));
        }
        for status in Status::ALL.into_iter().filter(|s| *s != Status::Pending) {
            let label = [("status", status.name().to_owned())];
            drop(self.settled.get_or_create(&label));
        }
        registry.register("asks_settled", "Asks that settled", self.settled.clone());
        registry.register(
            "time_to_answer_seconds",
            "From an ask to its answer",
            self.time_to_answer.clone(),
        );
        registry.register(
            "delivery_lag_seconds",
            "From an ask, or its escalation, to its card",
            self.delivery_lag.clone(),
        );
        registry.register(
            "delivery_failures",
            "Deliveries that failed for good",
            self.delivery_failures.clone(),
        );
        registry.register(
            "failed_calls",
            "Calls to a platform that failed, and will be made again",
            self.failed_calls.clone(),
        );
        registry.register(
            "refusals",
            "Requests that a limit refused",
            self.refusals.clone(),
        );
    }

    pub fn refused(&self, limit: &'static str) {
        add_one(&self.refusals, "limit", limit);
    }
}

fn add_one(counters: &Family<Label, Counter>, label: &'static str, value: &str) {
    counters.get_or_create(&[(label, value.to_owned())]).inc();
}
