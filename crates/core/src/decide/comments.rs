//! Comments: which input is one, which chats may show it, and what it does to the deadline.

use itertools::Itertools;

use super::{Refusal, Transition, Typed, Verdict, Work};
use crate::reply::{self, Reading, Unclear, Word};
use crate::text::is_blank;
use crate::{Actor, Comment, EntryKind, Field, Role, limits, secrets};

impl Transition<'_> {
    /// Whether a responder's message on a card is a comment.
    pub(super) fn is_comment(&self, actor: &Actor, index: usize, typed: &Typed) -> bool {
        let delivery = &self.ask.deliveries[index];
        let rules = typed.rules(&self.ask, delivery.draft.is_some());
        let reading = reply::read(
            &self.ask.questions()[delivery.question()],
            &typed.text,
            rules,
        );
        if !self.ask.is_open() {
            // A reply with files may have been overtaken by the outcome while they were fetched.
            let is_said = !matches!(
                reading,
                Reading::Word(Word::Undo) | Reading::Unclear(Unclear::Blank)
            );
            return is_said
                && (typed.is_under_card || rules.has_files)
                && self.require_commentable().is_ok();
        }
        let quoted = typed.quotes.as_deref().and_then(|id| delivery.message(id));
        let is_remark = reading == Reading::Unclear(Unclear::Comment);
        match quoted.map(|message| (&message.role, delivery.bridge_time(message.stamp.at))) {
            // A client quotes an armed prompt even in a reply to what the agent has said since.
            Some((Role::Prompt(prompt), posted_at)) => {
                let mut later = self.ask.comments.iter().filter(|c| c.at >= posted_at);
                prompt.field == Field::Comment || (is_remark && later.any(|c| c.by.is_none()))
            }
            // It may also fail to quote the prompt that the text is meant for.
            _ => {
                is_remark
                    || (delivery.awaited_field(actor) == Some(Field::Comment)
                        && matches!(reading, Reading::Text { marked: false, .. }))
            }
        }
    }

    /// Takes a message that a responder typed in the chat of this delivery.
    pub(super) fn comment_in_chat(
        &mut self,
        actor: &Actor,
        index: usize,
        typed: &Typed,
    ) -> Result<Verdict, Refusal> {
        let verdict = self.comment(Comment {
            by: Some(actor.clone()),
            text: reply::comment_text(&typed.text).to_owned(),
            files: typed.files.clone(),
            typed_at: Some(index),
            private_to: Vec::from_iter(typed.direct.then_some(index)),
            ..Comment::default()
        })?;
        self.spend_prompts(index, |prompt| prompt.actor.is(actor));
        Ok(verdict)
    }

    /// Adds a comment by the agent, or by a person who has been found to be a responder.
    pub(super) fn comment(&mut self, mut comment: Comment) -> Result<Verdict, Refusal> {
        if let Some(given) = &comment.idempotency {
            let own = self
                .ask
                .comments
                .iter()
                .filter(|earlier| earlier.by == comment.by);
            let mut keys = own.filter_map(|earlier| earlier.idempotency.as_ref());
            if let Some(earlier) = keys.find(|earlier| earlier.key == given.key) {
                return (earlier == given)
                    .then_some(Verdict::Repeated)
                    .ok_or(Refusal::KeyReused);
            }
        }
        self.require_commentable()?;
        let is_empty = is_blank(&comment.text) && comment.files.is_empty();
        if is_empty || comment.text.chars().count() > limits::COMMENT {
            return Err(Refusal::BadComment);
        }
        self.require_room_for(&comment.files, comment.by.is_some())?;
        comment.text = secrets::mask(&comment.text).unwrap_or(comment.text);
        comment.at = self.context.now;
        if comment.by.is_none() {
            let answered = awaiting_reply(&self.ask.comments);
            // The reply may repeat what was said in a direct chat, so it goes only there.
            comment.private_to = answered
                .iter()
                .flat_map(|c| c.private_to.clone())
                .unique()
                .collect();
            if !answered.is_empty() {
                self.leave_time_to_answer();
            }
        }
        self.ask.comments.push(comment);
        self.add_history(EntryKind::Commented);
        self.sync_all();
        Ok(Verdict::Commented)
    }

    fn require_commentable(&self) -> Result<(), Refusal> {
        let settled_at = self.ask.outcome.as_ref().map(|outcome| outcome.at);
        let is_old = settled_at.is_some_and(|at| self.context.now.since(at) > limits::COMMENTS_FOR);
        if is_old || self.ask.is_notification() {
            Err(Refusal::CommentsClosed)
        } else if self.ask.comments.len() >= limits::COMMENTS {
            Err(Refusal::TooManyComments)
        } else {
            Ok(())
        }
    }

    fn leave_time_to_answer(&mut self) {
        let soonest = self.context.now + limits::AFTER_REPLY;
        if self.ask.is_open() && self.ask.is_overdue(soonest) {
            (self.ask.expires_at, self.ask.overdue) = (Some(soonest), None);
            self.work.push(Work::SetDeadline(soonest));
            self.work.extend(self.ask.next_alarm().map(Work::SetAlarm));
        }
    }
}

/// The people's comments that the agent's next one replies to. They are the latest that came in a
/// row, until the agent has written as many, since it may take them one at a time.
fn awaiting_reply(comments: &[Comment]) -> &[Comment] {
    let mut runs = comments
        .chunk_by(|a, b| a.by.is_some() == b.by.is_some())
        .rev()
        .peekable();
    let replies = runs
        .next_if(|run| run[0].by.is_none())
        .map_or(0, <[_]>::len);
    runs.next()
        .filter(|run| run.len() > replies)
        .unwrap_or_default()
}
