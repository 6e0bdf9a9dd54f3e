//! The state machine. Every command goes through [`decide`], so none can skip the responder check
//! or the deadline.

mod alarm;
mod assign;
mod away;
mod card;
mod command;
mod comments;
mod deadline;
mod draft;
mod files;
mod hold;
mod reactions;
mod report;
mod show;
mod votes;

pub use command::{Act, Command, Context, Decision, OnCard, Refusal, Report, Typed, Verdict, Work};
pub use deadline::LONGEST_READING;

use itertools::Itertools;

use crate::{
    Actor, Answer, Ask, Comment, Effect, Entry, EntryKind, EventKind, Flaw, HeldAct, Outcome,
    ReminderState, Response, Stamp, Status, Timestamp, Via, limits,
};

pub fn decide(ask: &Ask, command: &Command, context: Context<'_>) -> Decision {
    let mut transition = Transition {
        ask: ask.clone(),
        context,
        origin: Origin::of(command),
        history: Vec::new(),

        work: Vec::new(),
    };
    transition.withhold();
    let verdict = transition.apply(command).unwrap_or_else(|refusal| {
        let reason = refusal.name().to_owned();
        transition.add_history(EntryKind::Refused { reason });
        let is_agents = matches!(command, Command::Comment { by: None, .. });
        if refusal.may_be_a_responders() && !is_agents && transition.ask.is_open() {
            transition.ask.refusals.any = true;
        }
        Verdict::Refused(refusal)
    });
    transition.release_if_read();
    transition.expire_if_read();
    transition.request_reads(ask);
    Decision {
        verdict,
        next: (transition.ask != *ask).then_some(transition.ask),
        events: events_of(&transition.history, ask),
        history: transition.history,
        work: transition.work,
    }
}

/// The events that go with new entries of the ask's history.
fn events_of(history: &[Entry], ask: &Ask) -> Vec<EventKind> {
    let events = history.iter().filter_map(|entry| entry.what.event());
    events.filter(|_| !ask.is_notification()).collect()
}

/// Returns the decision that creates an ask.
pub fn open(ask: Ask) -> Decision {
    let cards = (0..ask.deliveries.len()).map(Work::Sync);
    let timers = [
        ask.expires_at.map(Work::SetDeadline),
        ask.next_alarm().map(Work::SetAlarm),
    ];
    let history = vec![Origin::default().entry(ask.created_at, EntryKind::Requested)];
    Decision {
        verdict: Verdict::Done,
        events: events_of(&history, &ask),
        history,
        work: cards.chain(timers.into_iter().flatten()).collect(),
        next: Some(ask),
    }
}

/// Like [`open`], for an ask that policy settles at once. Nobody is asked, so it has no cards.
pub fn open_defaulted(mut ask: Ask, context: Context<'_>) -> Decision {
    ask.deliveries.clear();
    (ask.expires_at, ask.delayed) = (None, None);
    ask.chase = ReminderState::default();
    (ask.policy.remind_every, ask.policy.escalate) = (None, Vec::new());
    let opened = open(ask.clone());
    let mut transition = Transition {
        ask,
        context,
        origin: Origin::default(),
        history: opened.history,

        work: opened.work,
    };
    transition.settle(Outcome::new(Status::Defaulted, context.now));
    Decision {
        verdict: Verdict::Done,
        events: events_of(&transition.history, &transition.ask),
        next: Some(transition.ask),
        history: transition.history,
        work: transition.work,
    }
}

/// A working copy of an ask, with the history and the work that a command has produced so far.
/// It becomes a [`Decision`].
#[derive(Clone)]
struct Transition<'a> {
    ask: Ask,
    context: Context<'a>,
    origin: Origin,
    history: Vec<Entry>,
    work: Vec<Work>,
}

