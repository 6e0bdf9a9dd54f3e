//! What callers say and do about an ask, short of settling it.

use askbridge_api::NewComment;
use askbridge_core::{Ask, Command, Idempotency, Verdict};

use super::shares::OVERHEAD;
use super::{Asks, Caller, Created, Error};

impl Asks {
    /// Adds a comment by the ask's agent, or by a person who may answer it.
    pub async fn comment(
        &self,
        caller: &Caller,
        name: &str,
        comment: NewComment,
        idempotency: Option<Idempotency>,
    ) -> Result<Created, Error> {
        let ask = self.get(caller, name).await?;
        let by = match caller {
            Caller::Agent(_) => None,
            Caller::Person { .. } => Some(self.person(caller)?),
        };
        // The uploads that a repeat names may have run out since.
        let is_repeat = idempotency.is_some()
            && ask.comments.iter().any(|earlier| {
                earlier.idempotency == idempotency
                    && earlier.by.as_ref() == by.as_ref().map(|(actor, _)| actor)
            });
        if is_repeat {
            return Ok(Created { ask, is_new: false });
        }
        self.charge(caller, comment.text.len() + OVERHEAD)?;
        let files = self
            .keep_files(caller, &ask, comment.attachments, "")
            .await?;
        let command = Command::Comment {
            by,
            text: comment.text,
            files,
            idempotency,
        };
        let (ask, verdict) = self.decide(caller, &ask.id, &command).await?;
        Ok(Created {
            ask,
            is_new: verdict != Verdict::Repeated,
        })
    }

    /// Takes back the caller's held answer or dismissal.
    pub async fn undo(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        let (actor, via) = self.person(caller)?;
        let id = self.named(name).await?.id;
        self.command(caller, &id, &Command::Undo { actor, via })
            .await
    }

    pub async fn assign(&self, caller: &Caller, name: &str, to: Vec<String>) -> Result<Ask, Error> {
        let (actor, via) = self.person(caller)?;
        let id = self.named(name).await?.id;
        self.command(caller, &id, &Command::Assign { actor, via, to })
            .await
    }
}
