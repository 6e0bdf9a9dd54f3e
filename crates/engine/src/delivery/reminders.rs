//! Reminders that fall due together at one place, and go out as one message.
//!
//! One commit takes them off their cards' queues and leaves a job with them all, so a crash loses none.

use std::collections::BTreeSet;

use askbridge_channel::{ErrorKind, Outgoing, Posted, fit};
use askbridge_core::{
    Ask, AskId, CardMessage, Command, Controls, Delivery, Mention, Report, Role, Timestamp, limits,
    present, words,
};
use askbridge_store::{
    Batch, DueReminder, Job, JobChange, Lane, Priority, SharedReminder, StoreError, TakenJob, Task,
};

use super::chat::ChatSender;
use crate::ledger::{Ledger, Next, notice_digest, until_committed};
use crate::support::RunningTime;

/// How many of a place's open asks are looked at, and how many of those one commit takes.
const MOST_SEARCHED: usize = 1000;
const MOST_SHARED: usize = 200;
const MOST_MENTIONS: usize = 2 * limits::MENTIONS;

/// An ask that still wants its reminder.
struct Waiting {
    ask: Ask,
    delivery: usize,
    mentions: Vec<Mention>,
}

/// Joins a delivery's reminder with the others that are due at its place. Returns false if there is
/// no other, and it is to be posted under its own card.
pub async fn gather(ledger: &Ledger, id: &AskId, index: usize) -> Result<bool, StoreError> {
    until_committed(|| async {
        let Some(first) = ledger.load_ask(id).await? else {
            return Ok(false);
        };
        let (now, directory) = (ledger.now(), ledger.directory());
        let (card, language) = (
            first.value.deliveries[index].clone(),
            first.value.policy.language,
        );
        let (connection, place) = (card.destination.connection, card.place);
        let is_here = |d: &Delivery| d.destination.connection == connection && d.place == place;
        let mut others = ledger
            .store()
            .list_at(&connection, &place, Timestamp::MAX, MOST_SEARCHED)
            .await?;
        others.retain(|other| other.value.id != *id);
        let due = [first].into_iter().chain(others).filter_map(|stored| {
            let ask = &stored.value;
            let delivery = ask.deliveries.iter().position(is_here)?;
            let is_due = ask.has_reminder_due(delivery, now)
                && directory.to_remind(ask, delivery, now).is_some();
            is_due.then_some((stored, delivery))
        });
        let due: Vec<_> = due.take(MOST_SHARED).collect();
        if due.len() < 2 {
            return Ok(false);
        }
        let (mut batch, mut asks) = (Batch::default(), Vec::new());
        for (stored, delivery) in due {
            let decided = ledger
                .decide(&stored, &Command::ShareReminder { delivery }, batch)
                .await?;
            batch = decided.batch;
            asks.push(DueReminder {
                number: decided.ask.chase.reminders,
                ask: decided.ask.id,
                delivery,
            });
        }
        batch.jobs.push(JobChange::Put(Job {
            lane: Lane::Chat {
                connection,
                chat: place.chat.clone(),
                agent: None,
            },
            due: now,
            priority: Priority::Normal,
            task: Task::Reminder(SharedReminder {
                key: notice_digest(&format!("{asks:?}")),
                place,
                language,
                created_at: now,
                asks,
            }),
        }));
        ledger.commit(batch).await.map(|()| true)
    })
    .await
}

