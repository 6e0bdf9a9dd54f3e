//! The end of a delay, reminders and escalation: what happens to an ask that stays open.

use std::time::Duration;

use super::{Origin, Transition, Work};
use crate::{
    Account, Ask, Delivery, DeliveryState, Directory, EntryKind, EscalationCause, Handover,
    Mention, Nudge, Occasion, Outcome, Responder, Status, Timestamp, limits,
};

/// A reminder is sent up to this much early, so that it can share a message with another.
const MOST_EARLY: Duration = Duration::from_secs(60);

impl Ask {
    /// Whether this delivery's reminder is queued, or so nearly due that it can go out now.
    pub fn has_reminder_due(&self, index: usize, now: Timestamp) -> bool {
        let delivery = &self.deliveries[index];
        let early = self.policy.remind_every.unwrap_or_default() / 4;
        let is_nearly_due = self.delayed.is_none()
            && self.policy.quiet_until(now).is_none()
            && self
                .next_reminder()
                .is_some_and(|at| at <= now + early.min(MOST_EARLY) && !self.is_overdue(at));
        delivery.state == DeliveryState::Sent
            && !delivery.unsure
            && (is_nearly_due || delivery.wanted_nudges.iter().any(Nudge::is_reminder))
    }

    /// The time of the ask's next reminder or escalation, or of its delay's end.
    pub fn next_alarm(&self) -> Option<Timestamp> {
        let times = match &self.delayed {
            Some(delayed) => [Some(delayed.until), None],
            None => [self.next_reminder(), self.next_escalation()],
        };
        let first = times.into_iter().flatten().min()?;
        (self.is_open() && !self.is_overdue(first)).then_some(first)
    }

    /// The time of the next reminder. It is counted from the last one, so that an outage is
    /// followed by one reminder and not by all that were missed.
    fn next_reminder(&self) -> Option<Timestamp> {
        let chase = &self.chase;
        let has_cards = !self.deliveries.is_empty() || !chase.reserve.is_empty();
        let every = self
            .policy
            .remind_every
            .filter(|_| has_cards && chase.reminders < limits::REMINDERS)?;
        let due = chase
            .reminded_at
            .or(chase.began_at)
            .unwrap_or(self.created_at)
            + every;
        Some(self.policy.quiet_until(due).unwrap_or(due))
    }

    /// The time of the next escalation step. Steps keep their spacing, so that after an outage they
    /// do not all happen at once.
    fn next_escalation(&self) -> Option<Timestamp> {
        let (taken, steps) = (self.chase.steps_taken, &self.policy.escalate);
        let after = steps.get(taken)?.after;
        let last = self.chase.escalated_at.zip(steps[..taken].last());
        let spaced = last.map(|(at, last)| at + after.saturating_sub(last.after));
        spaced.max(Some(self.chase.began_at.unwrap_or(self.created_at) + after))
    }
}

impl Nudge {
    fn is_reminder(&self) -> bool {
        matches!(self.occasion, Occasion::Reminder(_))
    }
}

impl Directory {
    /// Whom a reminder at one delivery mentions now, or `None` if it should get no reminder.
    pub fn to_remind(&self, ask: &Ask, index: usize, now: Timestamp) -> Option<Vec<Mention>> {
        let delivery = &ask.deliveries[index];
        let is_waiting = ask.is_open() && ask.held.is_none() && !ask.is_overdue(now);
        let mentions = self.to_nudge(ask, delivery, ask.responders());
        mentions.filter(|_| is_waiting && self.reaches(ask, delivery))
    }

    /// The mentions of those `responders` who have yet to answer, or `None` for the direct chat of
    /// someone who has voted.
    fn to_nudge<'a>(
        &self,
        ask: &Ask,
        delivery: &Delivery,
        responders: impl Iterator<Item = &'a Responder>,
    ) -> Option<Vec<Mention>> {
        let is_awaited = |responder: &&Responder| {
            let actor = self.example_actor(responder);
            actor.is_some_and(|actor| self.permits(ask, &actor) && !ask.has_voted(&actor))
        };
        let requester = delivery
            .requested_by
            .as_ref()
            .and_then(|actor| actor.account.as_ref());
        let reader = self
            .direct_chat_account(&delivery.destination)
            .or(requester);
        match reader.map(|account| self.actor_for_account(account.clone(), None)) {
            Some(reader) => (!ask.has_voted(&reader)).then(Vec::new),
            None => Some(self.mentions(responders.filter(is_awaited), &delivery.destination)),
        }
    }
}

