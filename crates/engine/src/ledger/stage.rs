//! Turning a decision into the batch that stores it.

use askbridge_core::{Ask, AskId, Decision, Verdict, Work, limits};
use askbridge_store::{Alias, Batch, Event, Job, JobChange, Lane, Priority, Record, Stored, Task};

use super::jobs::{read_job, sync_job, timer_job};
use super::{Addressee, Ledger, notice_job};
use crate::support::lock;

/// A decision, and the batch that would make it so.
pub struct Decided {
    pub verdict: Verdict,
    /// The ask as it will be once the batch is committed.
    pub ask: Ask,
    pub batch: Batch,
}

impl Ledger {
    /// Adds a decision's record, history, events and jobs to `batch`. `before` is `None` for a new ask.
    pub fn stage(
        &self,
        unchanged: &Ask,
        before: Option<&Stored<Ask>>,
        decision: Decision,
        mut batch: Batch,
    ) -> Decided {
        let now = self.now();
        let has_changed = decision.next.is_some();
        let ask = decision.next.unwrap_or_else(|| unchanged.clone());
        let id = &ask.id;
        if has_changed {
            let version = before.map(|stored| stored.version);
            batch
                .records
                .push((Record::Ask(Box::new(ask.clone())), version));
        }
        if let Some(before) = before {
            let aliases = self.new_message_aliases(&before.value, &ask);
            batch.aliases.extend(aliases);
        }
        for entry in decision.history {
            batch.history.push((id.clone(), entry));
        }
        for kind in decision.events {
            let event = Event {
                kind,
                ask: id.clone(),
                at: now,
            };
            batch.jobs.extend(self.webhook_job(&ask.agent, &event));
            batch.events.push(event);
        }
        // A change to a card that people are looking at goes before other asks' first posts.
        let priority = if before.is_some() {
            Priority::High
        } else {
            Priority::Normal
        };
        let deadline = || Task::Deadline { ask: id.clone() };
        let alarm = || Task::Alarm { ask: id.clone() };
        batch
            .jobs
            .extend(decision.work.into_iter().map(|work| match work {
                Work::Sync(delivery) => sync_job(&ask, delivery, now, priority),
                Work::Read(delivery) => read_job(&ask, delivery, now),
                Work::ClearRead(delivery) => JobChange::Remove(Task::Read {
                    ask: id.clone(),
                    delivery,
                }),
                Work::SetDeadline(due) => timer_job(deadline(), due),
                Work::SetAlarm(due) => timer_job(alarm(), due),
                Work::ClearDeadline => JobChange::Remove(deadline()),
                Work::ClearAlarm => JobChange::Remove(alarm()),
                Work::SetRelease(due) => timer_job(Task::Release { ask: id.clone() }, due),
                Work::Tell {
                    delivery,
                    user,
                    text,
                } => {
                    let card = &ask.deliveries[delivery];
                    let to = Addressee {
                        user: &user,
                        message: None,
                        in_private: false,
                        link_for: None,
                        buttons: Vec::new(),
                    };
                    notice_job(
                        &card.destination.connection,
                        &card.place,
                        Some(to),
                        text,
                        now,
                    )
                }
            }));
        Decided {
            verdict: decision.verdict,
            ask,
            batch,
        }
    }

    fn new_message_aliases(&self, before: &Ask, after: &Ask) -> Vec<(Alias, AskId)> {
        let mut aliases = Vec::new();
        for (old, new) in before.deliveries.iter().zip(&after.deliveries) {
            for message in new.messages.iter().skip(old.messages.len()) {
                let connection = &new.destination.connection;
                let alias = self.message_alias(connection, &message.place.chat, &message.id);
                aliases.push((alias, after.id.clone()));
            }
        }
        aliases
    }

    /// The job that sends an event to its agent's webhook, if the agent has one.
    fn webhook_job(&self, agent: &str, event: &Event) -> Option<JobChange> {
        let subscription = *lock(&self.webhook_agents).get(agent)?;
        if !subscription.all_types && !event.kind.is_basic() {
            return None;
        }
        subscription
            .removed_at
            .is_none_or(|at| at.elapsed() < limits::SLIP_GRACE)
            .then(|| {
                JobChange::Put(Job {
                    lane: Lane::Webhook {
                        agent: agent.to_owned(),
                    },
                    due: event.at,
                    priority: Priority::Normal,
                    task: Task::Webhook {
                        id: format!("evt_{}", ulid::Ulid::new()),
                        event: event.clone(),
                    },
                })
            })
    }
}
