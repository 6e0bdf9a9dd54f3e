//! Making a card match its ask, one call at a time.

use std::time::Duration;

use askbridge_channel::plan::{self, Edit, Post, Step};
use askbridge_channel::{ChannelError, ErrorKind, Posted};
use askbridge_core::{
    Ask, AskId, CardMessage, Command, DeliveryState, Report, Role, Threading, Timestamp,
};
use askbridge_store::{Batch, JobChange, Query, StoreError, TakenJob, Task};

use super::chat::ChatSender;
use crate::connections::Connections;
use crate::ledger::{Ledger, Next, sync_job, until_committed};
use crate::support::lock;

/// A search of a platform's history starts this much earlier, in case its clock is behind ours.
const SKEW: Duration = Duration::from_secs(60);
/// A card that cannot be closed for this long is left as it is. A press still repairs it.
pub const GIVE_UP_CLOSING: Duration = Duration::from_secs(7 * 24 * 3600);

/// How many of a context's first asks are searched for a card to follow.
const EARLIEST: usize = 20;

/// Files go before the card, so one that keeps failing is left out, after some 15 s of retries.
const FILE_ATTEMPTS: u32 = 6;

/// One run of a delivery's job.
struct Run<'a> {
    ledger: &'a Ledger,
    chat: &'a ChatSender,
    taken: &'a TakenJob,
    ask: Ask,
    index: usize,
    /// Since when this node had led the connection, at the start of the run.
    leading_since: Option<Timestamp>,
}

/// Takes the next step toward making a delivery's card match its ask.
pub async fn sync(
    ledger: &Ledger,
    connections: &Connections,
    chat: &ChatSender,
    taken: &TakenJob,
    id: &AskId,
    index: usize,
) -> Result<Next, StoreError> {
    let Some(stored) = ledger.load_ask(id).await? else {
        return Ok(Next::Done);
    };
    let run = Run {
        ledger,
        chat,
        taken,
        ask: stored.value,
        index,
        leading_since: chat.connection.leading_since(),
    };
    if taken.interrupted {
        return run.report(Report::Unsure { error: None }).await;
    }
    if run.ask.deliveries[index].unsure {
        return run.search().await;
    }
    let capabilities = chat.connection.capabilities();
    let step = lock(&chat.planner).next_step(&run.ask, index, &capabilities);
    match step {
        None => Ok(Next::Done),
        // A card posted now would expire at once, and look like a question that people ignored.
        Some(Step::Post(_)) if run.ask.is_open() && run.ask.is_overdue(ledger.now()) => {
            connections.mark_never_posted(id, index);
            Ok(Next::Done)
        }
        Some(Step::Post(_)) if run.ask.deliveries[index].wants_a_thread() => run.follow().await,
        Some(Step::Post(post)) => run.post(post).await,
        Some(Step::Edit(edit)) => run.edit(edit).await,
    }
}

/// Fails a delivery whose connection has left the configuration.
pub async fn abandon(ledger: &Ledger, id: &AskId, delivery: usize) -> Result<Next, StoreError> {
    let is_wanted = ledger.load_ask(id).await?.is_some_and(|stored| {
        let ask = stored.value;
        ask.is_open() && ask.deliveries[delivery].state != DeliveryState::Failed
    });
    if is_wanted {
        let error = "its connection is no longer configured".to_owned();
        let report = Report::Failed { error };
        ledger
            .apply(id, &Command::Report { delivery, report })
            .await?;
    }
    Ok(Next::Done)
}