/// Who gave a command, and where.
#[derive(Clone, Default)]
struct Origin {
    actor: Option<Actor>,
    via: Option<Via>,
    delivery: Option<usize>,
    /// When, if it was in a chat whose platform says.
    stamp: Option<Stamp>,
    /// Whether it is an answer that was found to be in time before its files were fetched.
    was_in_time: bool,
}

impl Transition<'_> {
    fn apply(&mut self, command: &Command) -> Result<Verdict, Refusal> {
        let now = self.context.now;
        match command {
            Command::OnCard(on_card) => return self.act_on_card(on_card),
            Command::ReplyAway { actor, typed, card } => {
                return self.reply_away(actor, typed, card);
            }
            Command::Show {
                actor,
                card,
                direct,
            } => return Ok(self.show(actor, card, *direct)),
            Command::Hinted { actor, is_chatter } => self.remember_hint(actor, *is_chatter),
            Command::Report { delivery, report } => self.report(*delivery, report),
            Command::Answer {
                actor,
                via,
                answers,
            } => {
                self.admit(actor, self.context.certain_now)?;
                return self.respond(actor, *via, answers.clone(), now);
            }
            Command::Dismiss { actor, reason, .. } => {
                self.admit(actor, self.context.certain_now)?;
                return self.dismiss(actor, reason.clone());
            }
            Command::Comment {
                by,
                text,
                files,
                idempotency,
            } => {
                let by = by.as_ref().map(|(actor, _)| actor.clone());
                if let Some(actor) = &by {
                    self.require_permitted(actor)?;
                }
                return self.comment(Comment {
                    by,
                    text: text.clone(),
                    files: files.clone(),
                    idempotency: idempotency.clone(),
                    ..Comment::default()
                });
            }
            Command::Undo { actor, .. } => return self.undo(actor),
            Command::Release => self.reach_release(),
            Command::Assign { actor, to, .. } => return self.assign_by_name(actor, to),
            Command::EndDelay => {
                self.require_open()?;
                self.end_delay();
            }
            Command::AwaitFiles { id, reply } => return self.await_files(id, reply),
            Command::WithFiles { id, reply } => return self.take_with_files(id, reply.as_deref()),
            Command::CancelAsAdmin { actor, .. } => {
                self.require_open()?;
                self.settle(Outcome {
                    cancelled_by: Some(actor.clone()),
                    ..Outcome::new(Status::Cancelled, now)
                });
            }
            Command::Cancel => {
                self.require_open()?;
                self.settle(Outcome::new(Status::Cancelled, now));
            }
            Command::ReportEffect(_) if self.ask.effect.is_some() => {}
            Command::ReportEffect(effect) => {
                if *effect == Effect::Applied {
                    self.apply(&Command::Collect)?;
                }
                self.ask.effect = Some(*effect);
                if self.ask.is_open() {
                    self.settle(Outcome::new(Status::Cancelled, now));
                } else {
                    self.sync_all();
                }
            }
            Command::Supersede { by } => {
                self.settle(Outcome {
                    superseded_by: Some(by.clone()),
                    ..Outcome::new(Status::Superseded, now)
                });
            }
            Command::Collect if self.ask.is_open() => return Err(Refusal::StillOpen),
            Command::Collect if self.ask.collected_at.is_some() => {}
            Command::Collect => {
                self.ask.collected_at = Some(now);
                self.add_history(EntryKind::Collected);
                if self.ask.status() == Status::Answered {
                    self.sync_all();
                }
            }
            Command::Retry { delivery } => {
                self.require_open()?;
                self.retry(*delivery);
            }
            Command::Deadline { awake_for } => self.reach_deadline(*awake_for),
            Command::ShareReminder { delivery } => self.share_reminder(*delivery),
            Command::Alarm => self.handle_alarm(),
            Command::Review => {
                self.discard_if_revoked();
                self.recount();
            }
        }
        Ok(Verdict::Done)
    }

    /// Checks that `actor` may answer the ask now. `at` is the time that is compared with the deadline.
    fn admit(&mut self, actor: &Actor, at: Timestamp) -> Result<(), Refusal> {
        self.require_permitted(actor)?;
        self.require_open()?;
        if self.ask.is_overdue(at) && !self.origin.was_in_time {
            self.require_not_held()?;
            return Err(Refusal::Late);
        }
        if self.is_before_undo(actor) {
            self.ask.refusals.undone = true;
            return Err(Refusal::BeforeUndo);
        }
        if self.ask.policy.quorum > 1 && !self.context.directory.knows(actor) {
            Err(Refusal::Unnamed)
        } else {
            Ok(())
        }
    }

    /// Checks that `actor` is a responder. Every answer and every comment of a person's passes this check.
    fn require_permitted(&mut self, actor: &Actor) -> Result<(), Refusal> {
        let directory = self.context.directory;
        if directory.permits(&self.ask, actor) {
            return Ok(());
        }
        // They may have been taken off the binding by a slip, and may have meant "no".
        if self.ask.is_open()
            && self
                .ask
                .responders()
                .any(|responder| responder.covers(actor))
            && actor.account.is_some()
        {
            self.ask.refusals.any = true;
        }
        let others = directory.addressees_other_than(&self.ask, actor);
        Err(others.map_or(Refusal::NotPermitted, Refusal::ForOthers))
    }

    /// Marks the deliveries whose chats have left the binding, and unmarks those that are back.
    fn withhold(&mut self) {
        for index in 0..self.ask.deliveries.len() {
            let is_withheld = !self
                .context
                .directory
                .reaches(&self.ask, &self.ask.deliveries[index]);
            let since = &mut self.ask.deliveries[index].withheld_since;
            if since.is_some() != is_withheld {
                *since = is_withheld.then_some(self.context.now);
                if std::mem::take(&mut self.ask.deliveries[index].is_replaced) {
                    self.retry(index);
                }
                self.sync(index);
            }
        }
    }

    fn require_open(&self) -> Result<(), Refusal> {
        self.ask.is_open().then_some(()).ok_or(Refusal::Settled)
    }

    fn respond(
        &mut self,
        actor: &Actor,
        via: Via,
        answers: Vec<Answer>,
        at: Timestamp,
    ) -> Result<Verdict, Refusal> {
        self.require_not_held()?;
        let (questions, language) = (self.ask.questions(), self.ask.policy.language);
        let complete = |question: usize| {
            let completed = match (questions.get(question), answers.get(question)) {
                (Some(asked), Some(answer)) => asked.complete(answer.clone(), language),
                _ => Err(Flaw::Empty),
            };
            completed.map_err(|flaw| Refusal::Invalid { question, flaw })
        };
        let answers: Vec<Answer> = (0..questions.len().max(answers.len()))
            .map(complete)
            .try_collect()?;
        for answer in &answers {
            self.require_room_for(&answer.files, true)?;
        }
        let response = Response {
            actor: actor.clone(),
            via,
            answers,
            at,
            untrusted: self.context.directory.distrusts(actor),
        };
        if self.holds(via) && self.would_settle(&response) {
            return Ok(self.hold(HeldAct::Answer(response)));
        }
        self.count_response(response)
    }

    fn dismiss(&mut self, actor: &Actor, reason: Option<String>) -> Result<Verdict, Refusal> {
        if reason
            .as_ref()
            .is_some_and(|reason| reason.chars().count() > limits::NOTES)
        {
            let flaw = Flaw::NotesTooLong;
            return Err(Refusal::Invalid { question: 0, flaw });
        }
        self.require_may_dismiss(actor)?;
        if let Some(via) = self.origin.via.filter(|via| self.holds(*via)) {
            let actor = actor.clone();
            return Ok(self.hold(HeldAct::Dismissal { actor, via, reason }));
        }
        self.settle_as_dismissed(actor.clone(), reason);
        Ok(Verdict::Done)
    }

    fn settle_as_dismissed(&mut self, actor: Actor, reason: Option<String>) {
        self.settle(Outcome {
            dismissed_by: Some(actor),
            reason,
            ..Outcome::new(Status::Dismissed, self.context.now)
        });
    }

    fn remember_hint(&mut self, actor: &Actor, is_chatter: bool) {
        let is_open = self.ask.is_open();
        let refusals = &mut self.ask.refusals;
        let is_new_chatter = is_chatter && !refusals.hinted.iter().any(|hinted| hinted.is(actor));
        if !is_open || (refusals.any && !is_new_chatter) {
            return;
        }
        refusals.any = true;
        refusals
            .hinted
            .extend(is_new_chatter.then(|| actor.clone()));
        let reason = "unclear".to_owned();
        self.add_history(EntryKind::Refused { reason });
    }

    /// Sets the ask's outcome, unless it already has one. No other code sets an outcome.
    fn settle(&mut self, outcome: Outcome) {
        if !self.ask.is_open() {
            return;
        }
        if let Some(held) = self.ask.held.take() {
            self.discard(held);
        }
        self.add_history(EntryKind::Settled(outcome.status));
        self.ask.outcome = Some(outcome);
        if self.ask.expires_at.is_some() {
            self.work.push(Work::ClearDeadline);
        }
        let policy = &self.ask.policy;
        if policy.remind_every.is_some()
            || !policy.escalate.is_empty()
            || self.ask.delayed.is_some()
        {
            self.work.push(Work::ClearAlarm);
        }
        self.sync_all();
    }

    fn sync_all(&mut self) {
        (0..self.ask.deliveries.len()).for_each(|delivery| self.sync(delivery));
    }

    fn sync(&mut self, delivery: usize) {
        if !self.work.contains(&Work::Sync(delivery)) {
            self.work.push(Work::Sync(delivery));
        }
    }

    fn add_history(&mut self, what: EntryKind) {
        self.history.push(self.origin.entry(self.context.now, what));
    }
}

