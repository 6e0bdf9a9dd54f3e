//! The state machine. Every command goes through [`decide`], so none can skip the responder check
//! or the deadline.

mod alarm;
mod away;
mod card;
mod command;
mod deadline;
mod draft;
mod report;
mod votes;

pub use command::{Act, Command, Context, Decision, OnCard, Refusal, Report, Typed, Verdict, Work};
pub use deadline::LONGEST_READING;

use crate::{
    Actor, Answer, Ask, Entry, EntryKind, EventKind, Flaw, Outcome, ReminderState, Response,
    Status, Timestamp, Via, limits,
};

pub fn decide(ask: &Ask, command: &Command, context: Context<'_>) -> Decision {
    let mut transition = Transition {
        ask: ask.clone(),
        context,
        origin: Origin::of(command),
        history: Vec::new(),
        events: Vec::new(),
        work: Vec::new(),
    };
    transition.withhold();
    let verdict = transition.apply(command).unwrap_or_else(|refusal| {
        let reason = refusal.name().to_owned();
        transition.add_history(EntryKind::Refused { reason });
        if refusal.may_be_a_responders() && transition.ask.is_open() {
            transition.ask.refusals.any = true;
        }
        Verdict::Refused(refusal)
    });
    transition.request_reads(ask);
    Decision {
        verdict,
        next: (transition.ask != *ask).then_some(transition.ask),
        history: transition.history,
        events: transition.events,
        work: transition.work,
    }
}

/// Returns the decision that creates an ask.
pub fn open(ask: Ask) -> Decision {
    let cards = (0..ask.deliveries.len()).map(Work::Sync);
    let timers = [
        ask.expires_at.map(Work::SetDeadline),
        ask.next_alarm().map(Work::SetAlarm),
    ];
    Decision {
        verdict: Verdict::Done,
        history: vec![Origin::default().entry(ask.created_at, EntryKind::Requested)],
        events: vec![EventKind::Requested],
        work: cards.chain(timers.into_iter().flatten()).collect(),
        next: Some(ask),
    }
}

/// Like [`open`], for an ask that policy settles at once. Nobody is asked, so it has no cards.
pub fn open_defaulted(mut ask: Ask, context: Context<'_>) -> Decision {
    ask.deliveries.clear();
    ask.expires_at = None;
    ask.chase = ReminderState::default();
    (ask.policy.remind_every, ask.policy.escalate) = (None, Vec::new());
    let opened = open(ask.clone());
    let mut transition = Transition {
        ask,
        context,
        origin: Origin::default(),
        history: opened.history,
        events: opened.events,
        work: opened.work,
    };
    transition.settle(Outcome::new(Status::Defaulted, context.now));
    Decision {
        verdict: Verdict::Done,
        next: Some(transition.ask),
        history: transition.history,
        events: transition.events,
        work: transition.work,
    }
}

/// A working copy of an ask, with the history, events and work that a command has produced so far.
/// It becomes a [`Decision`].
struct Transition<'a> {
    ask: Ask,
    context: Context<'a>,
    origin: Origin,
    history: Vec<Entry>,
    events: Vec<EventKind>,
    work: Vec<Work>,
}

/// Who gave a command, and where.
#[derive(Default)]
struct Origin {
    actor: Option<Actor>,
    via: Option<Via>,
    delivery: Option<usize>,
}

impl Transition<'_> {
    fn apply(&mut self, command: &Command) -> Result<Verdict, Refusal> {
        let now = self.context.now;
        match command {
            Command::OnCard(on_card) => return self.act_on_card(on_card),
            Command::ReplyAway { actor, typed, card } => {
                return self.reply_away(actor, typed, card);
            }
            Command::Hinted { actor, is_chatter } => self.remember_hint(actor, *is_chatter),
            Command::Report { delivery, report } => {
                self.report(*delivery, report);
                self.expire_if_read();
            }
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
            Command::Cancel => {
                self.require_open()?;
                self.settle(Outcome::new(Status::Cancelled, now));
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
            Command::Alarm => self.handle_alarm(),
            Command::Review => self.recount(),
        }
        Ok(Verdict::Done)
    }

    /// Checks that `actor` may act on the ask. Everything that a person does passes this check.
    /// `at` is the time that is compared with the deadline.
    fn admit(&mut self, actor: &Actor, at: Timestamp) -> Result<(), Refusal> {
        let directory = self.context.directory;
        if !directory.permits(&self.ask, actor) {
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
            return Err(others.map_or(Refusal::NotPermitted, Refusal::ForOthers));
        }
        self.require_open()?;
        if self.ask.is_overdue(at) {
            return Err(Refusal::Late);
        }
        if self.ask.policy.quorum > 1 && !directory.knows(actor) {
            Err(Refusal::Unnamed)
        } else {
            Ok(())
        }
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
        let questions = self.ask.questions();
        for question in 0..questions.len().max(answers.len()) {
            let checked = match (questions.get(question), answers.get(question)) {
                (Some(asked), Some(answer)) => asked.check(answer),
                _ => Err(Flaw::Empty),
            };
            checked.map_err(|flaw| Refusal::Invalid { question, flaw })?;
        }
        self.count_response(Response {
            actor: actor.clone(),
            via,
            answers,
            at,
            untrusted: self.context.directory.distrusts(actor),
        })
    }

    fn dismiss(&mut self, actor: &Actor, reason: Option<String>) -> Result<Verdict, Refusal> {
        if reason
            .as_ref()
            .is_some_and(|reason| reason.chars().count() > limits::NOTES)
        {
            let flaw = Flaw::NotesTooLong;
            return Err(Refusal::Invalid { question: 0, flaw });
        }
        self.settle(Outcome {
            dismissed_by: Some(actor.clone()),
            reason,
            ..Outcome::new(Status::Dismissed, self.context.now)
        });
        Ok(Verdict::Done)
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
        self.add_history(EntryKind::Settled(outcome.status));
        self.ask.outcome = Some(outcome);
        self.events.push(EventKind::Resolved);
        if self.ask.expires_at.is_some() {
            self.work.push(Work::ClearDeadline);
        }
        if self.ask.policy.remind_every.is_some() || !self.ask.policy.escalate.is_empty() {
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
            },
            Command::Answer { actor, via, .. } | Command::Dismiss { actor, via, .. } => Self {
                actor: Some(actor.clone()),
                via: Some(*via),
                delivery: None,
            },
            Command::ReplyAway { actor, .. } | Command::Hinted { actor, .. } => Self {
                actor: Some(actor.clone()),
                via: Some(Via::Text),
                delivery: None,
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
            Self::Press { .. } => Via::Button,
            Self::Submit { .. } => Via::Form,
            Self::Reply(_) => Via::Text,
        }
    }
}
