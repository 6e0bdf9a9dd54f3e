//! What must hold once the faults have stopped.

use std::collections::BTreeSet;

use askbridge_channel::Backlog;
use askbridge_core::{Ask, EntryKind, EventKind, Response, Status, words};
use askbridge_store::{Query, Store};

use crate::ASKS;
use crate::actors::STRANGER;
use crate::node::Node;
use crate::world::{Given, lock};

/// Whether every waiter has its outcome, and no job is left.
pub async fn is_at_rest(node: &Node) -> bool {
    let outcomes = node.world.ledger().asks.values().flatten().count();
    outcomes == ASKS && node.disk.lanes().await.is_ok_and(|lanes| lanes.is_empty())
}

pub async fn all(node: &Node) {
    let (world, disk) = (&node.world, &node.disk);
    let query = Query {
        limit: usize::MAX,
        oldest_first: true,
        ..Query::default()
    };
    let asks = disk.list(&query).await.unwrap_or_default();
    let stored: Vec<_> = asks.iter().map(|stored| stored.value.id.clone()).collect();
    let acknowledged: Vec<_> = world.ledger().asks.keys().cloned().collect();
    world.require(stored == acknowledged && stored.len() == ASKS, || {
        format!("{acknowledged:?} were acknowledged, and {stored:?} are stored")
    });
    let events = disk.events(None, usize::MAX).await.unwrap_or_default();
    for ask in asks.iter().map(|stored| &stored.value) {
        let history = disk.history(&ask.id).await.unwrap_or_default();
        let outcomes = history
            .iter()
            .filter(|e| matches!(e.what, EntryKind::Settled(_)))
            .count();
        let resolved = events
            .iter()
            .filter(|(_, e)| e.ask == ask.id && e.kind == EventKind::Resolved)
            .count();
        world.require((outcomes, resolved) == (1, 1), || {
            format!("{}: {outcomes} outcomes, {resolved} events", ask.id)
        });
        outcome(node, ask);
        cards(node, ask);
    }
    let lanes = disk.lanes().await.unwrap_or_default();
    world.require(lanes.is_empty(), || format!("jobs are left in {lanes:?}"));
}

fn outcome(node: &Node, ask: &Ask) {
    let given = |response: &Response| Given {
        ask: ask.id.clone(),
        person: response.actor.name.clone(),
        answer: response.answers[0].clone(),
    };
    let answers: Vec<Given> = ask.answered_by().iter().map(given).collect();
    let people: BTreeSet<&str> = answers.iter().map(|given| given.person.as_str()).collect();
    let is_answered = ask.status() == Status::Answered;
    let ledger = node.world.ledger();
    let seen = ledger.asks.get(&ask.id).and_then(Option::as_ref);
    let promises = [
        (
            seen.is_some_and(|seen| {
                (&seen.outcome, &seen.responses) == (&ask.outcome, &ask.responses)
            }),
            "its waiter did not get its outcome",
        ),
        (
            answers.iter().all(|answer| ledger.meant.contains(answer)),
            "nobody meant its answer",
        ),
        (!people.contains(STRANGER), "a stranger answered"),
        (
            !is_answered || people.len() == ask.policy.quorum,
            "it was answered without its quorum",
        ),
        (
            ledger
                .taken
                .iter()
                .all(|taken| taken.ask != ask.id || answers.contains(taken)),
            "an acknowledged answer is not its outcome",
        ),
        (
            !ledger.replied.contains(&ask.id)
                || !matches!(ask.status(), Status::Expired | Status::Undeliverable),
            "a reply was sent in good time, and lost",
        ),
        (
            is_answered == ask.outcome.iter().any(|o| o.receipt.is_some()),
            "it has the wrong receipt",
        ),
    ];
    drop(ledger);
    for (holds, broken) in promises {
        node.world
            .require(holds, || format!("{}: {broken}", ask.id));
    }
}

/// With history there is one card, and one of each reminder. Without it, unrecorded copies may remain.
fn cards(node: &Node, ask: &Ask) {
    for chat in &node.chats {
        let delivery = ask
            .deliveries
            .iter()
            .find(|d| d.destination.connection == chat.name);
        let mut first_lines = BTreeSet::new();
        for (posted, shown) in lock(&chat.shown).iter() {
            let text = shown.text.unstyled();
            let is_card = text.starts_with(&format!("{} · ", ask.code));
            let is_nudge = text.starts_with('⏰') && text.contains(&format!("{} ", ask.code));
            let is_recorded =
                delivery.is_some_and(|delivery| delivery.message(&posted.id).is_some());
            if !(is_card || is_nudge) || (chat.backlog == Backlog::Queue && !is_recorded) {
                continue;
            }
            let is_closed = shown.controls.is_none() && text.contains(&words::outcome(ask));
            let is_first = first_lines.insert(text.lines().next().map(String::from));
            let fault = |what: &str| format!("{}: {} in {} {what}", ask.id, posted.id, chat.name);
            node.world
                .require(is_nudge || is_closed, || fault("does not show the outcome"));
            node.world
                .require(is_first || chat.backlog == Backlog::Queue, || {
                    fault("is a second copy")
                });
        }
    }
}
