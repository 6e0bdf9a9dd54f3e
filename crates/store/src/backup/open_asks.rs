//! The asks that were open when a file was exported.

use std::time::SystemTime;

use askbridge_core::{Ask, Command, Context, Directory, Work, decide};

use super::Item;
use crate::{Event, Job, Lane, Priority, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenAsks {
    Keep,
    Cancel,
}

/// Cancels an ask as its agent would. Returns the history, the event, and the jobs that close its
/// cards and call its webhook. Events are numbered after `last_event`, which moves on.
pub fn cancel(ask: &mut Ask, last_event: &mut u64) -> Vec<Item> {
    let now = SystemTime::now().into();
    let context = Context {
        now,
        certain_now: now,
        directory: &Directory::default(),
    };
    let decision = decide(ask, &Command::Cancel, context);
    if let Some(cancelled) = decision.next {
        *ask = cancelled;
    }
    let id = || ask.id.clone();
    let history = decision.history.into_iter();
    let history = history.map(|entry| Item::History { ask: id(), entry });
    let events = decision.events.into_iter().flat_map(|kind| {
        *last_event += 1;
        let (number, event) = (
            *last_event,
            Event {
                kind,
                ask: id(),
                at: now,
            },
        );
        // The bridge drops this job if the agent turns out to have no webhook.
        let webhook = Job {
            lane: Lane::Webhook {
                agent: ask.agent.clone(),
            },
            due: now,
            task: Task::Webhook {
                id: format!("evt_{number}"),
                event: event.clone(),
            },
            priority: Priority::Normal,
        };
        [Item::Event { number, event }, Item::Job(webhook)]
    });
    // The ask's timers are left in the file, since they do nothing to a settled ask.
    let jobs = decision.work.into_iter().filter_map(|work| {
        let Work::Sync(delivery) = work else {
            return None;
        };
        let card = &ask.deliveries[delivery];
        Some(Item::Job(Job {
            lane: Lane::Chat {
                connection: card.destination.connection.clone(),
                chat: card.place.chat.clone(),
                agent: Some(ask.agent.clone()),
            },
            due: now,
            task: Task::Sync {
                ask: id(),
                delivery,
            },
            priority: Priority::Normal,
        }))
    });
    history.chain(events).chain(jobs).collect()
}
