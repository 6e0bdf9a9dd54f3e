//! Turning decisions into batches, and trying again when another writer came first.

use std::time::Duration;

use askbridge_core::{
    Ask, AskId, Command, Context, Decision, Delivery, Timestamp, Verdict, Work, decide,
};
use askbridge_store::{
    Alias, Batch, Event, Job, JobChange, Key, Lane, Record, StoreError, Stored, Task,
};

use crate::{Engine, Metrics};

/// Each conflict means that someone else's commit went through, so this is rarely approached.
const MOST_CONFLICTS: usize = 1000;
/// Changes to cards that people are looking at are backdated, so they go before first posts.
const HEAD_START: Duration = Duration::from_secs(7 * 24 * 3600);

/// A decision and the batch that would make it so.
pub struct Decided {
    pub verdict: Verdict,
    /// The ask as it will be.
    pub ask: Ask,
    pub batch: Batch,
}

/// Runs `attempt` from its first read again for as long as its commit meets a conflict.
pub async fn until_committed<T, F>(mut attempt: impl FnMut() -> F) -> Result<T, StoreError>
where
    F: Future<Output = Result<T, StoreError>>,
{
    for _ in 0..MOST_CONFLICTS {
        match attempt().await {
            Err(StoreError::Conflict) => {}
            result => return result,
        }
    }
    Err(StoreError::Conflict)
}

pub fn ahead_of_posts(now: Timestamp) -> Timestamp {
    now - HEAD_START
}

pub fn lane_of(delivery: &Delivery) -> Lane {
    Lane::Chat {
        connection: delivery.destination.connection.clone(),
        chat: delivery.place.chat.clone(),
    }
}

impl Engine {
    /// Loads, decides and commits. `None` if there is no such ask.
    pub(crate) async fn apply(
        &self,
        id: &AskId,
        command: &Command,
    ) -> Result<Option<(Ask, Verdict)>, StoreError> {
        until_committed(|| async {
            let Some(stored) = self.load_ask(id).await? else {
                return Ok(None);
            };
            let decided = self.decide(stored, command, Batch::default()).await?;
            self.commit(decided.batch).await?;
            Ok(Some((decided.ask, decided.verdict)))
        })
        .await
    }

    /// Adds the effects of `command` to `batch`.
    pub(crate) async fn decide(
        &self,
        stored: Stored<Ask>,
        command: &Command,
        batch: Batch,
    ) -> Result<Decided, StoreError> {
        let now = self.now();
        let context = Context {
            now,
            directory: &self.directory(),
            hold_expiry: self.holds_expiry(&stored.value, now),
        };
        let mut decision = decide(&stored.value, command, context);
        let is_newly_answered = |next: &&mut Ask| stored.value.is_open() && next.is_evidence();
        if let Some(answered) = decision.next.as_mut().filter(is_newly_answered) {
            self.sign(answered).await?;
        }
        Ok(self.stage(&stored.value, Some(&stored), decision, batch))
    }

    /// `before` is `None` for a new ask.
    pub(crate) fn stage(
        &self,
        unchanged: &Ask,
        before: Option<&Stored<Ask>>,
        decision: Decision,
        mut batch: Batch,
    ) -> Decided {
        let now = self.now();
        let changed = decision.next.is_some();
        let ask = decision.next.unwrap_or_else(|| unchanged.clone());
        let id = &ask.id;
        if changed {
            let record = Record::Ask(Box::new(ask.clone()));
            batch
                .records
                .push((record, before.map(|stored| stored.version)));
        }
        if let Some(before) = before {
            batch
                .aliases
                .extend(self.new_message_aliases(&before.value, &ask));
        }
        batch.history.extend(
            decision
                .history
                .into_iter()
                .map(|entry| (id.clone(), entry)),
        );
        for kind in decision.events {
            let event = Event {
                kind,
                ask: id.clone(),
                at: now,
            };
            batch.jobs.extend(self.webhook_job(&ask.agent, &event));
            batch.events.push(event);
        }
        let due = if before.is_some() {
            ahead_of_posts(now)
        } else {
            now
        };
        let (deadline, alarm) = (
            Task::Deadline { ask: id.clone() },
            Task::Alarm { ask: id.clone() },
        );
        let set = |task: &Task, due: Timestamp| {
            let (lane, task) = (Lane::Timers, task.clone());
            JobChange::Put(Job { lane, due, task })
        };
        batch
            .jobs
            .extend(decision.work.into_iter().map(|work| match work {
                Work::Sync(delivery) => JobChange::Put(sync_job(&ask, delivery, due)),
                Work::SetDeadline(due) => set(&deadline, due),
                Work::SetAlarm(due) => set(&alarm, due),
                Work::ClearDeadline => JobChange::Remove(deadline.clone()),
                Work::ClearAlarm => JobChange::Remove(alarm.clone()),
            }));
        Decided {
            verdict: decision.verdict,
            ask,
            batch,
        }
    }

    pub(crate) async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        if batch.is_empty() {
            return Ok(());
        }
        let events = batch.events.clone();
        let observations = Metrics::observations(&batch);
        self.store.commit(batch).await?;
        observations
            .into_iter()
            .for_each(|observed| self.metrics.count(observed));
        for event in events {
            tracing::debug!(ask = %event.ask, event = ?event.kind, "committed");
        }
        Ok(())
    }

    pub(crate) async fn load_ask(&self, id: &AskId) -> Result<Option<Stored<Ask>>, StoreError> {
        let stored = self.store.load(&Key::Ask(id.clone())).await?;
        Ok(stored.and_then(Stored::into_ask))
    }

    pub(crate) async fn find_ask(&self, alias: &Alias) -> Result<Option<Stored<Ask>>, StoreError> {
        match self.store.find(alias).await? {
            Some(id) => self.load_ask(&id).await,
            None => Ok(None),
        }
    }

    pub(crate) fn message_alias(&self, connection: &str, chat: &str, id: &str) -> Alias {
        let known = self.connection(connection);
        let global = known.is_some_and(|c| c.adapter.capabilities().threads_are_chats);
        Alias::Message {
            connection: connection.to_owned(),
            chat: if global { "" } else { chat }.to_owned(),
            id: id.to_owned(),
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
}

pub fn sync_job(ask: &Ask, delivery: usize, due: Timestamp) -> Job {
    Job {
        lane: lane_of(&ask.deliveries[delivery]),
        due,
        task: Task::Sync {
            ask: ask.id.clone(),
            delivery,
        },
    }
}
