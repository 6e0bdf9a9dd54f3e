//! Replies that come with files, which are decided once the files have been fetched.

use super::{Command, Refusal, Transition, Verdict};
use crate::{Attachment, AwaitedFiles, Flaw, limits};

impl Transition<'_> {
    pub(super) fn await_files(&mut self, id: &str, reply: &Command) -> Result<Verdict, Refusal> {
        // Nothing is fetched for a stranger, or for a reply that would be refused anyway.
        let Ok(trial) = self.clone().apply(reply) else {
            return self.apply(reply);
        };
        if self.ask.downloading.len() >= limits::DOWNLOADS {
            return Err(Refusal::NotDownloaded);
        }
        // The reply will be decided without its quote, which may be all that shows its card to exist.
        if let Command::OnCard(on_card) = reply {
            self.adopt(on_card);
        }
        let sender = self.origin.actor.clone().ok_or(Refusal::NotPermitted)?;
        if let Some(index) = self.origin.delivery {
            // The client would quote an armed prompt in the sender's next message too.
            self.spend_prompts(index, |prompt| prompt.actor.is(&sender));
        }
        self.ask.downloading.push(AwaitedFiles {
            message: id.to_owned(),
            answer_by: (trial != Verdict::Commented).then_some(sender),
            stamp: self.origin.stamp,
        });
        Ok(Verdict::AwaitingFiles)
    }

    pub(super) fn take_with_files(
        &mut self,
        id: &str,
        reply: Option<&Command>,
    ) -> Result<Verdict, Refusal> {
        let awaited = self
            .ask
            .downloading
            .extract_if(.., |a| a.message == id)
            .last();
        self.origin.was_in_time = awaited.is_some_and(|awaited| awaited.answer_by.is_some());
        self.apply(reply.ok_or(Refusal::NotDownloaded)?)
    }

    /// Checks that the ask can take these files with one answer or comment.
    pub(super) fn require_room_for(
        &self,
        files: &[Attachment],
        are_a_persons: bool,
    ) -> Result<(), Refusal> {
        let flaw = match files.len() {
            0 => return Ok(()),
            _ if are_a_persons && !self.ask.request.allow_files => Flaw::NoFiles,
            count
                if count > limits::ATTACHMENTS
                    || self.ask.files().count() + count > limits::FILES =>
            {
                Flaw::TooManyFiles
            }
            _ => return Ok(()),
        };
        Err(Refusal::Invalid { question: 0, flaw })
    }
}
