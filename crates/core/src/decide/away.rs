//! A reply by code, from a direct chat where the ask has no card.

use super::{Refusal, Transition, Typed, Verdict};
use crate::reply::{self, Reading, Rules, Unclear, Word};
use crate::{Actor, Answer, Delivery, Via};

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
        self.admit(actor, at)?;
        if !self.context.directory.names(&self.ask, actor) {
            return Err(Refusal::NotPermitted);
        }
        let questions = self.ask.questions();
        let answer = match reply::read(&questions[0], &typed.text, Rules::of(&self.ask, false)) {
            Reading::Word(Word::Dismiss(reason)) => return self.dismiss(actor, reason),
            // The person cannot tell from here which of several questions they would answer.
            reading if questions.len() > 1 || reading == Reading::Unclear(Unclear::Blank) => {
                return Ok(self.send_card(actor, card));
            }
            Reading::Choice {
                selected, notes, ..
            } => Answer {
                selected,
                text: None,
                notes,
            },
            Reading::Text { text, .. } => Answer {
                text: Some(text),
                ..Answer::default()
            },
            Reading::Unclear(unclear) => return Err(Refusal::Unclear(unclear)),
            Reading::Word(_) => return Err(Refusal::Unclear(Unclear::NoDraft)),
        };
        self.respond(actor, Via::Text, vec![answer], at)
    }

    fn send_card(&mut self, actor: &Actor, card: &Delivery) -> Verdict {
        self.ask.refusals.any = true;
        self.ask.deliveries.push(Delivery {
            requested_by: Some(actor.clone()),
            ..card.clone()
        });
        self.sync(self.ask.deliveries.len() - 1);
        Verdict::CardSent
    }
}
