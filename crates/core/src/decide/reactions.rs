//! Adding an emoji to a card, and taking it back.
//!
//! Ticks are kept apart from the draft, for each person, because the chat itself shows them so.

use super::{OnCard, Refusal, Transition, Verdict};
use crate::{AddedReaction, EntryKind, Held, Response, Role, StandingReaction};

/// It bounds the record's size where anyone may answer.
const MOST_STANDING: usize = 1000;

impl Transition<'_> {
    pub(super) fn react(
        &mut self,
        on_card: &OnCard,
        added: &AddedReaction,
    ) -> Result<Verdict, Refusal> {
        let AddedReaction {
            id,
            message,
            emoji,
            is_in_doubt,
        } = added;
        let (index, actor) = (on_card.delivery, &on_card.actor);
        let delivery = &self.ask.deliveries[index];
        let offered = delivery.message(message).and_then(|message| {
            let Role::Main { question, .. } = message.role else {
                return None;
            };
            let mut keys = delivery
                .reaction_keys(&self.ask.questions()[question])
                .into_iter();
            Some((question, keys.find(|key| key.is(emoji))?))
        });
        let Some(((question, key), account)) = offered.zip(actor.account.as_ref()) else {
            return self.hint_at_stray(on_card, added);
        };
        if delivery.withheld_since.is_some() {
            return Err(Refusal::Withheld);
        }
        self.require_permitted(actor)?;
        self.require_open()?;
        let reaction = StandingReaction {
            id: id.to_owned(),
            user: account.user.clone(),
            message: message.to_owned(),
            question,
            key,
        };
        // It is kept even if it is refused, since it stays under the card all the same.
        let standing = &mut self.ask.deliveries[index].reactions;
        if standing.len() >= MOST_STANDING {
            return Err(Refusal::Stale);
        }
        standing.push(reaction.clone());
        self.admit_on_card(on_card)?.react(&reaction, *is_in_doubt)
    }

    /// Someone who adds a 👍 may think that they have answered. Under a comment, it only agrees.
    fn hint_at_stray(&self, on_card: &OnCard, added: &AddedReaction) -> Result<Verdict, Refusal> {
        let (actor, delivery) = (&on_card.actor, &self.ask.deliveries[on_card.delivery]);
        let role = delivery
            .message(&added.message)
            .map(|message| &message.role);
        let is_due = added.looks_like_an_answer()
            && !matches!(role, Some(Role::Comment { .. } | Role::CommentFile { .. }))
            && self.ask.is_open()
            && self.ask.held.is_none()
            && !self.ask.has_voted(actor)
            && delivery.withheld_since.is_none()
            && self.context.directory.permits(&self.ask, actor);
        if is_due {
            Err(Refusal::StrayReaction)
        } else {
            Ok(Verdict::Done)
        }
    }

    /// Takes back whatever of the person's rests on the reaction, and has not reached the agent.
    pub(super) fn retract(&mut self, on_card: &OnCard, id: &str) -> Result<Verdict, Refusal> {
        let (actor, is_open) = (&on_card.actor, self.ask.is_open());
        let delivery = &mut self.ask.deliveries[on_card.delivery];
        let Some(reaction) = delivery.reactions.iter().find(|r| r.id == id).cloned() else {
            return Ok(Verdict::Done);
        };
        delivery.reactions.retain(|r| r.id != id || !is_open);
        // A moderator can remove anyone's reaction, but undoes nobody's answer.
        if actor.account.as_ref().map(|account| &account.user) != Some(&reaction.user) {
            return Ok(Verdict::Done);
        }
        let rests_on_it =
            |given: &Response| given.actor.is(actor) && reaction.is_part_of(&given.answers);
        if !is_open {
            let is_too_late =
                delivery.withheld_since.is_none() && self.ask.answered_by().iter().any(rests_on_it);
            return if is_too_late {
                Err(Refusal::Settled)
            } else {
                Ok(Verdict::Done)
            };
        }
        let held = self.ask.held.as_ref().and_then(Held::response);
        let held = held.filter(|held| held.actor.is(actor)).map(rests_on_it);
        let mut verdict = match held {
            Some(true) => self.undo(actor)?,
            _ => Verdict::Done,
        };
        if let Some(vote) = self.ask.responses.iter().position(rests_on_it) {
            self.ask.responses.remove(vote);
            self.ask.refusals.undone = true;
            self.add_history(EntryKind::VoteRevoked);
            self.sync_all();
            // Someone whose new vote is held has only tidied their old one away.
            if held.is_none() {
                verdict = Verdict::Undone;
            }
        }
        let draft = self.ask.deliveries[on_card.delivery].draft.as_ref();
        let is_in_draft = draft.is_some_and(|draft| {
            draft.owner.is(actor)
                && reaction.question < draft.question
                && reaction.is_part_of(&draft.answers)
        });
        if is_in_draft && held != Some(false) {
            self.editor(on_card).return_to(reaction.question)?;
        }
        Ok(verdict)
    }
}
