//! Recording what the platform did with a card.

use std::time::Duration;

use super::{Report, Transition};
use crate::{
    Appeared, CardMessage, Delivery, DeliveryState, EntryKind, ReadUpTo, Role, Stamp, Threading,
    Timestamp,
};

/// An edit is assumed to have been visible for this long before the platform's response arrives.
const RESPONSE_LATENCY: Duration = Duration::from_millis(250);

impl Transition<'_> {
    pub(super) fn report(&mut self, index: usize, report: &Report) {
        if self.ask.request.require_attachments
            && matches!(report, Report::AsideFailed(Role::File(_)))
        {
            let error = "it did not take an attachment that the ask requires".to_owned();
            return self.report(index, &Report::Failed { error });
        }
        let (now, open) = (self.context.now, self.ask.is_open());
        let certain_now = self.context.certain_now;
        let (created_at, deadline) = (self.ask.created_at, self.ask.expires_at);
        let Some(delivery) = self.ask.deliveries.get_mut(index) else {
            return;
        };
        match report {
            Report::Posted {
                message,
                began_at,
                may_have_replies,
            } => {
                delivery.needs_reading |= *may_have_replies;
                let is_retry = delivery.error.take().is_some();
                delivery.unsure = false;
                if delivery.messages.is_empty() {
                    delivery.place = message.place.clone();
                }
                let not_before = began_at.unwrap_or_default().min(certain_now);
                // A clock that is in doubt can agree with any stamp.
                let knows_better =
                    now.since(certain_now) > RESPONSE_LATENCY && !delivery.messages.is_empty();
                // A search or a retry can return the message of any earlier attempt.
                if began_at.is_some() && !is_retry && !knows_better {
                    delivery.clock_offset = clock_offset(message.stamp, not_before, now);
                } else if delivery.messages.is_empty() {
                    let earliest = created_at.min(certain_now);
                    delivery.clock_offset = clock_offset(message.stamp, earliest, now);
                }
                self.record_message(index, message.clone(), not_before);
            }
            Report::Edited {
                id,
                shows,
                turn,
                began_at,
            } => {
                delivery.error = None;
                for message in delivery.messages.iter_mut().filter(|m| m.id == *id) {
                    message.shows = Some(*shows);
                }
                if let Some(turn) = *turn {
                    let seen = (*began_at).max(now - RESPONSE_LATENCY).min(certain_now);
                    let stamp = Stamp::exact(delivery.platform_time(seen));
                    self.record_appearance(index, turn, stamp, seen);
                }
            }
            Report::Offered { id, count } => {
                delivery.error = None;
                if delivery.mains().next_back().is_some_and(|m| m.id == *id) {
                    delivery.offered = *count;
                }
            }
            Report::MessageGone { id } => {
                for message in delivery.messages.iter_mut().filter(|m| m.id == *id) {
                    message.gone = true;
                }
            }
            Report::Unsure { error } => {
                delivery.unsure = true;
                delivery.error = error.clone().or(delivery.error.take());
                for message in &mut delivery.messages {
                    if matches!(message.role, Role::Main { .. }) {
                        message.shows = None;
                    }
                }
            }
            Report::NothingFound { may_have_copy } => {
                delivery.unsure = false;
                delivery.may_have_copy |= *may_have_copy && delivery.mains().next().is_none();
            }
            Report::NotPosted if delivery.may_have_card() || delivery.unsure => {}
            Report::NotPosted => {
                delivery.read = Some(ReadUpTo {
                    until: deadline.unwrap_or(certain_now),
                    was_heard: true,
                    was_refused: false,
                })
            }
            Report::Read(read) => {
                delivery.needs_reading = false;
                delivery.read = Some(*read);
            }
            Report::Trouble { error } => delivery.error = Some(error.clone()),
            Report::Refused { error } => {
                delivery.error = Some(error.clone());
                if !delivery.plain {
                    delivery.plain = true;
                } else if !delivery.numbered && open {
                    delivery.numbered = true;
                    delivery.turn += u32::from(delivery.appeared.is_some());
                }
            }
            Report::Failed { error } => {
                delivery.state = DeliveryState::Failed;
                delivery.error = Some(error.clone());
                let error = error.clone();
                self.add_history(EntryKind::DeliveryFailed { error });
                self.escalate_or_give_up();
            }
            Report::AsideFailed(Role::File(file)) if !delivery.refused_files.contains(file) => {
                delivery.refused_files.push(*file);
            }
            Report::AsideFailed(role @ (Role::Comment { .. } | Role::CommentFile { .. })) => {
                delivery.skipped.push(role.clone());
            }
            Report::AsideFailed(role) => self.remove_wanted(index, role),
            Report::Follows { message, in_thread } if delivery.messages.is_empty() => {
                delivery.threading = message.clone().map_or(Threading::Alone, Threading::Under);
                if *in_thread && delivery.destination.thread.is_none() {
                    delivery.place.thread = message.clone();
                }
            }
            Report::Reminded(message) => delivery.messages.push(message.clone()),
            Report::Replaced(cards) => self.replace(index, cards),
            Report::Follows { .. } => {}
        }
    }

    fn replace(&mut self, index: usize, cards: &[Delivery]) {
        let directory = self.context.directory;
        let wanted = directory.replacements(&self.ask, index);
        let (lost, mention) = (
            self.ask.deliveries[index].clone(),
            self.ask.mentioned_at(index),
        );
        for card in cards
            .iter()
            .filter(|card| wanted.contains(&&card.destination))
        {
            self.ask.deliveries.push(Delivery {
                numbered: card.numbered || self.ask.is_notification(),
                mentions: directory.mentions(&mention, &card.destination),
                threading: match lost.threading {
                    Threading::Alone => Threading::Alone,
                    _ => Threading::Wanted,
                },
                escalated: lost.escalated,
                ..card.clone()
            });
            self.sync(self.ask.deliveries.len() - 1);
            let lost = &mut self.ask.deliveries[index];
            (lost.is_replaced, lost.state) = (true, DeliveryState::Failed);
            lost.error = Some("another chat took its place in the binding".to_owned());
        }
    }

    fn remove_wanted(&mut self, index: usize, role: &Role) {
        let delivery = &mut self.ask.deliveries[index];
        match role {
            Role::Prompt(prompt) => delivery.wanted_prompts.retain(|p| p != prompt),
            Role::Main { .. } => delivery.wants_copy = false,
            Role::Nudge(occasion) => delivery.wanted_nudges.retain(|n| n.occasion != *occasion),
            _ => {}
        }
    }

    pub(super) fn retry(&mut self, index: usize) {
        let delivery = self.ask.deliveries.get_mut(index);
        let Some(delivery) = delivery.filter(|d| d.state == DeliveryState::Failed) else {
            return;
        };
        delivery.state = match delivery.appeared {
            Some(_) => DeliveryState::Sent,
            None => DeliveryState::Queued,
        };
        delivery.error = None;
        self.sync(index);
    }

    /// Adds a message to a card. A press may have adopted it before its post returned.
    pub(super) fn record_message(
        &mut self,
        index: usize,
        message: CardMessage,
        began_at: Timestamp,
    ) {
        let delivery = &mut self.ask.deliveries[index];
        let (role, stamp) = (message.role.clone(), message.stamp);
        match delivery.messages.iter_mut().find(|m| m.id == message.id) {
            Some(known) => *known = message,
            None => {
                if matches!(role, Role::Main { .. }) {
                    delivery.offered = 0;
                }
                delivery.messages.push(message);
            }
        }
        match role {
            Role::Main { turn, .. } => {
                delivery.wants_copy = false;
                let was = std::mem::replace(&mut delivery.state, DeliveryState::Sent);
                self.record_appearance(index, turn, stamp, began_at);
                if was != DeliveryState::Sent {
                    let actor = self.origin.actor.take();
                    let via = self.origin.via.take();
                    self.add_history(EntryKind::Delivered);
                    (self.origin.actor, self.origin.via) = (actor, via);
                }
            }
            aside => self.remove_wanted(index, &aside),
        }
    }

    fn record_appearance(&mut self, index: usize, turn: u32, stamp: Stamp, not_before: Timestamp) {
        let appeared = &mut self.ask.deliveries[index].appeared;
        let is_first_sight = appeared.is_none_or(|known| {
            known.turn < turn || (known.turn == turn && stamp.precedes(&known.stamp))
        });
        if is_first_sight {
            *appeared = Some(Appeared {
                turn,
                stamp,
                not_before,
            });
        }
    }
}

/// How far the platform's clock is ahead of the bridge's, given the stamp of a message that was
/// posted between `began_at` and `ended_at`. It is zero if the clocks can agree. Otherwise it is the
/// most that it can be, so that no reply seems later than it was.
pub(super) fn clock_offset(stamp: Stamp, began_at: Timestamp, ended_at: Timestamp) -> i64 {
    if began_at <= stamp.latest() && stamp.at <= ended_at {
        0
    } else {
        stamp.latest().millis() - began_at.millis()
    }
}
