//! Bringing a card to someone who has found its ask in a list.

use std::time::Duration;

use super::{Refusal, Transition, Verdict};
use crate::{Actor, Delivery, DeliveryState, Place};

/// A card is not posted again once it has this many main messages, since every change edits them all.
const MOST_COPIES: usize = 12;
/// A second wish within this time is a double tap.
const JUST_COPIED: Duration = Duration::from_secs(10);

impl Transition<'_> {
    /// A refusal here leaves no trace on the ask, since nobody tried to answer it.
    pub(super) fn show(&mut self, actor: &Actor, card: &Delivery, direct: bool) -> Verdict {
        self.try_to_show(actor, card, direct)
            .unwrap_or_else(Verdict::Refused)
    }

    fn try_to_show(
        &mut self,
        actor: &Actor,
        card: &Delivery,
        direct: bool,
    ) -> Result<Verdict, Refusal> {
        let (directory, now) = (self.context.directory, self.context.now);
        let (connection, place) = (&card.destination.connection, &card.place);
        if !directory.permits(&self.ask, actor) {
            return Err(Refusal::NotPermitted);
        }
        if !directory.lets_see(&self.ask, actor, connection, &place.chat, direct) {
            return Err(Refusal::NotForThisChat);
        }
        self.require_open()?;
        self.require_not_held()?;
        if self.ask.is_overdue(self.context.certain_now) {
            return Err(Refusal::Late);
        }
        let deliveries = self.ask.deliveries.iter().enumerate();
        let here = deliveries
            .filter(|(_, d)| d.destination.connection == *connection && d.place.chat == place.chat)
            .min_by_key(|(_, d)| (d.withheld_since.is_some(), d.place != *place));
        let Some((index, delivery)) = here else {
            let place = Place::chat(&place.chat);
            self.send_card(
                actor,
                &Delivery {
                    place,
                    ..card.clone()
                },
            );
            return Ok(Verdict::Shown);
        };
        if delivery.withheld_since.is_some() {
            return Err(Refusal::Withheld);
        }
        let is_recent = |at| now.since(delivery.bridge_time(at)) < JUST_COPIED;
        if delivery.mains().count() >= MOST_COPIES
            || delivery
                .mains()
                .skip(1)
                .any(|copy| is_recent(copy.stamp.at))
        {
            return Ok(Verdict::AlreadyShown);
        }
        self.retry(index);
        let delivery = &mut self.ask.deliveries[index];
        delivery.wants_copy = delivery.state == DeliveryState::Sent;
        self.sync(index);
        Ok(Verdict::Shown)
    }
}
