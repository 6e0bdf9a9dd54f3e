//! Presses, forms and typed replies: how a draft grows into a response.

use std::time::Duration;

use super::{Act, Refusal, Transition, Typed, Verdict};
use crate::reply::{self, Reading, Unclear, Word};
use crate::text::is_blank;
use crate::{
    Action, Actor, Answer, AskKind, Attachment, CardMessage, Delivery, Draft, EntryKind, Field,
    Flaw, Marks, Menu, Prompt, Question, ReactionKey, Role, StandingReaction, Timestamp, Via,
};

/// Stamps that are further apart than this give the order of two messages beyond doubt.
const STAMP_DOUBT: Duration = Duration::from_secs(2);

/// Applies one permitted person's input to the draft on one card of an open ask.
pub(super) struct DraftEditor<'a, 'b> {
    pub transition: &'a mut Transition<'b>,
    pub index: usize,
    pub actor: &'a Actor,
    pub direct: bool,
    pub via: Via,
    pub at: Timestamp,
}

impl DraftEditor<'_, '_> {
    pub fn act(&mut self, act: &Act) -> Result<Verdict, Refusal> {
        match act {
            Act::Press {
                question,
                action,
                picked,
                forms,
            } => self.press(*question, *action, picked, *forms),
            Act::Submit {
                question,
                field,
                text,
            } => self.enter_text(*question, *field, text, &[]),
            Act::Reply(typed) => self.reply(typed),
            Act::React(_) | Act::Retract { .. } => Err(Refusal::WrongCard),
        }
    }

    /// Applies a reaction that has just joined the card's standing ones.
    pub fn react(
        &mut self,
        reaction: &StandingReaction,
        is_in_doubt: bool,
    ) -> Result<Verdict, Refusal> {
        self.transition.require_not_held()?;
        let delivery = self.delivery();
        let message = delivery.message(&reaction.message);
        if !message.is_some_and(|message| delivery.is_current(message)) {
            return self.require_draft().and(Err(Refusal::EarlierQuestion));
        }
        let ticks = delivery.ticks(&reaction.user, &reaction.message);
        match reaction.key {
            ReactionKey::Choose(option) => self.choose(&[option], false),
            ReactionKey::Tick(_) if ticks.len() == 1 => Ok(Verdict::BeganTicking),
            ReactionKey::Tick(_) => Ok(Verdict::Done),
            ReactionKey::Done if ticks.is_empty() || is_in_doubt => Err(Refusal::TicksUnclear),
            ReactionKey::Done => self.choose(&ticks, false),
        }
    }

    fn press(
        &mut self,
        question: usize,
        action: Action,
        picked: &[usize],
        forms: bool,
    ) -> Result<Verdict, Refusal> {
        if action == Action::Dismiss {
            self.transition.require_may_dismiss(self.actor)?;
        } else {
            self.transition.require_not_held()?;
        }
        if !matches!(
            action,
            Action::Dismiss | Action::StartOver | Action::Open(Field::Comment)
        ) {
            self.require_on_show(question)?;
        }
        let mut answer = self.own_answer();
        match (action, self.question().multi_select) {
            (Action::Dismiss, _) if self.direct => self.apply_word(Word::Dismiss(None)),
            // People take it for a way to hide the card from themselves.
            (Action::Dismiss, _) => self.open(Field::Reason, forms),
            (Action::Accept, _) if let Some(proposal) = self.question().proposal.clone() => {
                answer.text = Some(proposal);
                self.finish(answer, None)
            }
            (Action::StartOver, _) => self.apply_word(Word::StartOver),
            (Action::Back, _) => self.apply_word(Word::Back),
            (Action::Open(field), _) => self.open(field, forms),
            (Action::Choose { option, noted }, false) => self.choose(&[option], noted),
            (Action::Menu { noted }, false) => self.choose(picked, noted),
            (Action::Menu { .. }, true) => {
                answer.selected.clear();
                picked
                    .iter()
                    .for_each(|option| answer.select(*option, true));
                self.tick(answer, u32::MAX)
            }
            (Action::Set(option) | Action::Clear(option), true) => {
                answer.select(option, matches!(action, Action::Set(_)));
                self.tick(answer, 1u32.checked_shl(option as u32).unwrap_or(0))
            }
            (Action::Done(marks), true) => {
                let touched = self.require_draft()?.touched;
                if !is_own_change(marks, answer.marks(), touched) {
                    return Err(Refusal::Stale);
                }
                self.finish(answer, None)
            }
            _ => Err(Refusal::WrongCard),
        }
    }

