//! Checking who acted on a card, and recording what their input proves about the card's messages.

use std::time::Duration;

use super::draft::DraftEditor;
use super::report::clock_offset;
use super::{Act, OnCard, Refusal, Transition, Verdict};
use crate::reply::{self, Reading, Word};
use crate::{Action, CardMessage, Comment, Field, Prompt, Role, Timestamp};

/// The most main messages that a card adopts. It bounds the record's size, whatever message ids the
/// input names.
const MOST_MAIN_MESSAGES: usize = 200;
/// How long a press with no stamp can have been on its way to the adapter.
const IN_TRANSIT: Duration = Duration::from_secs(1);

impl<'a> Transition<'a> {
    pub(super) fn act_on_card(&mut self, on_card: &OnCard) -> Result<Verdict, Refusal> {
        let index = on_card.delivery;
        let connection = on_card.actor.account.as_ref().map(|a| &a.connection);
        let is_its_chat = self.ask.deliveries.get(index).is_some_and(|delivery| {
            Some(&delivery.destination.connection) == connection
                && delivery.place.chat == on_card.chat
        });
        if !is_its_chat {
            return Err(Refusal::WrongCard);
        }
        match &on_card.act {
            Act::React(added) => return self.react(on_card, added),
            Act::Retract { id } => return self.retract(on_card, id),
            _ => {}
        }
        self.adopt(on_card);
        if self.ask.deliveries[index].withheld_since.is_some() {
            self.repair(on_card);
            return Err(Refusal::Withheld);
        }
        let verdict = match self
            .converse(on_card)
            .unwrap_or_else(|| self.admit_on_card(on_card)?.act(&on_card.act))
        {
            Err(Refusal::NotPermitted | Refusal::ForOthers(_)) if on_card.groups_unknown => {
                Err(Refusal::GroupsUnknown)
            }
            verdict => verdict,
        };
        if matches!(on_card.act, Act::Press { .. })
            && matches!(
                verdict,
                Err(Refusal::Settled | Refusal::Stale | Refusal::NothingToUndo)
            )
        {
            self.repair(on_card);
        }
        verdict
    }

    /// Carries out what is no part of an answer: a comment, an undo or a hand-over. Returns `None` for
    /// anything else.
    fn converse(&mut self, on_card: &OnCard) -> Option<Result<Verdict, Refusal>> {
        let (actor, index) = (&on_card.actor, on_card.delivery);
        Some(match &on_card.act {
            Act::Press { action, .. } => match action {
                Action::Undo => self.undo(actor),
                Action::More | Action::Less | Action::HandOver | Action::Assign(_) => {
                    self.press_menu(actor, index, *action)
                }
                _ => return None,
            },
            Act::Submit {
                field: Field::Comment,
                text,
                ..
            } => self.require_permitted(actor).and_then(|()| {
                self.comment(Comment {
                    by: Some(actor.clone()),
                    text: text.trim().to_owned(),
                    private_to: Vec::from_iter(on_card.direct.then_some(index)),
                    ..Comment::default()
                })
            }),
            Act::Submit { .. } | Act::React(_) | Act::Retract { .. } => return None,
            Act::Reply(typed)
                if reply::is_undo(&typed.text)
                    && self.expects_undo(actor, self.time_of(on_card)) =>
            {
                self.undo_at(actor, self.time_of(on_card))
            }
            Act::Reply(typed) if self.is_comment(actor, index, typed) => self
                .require_permitted(actor)
                .and_then(|()| self.comment_in_chat(actor, index, typed)),
            Act::Reply(typed) => {
                let question = &self.ask.questions()[self.ask.deliveries[index].question()];
                match reply::read(question, &typed.text, typed.rules(&self.ask, false)) {
                    Reading::Word(Word::HandOver(names)) => self.assign_by_name(actor, &names),
                    _ => return None,
                }
            }
        })
    }

