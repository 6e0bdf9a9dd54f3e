//! Reading an export, which counts as whole only once its checksum has been seen.

use std::time::SystemTime;

use askbridge_core::Timestamp;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::{BackupError, Frame, Item};
use crate::{FORMAT, Record};

/// The longest line that is read, in bytes. It is twice the largest record, which is an attachment.
const LONGEST_LINE: u64 = 32 * 1024 * 1024;
const LONGEST_HEADER: u64 = 4096;
/// The highest event number that is accepted. It leaves every store room for further events.
const HIGHEST_EVENT: u64 = 1 << 62;

pub struct Reader<'a> {
    input: &'a mut (dyn AsyncBufRead + Unpin + Send),
    line: Vec<u8>,
    lines: u64,
    bytes: u64,
    asks: u64,
    last_event: u64,
    hasher: Sha256,
}

impl<'a> Reader<'a> {
    /// Reads the header.
    pub async fn open(
        input: &'a mut (dyn AsyncBufRead + Unpin + Send),
    ) -> Result<Self, BackupError> {
        let mut reader = Self {
            input,
            line: Vec::new(),
            lines: 0,
            bytes: 0,
            asks: 0,
            last_event: 0,
            hasher: Sha256::new(),
        };
        reader.read_line(LONGEST_HEADER).await?;
        reader.last_event = match serde_json::from_slice(&reader.line) {
            Ok(Frame::AskbridgeExport { format, .. }) if format > FORMAT => {
                return Err(BackupError::Newer(format));
            }
            Ok(Frame::AskbridgeExport { last_event, .. }) if last_event < HIGHEST_EVENT => {
                last_event
            }
            _ => return Err(BackupError::Foreign),
        };
        reader.accept_line();
        Ok(reader)
    }

    /// How many asks have been read.
    pub fn asks(&self) -> u64 {
        self.asks
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The number after which the new store numbers its events. The source may have given out
    /// cursors after the export, but never more than one for each microsecond, so new events follow
    /// those too.
    pub(crate) fn last_event(&self) -> u64 {
        let now = Timestamp::from(SystemTime::now()).millis().unsigned_abs();
        self.last_event.max(now * 1000)
    }

    /// Reads the next item. Returns `None` only at the end of a whole, unchanged file.
    pub(crate) async fn next(&mut self) -> Result<Option<Item>, BackupError> {
        self.read_line(LONGEST_LINE).await?;
        if let Ok(Frame::End { lines, sha256 }) = serde_json::from_slice(&self.line) {
            let seen = (self.lines, format!("{:x}", self.hasher.clone().finalize()));
            self.read_line(LONGEST_HEADER).await?;
            return if (lines, sha256) == seen && self.line.trim_ascii().is_empty() {
                Ok(None)
            } else {
                Err(BackupError::Altered)
            };
        }
        if !self.line.ends_with(b"\n") && (self.line.len() as u64) < LONGEST_LINE {
            return Err(BackupError::Truncated(self.lines));
        }
        let item = serde_json::from_slice(&self.line)
            .ok()
            .filter(|item| self.is_valid(item));
        let item = item.ok_or(BackupError::Damaged(self.lines + 1))?;
        self.asks += u64::from(matches!(item, Item::Record(Record::Ask(_))));
        self.accept_line();
        Ok(Some(item))
    }

    fn is_valid(&self, item: &Item) -> bool {
        match item {
            Item::Alias { name, .. } => {
                name.len() < 64 && name.bytes().all(|b| b.is_ascii_alphanumeric())
            }
            Item::Event { number, .. } => *number <= self.last_event,
            _ => true,
        }
    }

    async fn read_line(&mut self, longest: u64) -> Result<(), BackupError> {
        self.line.clear();
        let mut limited = (&mut *self.input).take(longest);
        self.bytes += limited.read_until(b'\n', &mut self.line).await? as u64;
        Ok(())
    }

    fn accept_line(&mut self) {
        self.hasher.update(&self.line);
        self.lines += 1;
    }
}