    /// Saves a change to the ticks. `touched` has a bit for each option that the press was about.
    fn tick(&mut self, answer: Answer, touched: u32) -> Result<Verdict, Refusal> {
        self.save_unfinished(answer)?;
        if let Some(draft) = &mut self.transition.ask.deliveries[self.index].draft {
            draft.touched |= touched;
        }
        Ok(Verdict::Ticked)
    }

    fn choose(&mut self, selected: &[usize], noted: bool) -> Result<Verdict, Refusal> {
        // The card showed a note that has since been cleared. It may have been a condition, so the
        // press is refused.
        if noted
            && self
                .delivery()
                .unfinished()
                .is_none_or(|answer| answer.notes.is_none())
        {
            return Err(Refusal::Stale);
        }
        let answer = Answer {
            selected: selected.to_vec(),
            text: None,
            ..self.own_answer()
        };
        self.finish(answer, None)
    }

    fn open(&mut self, field: Field, forms: bool) -> Result<Verdict, Refusal> {
        if field == Field::Other && !self.question().allow_other {
            return Err(self.invalid(Flaw::NoFreeText));
        }
        if field == Field::Note {
            self.require_notes()?;
        }
        // If someone else owns the draft, refuse now, before the person has typed anything.
        let is_draft = self.question().multi_select || !self.is_sole_question();
        if field == Field::Note || (field == Field::Other && is_draft) {
            self.require_draft()?;
        }
        if forms {
            return Ok(Verdict::OpenForm(field));
        }
        let prompt = Prompt {
            actor: self.actor.clone(),
            field,
            question: self.delivery().question(),
            is_spent: false,
        };
        self.spend_prompts(|earlier| earlier.actor.is(&prompt.actor));
        let wanted = &mut self.transition.ask.deliveries[self.index].wanted_prompts;
        wanted.retain(|earlier| !earlier.actor.is(&prompt.actor));
        wanted.push(prompt);
        self.transition.sync(self.index);
        Ok(Verdict::Done)
    }

    fn require_notes(&self) -> Result<(), Refusal> {
        let question = self.question();
        if question.takes_notes() || question.options.is_empty() {
            Ok(())
        } else {
            Err(self.invalid(Flaw::NoNote(0)))
        }
    }

    fn spend_prompts(&mut self, is_spent: impl Fn(&Prompt) -> bool) {
        self.transition.spend_prompts(self.index, is_spent);
    }

