//! Every answer was meant, and every file is what was sent.

use std::collections::BTreeSet;

use askbridge_api::AnswerView;
use askbridge_channel::Feedback;
use askbridge_core::{EntryKind, Response, Status};
use serde_json::json;

use super::{Case, Promises};
use crate::agent::agent;
use crate::ledger::{Deed, Fate, Meaning, content};
use crate::people::{SLIP, STRANGER, answer};

impl Case<'_> {
    pub fn answers(&self) -> Promises {
        let (ask, deeds) = (self.ask, &self.deeds);
        let responses = ask.answered_by();
        let people: BTreeSet<&str> = responses.iter().map(|r| r.actor.name.as_str()).collect();
        let is_answered = ask.status() == Status::Answered;
        let is_meant = |response: &Response| deeds.iter().any(|deed| self.gives(deed, response));
        let fits_its_reaction = |deed: &&Deed| match (&deed.fate, &deed.meaning) {
            (Fate::Acknowledged(Feedback::Quiet), Meaning::Choose(_) | Meaning::Done(_)) => {
                let ends = [EntryKind::Undone, EntryKind::Discarded];
                let was_taken_back = deed.chat.is_some()
                    && ends.iter().any(|end| self.count_by(deed.person, end) > 0);
                was_taken_back || responses.iter().any(|r| self.gives(deed, r))
            }
            (Fate::Acknowledged(Feedback::Toast(_)), meaning) => {
                matches!(meaning, Meaning::Tick(..) | Meaning::Undo)
            }
            (Fate::Acknowledged(Feedback::Confirm(_)), Meaning::Choose(_)) => ask.policy.quorum > 1,
            _ => true,
        };
        let seen = self.ledger.asks.get(&ask.id);
        let dismisser = ask
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.dismissed_by.as_ref());
        vec![
            (
                seen.is_some_and(|seen| {
                    (&seen.outcome, &seen.responses) == (&ask.outcome, &ask.responses)
                }),
                "its waiter did not get its outcome",
            ),
            (responses.iter().all(is_meant), "nobody meant its answer"),
            (
                dismisser.is_none_or(|who| {
                    deeds
                        .iter()
                        .any(|deed| deed.meaning == Meaning::Dismiss && deed.person == who.name)
                }),
                "nobody meant to dismiss it",
            ),
            (!people.contains(STRANGER), "a stranger answered"),
            (
                !is_answered || people.len() == ask.policy.quorum,
                "it was answered without its quorum",
            ),
            (
                deeds.iter().all(fits_its_reaction),
                "what someone was told is not what happened",
            ),
            (
                is_answered == ask.outcome.iter().any(|o| o.receipt.is_some()),
                "it has the wrong receipt",
            ),
        ]
    }

    /// Whether `deed` can have given this response. `Done` means the ticks on the card, as changed by
    /// the presser's own.
    pub fn gives(&self, deed: &Deed, response: &Response) -> bool {
        let (given, question) = (&response.answers[0], &self.ask.questions()[0]);
        let is_meant = match &deed.meaning {
            Meaning::Choose(index) => {
                let (field, meant) = answer(self.ask, *index);
                let view = AnswerView::new(&self.ask.id, question, given);
                json!(view)[field] == meant
                    && view.edited == question.proposal.as_ref().map(|_| *index > 0)
            }
            Meaning::Done(shown) => (0..SLIP).all(|option| {
                let is_ticked = given.selected.contains(&option);
                let tick = Meaning::Tick(option, is_ticked);
                shown.contains(&option) == is_ticked
                    || self
                        .deeds
                        .iter()
                        .any(|d| d.person == deed.person && d.meaning == tick)
            }),
            _ => false,
        };
        is_meant
            && given.text.is_some() == question.options.is_empty()
            && given.files.len() == usize::from(deed.file.is_some())
            && response.actor.name == deed.person
    }

    pub async fn files(&self) -> Promises {
        let mut promises = Vec::new();
        for file in self.ask.files() {
            let (id, sha256) = (self.ask.id.as_str(), &file.sha256);
            let fetch = self
                .node
                .request(|engine| async move { engine.asks.file(&agent(), id, sha256).await });
            let fetched = fetch.await.and_then(Result::ok).map(|(_, content)| content);
            let sent = file.name.trim_end_matches(".bin").parse().ok().map(content);
            promises.push((
                sent.is_some() && fetched == sent,
                "a file is not what was sent",
            ));
        }
        for deed in &self.deeds {
            let Some(file) = deed.file.filter(|file| file.was_requested) else {
                continue;
            };
            let is_allowed = self.ask.request.allow_files && self.is_addressee(deed.person);
            let apology = |text: &str| text.contains("could not be fetched");
            let was_told = deed.chat.as_ref().is_some_and(|(platform, chat)| {
                self.shown_in(platform, chat)
                    .iter()
                    .any(|text| apology(text))
            });
            let was_undone = self.count_by(deed.person, &EntryKind::Undone) > 0
                && self.deeds.iter().any(|later| {
                    later.person == deed.person
                        && later.meaning == Meaning::Undo
                        && later.at >= deed.at
                });
            promises.push((
                is_allowed,
                "a file was fetched for someone who may not send one",
            ));
            promises.push((
                file.download.can_end() || was_told || was_undone,
                "a download failed, and its sender was not told",
            ));
        }
        promises
    }
}
