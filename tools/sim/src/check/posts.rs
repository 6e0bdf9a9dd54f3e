//! What is posted, where and when: cards, reminders and notifications, delays and hand-overs.

use std::collections::BTreeSet;

use askbridge_channel::{Backlog, Feedback};
use askbridge_core::{Delivery, EntryKind, words};

use super::{Case, Promises};
use crate::ledger::{Deed, Fate, Meaning};
use crate::people::STRANGER;
use crate::platform::is_direct;

impl Case<'_> {
    /// With history there is one card, and one of each reminder. Without it, unrecorded copies may remain.
    pub fn cards(&self) -> Promises {
        let (ask, mut promises) = (self.ask, Vec::new());
        for platform in &self.node.platforms {
            let deliveries = || {
                ask.deliveries
                    .iter()
                    .filter(|d| d.destination.connection == platform.name)
            };
            let mut first_lines = BTreeSet::new();
            for (posted, shown) in &platform.state().shown {
                let text = shown.text.unstyled();
                let is_card = text.starts_with(&format!("{} · ", ask.code));
                let is_nudge = text.starts_with('⏰') && text.contains(&format!("{} ", ask.code));
                let is_recorded =
                    deliveries().any(|delivery| delivery.message(&posted.id).is_some());
                if !(is_card || is_nudge) || (platform.backlog != Backlog::History && !is_recorded)
                {
                    continue;
                }
                let is_closed = shown.controls.is_none() && text.contains(&words::outcome(ask));
                // The shared reminders of one minute have the same first line.
                let is_shared = is_nudge && !text.lines().take(1).any(|line| line.contains('#'));
                let name = if is_shared {
                    Some(shown.key.as_str())
                } else {
                    text.lines().next()
                };
                let is_first = first_lines.insert(name.map(String::from));
                promises.extend([
                    (is_nudge || is_closed, "a card does not show the outcome"),
                    (
                        is_first || platform.backlog != Backlog::History,
                        "a card or a reminder is a second copy",
                    ),
                ]);
            }
        }
        promises
    }

    pub fn notification(&self) -> Promises {
        let is_shown = |delivery: &Delivery| {
            let platform = self.node.platform(&delivery.destination.connection);
            let cards = platform.cards(self.ask);
            let copies = cards
                .iter()
                .filter(|(posted, _)| posted.place == delivery.place)
                .count();
            copies == 1 || (copies > 1 && platform.backlog != Backlog::History)
        };
        let deliveries = &self.ask.deliveries;
        vec![
            (
                !deliveries.is_empty() && deliveries.iter().all(is_shown),
                "a notification is missing in a chat, or is there twice",
            ),
            (self.events.is_empty(), "a notification has events"),
        ]
    }

    pub fn routing(&self) -> Promises {
        let (ask, deeds) = (self.ask, &self.deeds);
        let hand_overs = || {
            deeds
                .iter()
                .filter(|deed| matches!(deed.meaning, Meaning::HandOver(_)))
        };
        let is_lost = |deed: &&Deed| {
            let is_stored = ask.assigned.iter().any(
                |to| matches!(deed.meaning, Meaning::HandOver(name) if name == to.to_string()),
            );
            matches!(
                deed.fate,
                Fate::Acknowledged(Feedback::Quiet | Feedback::Confirm(_))
            ) && !is_stored
        };
        let delay_ends = hand_overs()
            .map(|deed| deed.at)
            .chain(self.ledger.delayed_until.get(&ask.id).copied())
            .min();
        let cards: Vec<_> = self
            .node
            .platforms
            .iter()
            .flat_map(|platform| platform.cards(ask))
            .collect();
        let mut direct = cards
            .iter()
            .map(|(posted, _)| &posted.place.chat)
            .filter(|chat| is_direct(chat));
        let is_asked_directly = |name: &str| {
            ask.deliveries
                .iter()
                .any(|delivery| delivery.place.chat == name)
        };
        vec![
            (
                cards
                    .iter()
                    .all(|(posted, _)| Some(posted.stamp.at) >= delay_ends),
                "a card was posted during its delay",
            ),
            (
                self.count(|what| matches!(what, EntryKind::Assigned { .. }))
                    <= hand_overs().count(),
                "nobody meant a hand-over",
            ),
            (
                !hand_overs().any(is_lost),
                "a hand-over was acknowledged, and lost",
            ),
            (
                ask.answered_by()
                    .iter()
                    .all(|response| self.is_addressee(&response.actor.name)),
                "it was answered by someone whom it is not for",
            ),
            (
                direct.all(|person| self.is_addressee(person)),
                "it was sent to someone whom it is not for",
            ),
            (
                ask.binding != "direct"
                    || ask
                        .assigned
                        .iter()
                        .all(|to| is_asked_directly(&to.to_string())),
                "it was handed over to someone who got no card",
            ),
        ]
    }

    /// Whether the ask was for this person from the start, or anyone ever handed it over to them.
    pub fn is_addressee(&self, person: &str) -> bool {
        let to = &self.ask.request.to;
        let names_them = |deed: &&Deed| {
            deed.person != STRANGER && matches!(deed.meaning, Meaning::HandOver(to) if to == person)
        };
        person != STRANGER
            && (to.is_empty()
                || to.iter().any(|name| name == person)
                || self.deeds.iter().any(names_them))
    }

    /// The text of each of the bot's messages in a chat.
    pub fn shown_in(&self, platform: &str, chat: &str) -> Vec<String> {
        let shown = &self.node.platform(platform).state().shown;
        let here = shown.iter().filter(|(posted, _)| posted.place.chat == chat);
        here.map(|(_, message)| message.text.unstyled()).collect()
    }
}
