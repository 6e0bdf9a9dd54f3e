//! A held answer waits its time and then counts, and an undone one reaches nobody.

use askbridge_api::AskView;
use askbridge_channel::Feedback;
use askbridge_core::{Entry, EntryKind, Status};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::{Case, Promises};
use crate::ledger::{Deed, Fate, Meaning};
use crate::node::RESPONDERS;
use crate::people::{SLIP, answer};

impl Case<'_> {
    pub fn holds(&self) -> Promises {
        let (ask, deeds) = (self.ask, &self.deeds);
        let undos = |person: &'static str| {
            deeds
                .iter()
                .filter(move |deed| deed.person == person && deed.meaning == Meaning::Undo)
        };
        let undone_by = |person| self.count_by(person, &EntryKind::Undone);
        let [held, undone, discarded] = [EntryKind::Held, EntryKind::Undone, EntryKind::Discarded]
            .map(|kind| self.count(|what| *what == kind));
        // A reply can also be undone while its file is fetched, before it is held.
        let with_files = deeds.iter().filter(|deed| deed.file.is_some()).count();
        let was_overruled = matches!(
            ask.status(),
            Status::Cancelled | Status::Superseded | Status::Dismissed
        );
        let has_waited = ask.answered_by().last().is_none_or(|response| {
            let mut givers = deeds.iter().filter(|deed| self.gives(deed, response));
            givers.any(|deed| deed.chat.is_none() || deed.at + ask.policy.undo <= self.settled_at())
        });
        vec![
            (has_waited, "an answer was not held for its whole time"),
            (
                RESPONDERS
                    .into_iter()
                    .all(|person| undone_by(person) <= undos(person).count()),
                "nobody meant an undo",
            ),
            (
                RESPONDERS.into_iter().all(|person| {
                    undone_by(person) >= undos(person).filter(|undo| was_confirmed(undo)).count()
                }),
                "an undo was acknowledged, and did not count",
            ),
            (
                (discarded == 0 || was_overruled)
                    && (!self.has_lapsed() || (held..=held + with_files).contains(&undone)),
                "a held answer was lost",
            ),
            (
                !self.is_slip_undone() || !self.views().iter().any(|view| self.shows_slip(view)),
                "an undone answer reached the agent, an event or a receipt",
            ),
        ]
    }

    /// Whether the slip's writer may be sure that it is undone.
    fn is_slip_undone(&self) -> bool {
        let Some(slip) = self
            .deeds
            .iter()
            .find(|deed| deed.meaning == Meaning::Choose(SLIP))
        else {
            return false;
        };
        let own = || self.deeds.iter().filter(|deed| deed.person == slip.person);
        let is_only_answer = own()
            .filter(|deed| matches!(deed.meaning, Meaning::Choose(_) | Meaning::Dismiss))
            .count()
            == 1;
        own()
            .filter(|deed| deed.meaning == Meaning::Undo)
            .any(|undo| {
                let is_in_time = slip.at < undo.at && undo.at < slip.at + self.ask.policy.undo;
                (is_only_answer && was_confirmed(undo))
                    || (is_in_time && undo.is_kept() && undo.chat == slip.chat)
            })
    }

    /// The JSON of the ask as its waiter got it and as each event shows it, and its receipt's claims.
    fn views(&self) -> Vec<Value> {
        let history: Vec<Entry> = self
            .entries
            .iter()
            .map(|(_, entry)| entry.clone())
            .collect();
        let in_events = self
            .events
            .iter()
            .map(|event| self.ask.clone().rewound(event.kind, event.at, &history));
        let asks = in_events.chain(self.ledger.asks.get(&self.ask.id).cloned());
        let receipt = self
            .ask
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.receipt.as_ref());
        let claims =
            receipt.and_then(|receipt| URL_SAFE_NO_PAD.decode(receipt.split('.').nth(1)?).ok());
        let claims = claims.and_then(|claims| serde_json::from_slice(&claims).ok());
        asks.map(|ask| json!(AskView::from(&ask)))
            .chain(claims)
            .collect()
    }

    fn shows_slip(&self, view: &Value) -> bool {
        let (field, slip) = answer(self.ask, SLIP);
        view["answers"][0][field] == slip
    }
}

fn was_confirmed(undo: &Deed) -> bool {
    matches!(
        undo.fate,
        Fate::Acknowledged(Feedback::Quiet | Feedback::Toast(_))
    )
}
