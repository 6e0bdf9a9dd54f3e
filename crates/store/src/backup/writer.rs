//! Writing an export, no faster than it is read.

use std::time::{Duration, SystemTime};

use futures::Stream;
use serde::Serialize;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;

use super::{BackupError, Frame, Item};
use crate::FORMAT;
use crate::json::encode;

const CHUNK_BYTES: usize = 64 * 1024;
/// How long an export waits for its reader. There is a limit because an open snapshot is a burden
/// on the store.
const LONGEST_STALL: Duration = Duration::from_secs(600);

pub struct Writer {
    chunks: mpsc::Sender<Vec<u8>>,
    chunk: Vec<u8>,
    lines: u64,
    hasher: Sha256,
}

/// Streams the file that `export` writes. The file gets its trailer only if `export` succeeds.
/// Otherwise the stream ends with the error.
pub fn stream<F>(
    export: impl FnOnce(Writer) -> F,
) -> impl Stream<Item = Result<Vec<u8>, BackupError>> + Send + 'static
where
    F: Future<Output = Result<Writer, BackupError>> + Send + 'static,
{
    let (chunks, written) = mpsc::channel(2);
    let writing = export(Writer {
        chunks,
        chunk: Vec::new(),
        lines: 0,
        hasher: Sha256::new(),
    });
    let task = tokio::spawn(async { writing.await?.end().await });
    futures::stream::try_unfold((written, task), |(mut written, task)| async {
        match written.recv().await {
            Some(chunk) => Ok(Some((chunk, (written, task)))),
            None => task.await.map_err(std::io::Error::from)?.map(|()| None),
        }
    })
}

impl Writer {
    pub(crate) async fn begin(
        &mut self,
        last_event: u64,
        last_purged: u64,
    ) -> Result<(), BackupError> {
        self.line(&Frame::AskbridgeExport {
            format: FORMAT,
            created_at: SystemTime::now().into(),
            last_event,
            last_purged,
        })?;
        self.flush().await
    }

    pub(crate) async fn write(&mut self, item: Item) -> Result<(), BackupError> {
        self.line(&item)?;
        drop(item);
        if self.chunk.len() >= CHUNK_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    async fn end(mut self) -> Result<(), BackupError> {
        self.line(&Frame::End {
            lines: self.lines,
            sha256: format!("{:x}", self.hasher.clone().finalize()),
        })?;
        self.flush().await
    }

    fn line(&mut self, value: &impl Serialize) -> Result<(), BackupError> {
        let line = encode(value)? + "\n";
        self.hasher.update(&line);
        self.chunk.extend(line.as_bytes());
        self.lines += 1;
        Ok(())
    }

    async fn flush(&mut self) -> Result<(), BackupError> {
        let sent = self
            .chunks
            .send_timeout(std::mem::take(&mut self.chunk), LONGEST_STALL);
        sent.await.map_err(|_| BackupError::TooSlow)
    }
}