impl Transition<'_> {
    /// Takes a delivery's reminder off its queue, after sending it early if need be.
    pub(super) fn share_reminder(&mut self, index: usize) {
        if !self.ask.deliveries[index]
            .wanted_nudges
            .iter()
            .any(Nudge::is_reminder)
        {
            self.remind();
            self.work.push(
                self.ask
                    .next_alarm()
                    .map_or(Work::ClearAlarm, Work::SetAlarm),
            );
        }
        self.ask.deliveries[index]
            .wanted_nudges
            .retain(|nudge| !nudge.is_reminder());
    }

    pub(super) fn handle_alarm(&mut self) {
        let now = self.context.now;
        // The alarm is set again if a held answer is undone.
        if !self.ask.is_open() || self.ask.is_overdue(now) || self.ask.held.is_some() {
            return;
        }
        if let Some(delayed) = &self.ask.delayed {
            if delayed.until <= now {
                self.end_delay();
            } else {
                self.work.push(Work::SetAlarm(delayed.until));
            }
            return;
        }
        self.recount();
        if !self.ask.is_open() {
            return;
        }
        let is_due = |at: Option<Timestamp>| at.is_some_and(|at| at <= now);
        let quiet_until = self.ask.policy.quiet_until(now);
        if is_due(self.ask.next_reminder()) && quiet_until.is_none() {
            self.remind();
        }
        if is_due(self.ask.next_escalation()) {
            self.escalate(EscalationCause::Unanswered);
        }
        // A reminder that fell due during an outage may now be in quiet hours, so it waits until
        // they end.
        let next = match (self.ask.next_alarm(), quiet_until) {
            (Some(at), Some(end)) if at <= now => {
                self.ask.next_escalation().into_iter().chain([end]).min()
            }
            (next, _) => next,
        };
        self.work.extend(next.map(Work::SetAlarm));
    }

    /// Has a delayed ask's cards posted.
    pub(super) fn end_delay(&mut self) {
        let Some(delayed) = self.ask.delayed.take() else {
            return;
        };
        let directory = self.context.directory;
        let sent_for = self
            .ask
            .deliveries
            .iter()
            .filter_map(|d| d.requested_by.as_ref()?.account.clone());
        let sent_for: Vec<Account> = sent_for.collect();
        let is_new = |card: &Delivery| {
            directory
                .direct_chat_account(&card.destination)
                .is_none_or(|a| !sent_for.contains(a))
        };
        self.ask
            .deliveries
            .extend(delayed.deliveries.into_iter().filter(is_new));
        self.ask.chase.began_at = Some(self.context.now);
        self.withhold();
        self.sync_all();
        self.work.extend(self.ask.next_alarm().map(Work::SetAlarm));
    }

    /// While every delivery has failed, takes the next escalation step at once, because nobody can
    /// see the ask. With no step left, the ask settles as undeliverable.
    pub(super) fn escalate_or_give_up(&mut self) {
        let now = self.context.now;
        let has_failed = |ask: &Ask| {
            ask.deliveries
                .iter()
                .all(|d| d.state == DeliveryState::Failed)
        };
        let mut has_escalated = false;
        while self.ask.is_open()
            && self.ask.held.is_none()
            && self.ask.delayed.is_none()
            && has_failed(&self.ask)
        {
            if self.ask.chase.steps_taken < self.ask.policy.escalate.len()
                && !self.ask.is_overdue(now)
            {
                self.escalate(|_| EscalationCause::Undelivered);
                has_escalated = true;
            } else {
                self.settle(Outcome::new(Status::Undeliverable, now));
            }
        }
        let next = self.ask.next_alarm().filter(|_| has_escalated);
        self.work.extend(next.map(Work::SetAlarm));
    }

    fn remind(&mut self) {
        let chase = &mut self.ask.chase;
        chase.reminders += 1;
        chase.reminded_at = Some(self.context.now);
        let occasion = Occasion::Reminder(chase.reminders);
        let responders: Vec<Responder> = self.ask.responders().cloned().collect();
        if self.nudge(occasion, &responders, None) {
            self.add_history(EntryKind::Reminded);
        }
    }

    /// `cause` is given the step's delay.
    fn escalate(&mut self, cause: fn(Duration) -> EscalationCause) {
        let (now, first_delivery) = (self.context.now, self.ask.deliveries.len());
        let chase = &mut self.ask.chase;
        let Some(step) = self.ask.policy.escalate.get(chase.steps_taken).cloned() else {
            return;
        };
        chase.steps_taken += 1;
        chase.escalated_at = Some(now);
        let occasion = Occasion::Escalation(chase.steps_taken);
        let (cards, escalated) = (
            chase.reserve.pop_front().unwrap_or_default(),
            Some(cause(step.after)),
        );
        self.ask
            .deliveries
            .extend(cards.into_iter().map(|card| Delivery { escalated, ..card }));
        self.withhold();
        if self.ask.deliveries[first_delivery..]
            .iter()
            .all(|added| added.withheld_since.is_some())
        {
            self.nudge(occasion, &step.responders, None);
        }
        (first_delivery..self.ask.deliveries.len()).for_each(|delivery| self.sync(delivery));
        self.history
            .push(Origin::default().entry(now, EntryKind::Escalated { first_delivery }));
    }

    /// Queues a nudge under each card, which mentions those of `responders` who have yet to answer.
    /// Returns whether any card gets one.
    pub(super) fn nudge(
        &mut self,
        occasion: Occasion,
        responders: &[Responder],
        handover: Option<Handover>,
    ) -> bool {
        let (ask, directory) = (&self.ask, self.context.directory);
        let cards = ask.deliveries.iter().enumerate();
        let nudges: Vec<(usize, Nudge)> = cards
            .filter(|(_, delivery)| delivery.withheld_since.is_none())
            .filter(|(_, delivery)| match (delivery.state, occasion) {
                (DeliveryState::Sent, _) => true,
                // A queued card will not mention the new responders, so the nudge follows once it
                // is posted.
                (DeliveryState::Queued, Occasion::Escalation(_) | Occasion::Handover(_)) => true,
                _ => false,
            })
            .filter_map(|(index, delivery)| {
                let mentions = directory.to_nudge(ask, delivery, responders.iter())?;
                let handover = handover.clone();
                Some((
                    index,
                    Nudge {
                        occasion,
                        mentions,
                        handover,
                    },
                ))
            })
            .collect();
        let has_cards = !nudges.is_empty();
        for (index, nudge) in nudges {
            let wanted = &mut self.ask.deliveries[index].wanted_nudges;
            // A reminder is skipped if a nudge is still queued, so that reminders do not pile up
            // while a platform is down.
            if wanted.is_empty() || !matches!(occasion, Occasion::Reminder(_)) {
                wanted.push(nudge);
            }
            self.sync(index);
        }
        has_cards
    }
}
