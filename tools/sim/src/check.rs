//! What must hold once the faults have stopped.

use std::collections::BTreeSet;

use askbridge_channel::{Backlog, Reaction};
use askbridge_core::{
    Ask, EntryKind, EventKind, LONGEST_READING, OnTimeout, Response, Status, Timestamp, words,
};
use askbridge_store::{Query, Store};

use crate::actors::STRANGER;
use crate::ledger::{Deed, Fate, Ledger, Meaning};
use crate::node::Node;

/// The broken promise that a deadline which does not wait for its chats must lead to.
pub const LOST: &str = "an answer was given in time, and lost";

/// Whether each promise holds, and what to say if it does not.
type Promises = Vec<(bool, &'static str)>;

/// Whether every waiter has its outcome, and no job is left.
pub async fn is_at_rest(node: &Node) -> bool {
    let is_settled = !node.world.ledger().asks.values().any(Ask::is_open);
    is_settled && node.disk.lanes().await.is_ok_and(|lanes| lanes.is_empty())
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
    world.require(stored == acknowledged && !stored.is_empty(), || {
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
        let promises = {
            let ledger = world.ledger();
            let deeds: Vec<_> = ledger.deeds.iter().filter(|d| d.ask == ask.id).collect();
            [
                answers(&ledger, ask, &deeds),
                deadline(node, &ledger, ask, &deeds),
            ]
            .concat()
        };
        for (holds, broken) in promises {
            world.require(holds, || format!("{}: {broken}", ask.id));
        }
        cards(node, ask);
    }
    let lanes = disk.lanes().await.unwrap_or_default();
    world.require(lanes.is_empty(), || format!("jobs are left in {lanes:?}"));
}

fn answers(ledger: &Ledger, ask: &Ask, deeds: &[&Deed]) -> Promises {
    let responses = ask.answered_by();
    let people: BTreeSet<&str> = responses.iter().map(|r| r.actor.name.as_str()).collect();
    let is_answered = ask.status() == Status::Answered;
    let is_meant = |response: &Response| deeds.iter().any(|deed| gives(deed, response, deeds));
    let fits_its_reaction = |deed: &&Deed| match (&deed.fate, &deed.meaning) {
        (Fate::Acknowledged(Reaction::Quiet), _) => responses.iter().any(|r| gives(deed, r, deeds)),
        (Fate::Acknowledged(Reaction::Toast(_)), meaning) => matches!(meaning, Meaning::Tick(..)),
        (Fate::Acknowledged(Reaction::Confirm(_)), _) => ask.policy.quorum > 1,
        _ => true,
    };
    let seen = ledger.asks.get(&ask.id);
    vec![
        (
            seen.is_some_and(|seen| {
                (&seen.outcome, &seen.responses) == (&ask.outcome, &ask.responses)
            }),
            "its waiter did not get its outcome",
        ),
        (responses.iter().all(is_meant), "nobody meant its answer"),
        (!people.contains(STRANGER), "a stranger answered"),
        (
            !is_answered || people.len() == ask.policy.quorum,
            "it was answered without its quorum",
        ),
        (
            deeds.iter().all(fits_its_reaction),
            "what someone was told is not what happened",
        ),
        (
            is_answered == ask.outcome.iter().any(|o| o.receipt.is_some()),
            "it has the wrong receipt",
        ),
    ]
}

/// Whether `deed` can have given this response. `Done` means the ticks on the card, as changed by
/// the presser's own.
fn gives(deed: &Deed, response: &Response, deeds: &[&Deed]) -> bool {
    let answer = &response.answers[0];
    let is_meant = match &deed.meaning {
        Meaning::Choose(option) => answer.selected == [*option],
        Meaning::Done(shown) => (0..3).all(|option| {
            let is_ticked = answer.selected.contains(&option);
            let tick = Meaning::Tick(option, is_ticked);
            shown.contains(&option) == is_ticked
                || deeds
                    .iter()
                    .any(|d| d.person == deed.person && d.meaning == tick)
        }),
        Meaning::Tick(..) | Meaning::Doubt => false,
    };
    is_meant && answer.text.is_none() && response.actor.name == deed.person
}

fn deadline(node: &Node, ledger: &Ledger, ask: &Ask, deeds: &[&Deed]) -> Promises {
    let (Some(open), Some(expires_at)) = (ledger.open.get(&ask.id), ask.expires_at) else {
        return Vec::new();
    };
    let deadlines = node.world.times_of(expires_at, open.start);
    // A wrong clock can put a deadline off, but people are promised only the time that was asked for.
    let promised = deadlines[0].min(open.start + expires_at.since(ask.created_at));
    let by_responders = || deeds.iter().filter(|deed| deed.person != STRANGER);
    let in_time = || by_responders().filter(|deed| deed.at < promised);
    let is_kept = |deed: &Deed| matches!(deed.fate, Fate::Kept | Fate::Acknowledged(_));
    let is_lost = |deed: &&Deed| {
        // A key that is typed beside ticks only joins a draft.
        let is_whole = !ask.questions()[0].multi_select;
        let has_voted = ask.responses.iter().any(|r| r.actor.name == deed.person);
        is_kept(deed) && matches!(deed.meaning, Meaning::Choose(_)) && is_whole && !has_voted
    };
    let was_refused = |deed: &&Deed| match &deed.fate {
        Fate::Acknowledged(Reaction::Tell(_)) => true,
        // What could not be saved is known only until the process ends.
        Fate::NotSaved => ledger.crashes.iter().all(|at| *at < deed.at),
        _ => deed.meaning == Meaning::Doubt,
    };
    let could_hear = |at: &Timestamp| {
        let cards = ask.deliveries.iter().filter(|d| d.mains().next().is_some());
        let platforms = cards.flat_map(|card| {
            let all = node.platforms.iter();
            all.filter(|platform| platform.name == card.destination.connection)
        });
        *at <= open.end
            && platforms
                .into_iter()
                .all(|platform| platform.was_heard_at(*at))
    };
    let mut troubles = ledger.troubles.iter();
    let was_calm = node.world.setting.fault_rate == 0
        && by_responders().next().is_none()
        && troubles.all(|trouble| trouble.end < open.start || open.end < trouble.start);
    let well_since = ledger.troubles.iter().map(|trouble| trouble.end);
    let well_since = well_since.chain(deadlines.iter().copied()).max();
    let has_tried_enough = open.end >= deadlines[0] + LONGEST_READING;

    let status = ask.status();
    let is_defaulted = status == Status::Defaulted;
    let has_lapsed = is_defaulted || matches!(status, Status::Expired | Status::Undeliverable);
    let has_reason = ask.outcome.iter().any(|outcome| outcome.reason.is_some());
    let missed_default =
        status == Status::Expired && ask.request.on_timeout == OnTimeout::Recommended;
    vec![
        (
            !has_lapsed || (has_tried_enough && !is_defaulted) || !in_time().any(is_lost),
            LOST,
        ),
        (
            !has_lapsed || open.end >= deadlines[0],
            "it lapsed before its deadline",
        ),
        (
            !is_defaulted || deadlines.iter().any(could_hear),
            "it took its default, though the bridge was down or deaf at the deadline",
        ),
        (
            !is_defaulted || !in_time().any(was_refused),
            "it took its default, though a responder had a reply refused",
        ),
        (
            !missed_default || !was_calm,
            "it took no default, though all was quiet and well",
        ),
        (
            !missed_default || has_reason,
            "it does not say why it took no default",
        ),
        (
            well_since.is_some_and(|at| open.end <= at + LONGEST_READING),
            "it stayed open after 15 minutes of trying",
        ),
    ]
}

/// With history there is one card, and one of each reminder. Without it, unrecorded copies may remain.
fn cards(node: &Node, ask: &Ask) {
    for platform in &node.platforms {
        let delivery = ask
            .deliveries
            .iter()
            .find(|d| d.destination.connection == platform.name);
        let mut first_lines = BTreeSet::new();
        for (posted, shown) in &platform.state().shown {
            let text = shown.text.unstyled();
            let is_card = text.starts_with(&format!("{} · ", ask.code));
            let is_nudge = text.starts_with('⏰') && text.contains(&format!("{} ", ask.code));
            let is_recorded =
                delivery.is_some_and(|delivery| delivery.message(&posted.id).is_some());
            if !(is_card || is_nudge) || (platform.backlog != Backlog::History && !is_recorded) {
                continue;
            }
            let is_closed = shown.controls.is_none() && text.contains(&words::outcome(ask));
            // The shared reminders of one minute have the same first line.
            let is_shared = is_nudge && !text.lines().take(1).any(|line| line.contains('#'));
            let name = if is_shared {
                Some(shown.key.as_str())
            } else {
                text.lines().next()
            };
            let is_first = first_lines.insert(name.map(String::from));
            let fault =
                |what: &str| format!("{}: {} in {} {what}", ask.id, posted.id, platform.name);
            node.world
                .require(is_nudge || is_closed, || fault("does not show the outcome"));
            node.world
                .require(is_first || platform.backlog != Backlog::History, || {
                    fault("is a second copy")
                });
        }
    }
}
