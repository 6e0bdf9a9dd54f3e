//! The contents of files, which are stored beside their ask.

use std::time::Duration;

use askbridge_core::{AskId, Attachment};
use askbridge_store::{Batch, Content, Key, Record, StoreError, Task};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::{Ledger, timer_job, until_committed};

/// How long a file is kept if the answer or the comment that it came with is not.
const SWEEP_AFTER: Duration = Duration::from_secs(3600);

impl Ledger {
    /// The content of one of an ask's attachments or files.
    pub async fn content(&self, ask: &AskId, index: usize) -> Result<Option<Vec<u8>>, StoreError> {
        let ask = ask.clone();
        let stored = self.store.load(&Key::Content { ask, index }).await?;
        Ok(stored.and_then(|stored| match stored.value {
            Record::Content(content) => BASE64.decode(content.base64).ok(),
            _ => None,
        }))
    }

    /// Stores the content of a file that an answer or a comment is about to name. It takes a commit of
    /// its own, because several in one would take too much memory.
    pub async fn keep_file(
        &self,
        ask: &AskId,
        file: &Attachment,
        base64: String,
    ) -> Result<(), StoreError> {
        let (ask, index) = (ask.clone(), file.content_index());
        let sweep = Task::SweepFile {
            ask: ask.clone(),
            index,
        };
        let record = Record::Content(Content { ask, index, base64 });
        until_committed(|| async {
            let version = self
                .store
                .load(&record.key())
                .await?
                .map(|stored| stored.version);
            self.commit(Batch {
                records: vec![(record.clone(), version)],
                jobs: vec![timer_job(sweep.clone(), self.now() + SWEEP_AFTER)],
                ..Batch::default()
            })
            .await
        })
        .await
    }
}