    /// Takes text from a form or a prompt. It is used as it is, and never read as an option's key.
    fn enter_text(
        &mut self,
        question: usize,
        field: Field,
        text: &str,
        files: &[Attachment],
    ) -> Result<Verdict, Refusal> {
        if field == Field::Reason {
            return match text.trim() {
                _ if !files.is_empty() => Err(Refusal::Unclear(Unclear::FilesAlone)),
                reason if is_blank(reason) => Err(Refusal::Unclear(Unclear::Blank)),
                reason => self.apply_word(Word::Dismiss(Some(reason.to_owned()))),
            };
        }
        self.transition.require_not_held()?;
        self.require_on_show(question)?;
        let mut answer = self.own_answer();
        answer.files.extend_from_slice(files);
        self.transition.require_room_for(&answer.files, true)?;
        // A correction comes back exactly as it was given.
        let is_correction = field == Field::Other && self.question().proposal.is_some();
        let text = if is_correction { text } else { text.trim() };
        let text = (files.is_empty() || !is_blank(text)).then(|| text.to_owned());
        if field == Field::Note {
            answer.notes = text;
        } else {
            answer.text = text;
        }
        if field == Field::Other && !self.question().multi_select {
            return self.finish(answer, None);
        }
        if field == Field::Note {
            self.require_notes()?;
        }
        // The note joins the person's existing vote at once, because another vote could settle the
        // ask before they choose again.
        let mut votes = self.transition.ask.responses.iter();
        let vote = votes
            .find(|vote| vote.actor.is(self.actor))
            .and_then(|vote| vote.answers.first().cloned());
        let vote = vote.map(|vote| Answer {
            notes: answer.notes.clone(),
            files: [&vote.files[..], files].concat(),
            ..vote
        });
        if let Some(vote) = &vote {
            self.question()
                .check(vote)
                .map_err(|flaw| self.invalid(flaw))?;
        }
        self.save_unfinished(answer)?;
        if let Some(vote) = vote {
            self.transition
                .respond(self.actor, self.via, vec![vote], self.at)?;
        }
        Ok(Verdict::Saved(field))
    }

    fn reply(&mut self, typed: &Typed) -> Result<Verdict, Refusal> {
        let delivery = self.delivery();
        let quoted = typed.quotes.as_deref().and_then(|id| delivery.message(id));
        let rules = typed.rules(&self.transition.ask, delivery.draft.is_some());
        let reading = reply::read(self.question(), &typed.text, rules);
        if let Some(Role::Prompt(prompt)) = quoted.map(|message| message.role.clone())
            && (prompt.field == Field::Note || prompt.actor.is(self.actor))
        {
            // The client quotes an armed prompt even if the person has decided to answer after all.
            let is_answer = matches!(
                reading,
                Reading::Choice { .. } | Reading::Text { marked: true, .. }
            );
            if prompt.field == Field::Reason && is_answer {
                self.spend_prompts(|posted| *posted == prompt);
                return Err(Refusal::ReasonOrAnswer);
            }
            // People who were told of `answer:` write it here too.
            let text = match &reading {
                Reading::Text { text, marked: true } if prompt.field == Field::Other => text,
                _ => &typed.text,
            };
            let verdict = self.enter_text(prompt.question, prompt.field, text, &typed.files)?;
            self.spend_prompts(|posted| *posted == prompt);
            return Ok(verdict);
        }
        if !matches!(reading, Reading::Word(Word::Dismiss(_))) {
            self.transition.require_not_held()?;
        }
        if !matches!(reading, Reading::Word(Word::Dismiss(_) | Word::StartOver)) {
            self.require_seen(typed, quoted)?;
        }
        let mut answer = self.own_answer();
        answer.files.extend_from_slice(&typed.files);
        self.transition.require_room_for(&answer.files, true)?;
        match reading {
            Reading::Word(Word::StartOver) if delivery.draft.is_none() => {
                return Err(Refusal::Unclear(Unclear::NoDraft));
            }
            Reading::Word(word) => return self.apply_word(word),
            Reading::Unclear(unclear) => return Err(Refusal::Unclear(unclear)),
            Reading::Choice {
                selected, notes, ..
            } => {
                answer.selected = selected;
                answer.text = None;
                answer.notes = notes.or(answer.notes);
            }
            Reading::Text { text, marked } => {
                // A client may fail to quote the prompt that the text is meant for.
                match delivery.awaited_field(self.actor).filter(|_| !marked) {
                    Some(Field::Note) if answer.notes.is_none() => {
                        return Err(Refusal::NoteOrAnswer);
                    }
                    Some(Field::Reason) => return Err(Refusal::AnswerOrReason),
                    _ => {}
                }
                // A nudge shows no question, so free text under it, such as "later", is probably no
                // answer.
                if !marked && quoted.is_some_and(|m| matches!(m.role, Role::Nudge(_))) {
                    return Err(Refusal::UnderNudge);
                }
                if !marked
                    && !rules.continues
                    && self.transition.ask.request.kind == AskKind::FollowUp
                {
                    return Err(Refusal::Unmarked);
                }
                answer.text = Some(text).filter(|text| !text.is_empty());
                // Text could add to the ticked options or replace them, so the person must confirm
                // with `Done`.
                if !answer.selected.is_empty() && !delivery.numbered {
                    return self
                        .save_unfinished(answer)
                        .map(|_| Verdict::Saved(Field::Other));
                }
                answer.selected.clear();
            }
        }
        self.finish(answer, typed.thread.clone())
    }

