//! Reading an export, which counts as whole only once its checksum has been seen.

use std::collections::VecDeque;

use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::{BackupError, Frame, Item, OpenAsks, open_asks};
use crate::{FORMAT, Record, events};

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
    last_purged: u64,
    hasher: Sha256,
    open_asks: Option<OpenAsks>,
    /// What cancelling has added. It follows the file's own items, so that histories stay in order.
    added: VecDeque<Item>,
    is_whole: bool,
}

impl<'a> Reader<'a> {
    /// Reads the header. Without `open_asks`, a file that holds an open ask is refused.
    pub async fn open(
        input: &'a mut (dyn AsyncBufRead + Unpin + Send),
        open_asks: Option<OpenAsks>,
    ) -> Result<Self, BackupError> {
        let mut reader = Self {
            input,
            line: Vec::new(),
            lines: 0,
            bytes: 0,
            asks: 0,
            last_event: 0,
            last_purged: 0,
            hasher: Sha256::new(),
            open_asks,
            added: VecDeque::new(),
            is_whole: false,
        };
        reader.read_line(LONGEST_HEADER).await?;
        (reader.last_event, reader.last_purged) = match serde_json::from_slice(&reader.line) {
            Ok(Frame::AskbridgeExport { format, .. }) if format > FORMAT => {
                return Err(BackupError::Newer(format));
            }
            Ok(Frame::AskbridgeExport {
                last_event,
                last_purged,
                ..
            }) if last_purged <= last_event && last_event < HIGHEST_EVENT => {
                (last_event.max(events::number_floor()), last_purged)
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

    /// The number after which the new store numbers its events, once the whole file has been read.
    pub(crate) fn last_event(&self) -> u64 {
        self.last_event
    }

    pub(crate) fn last_purged(&self) -> u64 {
        self.last_purged
    }

    /// Gives the next item to store. Returns `None` only at the end of a whole, unchanged file.
    pub(crate) async fn next(&mut self) -> Result<Option<Item>, BackupError> {
        let mut item = if self.is_whole {
            None
        } else {
            self.read_item().await?
        };
        self.is_whole = item.is_none();
        if let Some(Item::Record(Record::Ask(ask))) = &mut item
            && ask.is_open()
            && self.open_asks.ok_or(BackupError::OpenAsks)? == OpenAsks::Cancel
        {
            self.added
                .extend(open_asks::cancel(ask, &mut self.last_event));
        }
        Ok(item.or_else(|| self.added.pop_front()))
    }

    async fn read_item(&mut self) -> Result<Option<Item>, BackupError> {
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