impl Run<'_> {
    /// Looks for the context's first card here. A lane posts in order, so it is recorded by now.
    async fn follow(&self) -> Result<Next, StoreError> {
        let query = Query {
            agent: Some(self.ask.agent.clone()),
            context: self.ask.request.context.clone(),
            oldest_first: true,
            limit: EARLIEST,
            ..Query::default()
        };
        let here = &self.ask.deliveries[self.index].destination;
        let earlier = self.ledger.store().list(&query).await?;
        let first = earlier
            .iter()
            .flat_map(|stored| &stored.value.deliveries)
            .filter(|delivery| {
                delivery.destination == *here && delivery.threading == Threading::Alone
            })
            .find_map(|delivery| delivery.mains().next().filter(|main| !main.gone));
        self.report(self.follows(first.map(|main| main.id.clone())))
            .await
    }

    fn follows(&self, message: Option<String>) -> Report {
        let in_thread = !self.chat.connection.capabilities().quotes;
        Report::Follows { message, in_thread }
    }

    async fn post(&self, mut post: Post) -> Result<Next, StoreError> {
        let (connection, adapter) = (&self.chat.connection, self.chat.connection.adapter());
        let file = match post.role {
            Role::File(index) => match self.ledger.content(&self.ask.id, index).await? {
                Some(content) => Some((&self.ask.request.attachments[index], content)),
                None => return self.report(Report::AsideFailed(post.role)).await,
            },
            _ => None,
        };
        post.message.silent = self.ask.policy.quiet_until(self.ledger.now()).is_some();
        let mut began_at = Timestamp::EPOCH;
        let mut _in_flight = None;
        let call = async {
            began_at = self.ledger.now();
            _in_flight =
                (post.role != Role::Closing).then(|| connection.begin_post(&post.place.chat));
            match &file {
                Some((file, content)) => {
                    adapter
                        .post_file(&post.place, &post.message, file, content)
                        .await
                }
                None => adapter.post(&post.place, &post.message).await,
            }
        };
        let error = match self.chat.call(call).await {
            Ok(posted) => return self.report(self.posted(&post, posted, began_at)).await,
            Err(error) => error,
        };
        let delivery = &self.ask.deliveries[self.index];
        let reason = error.reason.clone();
        let can_simplify = !delivery.plain || !delivery.numbered && post.message.controls.is_some();
        let holds_up_the_card = file.is_some()
            && self.taken.attempts >= FILE_ATTEMPTS
            && !matches!(error.kind, ErrorKind::RateLimited { .. });
        let is_following =
            matches!(delivery.threading, Threading::Under(_)) && delivery.messages.is_empty();
        match (error.kind, post.role) {
            _ if error.is_transient() && !holds_up_the_card => self.retry(&error).await,
            // The card that it follows may have been deleted.
            _ if is_following && !holds_up_the_card => self.report(self.follows(None)).await,
            (_, role @ Role::File(_)) => {
                tracing::warn!(ask = %self.ask.id, connection = connection.name(), %error, "an attachment was not posted");
                self.report(Report::AsideFailed(role)).await
            }
            (ErrorKind::Refused, _) if can_simplify => {
                self.report(Report::Refused { error: reason }).await
            }
            (_, role @ (Role::Prompt(_) | Role::Nudge(_))) => {
                self.report(Report::AsideFailed(role)).await
            }
            (_, Role::Closing) => self.give_up(&error).await,
            (_, Role::Main { .. } | Role::Part) => {
                tracing::warn!(ask = %self.ask.id, connection = connection.name(), %error, "a delivery failed");
                self.report(Report::Failed { error: reason }).await
            }
        }
    }

    async fn edit(&self, edit: Edit) -> Result<Next, StoreError> {
        let connection = &self.chat.connection;
        let delivery = &self.ask.deliveries[self.index];
        let is_new_turn = edit.turn > delivery.appeared.map(|appeared| appeared.turn);
        let mut began_at = Timestamp::EPOCH;
        let mut _in_flight = None;
        let call = async {
            began_at = self.ledger.now();
            _in_flight = is_new_turn.then(|| connection.begin_post(&edit.place.chat));
            connection
                .adapter()
                .edit(&edit.place, &edit.id, &edit.message)
                .await
        };
        let result = self.chat.call(call).await;
        let (id, shows, turn) = (edit.id, plan::digest(&edit.message), edit.turn);
        let Err(error) = result else {
            let edited = Report::Edited {
                id,
                shows,
                turn,
                began_at,
            };
            return self.report(edited).await;
        };
        match error.kind {
            ErrorKind::Refused if !delivery.plain || edit.message.controls.is_some() => {
                let error = error.reason;
                self.report(Report::Refused { error }).await
            }
            ErrorKind::MessageGone | ErrorKind::Refused => {
                self.report(Report::MessageGone { id }).await
            }
            _ => self.retry(&error).await,
        }
    }

    /// Looks for a post that may have happened, before anything is posted again.
    async fn search(&self) -> Result<Next, StoreError> {
        let connection = &self.chat.connection;
        let capabilities = connection.capabilities();
        let Some(post) = plan::post_in_doubt(&self.ask, self.index, &capabilities) else {
            return self.report(Report::NothingFound).await;
        };
        let delivery = &self.ask.deliveries[self.index];
        let since = delivery
            .messages
            .last()
            .map_or(self.ask.created_at - SKEW, |m| m.stamp.at);
        let find = connection.adapter().find(&post.place, &post.message, since);
        match self.chat.call(find).await {
            Ok(Some(found)) if delivery.message(&found.id).is_none() => {
                let report = self.posted(&post, found, Timestamp::EPOCH);
                // People may have replied to it while it was unrecorded, so expiry must wait.
                connection.fall_behind(self.ledger.now());
                let next = self.report(report).await;
                connection.reread(self.ledger.now());
                next
            }
            Err(error) if error.is_transient() => self.retry(&error).await,
            _ => self.report(Report::NothingFound).await,
        }
    }

    fn posted(&self, post: &Post, posted: Posted, began_at: Timestamp) -> Report {
        let is_first = self.ask.deliveries[self.index].messages.is_empty();
        let follows_into_thread = !is_first && post.place.thread.is_some();
        let message = CardMessage {
            id: posted.id,
            place: if follows_into_thread {
                post.place.clone()
            } else {
                posted.place
            },
            role: post.role.clone(),
            stamp: posted.stamp,
            shows: Some(plan::digest(&post.message)),
            gone: false,
        };
        Report::Posted { message, began_at }
    }

    async fn retry(&self, error: &ChannelError) -> Result<Next, StoreError> {
        if self.leading_since.is_none()
            || self.leading_since != self.chat.connection.leading_since()
        {
            // Another node may have finished the job since, so a retry alone would mend nothing.
            return match error.kind {
                ErrorKind::Uncertain => self.report(Report::Unsure { error: None }).await,
                _ => Ok(Next::At(self.taken.job.due)),
            };
        }
        let settled_at = self.ask.outcome.as_ref().map(|outcome| outcome.at);
        if settled_at.is_some_and(|at| self.ledger.now().since(at) > GIVE_UP_CLOSING) {
            return self.give_up(error).await;
        }
        self.note_failure(error).await?;
        Ok(self.chat.retry(self.taken, error, self.ledger.now()))
    }

    async fn give_up(&self, error: &ChannelError) -> Result<Next, StoreError> {
        self.note_failure(error).await.map(|()| Next::Done)
    }

    async fn note_failure(&self, failure: &ChannelError) -> Result<(), StoreError> {
        let error = failure.reason.clone();
        let report = match failure.kind {
            ErrorKind::Uncertain => Report::Unsure { error: Some(error) },
            _ => Report::Trouble { error },
        };
        let delivery = self.index;
        let command = Command::Report { delivery, report };
        self.ledger.apply(&self.ask.id, &command).await.map(drop)
    }

    /// Whether another node has edited the same message meanwhile. Nobody knows which came last.
    fn has_raced(&self, report: &Report, today: &Ask) -> bool {
        let (Report::Edited { id, .. }, Some(_)) = (report, self.ledger.store().peers()) else {
            return false;
        };
        let shows = |ask: &Ask| ask.deliveries[self.index].message(id).map(|m| m.shows);
        shows(today) != shows(&self.ask)
    }

    /// Records a step, and in the same commit keeps the job if the card needs another.
    async fn report(&self, report: Report) -> Result<Next, StoreError> {
        let (ledger, delivery) = (self.ledger, self.index);
        let keeps_attempts = matches!(report, Report::NothingFound);
        until_committed(|| async {
            let Some(stored) = ledger.load_ask(&self.ask.id).await? else {
                return Ok(Next::Done);
            };
            let report = if self.has_raced(&report, &stored.value) {
                Report::Unsure { error: None }
            } else {
                report.clone()
            };
            let command = Command::Report { delivery, report };
            let mut decided = ledger.decide(stored, &command, Batch::default()).await?;
            // A fruitless search is part of a retry, and must not reset its back-off.
            if keeps_attempts {
                ledger.commit(decided.batch).await?;
                return Ok(Next::At(self.taken.job.due));
            }
            let (ask, jobs) = (&decided.ask, &mut decided.batch.jobs);
            let capabilities = self.chat.connection.capabilities();
            if !plan::is_finished(ask, delivery, &capabilities) {
                let job = &self.taken.job;
                jobs.push(sync_job(ask, delivery, job.due, job.priority));
            } else if !decided.batch.records.is_empty() {
                // Removing the job is safe only beside a write of the ask, because any later change
                // to the ask then conflicts with this commit.
                let ask = ask.id.clone();
                jobs.push(JobChange::Remove(Task::Sync { ask, delivery }));
            }
            ledger.commit(decided.batch).await.map(|()| Next::Done)
        })
        .await
    }
}
