//! Holding an answer or a dismissal for a while, so that its writer can undo it.

use super::{LONGEST_READING, Origin, Refusal, Transition, Verdict, Work};
use crate::{Actor, EntryKind, Held, HeldAct, Menu, Overdue, Response, Stamp, Timestamp, Via, say};

impl Transition<'_> {
    /// Whether what comes this way is held. A program that answers has no slip of the finger to undo.
    pub(super) fn holds(&self, via: Via) -> bool {
        !self.ask.policy.undo.is_zero() && !matches!(via, Via::Api | Via::Local)
    }

    pub(super) fn would_settle(&self, response: &Response) -> bool {
        let mut trial = self.clone();
        trial.count_response(response.clone()) == Ok(Verdict::Done)
    }

    pub(super) fn hold(&mut self, act: HeldAct) -> Verdict {
        let displaced = self.ask.held.take().map(Box::new);
        self.start_holding(Held {
            act,
            until: self.context.now,
            delivery: self.origin.delivery,
            stamp: self.origin.stamp,
            overdue: None,
            displaced,
        });
        self.add_history(EntryKind::Held);
        Verdict::Held
    }

    fn start_holding(&mut self, held: Held) {
        // Just after a sleep, `certain_now` is behind, and a hold that counted from it would be cut short.
        let until = self.context.now + self.ask.policy.undo;
        self.ask.held = Some(Held {
            until,
            overdue: None,
            ..held
        });
        let look_at = self.context.certain_now + self.ask.policy.undo;
        self.work.push(Work::SetRelease(look_at));
        for index in 0..self.ask.deliveries.len() {
            self.ask.deliveries[index].menu = Menu::Closed;
            // An armed prompt would take a typed `undo` for its text.
            self.spend_prompts(index, |_| true);
        }
        self.sync_all();
    }

    pub(super) fn require_not_held(&self) -> Result<(), Refusal> {
        match &self.ask.held {
            Some(held) => Err(Refusal::Held(Box::new(held.writer().clone()))),
            None => Ok(()),
        }
    }

    /// Under a quorum, someone else's veto wins over a held vote.
    pub(super) fn require_may_dismiss(&self, actor: &Actor) -> Result<(), Refusal> {
        let is_veto = self.ask.policy.quorum > 1
            && self.ask.held.as_ref().is_some_and(|held| {
                matches!(held.act, HeldAct::Answer(_)) && !held.writer().is(actor)
            });
        if is_veto {
            Ok(())
        } else {
            self.require_not_held()
        }
    }

    /// Whether `undo` from this person is the word, even where it could be a label or a prompt's text.
    /// After the deadline, it can be nothing else.
    pub(super) fn expects_undo(&self, actor: &Actor, at: Timestamp) -> bool {
        self.ask.held.is_some()
            || self.ask.is_overdue(at)
            || self
                .ask
                .downloading
                .iter()
                .any(|awaited| awaited.is_answer_by(actor))
    }

    /// Carries out an `undo` that was typed at this time.
    pub(super) fn undo_at(&mut self, actor: &Actor, at: Timestamp) -> Result<Verdict, Refusal> {
        match self.undo(actor) {
            Err(Refusal::NothingToUndo) if self.ask.is_overdue(at) => Err(Refusal::Late),
            verdict => verdict,
        }
    }

    /// An undo counts for as long as nothing has reached the agent, even after the hold's time. It also
    /// takes back an answer whose files are still being fetched.
    pub(super) fn undo(&mut self, actor: &Actor) -> Result<Verdict, Refusal> {
        self.remember_undo(actor);
        let undo = self.origin.stamp;
        // Only one account's stamps surely come from one clock.
        let takes_back = |writer: &Actor, given: Option<Stamp>| {
            let is_later = undo.zip(given).is_some_and(|(undo, at)| undo.precedes(&at));
            writer.is(actor) && !(is_later && writer.account == actor.account)
        };
        let is_theirs = |held: &Held| takes_back(held.writer(), held.stamp);
        let unfetched = self
            .ask
            .downloading
            .extract_if(.., |awaited| {
                let writer = awaited.answer_by.as_ref();
                writer.is_some_and(|writer| takes_back(writer, awaited.stamp))
            })
            .count();
        if unfetched > 0 && !self.ask.held.as_ref().is_some_and(is_theirs) {
            self.ask.refusals.undone = true;
            self.add_history(EntryKind::Undone);
            return Ok(Verdict::Undone);
        }
        let behind_veto = self
            .ask
            .held
            .as_mut()
            .and_then(|held| held.displaced.take_if(|held| is_theirs(held)));
        if behind_veto.is_none() {
            let Some(held) = self.ask.held.take_if(|held| is_theirs(held)) else {
                self.require_permitted(actor)?;
                self.require_open()?;
                self.require_not_held()?;
                return Err(Refusal::NothingToUndo);
            };
            self.reopen(held.displaced);
        }
        self.add_history(EntryKind::Undone);
        Ok(Verdict::Undone)
    }

    /// One thread can be read before another, so an undo may come before the answers that it is for.
    fn remember_undo(&mut self, actor: &Actor) {
        let is_wanted = !self.ask.policy.undo.is_zero()
            && self.ask.is_open()
            && self.context.directory.permits(&self.ask, actor)
            && !self.is_before_undo(actor);
        if let Some(stamp) = self.origin.stamp.filter(|_| is_wanted) {
            let undos = &mut self.ask.refusals.undos;
            undos.retain(|(who, _)| !who.is(actor));
            undos.push((actor.clone(), stamp));
        }
    }

    /// Whether the input was made before an undo of its sender's that has been read already.
    pub(super) fn is_before_undo(&self, actor: &Actor) -> bool {
        self.ask.refusals.undos.iter().any(|(who, undo)| {
            // A gateway whose clock is far ahead must not undo what is done elsewhere later.
            let is_comparable = who.account == actor.account || undo.at <= self.context.now;
            let precedes = self.origin.stamp.is_some_and(|own| own.precedes(undo));
            who.is(actor) && is_comparable && precedes
        })
    }

    /// Goes on after what was held has been dropped.
    fn reopen(&mut self, displaced: Option<Box<Held>>) {
        self.ask.refusals.undone = true;
        self.sync_all();
        match displaced {
            Some(vote) => self.start_holding(*vote),
            None => {
                self.work.extend(self.ask.next_alarm().map(Work::SetAlarm));
                if !self.ask.deliveries.is_empty() {
                    self.escalate_or_give_up();
                }
            }
        }
    }

    pub(super) fn reach_release(&mut self) {
        let (now, undo) = (self.context.certain_now, self.ask.policy.undo);
        let Some(held) = &mut self.ask.held else {
            return;
        };
        // The hold may have begun while the clock was ahead.
        held.until = held.until.min(self.context.now + undo);
        let next = if now < held.until {
            held.until.min(now + undo)
        } else {
            held.overdue
                .get_or_insert(Overdue::new(true, now))
                .count(now);
            now + Overdue::COUNT_EVERY
        };
        let until = held.until;
        self.release_if_read();
        // A vote that is held again, in place of this, has set its own timer.
        if self
            .ask
            .held
            .as_ref()
            .is_some_and(|held| held.until == until)
        {
            self.work.push(Work::SetRelease(next));
        }
    }

    /// Gives what is held its effect, once its time is up and no undo can still be on its way.
    pub(super) fn release_if_read(&mut self) {
        let is_due = self.ask.held.as_ref().is_some_and(|held| {
            let mut cards = 0..self.ask.deliveries.len();
            let is_unread =
                cards.any(|index| held.is_heard_at(&self.ask, index) && self.ask.must_read(index));
            held.overdue
                .is_some_and(|overdue| !is_unread || overdue.tried >= LONGEST_READING)
        });
        if !is_due || self.discard_if_revoked() {
            return;
        }
        let Some(held) = self.ask.held.take() else {
            return;
        };
        let origin = std::mem::replace(&mut self.origin, Origin::of_held(&held));
        if let Some(vote) = held.displaced {
            self.discard(*vote);
        }
        match held.act {
            HeldAct::Dismissal { actor, reason, .. } => self.settle_as_dismissed(actor, reason),
            // If other votes were revoked meanwhile, this one is only a vote.
            HeldAct::Answer(response) => drop(self.count_response(response)),
        }
        self.origin = origin;
        if self.ask.is_open() {
            self.reopen(None);
        }
    }

    /// Discards what is held if its writer may no longer answer, and returns whether it did.
    pub(super) fn discard_if_revoked(&mut self) -> bool {
        let is_revoked = self
            .ask
            .held
            .as_ref()
            .is_some_and(|held| !self.still_permits(held.writer()));
        let Some(mut held) = self.ask.held.take_if(|_| is_revoked) else {
            return false;
        };
        let displaced = held.displaced.take();
        self.discard(held);
        self.reopen(displaced);
        true
    }

    fn still_permits(&self, actor: &Actor) -> bool {
        let directory = self.context.directory;
        directory.permits(&self.ask, actor) && (actor.person.is_none() || directory.knows(actor))
    }

    /// Records that what was held never took effect, and tells its writer.
    pub(super) fn discard(&mut self, held: Held) {
        let writer = held.writer().clone();
        self.history
            .push(Origin::of_held(&held).entry(self.context.now, EntryKind::Discarded));
        let delivery =
            (0..self.ask.deliveries.len()).find(|index| held.is_heard_at(&self.ask, *index));
        if let Some((delivery, account)) = delivery.zip(writer.account.as_ref()) {
            let (language, name) = (self.ask.policy.language, writer.shown_name());
            let text = say!(
                language,
                "discarded-told",
                name = name,
                code = self.ask.code
            );
            self.work.push(Work::Tell {
                delivery,
                user: account.user.clone(),
                text,
            });
        }
        self.ask.discarded.retain(|earlier| !earlier.is(&writer));
        self.ask.discarded.push(writer);
        if let Some(vote) = held.displaced {
            self.discard(*vote);
        }
    }
}

impl Origin {
    fn of_held(held: &Held) -> Self {
        Self {
            actor: Some(held.writer().clone()),
            via: Some(held.via()),
            delivery: held.delivery,
            stamp: held.stamp,
            was_in_time: false,
        }
    }
}
