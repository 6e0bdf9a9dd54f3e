//! What a card was to a person at the time when they sent a message.

use super::{IncomingMessage, QUIET_AFTER_SETTLING};
use crate::reply::{self, Reading, Rules, Unreadable};
use crate::{Ask, ClaimMode, Delivery, DeliveryState, Role, Stamp, Timestamp};

#[derive(Clone, Copy, Debug)]
pub struct Card<'a> {
    pub ask: &'a Ask,
    pub delivery: usize,
}

impl<'a> Card<'a> {
    pub fn delivery(&self) -> &'a Delivery {
        &self.ask.deliveries[self.delivery]
    }

    /// Reads `text`, which is all or a part of the message.
    pub(super) fn read(&self, message: &IncomingMessage<'_>, text: &str) -> Reading {
        let delivery = self.delivery();
        let rules = Rules {
            has_files: message.has_files,
            starts_with_mention: message.starts_with_mention,
            ..Rules::of(self.ask, delivery.draft.is_some())
        };
        reply::read(&self.ask.questions()[delivery.question()], text, rules)
    }

    /// Whether the agent had commented when the message was sent, so that any text may be for it.
    pub(super) fn is_in_conversation(&self, message: &IncomingMessage<'_>) -> bool {
        let latest = self.delivery().bridge_time(message.stamp.latest());
        self.ask.agent_commented_at().is_some_and(|at| at <= latest)
    }

    /// Whether this card was posted after the other one.
    pub(super) fn follows(&self, other: &Card<'_>) -> bool {
        let mut mains = self.delivery().mains();
        mains.any(|main| other.delivery().predates(&main.stamp))
    }

    /// Whether the rules of a direct chat apply. A destination that is a topic or a thread counts
    /// as a shared chat, unless `claim` is `all`.
    pub(super) fn is_direct(&self, message: &IncomingMessage<'_>) -> bool {
        self.ask.policy.claim == ClaimMode::All
            || (message.direct && self.delivery().destination.thread.is_none())
    }

    /// Whether the card may have been visible when the message was sent. People can see a card
    /// before its post is recorded, and can see a copy that is never recorded.
    pub(super) fn may_predate(&self, message: &IncomingMessage<'_>) -> bool {
        let delivery = self.delivery();
        let was_due = self.ask.is_open()
            && delivery.state != DeliveryState::Failed
            && self.ask.created_at <= delivery.bridge_time(message.stamp.latest());
        delivery.predates(&message.stamp) || delivery.unsure || was_due
    }

    pub(super) fn is_open_for(&self, message: &IncomingMessage<'_>) -> bool {
        self.ask.is_open()
            && self.delivery().withheld_since.is_none()
            && (self.ask.held.is_some() || !self.ask.is_overdue(self.sent_at(message)))
    }

    /// Whether an ask that is settled, overdue or withheld may have looked open to the person as they typed.
    pub(super) fn may_be_meant_by(&self, message: &IncomingMessage<'_>) -> bool {
        // An earlier voter may be changing their vote, unaware that someone else has settled it.
        // Someone who edits their answer must learn that the first one stands.
        let latest = self.delivery().bridge_time(message.stamp.latest());
        let answered_it =
            message.unreadable != Some(Unreadable::Edited)
                && self.ask.answered_by().last().is_some_and(|response| {
                    response.actor.is(message.actor) && response.at <= latest
                });
        let closed_at = self.ask.outcome.as_ref().map(|outcome| outcome.at);
        // A withheld card of numbered text may be on a platform that cannot close it.
        let withheld_at = self
            .delivery()
            .withheld_since
            .filter(|_| !self.delivery().numbered);
        let closed_at = closed_at.or(withheld_at).unwrap_or(Timestamp::MAX);
        !answered_it && self.sent_at(message) < closed_at + QUIET_AFTER_SETTLING
    }

    /// When the prompt that the message quotes was posted, if it quotes one of this card's.
    pub(super) fn quoted_prompt(&self, message: &IncomingMessage<'_>) -> Option<Stamp> {
        let quoted = self.delivery().message(message.quote?)?;
        matches!(quoted.role, Role::Prompt(_)).then_some(quoted.stamp)
    }

    /// When the message was sent, by the bridge's clock.
    fn sent_at(&self, message: &IncomingMessage<'_>) -> Timestamp {
        self.delivery()
            .bridge_time(message.stamp.at)
            .min(message.now)
    }
}
