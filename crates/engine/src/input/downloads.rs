//! Fetching the files that come with a reply, apart from the chat's other input, and then deciding the reply.

use std::sync::Arc;
use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_channel::{ChannelError, ErrorKind, RemoteFile};
use askbridge_core::{Ask, Attachment, Command, limits, words};
use askbridge_store::{
    Batch, Download, Job, JobChange, Lane, Priority, StoreError, TakenJob, Task,
};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::inlet::ConnectionInlet;
use crate::ledger::{Addressee, JOB_LEASE, Next, POLL_JOBS_EVERY, notice_job, until_committed};
use crate::support::{Tasks, backoff};

/// How many messages' files one connection fetches at a time. It bounds the memory that they take.
const AT_ONCE: usize = 4;
/// How long one message's files may take, which is within the job's lease.
const ATTEMPT: Duration = Duration::from_secs(90);
const RETRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// What is known of a file before it is fetched.
pub fn unfetched(file: &RemoteFile) -> Attachment {
    Attachment {
        name: Attachment::clean_name(&file.name),
        media_type: String::new(),
        size: file.size.unwrap_or(0),
        sha256: String::new(),
    }
}

pub fn job(inlet: &ConnectionInlet, download: Download) -> JobChange {
    JobChange::Put(Job {
        lane: lane(inlet),
        due: inlet.ledger.time().certain_now(),
        priority: Priority::Normal,
        task: Task::Download(Box::new(download)),
    })
}

fn lane(inlet: &ConnectionInlet) -> Lane {
    let connection = inlet.connection.name().to_owned();
    Lane::Downloads { connection }
}

/// Runs the jobs of a connection's lane of downloads, whenever this node leads the connection.
pub async fn run(inlet: Arc<ConnectionInlet>, tasks: Tasks) {
    let places = Arc::new(Semaphore::new(AT_ONCE));
    while let Ok(place) = places.clone().acquire_owned().await {
        let taken = due_job(&inlet).await;
        let (inlet, own_tasks) = (inlet.clone(), tasks.clone());
        tasks.spawn(async move {
            let run = own_tasks.until_stopped(run_job(&inlet, &taken)).await;
            let run = run.unwrap_or(Ok(Next::At(taken.job.due)));
            if inlet.ledger.finish_job(&taken, run).await {
                inlet.connection.wake_downloader();
            } else {
                own_tasks.until_stopped(sleep(POLL_JOBS_EVERY)).await;
            }
            drop(place);
        });
    }
}

async fn due_job(inlet: &ConnectionInlet) -> TakenJob {
    let (ledger, lane) = (&inlet.ledger, lane(inlet));
    loop {
        let (now, mut wait) = (ledger.now(), POLL_JOBS_EVERY);
        if inlet.connection.leading_since().is_some()
            && let Ok(mut due) = ledger.store().take_jobs(&lane, now, JOB_LEASE, 1).await
        {
            if let Some(taken) = due.jobs.pop() {
                return taken;
            }
            wait = due.next_at.map_or(wait, |at| at.since(now).min(wait));
        }
        drop(timeout(wait, inlet.connection.downloads_due()).await);
    }
}

async fn run_job(inlet: &ConnectionInlet, taken: &TakenJob) -> Result<Next, StoreError> {
    let Task::Download(download) = &taken.job.task else {
        return Ok(Next::Done);
    };
    let too_slow = |_| {
        Ok(Err(ChannelError::new(
            ErrorKind::Refused,
            "it took too long",
        )))
    };
    let files = match timeout(ATTEMPT, fetch(inlet, download))
        .await
        .unwrap_or_else(too_slow)?
    {
        Ok(files) => Some(files),
        Err(error) if error.is_transient() && taken.attempts < RETRIES => {
            let pause = match error.kind {
                ErrorKind::RateLimited { wait, .. } => wait.min(LONGEST_PAUSE),
                _ => backoff(taken.attempts, Duration::from_millis(500), LONGEST_PAUSE),
            };
            return Ok(Next::At(inlet.ledger.now() + pause));
        }
        Err(error) => {
            tracing::warn!(connection = inlet.connection.name(), %error, "a file was not fetched");
            None
        }
    };
    until_committed(|| decide(inlet, download, files.clone())).await?;
    Ok(Next::Done)
}

/// Fetches and stores each file in turn.
async fn fetch(
    inlet: &ConnectionInlet,
    download: &Download,
) -> Result<Result<Vec<Attachment>, ChannelError>, StoreError> {
    let announced = &download.typed.files;
    if announced
        .iter()
        .any(|file| file.size > limits::ATTACHMENT_BYTES)
    {
        return Ok(Err(ChannelError::new(
            ErrorKind::Refused,
            "it is too large",
        )));
    }
    let mut files = Vec::new();
    for (file, handle) in announced.iter().zip(&download.handles) {
        let remote = RemoteFile {
            name: file.name.clone(),
            size: Some(file.size).filter(|size| *size > 0),
            handle: handle.clone(),
        };
        let content = match inlet.connection.adapter().download(&remote).await {
            Ok(content) if content.is_empty() => {
                return Ok(Err(ChannelError::new(ErrorKind::Refused, "it is empty")));
            }
            Ok(content) => content,
            Err(error) => return Ok(Err(error)),
        };
        let file = Attachment {
            name: remote.name,
            media_type: Attachment::media_type_of(&content).to_owned(),
            size: content.len(),
            sha256: sha256(&content),
        };
        inlet
            .ledger
            .keep_file(&download.ask, &file, BASE64.encode(content))
            .await?;
        files.push(file);
    }
    Ok(Ok(files))
}

/// Decides the reply with its files, or as refused if there are none.
async fn decide(
    inlet: &ConnectionInlet,
    download: &Download,
    files: Option<Vec<Attachment>>,
) -> Result<(), StoreError> {
    let (ledger, id) = (&inlet.ledger, download.id());
    let stored = ledger.load_ask(&download.ask).await?;
    let is_awaited = |ask: &Ask| ask.downloading.iter().any(|awaited| awaited.message == id);
    let Some(stored) = stored.filter(|stored| is_awaited(&stored.value)) else {
        return Ok(());
    };
    let Download {
        actor,
        place,
        delivery,
        ..
    } = download;
    let reply = files.map(|files| {
        let mut typed = download.typed.clone();
        typed.files = files;
        Box::new(inlet.reply_command(actor.clone(), place, *delivery, typed))
    });
    let mut decided = ledger
        .decide(&stored, &Command::WithFiles { id, reply }, Batch::default())
        .await?;
    if let Some(text) = words::verdict(&decided.ask, *delivery, actor, &decided.verdict) {
        let to = actor.account.as_ref().map(|account| Addressee {
            user: &account.user,
            message: Some(&download.message),
            in_private: false,
            link_for: None,
            buttons: Vec::new(),
        });
        decided.batch.jobs.push(notice_job(
            inlet.connection.name(),
            place,
            to,
            text,
            ledger.now(),
        ));
    }
    ledger.commit(decided.batch).await
}
