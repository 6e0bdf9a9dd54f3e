//! Counting responses toward a quorum.

use std::time::Duration;

use super::{Origin, Refusal, Transition, Verdict};
use crate::{EntryKind, Outcome, Response, Status, Via, limits};

/// The tolerance when comparing the times of votes, because a platform may stamp messages in whole
/// seconds.
const STAMP_SLACK: Duration = Duration::from_secs(1);

impl Transition<'_> {
    /// Takes a valid response from a permitted person, in place of any earlier one of theirs.
    pub(super) fn count_response(&mut self, mut response: Response) -> Result<Verdict, Refusal> {
        if self.ask.policy.quorum < 2 {
            self.ask.responses = vec![response];
            self.settle(Outcome::new(Status::Answered, self.context.now));
            return Ok(Verdict::Done);
        }
        self.recount();
        self.require_open()?;
        let option = response.option().ok_or(Refusal::WrongCard)?;
        let responses = &mut self.ask.responses;
        if let Some(at) = responses.iter().position(|r| r.actor.is(&response.actor)) {
            let earlier = &mut responses[at];
            // A reply that was read late must not undo what its writer has decided since.
            if response.via == Via::Text && response.at + STAMP_SLACK < earlier.at {
                return Err(Refusal::Stale);
            }
            if earlier.option() == Some(option) {
                // Their note may be a condition, so pressing again does not drop it. The inbox
                // shows the note in its box, so a vote from there without it has had it deleted.
                if response.via != Via::Inbox {
                    let notes = &mut response.answers[0].notes;
                    *notes = notes.take().or(earlier.answers[0].notes.clone());
                }
                let files = &mut response.answers[0].files;
                if files.is_empty() {
                    files.clone_from(&earlier.answers[0].files);
                }
                let gains_trust = earlier.untrusted && !response.untrusted;
                if earlier.answers == response.answers && !gains_trust {
                    earlier.at = earlier.at.max(response.at);
                    return Ok(Verdict::Voted(option));
                }
            }
            responses.remove(at);
        }
        let (actor, note) = (response.actor.clone(), response.note().map(str::to_owned));
        responses.push(response);
        self.add_history(EntryKind::Voted { option, note });
        self.ask
            .revoked_votes
            .retain(|(_, revoked)| !revoked.actor.is(&actor));
        self.settle_if_agreed(option);
        Ok(if self.ask.is_open() {
            Verdict::Voted(option)
        } else {
            Verdict::Done
        })
    }

    fn settle_if_agreed(&mut self, option: usize) {
        self.sync_all();
        if self.ask.votes_for(option).count() >= self.ask.policy.quorum {
            let votes = std::mem::take(&mut self.ask.responses).into_iter();
            (self.ask.responses, self.ask.dissent) =
                votes.partition(|r| r.option() == Some(option));
            self.settle(Outcome::new(Status::Answered, self.context.now));
        }
    }

    /// Sets aside the votes of people whom today's configuration does not permit, and counts those
    /// again whose removal was a slip.
    pub(super) fn recount(&mut self) {
        if !self.ask.is_open() {
            return;
        }
        let now = self.context.now;
        let votes = self.ask.responses.iter().cloned();
        let (kept, lost): (Vec<_>, Vec<_>) = votes.partition(|vote| self.counts(vote));
        self.ask.responses = kept;
        for vote in lost {
            self.add_voters_history(&vote, EntryKind::VoteRevoked);
            self.ask.revoked_votes.push((now, vote));
            self.sync_all();
        }
        for (since, vote) in std::mem::take(&mut self.ask.revoked_votes) {
            match vote.option() {
                _ if now.since(since) > limits::SLIP_GRACE || !self.ask.is_open() => {}
                Some(option) if self.counts(&vote) => {
                    let note = vote.note().map(str::to_owned);
                    self.add_voters_history(&vote, EntryKind::Voted { option, note });
                    self.ask.responses.push(vote);
                    self.settle_if_agreed(option);
                }
                _ => self.ask.revoked_votes.push((since, vote)),
            }
        }
    }

    fn counts(&self, vote: &Response) -> bool {
        let directory = self.context.directory;
        directory.knows(&vote.actor) && directory.permits(&self.ask, &vote.actor)
    }

    fn add_voters_history(&mut self, vote: &Response, what: EntryKind) {
        let origin = Origin {
            actor: Some(vote.actor.clone()),
            ..Origin::default()
        };
        self.history.push(origin.entry(self.context.now, what));
    }
}
