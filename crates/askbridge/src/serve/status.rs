//! Gathers what `askbridge status` shows.

use std::time::Duration;

use askbridge_core::text::{excerpt, one_line};
use askbridge_core::{Ask, DeliveryState, Status, Timestamp};
use askbridge_engine::Engine;
use askbridge_store::{Query, Store, StoreError};

use crate::control::{AskSummary, BindingStatus, ConnectionStatus, FailedDelivery, StatusReport};

const PAGE: usize = 200;
/// How long an undeliverable ask, or a notification that failed, stays in the report.
const RECENT: Duration = Duration::from_secs(24 * 3600);

pub async fn report(engine: &Engine, store: &dyn Store) -> Result<StatusReport, StoreError> {
    let (directory, now) = (engine.directory(), engine.now());
    let (mut waiting, mut unanswerable, mut failed) = (Vec::new(), Vec::new(), Vec::new());
    let mut query = Query {
        status: Some(Status::Pending),
        oldest_first: true,
        limit: PAGE,
        ..Query::default()
    };
    loop {
        let page = store.list(&query).await?;
        for ask in page.iter().map(|stored| &stored.value) {
            failed.extend(failures(ask));
            if ask.expects_answer() {
                waiting.push(summary(ask, now));
                unanswerable.extend((!directory.can_settle(ask)).then(|| summary(ask, now)));
            }
        }
        let Some(last) = page.get(PAGE - 1) else {
            break;
        };
        query.after = Some(last.value.id.clone());
    }
    waiting.sort_by_key(|ask| ask.seconds_left.unwrap_or(u64::MAX));
    for status in [Status::Undeliverable, Status::Notifying, Status::Notified] {
        let latest = Query {
            status: Some(status),
            limit: PAGE,
            ..Query::default()
        };
        for stored in store.list(&latest).await? {
            let outcome = stored.value.outcome.as_ref();
            if outcome.is_some_and(|outcome| now.since(outcome.at) < RECENT) {
                failed.extend(failures(&stored.value));
            }
        }
    }

    let health = engine.monitor.health().into_iter();
    let bindings = directory
        .bindings
        .iter()
        .map(|(name, binding)| BindingStatus {
            name: name.clone(),
            chats: binding.to.len(),
            responders: binding.policy.responders.len(),
            quorum: binding.policy.quorum,
            waiting: waiting.iter().filter(|ask| ask.binding == *name).count(),
            is_short_of_responders: directory.is_short_of_responders(binding),
        });
    let without_account = directory
        .people
        .iter()
        .filter(|(_, p)| p.accounts.is_empty());
    Ok(StatusReport {
        connections: health
            .map(|(name, health)| ConnectionStatus {
                name,
                error: health.error,
            })
            .collect(),
        bindings: bindings.collect(),
        without_account: without_account.map(|(id, _)| id.clone()).collect(),
        waiting,
        unanswerable,
        failed,
    })
}

fn summary(ask: &Ask, now: Timestamp) -> AskSummary {
    AskSummary {
        code: ask.code.as_str().to_owned(),
        agent: ask.agent.clone(),
        binding: ask.binding.clone(),
        question: excerpt(&one_line(&ask.questions()[0].text), 40),
        seconds_left: ask.expires_at.map(|at| at.since(now).as_secs()),
    }
}

fn failures(ask: &Ask) -> impl Iterator<Item = FailedDelivery> {
    let deliveries = ask.deliveries.iter().filter(|d| !d.is_replaced);
    deliveries.filter_map(|delivery| {
        Some(FailedDelivery {
            code: ask.code.as_str().to_owned(),
            connection: delivery.destination.connection.clone(),
            chat: delivery.destination.chat.clone(),
            error: delivery.error.clone()?,
            is_retried: delivery.state != DeliveryState::Failed,
        })
    })
}
