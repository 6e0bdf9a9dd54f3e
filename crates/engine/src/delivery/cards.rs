//! Making a card match its ask, one call at a time.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use askbridge_channel::plan::{self, Edit, Offer, Post, Step};
use askbridge_channel::{Capabilities, ChannelError, ErrorKind, Posted};
use askbridge_core::{
    Ask, AskId, CardMessage, Command, DeliveryState, Occasion, Place, Report, Role, Threading,
    Timestamp, limits,
};
use askbridge_store::{Batch, JobChange, Query, StoreError, Stored, TakenJob, Task};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::chat::ChatSender;
use super::reminders;
use crate::connections::{Connections, POST_WAIT};
use crate::ledger::{Ledger, Next, sync_job, until_committed};
use crate::support::{RunningTime, lock};

/// A search of a platform's history starts this much earlier, in case its clock is behind ours.
const SKEW: Duration = Duration::from_secs(3600);
/// A post that takes longer may not be recorded before input stops waiting for it.
const SLOW_POST: Duration = Duration::from_millis(POST_WAIT.as_millis() as u64 * 3 / 4);
/// A card that cannot be closed for this long is left as it is. A press still repairs it.
pub const GIVE_UP_CLOSING: Duration = Duration::from_secs(7 * 24 * 3600);

/// The chat that takes the place of another may be added by a later reload.
const LOOK_FOR_REPLACEMENT_EVERY: Duration = Duration::from_secs(10);

/// How many of a context's first asks are searched for a card to follow.
const EARLIEST: usize = 20;

/// Files go before the card, so one that keeps failing is left out, after some 15 s of retries.
const FILE_ATTEMPTS: u32 = 6;

/// One run of a delivery's job.
struct Run<'a> {
    ledger: &'a Ledger,
    chat: &'a ChatSender,
    taken: &'a TakenJob,
    lane_time: RunningTime,
    /// The ask as it was when the run began.
    stored: &'a Stored<Ask>,
    ask: &'a Ask,
    index: usize,
    capabilities: Capabilities,
    /// Is told when all that is left is to record a settled ask's edit, which nothing waits for.
    edited: &'a Notify,
    /// Since when this node had led the connection, at the start of the run.
    leading_since: Option<Timestamp>,
}

/// Takes the next step toward making a delivery's card match its ask.
pub async fn sync(
    ledger: &Ledger,
    connections: &Connections,
    chat: &ChatSender,
    taken: &TakenJob,
    lane_time: RunningTime,
    (id, index): (&AskId, usize),
    edited: &Notify,
) -> Result<Next, StoreError> {
    let Some(stored) = ledger.load_ask(id).await? else {
        return Ok(Next::Done);
    };
    let run = Run {
        ledger,
        chat,
        taken,
        lane_time,
        stored: &stored,
        ask: &stored.value,
        index,
        capabilities: chat.connection.capabilities(),
        edited,
        leading_since: chat.connection.leading_since(),
    };
    if taken.interrupted {
        return run.report(Report::Unsure { error: None }).await;
    }
    if run.ask.deliveries[index].unsure {
        return run.search().await;
    }
    if ledger.directory().changes_reach(run.ask) {
        ledger.apply(id, &Command::Review).await?;
        return Ok(Next::At(taken.job.due));
    }
    let step = lock(&chat.planner).next_step(run.ask, index, &run.capabilities);
    let is_overdue = run.ask.overdue.is_some() || run.ask.is_overdue(ledger.time().certain_now());
    match step {
        None if let Some(since) = run.ask.deliveries[index].withheld_since => {
            let directory = ledger.directory();
            let replacements = directory.replacements(run.ask, index).into_iter();
            let cards: Vec<_> = replacements.map(|to| connections.delivery_to(to)).collect();
            if cards.is_empty() {
                run.wait_out_slip(since).await
            } else {
                run.report(Report::Replaced(cards)).await
            }
        }
        None => Ok(Next::Done),
        // A card posted now would expire at once, and look like a question that people ignored.
        Some(Step::Post(_)) if run.ask.is_open() && is_overdue => {
            run.apply(Report::NotPosted).await.map(|()| Next::Done)
        }
        Some(Step::Post(_)) if run.ask.deliveries[index].wants_a_thread() => run.follow().await,
        Some(Step::Post(post)) => {
            let is_reminder = matches!(post.role, Role::Nudge(Occasion::Reminder(_)));
            if is_reminder && reminders::gather(ledger, id, index).await? {
                return Ok(Next::At(taken.job.due));
            }
            run.post(post).await
        }
        Some(Step::Edit(edit)) => run.edit(edit).await,
        Some(Step::Offer(offer)) => run.offer(offer).await,
        Some(Step::Delete { place, id }) => run.delete(&place, id).await,
    }
}

