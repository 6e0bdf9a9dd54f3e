//! Taking files in, and handing their contents out.

use std::time::Duration;

use askbridge_api::Mistake;
use askbridge_api::receipt::sha256;
use askbridge_core::{Ask, AskId, Attachment, Flaw, NewAttachment, Refusal, Timestamp, secrets};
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
    /// Stores a file for a later ask, answer or comment. The same file gets the same id, so a request that names it
    /// can be repeated.
    pub async fn upload(
        &self,
        caller: &Caller,
        name: String,
        content: Vec<u8>,
    ) -> Result<Uploaded, Error> {
        let _turn = self.turn(caller, Load::Upload(content.len())).await;
        self.charge(caller, content.len() + OVERHEAD)?;
        let (caller, keep_until) = (caller.clone(), self.ledger.now() + UPLOAD_LIFE);
        let masking = tokio::task::spawn_blocking(move || {
            mask_and_describe(&caller, &name, &content, keep_until)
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

    /// The file of an answer or a comment that has this hash, with its content.
    pub async fn file(
        &self,
        caller: &Caller,
        name: &str,
        sha256: &str,
    ) -> Result<(Attachment, Vec<u8>), Error> {
        let ask = self.get(caller, name).await?;
        let mut files = ask.files().chain(held_files(&ask, caller));
        let file = files
            .find(|file| file.sha256 == sha256)
            .cloned()
            .ok_or(Error::NotFound)?;
        drop(files);
        let content = self
            .attachment(caller, &ask.id, file.content_index())
            .await?;
        Ok((file, content))
    }

    /// Stores the files that an answer or a comment names at `pointer`.
    pub(super) async fn keep_files(
        &self,
        caller: &Caller,
        ask: &Ask,
        named: Vec<NewAttachment>,
        pointer: &str,
    ) -> Result<Vec<Attachment>, Error> {
        if named.is_empty() {
            return Ok(Vec::new());
        }
        let refused = |refusal| Err(Error::Refused(Box::new(ask.clone()), refusal));
        match self.person(caller) {
            _ if !self.may_read(caller, ask) => return Err(Error::NotFound),
            Ok((actor, _)) if !self.ledger.directory().permits(ask, &actor) => {
                return refused(Refusal::NotPermitted);
            }
            Ok(_) if !ask.request.allow_files => {
                return refused(Refusal::Invalid {
                    question: 0,
                    flaw: Flaw::NoFiles,
                });
            }
            _ => {}
        }
        let _turn = self.turn(caller, Load::Large).await;
        let _attaching = self.attaching.lock().await;
        let mut files = Vec::new();
        for (index, new) in named.into_iter().enumerate() {
            let upload = self
                .take_in(caller, new, &format!("{pointer}/attachments/{index}"))
                .await?;
            self.ledger
                .keep_file(&ask.id, &upload.attachment, upload.base64)
                .await?;
            files.push(upload.attachment);
        }
        Ok(files)
    }

    /// Finds or makes the upload that a request names, and charges the caller for a copy of it.
    async fn take_in(
        &self,
        caller: &Caller,
        new: NewAttachment,
        pointer: &str,
    ) -> Result<Upload, Error> {
        let upload = match new {
            NewAttachment::Inline { name, content } => Some(mask_and_describe(
                caller,
                &name,
                &content,
                self.ledger.now(),
            )),
            NewAttachment::Uploaded(id) => match self
                .ledger
                .store()
                .load(&Key::Upload(id))
                .await?
                .map(|s| s.value)
            {
                Some(Record::Upload(upload)) if upload.agent == owner(caller) => Some(upload),
                _ => None,
            },
        };
        let unknown =
            "names no upload of this caller's from the last hour; send it to /v1/attachments";
        let upload = upload.ok_or_else(|| Error::Invalid(vec![Mistake::new(pointer, unknown)]))?;
        self.charge(caller, upload.attachment.size)?;
        Ok(upload)
    }

    /// Stores the contents of a new ask's files, one commit each, because five in one commit would
    /// take half a gigabyte of memory. Unless `batch` is committed, a job deletes them later.
    pub(super) async fn attach(&self, ask: &mut Ask, batch: &mut Batch) -> Result<(), Error> {
        for (index, new) in std::mem::take(&mut ask.request.new_attachments)
            .into_iter()
            .enumerate()
        {
            let pointer = format!("/attachments/{index}");
            let upload = self
                .take_in(&Caller::Agent(ask.agent.clone()), new, &pointer)
                .await?;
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

/// The files of a held answer, which people see and agents do not.
fn held_files<'a>(ask: &'a Ask, caller: &Caller) -> impl Iterator<Item = &'a Attachment> {
    let held = ask
        .held
        .as_ref()
        .filter(|_| matches!(caller, Caller::Person { .. }));
    let answers = held
        .and_then(|held| held.response())
        .into_iter()
        .flat_map(|r| &r.answers);
    answers.flat_map(|answer| &answer.files)
}

/// Whose upload it is. An agent's name holds no space, so it cannot pass for a person.
fn owner(caller: &Caller) -> String {
    match caller {
        Caller::Agent(name) => name.clone(),
        Caller::Person { id, .. } => format!("person {id}"),
    }
}

/// Masks the secrets in an agent's text file, as in an ask's own text. A person's file is kept as it is.
fn mask_and_describe(caller: &Caller, name: &str, content: &[u8], keep_until: Timestamp) -> Upload {
    let (agent, is_agents) = (owner(caller), matches!(caller, Caller::Agent(_)));
    let masked = is_agents
        .then(|| secrets::mask_file(name, content))
        .flatten();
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
        agent,
        attachment,
        was_masked: masked.is_some(),
        base64: BASE64.encode(content),
        keep_until,
    }
}
