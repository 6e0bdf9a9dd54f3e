//! A reply by code, from a direct chat where the ask has no card.

use super::{Refusal, Transition, Typed, Verdict};
use crate::reply::{self, Reading, Unclear, Word};
use crate::{Actor, Answer, Comment, Delivery, Via};

impl Transition<'_> {
    pub(super) fn reply_away(
        &mut self,
        actor: &Actor,
        typed: &Typed,
        card: &Delivery,
    ) -> Result<Verdict, Refusal> {
        // A card on the same platform knows how far that platform's clock is from the bridge's.
        let mut deliveries = self.ask.deliveries.iter();
        let known = deliveries.find(|d| d.destination.connection == card.destination.connection);
        let at = known
            .unwrap_or(card)
            .bridge_time(typed.stamp.at)
            .min(self.context.certain_now);
        self.require_permitted(actor)?;
        if !self.context.directory.names(&self.ask, actor) {
            return Err(Refusal::NotPermitted);
        }
        let reading = reply::read(
            &self.ask.questions()[0],
            &typed.text,
            typed.rules(&self.ask, false),
        );
        match &reading {
            _ if self.expects_undo(actor, at) && reply::is_undo(&typed.text) => {
                return self.undo_at(actor, at);
            }
            Reading::Word(Word::Undo) => return self.undo(actor),
            Reading::Word(Word::HandOver(names)) => return self.assign_by_name(actor, names),
            Reading::Unclear(Unclear::Comment) if self.ask.is_open() => {
                return self.comment_away(actor, typed, card);
            }
            _ => self.admit(actor, at)?,
        }
        let (questions, files) = (self.ask.questions(), typed.files.clone());
        let is_unseen = self.ask.permits_more_than_its_question()
            && self.ask.deliveries.iter().all(|d| d.appeared.is_none());
        let answer = match reading {
            Reading::Word(Word::Dismiss(reason)) => return self.dismiss(actor, reason),
            // The person cannot tell from here which of several questions they would answer.
            // Nor can they accept a proposal, or allow an action, that they have not seen.
            reading
                if questions.len() > 1
                    || questions[0].proposal.is_some()
                    || is_unseen
                    || reading == Reading::Unclear(Unclear::Blank) =>
            {
                self.ask.refusals.any = true;
                self.send_card(actor, card);
                return Ok(Verdict::CardSent);
            }
            Reading::Choice {
                selected, notes, ..
            } => Answer {
                selected,
                notes,
                files,
                ..Answer::default()
            },
            Reading::Text { text, .. } => Answer {
                text: Some(text).filter(|text| !text.is_empty()),
                files,
                ..Answer::default()
            },
            Reading::Unclear(unclear) => return Err(Refusal::Unclear(unclear)),
            Reading::Word(_) => return Err(Refusal::Unclear(Unclear::NoDraft)),
        };
        self.respond(actor, Via::Text, vec![answer], at)
    }

    /// The agent's reply must reach this chat, so the card comes here too.
    fn comment_away(
        &mut self,
        actor: &Actor,
        typed: &Typed,
        card: &Delivery,
    ) -> Result<Verdict, Refusal> {
        let index = self.ask.deliveries.len();
        let verdict = self.comment(Comment {
            by: Some(actor.clone()),
            text: reply::comment_text(&typed.text).to_owned(),
            files: typed.files.clone(),
            typed_at: Some(index),
            private_to: vec![index],
            ..Comment::default()
        })?;
        self.send_card(actor, card);
        Ok(verdict)
    }

    pub(super) fn send_card(&mut self, actor: &Actor, card: &Delivery) {
        self.ask.deliveries.push(Delivery {
            requested_by: Some(actor.clone()),
            ..card.clone()
        });
        self.sync(self.ask.deliveries.len() - 1);
    }
}