pub async fn send(
    ledger: &Ledger,
    chat: &ChatSender,
    taken: &TakenJob,
    lane_time: RunningTime,
    reminder: &SharedReminder,
) -> Result<Next, StoreError> {
    let waiting = still_waiting(ledger, reminder).await?;
    let Some(first) = waiting.first() else {
        return Ok(Next::Done);
    };
    let (adapter, place) = (chat.connection.adapter(), &reminder.place);
    let mut message = compose(chat, reminder, &waiting, ledger.now());
    if taken.interrupted || taken.attempts > 0 {
        let card = &first.ask.deliveries[first.delivery];
        let due = card.platform_time(reminder.created_at);
        let since = card
            .messages
            .last()
            .map_or(due, |last| last.stamp.at.min(due));
        match chat.call(adapter.find(place, &message, since)).await {
            Ok(Some(found)) => {
                // A search by first line can find an earlier reminder of the same minute.
                let alias =
                    ledger.message_alias(chat.connection.name(), &found.place.chat, &found.id);
                if ledger.store().find(&alias).await?.is_none() {
                    return record(ledger, taken, &waiting, found).await;
                }
            }
            Err(error) if error.is_transient() => {
                return Ok(chat.retry(taken, &error, lane_time.now()));
            }
            _ => {}
        }
    }
    loop {
        match chat.send(adapter.post(place, &message)).await {
            Ok(posted) => return record(ledger, taken, &waiting, posted).await,
            Err(error) if error.is_transient() || chat.may_have_slipped(&error) => {
                return Ok(chat.retry(taken, &error, lane_time.now()));
            }
            Err(error) if error.kind == ErrorKind::Refused && !message.plain => {
                (message.plain, message.controls) = (true, None);
            }
            Err(error) => {
                tracing::warn!(connection = chat.connection.name(), %error, "a reminder was not posted");
                return Ok(Next::Done);
            }
        }
    }
}

/// The reminder's asks as they are now, nearest deadline first.
async fn still_waiting(
    ledger: &Ledger,
    reminder: &SharedReminder,
) -> Result<Vec<Waiting>, StoreError> {
    let (directory, now, mut waiting) = (ledger.directory(), ledger.now(), Vec::new());
    for due in &reminder.asks {
        if let Some(ask) = ledger.load_ask(&due.ask).await?.map(|stored| stored.value)
            && ask.chase.reminders == due.number
            && let Some(mentions) = directory.to_remind(&ask, due.delivery, now)
        {
            waiting.push(Waiting {
                ask,
                delivery: due.delivery,
                mentions,
            });
        }
    }
    waiting.sort_by(|a, b| a.ask.urgency().cmp(&b.ask.urgency()));
    Ok(waiting)
}

fn compose(
    chat: &ChatSender,
    reminder: &SharedReminder,
    waiting: &[Waiting],
    now: Timestamp,
) -> Outgoing {
    let (fits, language) = (chat.connection.capabilities().fits, reminder.language);
    let asks: Vec<&Ask> = waiting.iter().map(|one| &one.ask).collect();
    let mut seen = BTreeSet::new();
    let mentions = waiting.iter().flat_map(|one| &one.mentions);
    let mentions: Vec<Mention> = mentions
        .filter(|who| seen.insert(&who.id))
        .take(MOST_MENTIONS)
        .cloned()
        .collect();
    let text =
        |listed| present::shared_reminder(language, reminder.created_at, &asks, listed, &mentions);
    let most = asks.len().min(limits::LISTED);
    let listed = (1..=most)
        .rev()
        .find(|listed| fits(&text(*listed)))
        .unwrap_or(0);
    let has_buttons = waiting
        .iter()
        .any(|one| !one.ask.deliveries[one.delivery].numbered);
    Outgoing {
        key: reminder.key.clone(),
        text: fit::shorten_text(&text(listed), fits),
        controls: Controls::of_list(&words::open_buttons(language, &asks[..listed]))
            .filter(|_| has_buttons),
        silent: asks.iter().all(|ask| ask.policy.quiet_until(now).is_some()),
        ..Outgoing::default()
    }
}

/// Records the message with each of its asks, so that replies under it are read, and ends the job.
async fn record(
    ledger: &Ledger,
    taken: &TakenJob,
    waiting: &[Waiting],
    posted: Posted,
) -> Result<Next, StoreError> {
    let message = CardMessage {
        id: posted.id,
        place: posted.place,
        role: Role::SharedReminder,
        stamp: posted.stamp,
        shows: None,
        gone: false,
    };
    until_committed(|| async {
        let mut batch = Batch::default();
        for one in waiting {
            if let Some(stored) = ledger.load_ask(&one.ask.id).await? {
                let command = Command::Report {
                    delivery: one.delivery,
                    report: Report::Reminded(message.clone()),
                };
                batch = ledger.decide(&stored, &command, batch).await?.batch;
            }
        }
        // A message leads to only one ask, and any of them shows that it is a shared reminder.
        batch.aliases.truncate(1);
        batch.jobs.push(JobChange::Remove(taken.job.task.clone()));
        ledger.commit(batch).await.map(|()| Next::Done)
    })
    .await
}
