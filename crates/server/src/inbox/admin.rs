//! The admin view: connections, bindings, failed deliveries and figures.

use askbridge_api::Mistake;
use askbridge_core::{Ask, Binding, DeliveryState, Destination, Status, Timestamp};
use askbridge_engine::Sending;
use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::figures::{self, OpenPeriod};
use super::{Shared, Visitor, asks};
use crate::Failure;
use crate::extract::{Body, Parameters, PathParameter};

/// Nothing can be done about the failures of an ask that has ended, so only the latest are shown.
const CLOSED_FAILURES: usize = 20;
const MOST_DAYS: usize = 31;

/// What is broken now. It reads only the open asks, because the page asks for it often.
pub async fn overview(State(server): Shared, visitor: Visitor) -> Result<Json<Value>, Failure> {
    let (engine, mut failures) = (&server.engine, Vec::new());
    engine.asks.require_admin(&visitor.caller)?;
    let collect = |ask: &Ask| failures.extend(failures_of(ask));
    asks::for_each(&server, &visitor, Some(Status::Pending), collect).await?;
    let sending = engine.monitor.sending().await;
    let connections = engine.monitor.health().into_iter().map(|(name, health)| {
        let (sending, send_error) = match sending.get(&name) {
            Some(Sending::Works) => (Some(true), None),
            Some(Sending::Fails(error)) => (Some(false), Some(error)),
            Some(Sending::Unknown) | None => (None, None),
        };
        json!({
            "name": name,
            "receiving": health.receiving,
            "error": health.error,
            "sending": sending,
            "send_error": send_error,
        })
    });
    let directory = engine.directory();
    let bindings = directory.bindings.iter().map(|(name, binding)| {
        let agents = directory
            .agents
            .iter()
            .filter(|(_, agent)| agent.bindings.contains(name));
        describe(name, binding, agents.map(|(name, _)| name).collect())
    });
    Ok(Json(json!({
        "connections": connections.collect::<Vec<_>>(),
        "bindings": bindings.collect::<Vec<_>>(),
        "failures": failures,
    })))
}

/// The figures of each day between two of the `midnights`. It reads every ask, because however old
/// one is, it may have been open on those days.
pub async fn figures(
    State(server): Shared,
    visitor: Visitor,
    mut parameters: Parameters,
) -> Result<Json<Value>, Failure> {
    server.engine.asks.require_admin(&visitor.caller)?;
    let times = |list: &str| -> Option<Vec<Timestamp>> {
        let times: Option<Vec<_>> = list.split(',').map(Timestamp::parse_rfc3339).collect();
        times.filter(|times| times.len() <= MOST_DAYS + 1)
    };
    let expected = format!("the RFC 3339 times that bound up to {MOST_DAYS} days, with commas");
    let midnights = parameters
        .parsed("midnights", &expected, times)
        .unwrap_or_default();
    parameters.finish()?;
    let first = midnights.first().copied().unwrap_or(Timestamp::MAX);
    let (mut periods, mut failures) = (Vec::new(), Vec::new());
    asks::for_each(&server, &visitor, None, |ask| {
        periods.extend(Some(OpenPeriod::from(ask)).filter(|period| period.reaches(first)));
        if !ask.is_open() && failures.len() < CLOSED_FAILURES {
            failures.extend(failures_of(ask));
        }
    })
    .await?;
    failures.truncate(CLOSED_FAILURES);
    let days = figures::days(&periods, &midnights);
    Ok(Json(json!({"days": days, "closed_failures": failures})))
}

pub async fn retry(
    State(server): Shared,
    visitor: Visitor,
    PathParameter(name): PathParameter,
    Body(body): Body,
) -> Result<Json<Value>, Failure> {
    let delivery = body["delivery"]
        .as_u64()
        .and_then(|index| usize::try_from(index).ok());
    let mistake = || vec![Mistake::new("/delivery", "must be a delivery's index")];
    let retried =
        server
            .engine
            .asks
            .retry_delivery(&visitor.caller, &name, delivery.ok_or_else(mistake)?);
    Ok(Json(json!({"id": retried.await?.id})))
}

fn failures_of(ask: &Ask) -> Vec<Value> {
    let mut failures = Vec::new();
    for (index, delivery) in ask.deliveries.iter().enumerate() {
        let Some(error) = delivery.error.as_ref().filter(|_| !delivery.is_replaced) else {
            continue;
        };
        let state = match delivery.state {
            _ if !ask.is_open() => "closed",
            DeliveryState::Failed if delivery.withheld_since.is_some() => "unbound",
            DeliveryState::Failed => "failed",
            DeliveryState::Queued | DeliveryState::Sent => "retrying",
        };
        failures.push(json!({
            "ask": ask.id,
            "code": ask.code,
            "delivery": index,
            "place": place(&delivery.destination),
            "error": error,
            "state": state,
        }));
    }
    failures
}

fn describe(name: &str, binding: &Binding, agents: Vec<&String>) -> Value {
    let responders = binding.policy.responders.iter().map(ToString::to_string);
    let escalations = binding.policy.escalate.iter().flat_map(|step| {
        let responders = step.responders.iter().map(ToString::to_string);
        responders.chain(step.to.iter().map(place))
    });
    json!({
        "name": name,
        "to": binding.to.iter().map(place).collect::<Vec<_>>(),
        "responders": responders.collect::<Vec<_>>(),
        "quorum": binding.policy.quorum,
        "escalates_to": escalations.collect::<Vec<_>>(),
        "agents": agents,
    })
}

fn place(destination: &Destination) -> String {
    let thread = destination.thread.as_ref().map(|id| format!("/{id}"));
    let (connection, chat) = (&destination.connection, &destination.chat);
    format!("{connection} {chat}{}", thread.unwrap_or_default())
}
