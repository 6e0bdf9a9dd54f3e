//! Taking files in, and handing their contents out.

use std::time::Duration;

use askbridge_api::Mistake;
use askbridge_api::receipt::sha256;
use askbridge_core::{Ask, AskId, Attachment, NewAttachment, Timestamp, secrets};
use askbridge_store::{Batch, Content, JobChange, Key, Record, StoreError, Task, Upload};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::shares::{Load, OVERHEAD};
use super::{Asks, Caller, Error};
use crate::ledger::{timer_job, until_committed};

/// An ask takes a copy, so an upload need only last until the ask is made.
const UPLOAD_LIFE: Duration = Duration::from_secs(3600);

/// An upload, without its content.
pub struct Uploaded {
    pub id: String,
    pub attachment: Attachment,
    pub keep_until: Timestamp,
}

impl Asks {
    /// Stores a file for a later ask. The same file gets the same id, so a request that names it
    /// can be repeated.
    pub async fn upload(
        &self,
        agent: &str,
        name: String,
        content: Vec<u8>,
    ) -> Result<Uploaded, Error> {
        self.charge(agent, content.len() + OVERHEAD)?;
        let (agent, keep_until) = (agent.to_owned(), self.ledger.now() + UPLOAD_LIFE);
        let masking = tokio::task::spawn_blocking(move || {
            mask_and_describe(&agent, &name, &content, keep_until)
        });
        let stopped = |_| StoreError::Unavailable("the bridge is stopping".to_owned());
        let upload = masking.await.map_err(stopped)?;
        until_committed(|| async {
            let earlier = self
                .ledger
                .store()
                .load(&Key::Upload(upload.id.clone()))
                .await?;
            let version = earlier.map(|stored| stored.version);
            let batch = Batch {
                records: vec![(Record::Upload(upload.clone()), version)],
                ..Batch::default()
            };
            self.ledger.commit(batch).await
        })
        .await?;
        Ok(Uploaded {
            id: upload.id,
            attachment: upload.attachment,
            keep_until,
        })
    }

    /// The content of an attachment of an ask that the caller was given.
    pub async fn attachment(
        &self,
        caller: &Caller,
        ask: &AskId,
        index: usize,
    ) -> Result<Vec<u8>, Error> {
        let _turn = self.turn(caller, Load::Large).await;
        self.ledger
            .content(ask, index)
            .await?
            .ok_or(Error::NotFound)
    }

    /// Stores the contents of a new ask's files, one commit each, because five in one commit would
    /// take half a gigabyte of memory. Unless `batch` is committed, a job deletes them later.
    pub(super) async fn attach(&self, ask: &mut Ask, batch: &mut Batch) -> Result<(), Error> {
        for (index, new) in std::mem::take(&mut ask.request.new_attachments)
            .into_iter()
            .enumerate()
        {
            let pointer = format!("/attachments/{index}");
            let upload = match new {
                NewAttachment::Inline { name, content } => Some(mask_and_describe(
                    &ask.agent,
                    &name,
                    &content,
                    self.ledger.now(),
                )),
                NewAttachment::Uploaded(id) => {
                    match self
                        .ledger
                        .store()
                        .load(&Key::Upload(id))
                        .await?
                        .map(|s| s.value)
                    {
                        Some(Record::Upload(upload)) if upload.agent == ask.agent => Some(upload),
                        _ => None,
                    }
                }
            };
            let unknown =
                "names no upload of this agent's from the last hour; send it to /v1/attachments";
            let upload =
                upload.ok_or_else(|| Error::Invalid(vec![Mistake::new(&pointer, unknown)]))?;
            self.charge(&ask.agent, upload.attachment.size)?;
            if upload.was_masked {
                let warning =
                    format!("{pointer}: a secret was masked; keep credentials out of asks");
                ask.request.warnings.push(warning);
            }
            ask.request.attachments.push(upload.attachment);
            let (ask, base64) = (ask.id.clone(), upload.base64);
            let task = Task::Sweep { ask: ask.clone() };
            batch.jobs.push(JobChange::Remove(task.clone()));

            self.ledger
                .commit(Batch {
                    records: vec![(Record::Content(Content { ask, index, base64 }), None)],
                    jobs: vec![timer_job(task, self.ledger.now() + UPLOAD_LIFE)],
                    ..Batch::default()
                })
                .await?;
        }
        Ok(())
    }
}

/// Masks the secrets in a text file, as in an ask's own text.
fn mask_and_describe(agent: &str, name: &str, content: &[u8], keep_until: Timestamp) -> Upload {
    let masked = secrets::mask_file(name, content);
    let content = masked.as_deref().unwrap_or(content);
    let attachment = Attachment {
        name: name.to_owned(),
        media_type: Attachment::media_type_of(content).to_owned(),
        size: content.len(),
        sha256: sha256(content),
    };
    let id = sha256(format!("{agent}/{name}/{}", attachment.sha256));
    Upload {
        id: format!("att_{}", &id[..32]),
        agent: agent.to_owned(),
        attachment,
        was_masked: masked.is_some(),
        base64: BASE64.encode(content),
        keep_until,
    }
}