    /// Checks that the person may answer now, and gives the editor that applies what they did.
    pub(super) fn admit_on_card<'e>(
        &'e mut self,
        on_card: &'e OnCard,
    ) -> Result<DraftEditor<'e, 'a>, Refusal> {
        let now = self.context.now;
        self.admit(&on_card.actor, self.time_of(on_card))?;
        // The clock has been set back since the question appeared, so only stamps can order them.
        let appeared = self.ask.deliveries[on_card.delivery].appeared.as_mut();
        if let Some(appeared) = appeared.filter(|appeared| appeared.not_before > now) {
            appeared.not_before = Timestamp::EPOCH;
        }
        Ok(self.editor(on_card))
    }

    pub(super) fn editor<'e>(&'e mut self, on_card: &'e OnCard) -> DraftEditor<'e, 'a> {
        DraftEditor {
            at: match on_card.act {
                Act::Reply(_) => self.time_of(on_card),
                _ => self.context.now,
            },
            transition: self,
            index: on_card.delivery,
            actor: &on_card.actor,
            direct: on_card.direct,
            via: on_card.act.via(),
        }
    }

    /// Marks posted prompts as spent, so that the card's job deletes them.
    pub(super) fn spend_prompts(&mut self, index: usize, is_spent: impl Fn(&Prompt) -> bool) {
        let mut has_changed = false;
        for message in &mut self.ask.deliveries[index].messages {
            if let Role::Prompt(prompt) = &mut message.role
                && !prompt.is_spent
                && is_spent(prompt)
            {
                prompt.is_spent = true;
                has_changed = true;
            }
        }
        if has_changed {
            self.sync(index);
        }
    }

    /// The earliest time, by the bridge's clock, at which the person can have acted.
    fn time_of(&self, on_card: &OnCard) -> Timestamp {
        let (delivery, now) = (
            &self.ask.deliveries[on_card.delivery],
            self.context.certain_now,
        );
        // Input from before `read.until` would have been recorded by then.
        let read_until = delivery.read.map_or(Timestamp::EPOCH, |read| read.until);
        let by_age = |age| (now - age).max(read_until).min(now);
        match on_card.stamp {
            Some(stamp) => delivery.bridge_time(stamp.at).min(by_age(on_card.age)),
            None => by_age(on_card.age.saturating_add(IN_TRANSIT)),
        }
    }

    /// Records a card's message that input has revealed. Either its post has not returned yet, or a
    /// crash left it unrecorded.
    pub(super) fn adopt(&mut self, on_card: &OnCard) {
        let Some((ref id, stamp)) = on_card.message else {
            return;
        };
        let delivery = &self.ask.deliveries[on_card.delivery];
        if delivery.message(id).is_some() || delivery.mains().count() >= MOST_MAIN_MESSAGES {
            return;
        }
        // An unrecorded copy is never edited, so it shows the first question. The exception is the
        // numbered post that the card is waiting for.
        let awaited = delivery.numbered
            && !delivery.mains().any(|main| delivery.is_current(main))
            && delivery.mains().all(|main| main.stamp.precedes(&stamp));
        let (turn, question) = if awaited {
            (delivery.turn, delivery.question())
        } else {
            (0, 0)
        };
        let message = CardMessage {
            id: id.to_owned(),
            place: delivery.place.clone(),
            role: Role::Main { turn, question },
            stamp,
            shows: None,
            gone: false,
        };
        let earliest = self.ask.created_at.min(self.context.certain_now);
        let delivery = &mut self.ask.deliveries[on_card.delivery];
        if delivery.messages.is_empty() {
            delivery.clock_offset = clock_offset(stamp, earliest, self.context.now);
        }
        // Its post may have been in doubt for long, and replies to it ignored meanwhile.
        delivery.needs_reading |= on_card.has_history;
        delivery.read = None;
        self.record_message(on_card.delivery, message, Timestamp::EPOCH);
        self.sync(on_card.delivery);
    }

    /// Has the pressed message redrawn, because a stale press proves that it is out of date,
    /// whatever was recorded.
    fn repair(&mut self, on_card: &OnCard) {
        let pressed = on_card.message.as_ref().map(|(id, _)| id);
        let messages = &mut self.ask.deliveries[on_card.delivery].messages;
        for message in messages.iter_mut().filter(|m| Some(&m.id) == pressed) {
            message.shows = None;
            message.gone = false;
        }
        self.sync(on_card.delivery);
    }
}