    /// A typed reply counts only if the person could see the question that it would answer.
    fn require_seen(&self, typed: &Typed, quoted: Option<&CardMessage>) -> Result<(), Refusal> {
        let delivery = self.delivery();
        let seen = delivery.appeared.is_some_and(|appeared| {
            // The bridge's clock settles only what the stamps leave in doubt, since it can be set back.
            let is_surely_later = typed.stamp.at > appeared.stamp.at + STAMP_DOUBT;
            appeared.turn == delivery.turn
                && !typed.stamp.precedes(&appeared.stamp)
                && (is_surely_later || typed.received_at >= appeared.not_before)
        });
        if !seen {
            return Err(Refusal::Early);
        }
        let is_earlier_question = |message: &CardMessage| {
            matches!(message.role, Role::Main { question, .. }
                if !delivery.is_current(message) && question != delivery.question())
        };
        let asked_in_thread = delivery
            .mains()
            .any(|main| delivery.is_current(main) && main.place.thread == typed.thread);
        let root = typed.thread.as_deref().and_then(|id| delivery.message(id));
        let under = quoted.or(root.filter(|_| !asked_in_thread));
        if under.is_some_and(is_earlier_question) {
            Err(Refusal::Stale)
        } else {
            Ok(())
        }
    }

    fn apply_word(&mut self, word: Word) -> Result<Verdict, Refusal> {
        match word {
            Word::Dismiss(reason) => {
                // A saved note is the reason too.
                let parts: Vec<String> = [self.own_answer().notes, reason]
                    .into_iter()
                    .flatten()
                    .collect();
                let reason = (!parts.is_empty()).then(|| parts.join("\n"));
                return self.transition.dismiss(self.actor, reason);
            }
            Word::Undo => return self.transition.undo(self.actor),
            Word::HandOver(names) => return self.transition.assign_by_name(self.actor, &names),
            Word::StartOver => {
                self.set_draft(None);
                self.spend_prompts(|_| true);
            }
            Word::Back => {
                let earlier = self.require_draft()?.question.checked_sub(1);
                self.return_to(earlier.ok_or(Refusal::Stale)?)?;
            }
        }
        Ok(Verdict::Done)
    }

    /// Has the card ask an earlier question again.
    pub fn return_to(&mut self, question: usize) -> Result<(), Refusal> {
        let mut draft = self.require_draft()?;
        draft.question = question;
        if !self.transition.ask.questions()[question].multi_select {
            let answer = &mut draft.answers[question];
            *answer = Answer {
                notes: answer.notes.take(),
                ..Answer::default()
            };
        }
        self.set_draft(Some(draft));
        Ok(())
    }

    /// Saves an unfinished answer to the current question.
    fn save_unfinished(&mut self, answer: Answer) -> Result<Verdict, Refusal> {
        let mut draft = self.require_draft()?;
        self.question()
            .check_unfinished(&answer)
            .map_err(|flaw| self.invalid(flaw))?;
        draft.answers[draft.question] = answer;
        self.set_draft(Some(draft));
        Ok(Verdict::Done)
    }

