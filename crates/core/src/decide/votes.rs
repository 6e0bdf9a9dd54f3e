//! Counting responses toward a quorum.

use std::time::Duration;

use super::{Origin, Refusal, Transition, Verdict};
use crate::{EntryKind, Outcome, Response, Status, Via};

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
        let option = response.option().ok_or(Refusal::WrongCard)?;
        let responses = &mut self.ask.responses;
        if let Some(at) = responses.iter().position(|r| r.actor.is(&response.actor)) {
            let earlier = &mut responses[at];
            // A reply that was read late must not undo what its writer has decided since.
            if response.via == Via::Text && response.at + STAMP_SLACK < earlier.at {
                return Err(Refusal::Stale);
            }
            if earlier.option() == Some(option) {
                // Their note may be a condition, so pressing again does not drop it.
                let notes = &mut response.answers[0].notes;
                *notes = notes.take().or(earlier.answers[0].notes.clone());
                let gains_trust = earlier.untrusted && !response.untrusted;
                if earlier.answers == response.answers && !gains_trust {
                    earlier.at = earlier.at.max(response.at);
                    return Ok(Verdict::Voted(option));
                }
            }
            responses.remove(at);
        }
        let note = response.note().map(str::to_owned);
        responses.push(response);
        self.add_history(EntryKind::Voted { option, note });
        if self.ask.votes_for(option).count() < self.ask.policy.quorum {
            self.sync_all();
            return Ok(Verdict::Voted(option));
        }
        let votes = std::mem::take(&mut self.ask.responses).into_iter();
        (self.ask.responses, self.ask.dissent) = votes.partition(|r| r.option() == Some(option));
        self.settle(Outcome::new(Status::Answered, self.context.now));
        Ok(Verdict::Done)
    }

    /// Drops the votes of people whom the current configuration no longer permits, and marks those
    /// from connections that it no longer trusts.
    pub(super) fn recount(&mut self) {
        if !self.ask.is_open() {
            return;
        }
        let directory = self.context.directory;
        let (kept, lost): (Vec<Response>, _) = self
            .ask
            .responses
            .iter()
            .cloned()
            .partition(|r| directory.knows(&r.actor) && directory.permits(&self.ask, &r.actor));
        self.ask.responses = kept;
        for response in &mut self.ask.responses {
            response.untrusted |= directory.distrusts(&response.actor);
        }
        for response in lost {
            let origin = Origin {
                actor: Some(response.actor),
                ..Origin::default()
            };
            self.history
                .push(origin.entry(self.context.now, EntryKind::VoteRevoked));
            self.sync_all();
        }
    }
}
