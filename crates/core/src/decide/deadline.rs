//! What a deadline does. An overdue ask stays open until its chats have been read up to the
//! deadline, and takes its default only if the silence was surely the responders' own.

use std::time::Duration;

use super::{Transition, Work};
use crate::{
    Ask, Delivery, DeliveryState, ExpiryCause, OnTimeout, Outcome, Overdue, Status, Timestamp,
};

/// How long the bridge tries to read an overdue ask's chats.
pub const LONGEST_READING: Duration = Duration::from_secs(15 * 60);
/// A deadline that is recorded later than this found the bridge unable to record an answer too.
const RECORDED_WITHIN: Duration = Duration::from_secs(10);

impl Transition<'_> {
    pub(super) fn reach_deadline(&mut self, awake_for: Duration) {
        let now = self.context.certain_now;
        let Some(deadline) = self.ask.expires_at.filter(|_| self.ask.is_open()) else {
            return;
        };
        if now < deadline {
            return self.work.push(Work::SetDeadline(deadline));
        }
        // A jump that is still in doubt may have been a sleep, with the deadline inside it.
        let late_by = self.context.now.max(now).since(deadline);
        let overdue = Overdue::new(late_by <= awake_for.min(RECORDED_WITHIN), now);
        self.ask.overdue.get_or_insert(overdue).count(now);
        // The bridge was away for the rest of the time, so the cards count as never posted.
        self.end_delay();
        self.expire_if_read();
        if !self.ask.is_open() {
            return;
        }
        self.work
            .push(Work::SetDeadline(now + Overdue::COUNT_EVERY));
        for index in 0..self.ask.deliveries.len() {
            let delivery = &self.ask.deliveries[index];
            // Only the card's job knows whether a crash cut its post short.
            if !delivery.may_have_card() && !delivery.is_read_until(deadline) {
                self.sync(index);
            }
        }
    }

    /// Leaves a job for each card that must be read now, and need not have been `before`.
    pub(super) fn request_reads(&mut self, before: &Ask) {
        for index in 0..self.ask.deliveries.len() {
            let read = |ask: &Ask| ask.deliveries.get(index).and_then(|delivery| delivery.read);
            match (before.must_read(index), self.ask.must_read(index)) {
                (true, false) => self.work.push(Work::ClearRead(index)),
                (false, true) => self.work.push(Work::Read(index)),
                // The last read began before the deadline.
                (true, true) if read(before) != read(&self.ask) => {
                    self.work.push(Work::Read(index))
                }
                _ => {}
            }
        }
    }

    pub(super) fn expire_if_read(&mut self) {
        let Some(mut outcome) = self.ask.outcome_at_deadline(self.context.now) else {
            return;
        };
        let deliveries = &mut self.ask.deliveries;
        if !deliveries.is_empty() && deliveries.iter().all(|d| d.mains().next().is_none()) {
            outcome = Outcome::new(Status::Undeliverable, outcome.at);
            for delivery in deliveries {
                delivery.state = DeliveryState::Failed;
                delivery
                    .error
                    .get_or_insert_with(|| "not posted before the deadline".to_owned());
            }
        }
        // The history must not attribute the expiry to the delivery that was read last.
        let origin = std::mem::take(&mut self.origin);
        self.settle(outcome);
        self.origin = origin;
    }
}

impl Ask {
    /// Whether what people did on this delivery's card has yet to be read. A card that was recorded
    /// late is read even after the outcome, since it may have a comment.
    pub fn must_read(&self, index: usize) -> bool {
        let deadline = self.time_to_read_until(index).filter(|_| self.is_open());
        !self.is_notification()
            && self
                .deliveries
                .get(index)
                .filter(|delivery| delivery.withheld_since.is_none())
                .is_some_and(|delivery| {
                    delivery.needs_reading
                        || (delivery.may_have_card()
                            && deadline.is_some_and(|at| !delivery.is_read_until(at)))
                })
    }

    /// The time that has passed and that this delivery's card must be read up to, if there is one.
    /// It is the ask's deadline, or the end of a hold that began on the card.
    pub fn time_to_read_until(&self, index: usize) -> Option<Timestamp> {
        let held = self
            .held
            .as_ref()
            .filter(|held| held.overdue.is_some() && held.is_heard_at(self, index));
        held.map(|held| held.until)
            .max(self.overdue.and(self.expires_at))
    }

    /// The outcome that the deadline gives an open ask, or `None` while it must stay open.
    fn outcome_at_deadline(&self, now: Timestamp) -> Option<Outcome> {
        let (overdue, deadline) = self
            .overdue
            .zip(self.expires_at)
            .filter(|_| self.is_open() && self.held.is_none())?;
        let is_read = self.downloading.is_empty()
            && self.deliveries.iter().all(|d| d.is_read_until(deadline));
        if !is_read && overdue.tried < LONGEST_READING {
            return None;
        }
        let wants_default = self.request.on_timeout == OnTimeout::Recommended;
        let mut reads = self.deliveries.iter().filter_map(|delivery| delivery.read);
        let is_withheld = self
            .deliveries
            .iter()
            .any(|d| d.withheld_since.is_some() && !d.is_replaced);
        let was_heard = overdue.was_running && !is_withheld && reads.all(|read| read.was_heard);
        let was_refused = self
            .deliveries
            .iter()
            .filter_map(|d| d.read)
            .any(|read| read.was_refused);
        let expiry = if !is_read || was_refused {
            Some(ExpiryCause::Unread)
        } else if self.refusals.undone {
            Some(ExpiryCause::Undone)
        } else if self.refusals.any {
            Some(ExpiryCause::Refused)
        } else if self.comments.iter().any(|comment| comment.by.is_some()) {
            Some(ExpiryCause::Commented)
        } else if self.deliveries.iter().any(Delivery::is_begun) {
            Some(ExpiryCause::Unfinished)
        } else {
            (wants_default && !was_heard).then_some(ExpiryCause::Offline)
        };
        let status = if wants_default && expiry.is_none() {
            Status::Defaulted
        } else {
            Status::Expired
        };
        let reason = expiry.map(|cause| {
            let ending = if wants_default {
                ", so the default was not taken"
            } else {
                ""
            };
            format!("{}{ending}", cause.words())
        });
        Some(Outcome {
            expiry,
            reason,
            ..Outcome::new(status, now)
        })
    }
}

impl Delivery {
    fn is_read_until(&self, deadline: Timestamp) -> bool {
        // A withheld chat may yet come back, until its delivery is failed.
        if self.withheld_since.is_some() {
            return self.state == DeliveryState::Failed;
        }
        let was_never_shown = self.state == DeliveryState::Failed && !self.may_have_card();
        was_never_shown
            || (!self.needs_reading && self.read.is_some_and(|read| read.until >= deadline))
    }
}

impl ExpiryCause {
    /// The cause, as agents are told it.
    fn words(self) -> &'static str {
        match self {
            Self::Unread => "a chat could not be read up to the deadline",
            Self::Offline => {
                "the bridge was not running or could not hear every chat at the deadline"
            }
            Self::Refused => "a responder sent a reply that was not taken as an answer",
            Self::Commented => "a responder commented, and gave no answer",
            Self::Undone => "a responder's answer was taken back before it was sent",
            Self::Unfinished => "a responder began to answer, and did not finish",
        }
    }
}