    /// Answers the current question. The card then shows the next one, or the response is counted
    /// if this was the last.
    fn finish(&mut self, answer: Answer, thread: Option<String>) -> Result<Verdict, Refusal> {
        // An answer to an ask's only question is complete, so it overrides anyone's draft.
        let mut draft = if self.is_sole_question() {
            self.blank_draft()
        } else {
            self.require_draft()?
        };
        let completed = self
            .question()
            .complete(answer, self.transition.ask.policy.language);
        draft.answers[draft.question] = completed.map_err(|flaw| self.invalid(flaw))?;
        draft.question += 1;
        draft.thread = thread;
        if draft.question < draft.answers.len() {
            self.set_draft(Some(draft));
            return Ok(Verdict::Done);
        }
        let verdict = self
            .transition
            .respond(self.actor, self.via, draft.answers, self.at)?;
        // After a vote the card stays open, and is free for the next person's note.
        if matches!(verdict, Verdict::Voted(_)) && self.require_draft().is_ok() {
            self.set_draft(None);
        }
        Ok(verdict)
    }

    fn set_draft(&mut self, draft: Option<Draft>) {
        // A draft with nothing in it must not stand in another responder's way.
        let draft = draft.filter(|d| d.answers.iter().any(|a| *a != Answer::default()));
        let delivery = &mut self.transition.ask.deliveries[self.index];
        if delivery.draft == draft {
            return;
        }
        let shown = delivery.question();
        delivery.draft = draft;
        if delivery.question() != shown {
            delivery.turn += 1;
            delivery.menu = Menu::Closed;
            delivery.wanted_prompts.clear();
            if let Some(draft) = &mut delivery.draft {
                draft.touched = 0;
            }
            self.spend_prompts(|_| true);
        }
        self.transition.add_history(EntryKind::Drafted);
        self.transition.sync(self.index);
    }

    /// The actor's draft, or a blank one if the card has none.
    fn require_draft(&self) -> Result<Draft, Refusal> {
        match &self.delivery().draft {
            None => Ok(self.blank_draft()),
            Some(draft) if draft.owner.is(self.actor) => Ok(draft.clone()),
            Some(draft) => Err(Refusal::OthersDraft(Box::new(draft.owner.clone()))),
        }
    }

    fn require_on_show(&self, question: usize) -> Result<(), Refusal> {
        if question == self.delivery().question() {
            return Ok(());
        }
        self.require_draft().and(Err(Refusal::Stale))
    }

    fn blank_draft(&self) -> Draft {
        Draft {
            owner: self.actor.clone(),
            answers: vec![Answer::default(); self.transition.ask.questions().len()],
            question: 0,
            thread: None,
            touched: 0,
        }
    }

    /// The actor's unfinished answer to the current question. It is empty if someone else owns the
    /// draft.
    fn own_answer(&self) -> Answer {
        self.require_draft()
            .ok()
            .map(|mut draft| draft.answers.swap_remove(draft.question))
            .unwrap_or_default()
    }

    fn invalid(&self, flaw: Flaw) -> Refusal {
        let question = self.delivery().question();
        Refusal::Invalid { question, flaw }
    }

    fn is_sole_question(&self) -> bool {
        self.transition.ask.questions().len() == 1
    }

    fn delivery(&self) -> &Delivery {
        &self.transition.ask.deliveries[self.index]
    }

    fn question(&self) -> &Question {
        &self.transition.ask.questions()[self.delivery().question()]
    }
}

/// Whether a draft differs from what its card showed only by what the draft's owner has done since.
/// A card lags behind quick presses, and `Done` must then take the presser's own ticks.
fn is_own_change(shown: Marks, draft: Marks, touched: u32) -> bool {
    (shown.ticks ^ draft.ticks) & !touched == 0
        && shown.text <= draft.text
        && shown.note <= draft.note
}
