//! What must hold once the faults have stopped.

mod answers;
mod comments;
mod deadline;
mod holds;
mod posts;

use std::time::Duration;

use askbridge_core::{Ask, Entry, EntryKind, EventKind, Status, Timestamp};
use askbridge_store::{Event, Query, Store, Task};

pub use deadline::LOST;

use crate::ledger::{Deed, Ledger};
use crate::node::Node;
use crate::people::STRANGER;

/// Longer than any input takes on a connection that is well.
const IN_TRANSIT: Duration = Duration::from_secs(15);

/// Whether each promise holds, and what to say if it does not.
type Promises = Vec<(bool, &'static str)>;

/// An ask as it is stored in the end, beside what happened to it.
struct Case<'a> {
    node: &'a Node,
    ledger: &'a Ledger,
    ask: &'a Ask,
    deeds: Vec<&'a Deed>,
    entries: &'a [(Timestamp, Entry)],
    events: Vec<&'a Event>,
}

/// Whether everyone has done what they meant to, all input has arrived, and no job is left.
pub fn is_at_rest(node: &Node) -> bool {
    let since = node.world.now() - IN_TRANSIT;
    let has_store = {
        let machine = node.world.machine();
        machine.store_down_until.max(machine.disk_full_until) < since
    };
    node.actors.is_empty()
        && has_store
        && node.world.ledger().deeds.iter().all(|deed| deed.at < since)
        && node
            .platforms
            .iter()
            .all(|platform| platform.is_idle_since(since))
        && jobs_left(node).is_empty()
}

/// Unused files are swept an hour later, which a run does not wait for.
fn jobs_left(node: &Node) -> Vec<Task> {
    let mut tasks = node.disk.tasks();
    tasks.retain(|task| !matches!(task, Task::SweepFile { .. }));
    tasks
}

pub async fn all(node: &Node) {
    let (world, disk) = (&node.world, &node.disk);
    let list = async |status| {
        let query = Query {
            limit: usize::MAX,
            oldest_first: true,
            status,
            ..Query::default()
        };
        let stored = disk.list(&query).await.unwrap_or_default();
        stored
            .into_iter()
            .map(|stored| stored.value)
            .collect::<Vec<Ask>>()
    };
    let (asks, notifications) = (list(None).await, list(Some(Status::Notified)).await);
    let events = disk.events(None, usize::MAX).await.unwrap_or_default();
    let ledger = &world.ledger().clone();
    let mut told = ledger.notifications.clone();
    told.sort();
    for (stored, acknowledged) in [
        (&asks, ledger.asks.keys().cloned().collect()),
        (&notifications, told),
    ] {
        let stored: Vec<_> = stored.iter().map(|ask| ask.id.clone()).collect();
        world.require(stored == acknowledged && !asks.is_empty(), || {
            format!("{acknowledged:?} were acknowledged, and {stored:?} are stored")
        });
    }
    for ask in asks.iter().chain(&notifications) {
        let case = Case {
            node,
            ledger,
            ask,
            deeds: ledger
                .deeds
                .iter()
                .filter(|deed| deed.ask == ask.id)
                .collect(),
            entries: ledger.entries.get(&ask.id).map_or(&[], Vec::as_slice),
            events: events
                .iter()
                .map(|(_, event)| event)
                .filter(|event| event.ask == ask.id)
                .collect(),
        };
        let promises = if ask.is_notification() {
            case.notification()
        } else {
            let parts = [
                case.outcome(),
                case.answers(),
                case.deadline(),
                case.holds(),
                case.comments(),
                case.files().await,
                case.cards(),
                case.routing(),
            ];
            parts.concat()
        };
        for (holds, broken) in promises {
            world.require(holds, || format!("{}: {broken}", ask.id));
        }
    }
    let left = jobs_left(node);
    world.require(left.is_empty(), || format!("these jobs are left: {left:?}"));
}

impl Case<'_> {
    fn outcome(&self) -> Promises {
        let outcomes = self.count(|what| matches!(what, EntryKind::Settled(_)));
        let resolved = self
            .events
            .iter()
            .filter(|event| event.kind == EventKind::Resolved);
        vec![(
            (outcomes, resolved.count()) == (1, 1),
            "it does not have one outcome and one event of it",
        )]
    }

    fn count(&self, is_wanted: impl Fn(&EntryKind) -> bool) -> usize {
        self.entries
            .iter()
            .filter(|(_, entry)| is_wanted(&entry.what))
            .count()
    }

    /// How many entries of this kind the person caused.
    fn count_by(&self, person: &str, what: &EntryKind) -> usize {
        let is_theirs = |entry: &Entry| {
            entry
                .actor
                .as_ref()
                .is_some_and(|actor| actor.name == person)
        };
        self.entries
            .iter()
            .filter(|(_, entry)| entry.what == *what && is_theirs(entry))
            .count()
    }

    /// Whether the person could answer the ask when they acted.
    fn was_permitted(&self, deed: &Deed) -> bool {
        let (to, person) = (&self.ask.request.to, deed.person.to_owned());
        let was_handed_over = self.entries.iter().any(|(at, entry)| {
            *at < deed.at
                && matches!(&entry.what, EntryKind::Assigned { to, .. } if to.contains(&person))
        });
        person != STRANGER && (to.is_empty() || to.contains(&person) || was_handed_over)
    }

    /// Whether nothing stood in the way of the deed's file, if it has one.
    fn is_whole(&self, deed: &Deed) -> bool {
        deed.file.is_none_or(|file| {
            self.ask.request.allow_files && file.download.can_end() && !file.has_failed
        })
    }

    fn has_lapsed(&self) -> bool {
        matches!(
            self.ask.status(),
            Status::Defaulted | Status::Expired | Status::Undeliverable
        )
    }

    fn settled_at(&self) -> Timestamp {
        self.ledger
            .open
            .get(&self.ask.id)
            .map_or(Timestamp::MAX, |open| open.end)
    }
}
