//! Taking files in, and handing their contents out.

use std::time::Duration;

use askbridge_api::Mistake;
use askbridge_api::receipt::sha256;
use askbridge_core::{Ask, AskId, Attachment, NewAttachment, Timestamp, limits, secrets};
use askbridge_store::{
    Batch, Content, Job, JobChange, Key, Lane, Record, StoreError, Task, Upload,
};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::commit::until_committed;
use crate::{Engine, Error};

/// An ask takes a copy, so an upload need only last until the ask is made.
const UPLOAD_LIFE: Duration = Duration::from_secs(3600);

/// An upload, without its content.
pub struct Uploaded {
    pub id: String,
    pub attachment: Attachment,
    pub keep_until: Timestamp,
}

impl Engine {
    /// The same file gets the same id, so a request that names it can be repeated.
    pub async fn upload(
        &self,
        agent: &str,
        name: String,
        content: Vec<u8>,
    ) -> Result<Uploaded, Error> {
        let (agent, keep_until) = (agent.to_owned(), self.now() + UPLOAD_LIFE);
        let examining =
            tokio::task::spawn_blocking(move || examine(&agent, &name, &content, keep_until));
        let stopped = |_| StoreError::Unavailable("the bridge is stopping".to_owned());
        let upload = examining.await.map_err(stopped)?;
        until_committed(|| async {
            let earlier = self.store.load(&Key::Upload(upload.id.clone())).await?;
            let version = earlier.map(|stored| stored.version);
            let batch = Batch {
                records: vec![(Record::Upload(upload.clone()), version)],
                ..Batch::default()
            };
            self.commit(batch).await
        })
        .await?;
        Ok(Uploaded {
            id: upload.id,
            attachment: upload.attachment,
            keep_until,
        })
    }

    /// The content of an attachment of an ask that the caller was given.
    pub async fn attachment(&self, ask: &Ask, index: usize) -> Result<Vec<u8>, Error> {
        self.content(&ask.id, index).await?.ok_or(Error::NotFound)
    }

    pub(crate) async fn content(
        &self,
        ask: &AskId,
        index: usize,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let ask = ask.clone();
        let stored = self.store.load(&Key::Content { ask, index }).await?;
        Ok(stored.and_then(|stored| match stored.value {
            Record::Content(content) => BASE64.decode(content.base64).ok(),
            _ => None,
        }))
    }

    /// Turns a new ask's new_attachments into attachments, whose contents are stored now, one at a time:
    /// five in one commit would take half a gigabyte of memory. Unless `batch` is committed, they
    /// are swept away later.
    pub(crate) async fn attach(&self, ask: &mut Ask, batch: &mut Batch) -> Result<(), Error> {
        for (index, enclosure) in std::mem::take(&mut ask.request.new_attachments)
            .into_iter()
            .enumerate()
        {
            let pointer = format!("/attachments/{index}");
            let upload = match enclosure {
                NewAttachment::Inline { name, content } => {
                    Some(examine(&ask.agent, &name, &content, self.now()))
                }
                NewAttachment::Uploaded(id) => {
                    match self.store.load(&Key::Upload(id)).await?.map(|s| s.value) {
                        Some(Record::Upload(upload)) if upload.agent == ask.agent => Some(upload),
                        _ => None,
                    }
                }
            };
            let unknown =
                "names no upload of this agent's from the last hour; send it to /v1/attachments";
            let upload =
                upload.ok_or_else(|| Error::Invalid(vec![Mistake::new(&pointer, unknown)]))?;
            if upload.was_masked {
                let warning =
                    format!("{pointer}: a secret was masked; keep credentials out of asks");
                ask.request.warnings.push(warning);
            }
            ask.request.attachments.push(upload.attachment);
            let (ask, base64) = (ask.id.clone(), upload.base64);
            let task = Task::Sweep { ask: ask.clone() };
            batch.jobs.push(JobChange::Remove(task.clone()));
            let (lane, due) = (Lane::Timers, self.now() + UPLOAD_LIFE);
            self.commit(Batch {
                records: vec![(Record::Content(Content { ask, index, base64 }), None)],
                jobs: vec![JobChange::Put(Job { lane, due, task })],
                ..Batch::default()
            })
            .await?;
        }
        Ok(())
    }

    pub(crate) async fn sweep(&self, ask: &AskId) -> Result<(), StoreError> {
        if self.load_ask(ask).await?.is_some() {
            return Ok(());
        }
        let mut batch = Batch::default();
        for index in 0..limits::ATTACHMENTS {
            let (ask, base64) = (ask.clone(), String::new());
            let emptied = Record::Content(Content { ask, index, base64 });
            if let Some(stored) = self.store.load(&emptied.key()).await? {
                batch.records.push((emptied, Some(stored.version)));
            }
        }
        self.commit(batch).await
    }
}

/// Masks the secrets in a text file, as in an ask's own text.
fn examine(agent: &str, name: &str, content: &[u8], keep_until: Timestamp) -> Upload {
    let masked = str::from_utf8(content).ok().and_then(secrets::mask);
    let content = masked.as_deref().map_or(content, str::as_bytes);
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
