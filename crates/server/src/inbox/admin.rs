//! The admin view: connections, bindings, failed deliveries and figures.

use std::collections::BTreeMap;

use askbridge_api::Mistake;
use askbridge_core::{Ask, Binding, Delivery, DeliveryState, Destination, Status, Timestamp};
use askbridge_engine::{Error, Filter};
use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::figures::{self, OpenPeriod};
use super::{Shared, Visitor};
use crate::extract::{Body, Parameters, PathParameter};
use crate::{Failure, Server};

/// The most recent asks that the view reads, once of all asks and once of open ones. The cap keeps
/// its cost the same however many are stored.
const MOST_ASKS: usize = 2000;
const READ_AT_ONCE: usize = 100;
const MOST_FAILURES: usize = 50;

/// The parts of an ask that the view needs, so that whole asks are not held in memory.
struct AskSummary {
    period: OpenPeriod,
    failures: Vec<Value>,
}

pub async fn overview(
    State(server): Shared,
    visitor: Visitor,
    mut parameters: Parameters,
) -> Result<Json<Value>, Failure> {
    let directory = server.engine.directory();
    if !directory.is_admin(&visitor.person) {
        return Err(Error::AdminsOnly.into());
    }
    let midnight = parameters.parsed("midnight", "an RFC 3339 time", Timestamp::parse_rfc3339);
    parameters.finish()?;
    let now = server.engine.now();
    let today = midnight.unwrap_or(Timestamp::from_seconds(now.seconds() / 86_400 * 86_400));
    let mut asks = BTreeMap::new();
    let unread = read(&server, &visitor, None, &mut asks).await?;
    let unread_open = read(&server, &visitor, Some(Status::Pending), &mut asks).await?;
    let periods: Vec<OpenPeriod> = asks.values().map(|summary| summary.period).collect();
    let failures = asks.values().rev().flat_map(|summary| &summary.failures);
    let connections = server.engine.monitor.health().into_iter().map(|(name, health)| {
        json!({"name": name, "receiving": health.receiving, "error": health.error})
    });
    let bindings = directory.bindings.iter().map(|(name, binding)| {
        let agents = directory
            .agents
            .iter()
            .filter(|(_, agent)| agent.bindings.contains(name));
        describe(name, binding, agents.map(|(name, _)| name).collect())
    });
    Ok(Json(json!({
        "days": figures::week(&periods, today),
        "is_partial": unread_open.is_some() || unread >= Some(figures::first_day(today)),
        "connections": connections.collect::<Vec<_>>(),
        "bindings": bindings.collect::<Vec<_>>(),
        "failures": failures.take(MOST_FAILURES).collect::<Vec<_>>(),
    })))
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

/// Reads the newest asks into `asks`. If older ones remain unread, returns the creation time of the
/// oldest one read.
async fn read(
    server: &Server,
    visitor: &Visitor,
    status: Option<Status>,
    asks: &mut BTreeMap<String, AskSummary>,
) -> Result<Option<Timestamp>, Error> {
    let mut filter = Filter {
        status,
        limit: READ_AT_ONCE,
        ..Filter::default()
    };
    let mut reached = None;
    for _ in 0..MOST_ASKS / READ_AT_ONCE {
        let page = server
            .engine
            .asks
            .list(&visitor.caller, filter.clone())
            .await?;
        asks.extend(
            page.asks
                .iter()
                .map(|ask| (ask.id.to_string(), summarise(ask))),
        );
        if page.next.is_none() {
            return Ok(None);
        }
        reached = page.asks.last().map(|ask| ask.created_at);
        filter.after = page.next;
    }
    Ok(reached)
}

fn summarise(ask: &Ask) -> AskSummary {
    let failure = |(index, delivery): (usize, &Delivery)| {
        let has_failed = delivery.state == DeliveryState::Failed;
        Some(json!({
            "ask": ask.id,
            "code": ask.code,
            "delivery": index,
            "place": place(&delivery.destination),
            "error": delivery.error.as_ref()?,
            "can_retry": ask.is_open() && has_failed,
            "is_retrying": ask.is_open() && !has_failed,
        }))
    };
    let deliveries = ask.deliveries.iter().enumerate();
    AskSummary {
        period: ask.into(),
        failures: deliveries.filter_map(failure).collect(),
    }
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