impl Origin {
    fn of(command: &Command) -> Self {
        match command {
            Command::OnCard(on_card) => Self {
                actor: Some(on_card.actor.clone()),
                via: Some(on_card.act.via()),
                delivery: Some(on_card.delivery),
                stamp: on_card.stamp,
                was_in_time: false,
            },
            Command::AwaitFiles { reply, .. }
            | Command::WithFiles {
                reply: Some(reply), ..
            } => Self::of(reply),
            Command::Answer { actor, via, .. }
            | Command::Dismiss { actor, via, .. }
            | Command::Comment {
                by: Some((actor, via)),
                ..
            }
            | Command::Undo { actor, via }
            | Command::Assign { actor, via, .. }
            | Command::CancelAsAdmin { actor, via } => Self {
                actor: Some(actor.clone()),
                via: Some(*via),
                ..Self::default()
            },
            Command::ReplyAway { actor, typed, .. } => Self {
                actor: Some(actor.clone()),
                via: Some(Via::Text),
                delivery: None,
                stamp: Some(typed.stamp),
                was_in_time: false,
            },
            Command::Hinted { actor, .. } => Self {
                actor: Some(actor.clone()),
                via: Some(Via::Text),
                ..Self::default()
            },
            Command::Report { delivery, .. } => Self {
                delivery: Some(*delivery),
                ..Self::default()
            },
            _ => Self::default(),
        }
    }

    fn entry(&self, at: Timestamp, what: EntryKind) -> Entry {
        Entry {
            at,
            what,
            actor: self.actor.clone(),
            via: self.via,
            delivery: self.delivery,
        }
    }
}

impl Act {
    fn via(&self) -> Via {
        match self {
            Self::Press { .. } | Self::React(_) | Self::Retract { .. } => Via::Button,
            Self::Submit { .. } => Via::Form,
            Self::Reply(_) => Via::Text,
        }
    }
}