/// Fails a delivery whose connection has left the configuration.
pub async fn abandon(ledger: &Ledger, id: &AskId, delivery: usize) -> Result<Next, StoreError> {
    let is_wanted = ledger.load_ask(id).await?.is_some_and(|stored| {
        let ask = stored.value;
        ask.wants_cards() && ask.deliveries[delivery].state != DeliveryState::Failed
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
        let in_thread = !self.capabilities.quotes;
        Report::Follows { message, in_thread }
    }

    async fn post(&self, mut post: Post) -> Result<Next, StoreError> {
        let (connection, adapter) = (&self.chat.connection, self.chat.connection.adapter());
        let wanted = match post.role {
            Role::File(index) => Some((&self.ask.request.attachments[index], index)),
            Role::CommentFile { index, file } => {
                let file = &self.ask.comments[index].files[file];
                Some((file, file.content_index()))
            }
            _ => None,
        };
        let file = match wanted {
            Some((file, index)) => match self.ledger.content(&self.ask.id, index).await? {
                Some(content) => Some((file, content)),
                None => return self.report(Report::AsideFailed(post.role)).await,
            },
            None => None,
        };
        post.message.silent |=
            self.ask.request.silent || self.ask.policy.quiet_until(self.ledger.now()).is_some();
        let mut began = None;
        let mut _in_flight = None;
        let call = async {
            began = Some((self.ledger.time().certain_now(), Instant::now()));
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
        let error = match self.chat.send(call).await {
            Ok(posted) => {
                let is_mid_card = matches!(post.role, Role::File(_) | Role::Part);
                self.chat.is_mid_card.store(is_mid_card, Relaxed);
                // The clock may have been set back during the call.
                let now = self.ledger.now();
                let began_at = began.map(|(at, instant)| at.min(now - instant.elapsed()));
                return self.report(self.posted(&post, posted, began_at)).await;
            }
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
            _ if self.chat.may_have_slipped(&error) => self.retry(&error).await,
            _ if error.is_transient() && !holds_up_the_card => self.retry(&error).await,
            // The card that it follows may have been deleted.
            _ if is_following && !holds_up_the_card => self.report(self.follows(None)).await,
            (_, role @ (Role::File(_) | Role::CommentFile { .. })) => {
                self.warn(&error, "an attachment was not posted");
                self.report(Report::AsideFailed(role)).await
            }
            (ErrorKind::Refused, _) if can_simplify => self.simplify(error).await,
            (_, role @ (Role::Prompt(_) | Role::Nudge(_) | Role::Comment { .. })) => {
                self.warn(&error, "a prompt, a reminder or a comment was not posted");
                self.report(Report::AsideFailed(role)).await
            }
            (_, role @ Role::Main { .. }) if delivery.wants_copy => {
                self.warn(&error, "a copy of a card was not posted");
                self.report(Report::AsideFailed(role)).await
            }
            (_, Role::Closing | Role::SharedReminder) => self.give_up(&error).await,
            (_, Role::Main { .. } | Role::Part) => {
                self.warn(&error, "a delivery failed");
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
        let result = self.chat.send(call).await;
        let (id, shows, turn) = (edit.id, plan::digest(&edit.message), edit.turn);
        let Err(error) = result else {
            let edited = Report::Edited {
                id,
                shows,
                turn,
                began_at,
            };
            if !self.ask.is_open() {
                self.edited.notify_one();
            }
            return self.report(edited).await;
        };
        match error.kind {
            ErrorKind::Refused if !delivery.plain || edit.message.controls.is_some() => {
                self.simplify(error).await
            }
            ErrorKind::MessageGone => self.report(Report::MessageGone { id }).await,
            ErrorKind::Refused => {
                self.warn(&error, "a card cannot be edited, and is left as it is");
                self.report(Report::MessageGone { id }).await
            }
            _ => self.retry(&error).await,
        }
    }

    async fn offer(&self, offer: Offer) -> Result<Next, StoreError> {
        let adapter = self.chat.connection.adapter();
        let call = adapter.react(&offer.place, &offer.id, offer.emoji);
        let count = match self.chat.call(call).await {
            Ok(()) => offer.offered + 1,
            // Adding an emoji twice is harmless, so no post is in doubt.
            Err(error) if error.is_transient() => {
                return Ok(self.chat.retry(self.taken, &error, self.lane_time.now()));
            }
            Err(error) => {
                self.warn(&error, "a card's reactions were not added");
                let modes = self.capabilities.reply_modes();
                let delivery = &self.ask.deliveries[self.index];
                modes.reaction_keys(self.ask, delivery).len()
            }
        };
        let id = offer.id;
        self.report(Report::Offered { id, count }).await
    }

    /// Fails a withheld delivery, once its chat has stayed out of the binding for longer than a slip lasts.
    async fn wait_out_slip(&self, since: Timestamp) -> Result<Next, StoreError> {
        let now = self.ledger.time().certain_now();
        if !self.ask.wants_cards() || self.ask.deliveries[self.index].state == DeliveryState::Failed
        {
            return Ok(Next::Done);
        }

        let left = (since + limits::SLIP_GRACE).since(now);
        if !left.is_zero() {
            let may_be_replaced = self.ask.deliveries[self.index].needs_replacing();
            let wait = if may_be_replaced {
                left.min(LOOK_FOR_REPLACEMENT_EVERY)
            } else {
                left
            };
            return Ok(Next::At(self.lane_time.now() + wait));
        }
        let error = "its chat is no longer in the binding".to_owned();
        self.report(Report::Failed { error }).await
    }

    async fn delete(&self, place: &Place, id: String) -> Result<Next, StoreError> {
        match self
            .chat
            .call(self.chat.connection.adapter().delete(place, &id))
            .await
        {
            Err(error) if error.is_transient() => self.retry(&error).await,
            _ => self.report(Report::MessageGone { id }).await,
        }
    }

    /// Looks for a post that may have happened, before anything is posted again.
    async fn search(&self) -> Result<Next, StoreError> {
        let connection = &self.chat.connection;
        let capabilities = self.capabilities;
        let delivery = &self.ask.deliveries[self.index];
        let created_at = self.ask.created_at.min(self.ledger.time().certain_now());
        let last = delivery.own_messages().next_back();
        let since = last.map_or(created_at - SKEW, |message| message.stamp.at);
        let mut may_have_copy = false;
        for post in plan::posts_in_doubt(self.ask, self.index, &capabilities) {
            let find = connection.adapter().find(&post.place, &post.message, since);
            match self.chat.call(find).await {
                Ok(Some(found)) if delivery.message(&found.id).is_none() => {
                    return self.report(self.posted(&post, found, None)).await;
                }
                Err(error) if error.is_transient() => return self.retry(&error).await,
                searched => {
                    let has_searched = searched.is_ok() && capabilities.has_history();
                    may_have_copy |= !has_searched && matches!(post.role, Role::Main { .. });
                }
            }
        }
        self.report(Report::NothingFound { may_have_copy }).await
    }

    fn posted(&self, post: &Post, posted: Posted, began_at: Option<Timestamp>) -> Report {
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
        // Input waits only so long for a post, and a reply to an unrecorded card may be ignored.
        let was_slow = began_at.is_none_or(|at| self.ledger.now().since(at) >= SLOW_POST);
        let may_have_replies = was_slow && self.capabilities.has_history();
        Report::Posted {
            message,
            began_at,
            may_have_replies,
        }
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
        let settled_at =
            settled_at.map(|at| self.ask.comments.last().map_or(at, |last| last.at.max(at)));
        if settled_at.is_some_and(|at| self.ledger.now().since(at) > GIVE_UP_CLOSING) {
            return self.give_up(error).await;
        }
        self.note_failure(error).await?;
        Ok(self.chat.retry(self.taken, error, self.lane_time.now()))
    }

    async fn give_up(&self, error: &ChannelError) -> Result<Next, StoreError> {
        if self.ask.is_notification() {
            self.warn(error, "a notification could not be posted");
            let error = error.reason.clone();
            return self.report(Report::Failed { error }).await;
        }
        self.warn(error, "a card could not be closed");
        self.note_failure(error).await.map(|()| Next::Done)
    }

    /// Has the card sent again in its next simpler form.
    async fn simplify(&self, error: ChannelError) -> Result<Next, StoreError> {
        self.warn(
            &error,
            "a card was refused, and is sent again in a simpler form",
        );
        self.report(Report::Refused {
            error: error.reason,
        })
        .await
    }

    fn warn(&self, error: &ChannelError, what: &str) {
        tracing::warn!(ask = %self.ask.id, connection = self.chat.connection.name(), %error, "{what}");
    }

    async fn note_failure(&self, failure: &ChannelError) -> Result<(), StoreError> {
        let error = failure.reason.clone();
        let report = match failure.kind {
            ErrorKind::Uncertain => Report::Unsure { error: Some(error) },
            _ => Report::Trouble { error },
        };
        self.apply(report).await
    }

    /// Records something that leaves the job as it is.
    async fn apply(&self, report: Report) -> Result<(), StoreError> {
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
        shows(today) != shows(self.ask)
    }

    /// Records a step, and in the same commit keeps the job if the card needs another.
    async fn report(&self, report: Report) -> Result<Next, StoreError> {
        // The ask has seldom changed since the run began, and a conflict shows it if it has.
        match self.record(&report, self.stored, false).await {
            Err(StoreError::Conflict) => {}
            recorded => return recorded,
        }
        until_committed(|| async {
            match self.ledger.load_ask(&self.ask.id).await? {
                Some(stored) => self.record(&report, &stored, true).await,
                None => Ok(Next::Done),
            }
        })
        .await
    }

    async fn record(
        &self,
        report: &Report,
        stored: &Stored<Ask>,
        is_fresh: bool,
    ) -> Result<Next, StoreError> {
        let (ledger, delivery) = (self.ledger, self.index);
        let keeps_attempts = matches!(report, Report::NothingFound { .. });
        let sent = match report {
            Report::Posted {
                message,
                began_at: Some(_),
                ..
            } => Some(message.id.as_str()),
            Report::Edited { id, .. } => Some(id.as_str()),
            _ => None,
        };
        let report = if self.has_raced(report, &stored.value) {
            Report::Unsure { error: None }
        } else {
            report.clone()
        };
        let command = Command::Report { delivery, report };
        let mut decided = ledger.decide(stored, &command, Batch::default()).await?;
        // Only a write of the ask would have its version checked.
        if !is_fresh && decided.batch.records.is_empty() {
            return Err(StoreError::Conflict);
        }
        // A fruitless search is part of a retry, and must not reset its back-off.
        if keeps_attempts {
            ledger.commit(decided.batch).await?;
            return Ok(Next::At(self.taken.job.due));
        }
        let (ask, jobs) = (&decided.ask, &mut decided.batch.jobs);
        // A decision that changes what a card should show always leaves a job. How people can reply
        // may have been learnt during the call.
        let capabilities = self.chat.connection.capabilities();
        let is_unchanged = !is_fresh
            && jobs.is_empty()
            && capabilities.reply_modes() == self.capabilities.reply_modes();
        let up_to_date = sent.filter(|_| is_unchanged);
        let is_finished = plan::is_finished(ask, delivery, &capabilities, up_to_date);
        debug_assert_eq!(
            is_finished,
            plan::is_finished(ask, delivery, &capabilities, None)
        );
        if !is_finished {
            let job = &self.taken.job;
            jobs.push(sync_job(ask, delivery, job.due, job.priority));
        } else if !decided.batch.records.is_empty() {
            // Removing the job is safe only beside a write of the ask, because any later change
            // to the ask then conflicts with this commit.
            let ask = ask.id.clone();
            jobs.push(JobChange::Remove(Task::Sync { ask, delivery }));
            return ledger.commit(decided.batch).await.map(|()| Next::Removed);
        }
        ledger.commit(decided.batch).await.map(|()| Next::Done)
    }
}
