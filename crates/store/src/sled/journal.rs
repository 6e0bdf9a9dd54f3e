//! The log that makes a group of commits durable with one write and one sync.
//!
//! It is a folder of files named by number, and part of the format. A file is a run of frames and
//! then zeros. A frame is the length of its rows, their CRC-32, the CRC-32 of those eight bytes,
//! and the rows.
//!
//! The file `end` holds a file's number and an offset in it, up to which the journal is known to be
//! whole. A bad frame before that place is damage, and a bad last frame after it is a torn write.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::damage::damaged;
use super::disk::{Found, replace_file, sync_path};
use super::layer::{Layer, RowChange};
use super::rows;
use crate::StoreError;

const HEADER: usize = 12;
const END: &str = "end";
/// A file grows by this many zeros at a time, so that most syncs have no new size to record.
const STEP: u64 = 256 * 1024;

pub struct Journal {
    folder: PathBuf,
    number: u64,
    file: File,
    /// The offset at which the file's frames end. Zeros follow, up to `size`.
    end: u64,
    size: u64,
    /// The size that the latest frame needed. It is above `size` only if the file could not grow.
    needed: u64,
    /// The size of the earlier files that were replayed and are not in the blocks yet.
    replayed_bytes: u64,
    begun: SystemTime,
}

/// A frame that has room in the journal.
pub struct Frame(Vec<u8>);

impl Journal {
    /// Opens the journal, and returns it with the changes in the files after number `folded`.
    pub fn open(folder: &Path, folded: u64, found: Found) -> Result<(Self, Layer), StoreError> {
        if !folder.exists() {
            return Err(damaged("the folder sled/journal is missing"));
        }
        remove_through(folder, folded)?;
        let known_end = read_end(folder);
        // A checkpoint begins the next file before it folds the last.
        let next = (folded > 0 || found != Found::Nothing).then_some(folded + 1);
        let expected = next.max(known_end.map(|(number, _)| number));
        let last = numbers(folder)?.into_iter().max().max(expected);
        let (mut layer, mut replayed_bytes, mut end) = (Layer::default(), 0, 0);
        let mut last_frame = Vec::new();
        for number in folded + 1..=last.unwrap_or(0) {
            let fault = |what: &str| damaged(&format!("journal file {number} is {what}"));
            let bytes = fs::read(file_of(folder, number)).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => fault("missing, or sled has lost its latest writes"),
                _ => error.into(),
            })?;
            let frame = replay(&bytes, Some(number) == last, &mut layer)
                .filter(|frame| {
                    known_end.is_none_or(|known| known.0 != number || known.1 <= frame.end as u64)
                })
                .ok_or_else(|| fault("damaged or cut short"))?;
            keep_aside(folder, &bytes[frame.end..])?;
            (replayed_bytes, end) = (replayed_bytes + end, frame.end as u64);
            last_frame = bytes[frame].to_vec();
        }
        let mut journal = Self::begin(folder, last.unwrap_or(1))?;
        journal.file.set_len(end)?;
        // The last frame is written again, because it may be only in the page cache, where a failed
        // sync even leaves it marked as written.
        journal
            .file
            .write_all_at(&last_frame, end - last_frame.len() as u64)?;
        journal.file.sync_all()?;
        (journal.end, journal.size, journal.replayed_bytes) = (end, end, replayed_bytes);
        Ok((journal, layer))
    }

    /// Makes room for `changes`. If that fails, the journal is as it was.
    pub fn prepare(&mut self, changes: &Layer) -> io::Result<Frame> {
        let size =
            |(key, value): (&str, Option<&[u8]>)| 8 + key.len() + value.map_or(0, <[u8]>::len);
        let mut frame = Vec::with_capacity(HEADER + changes.iter().map(size).sum::<usize>());
        frame.resize(HEADER, 0);
        changes
            .iter()
            .for_each(|(key, value)| rows::write(&mut frame, (key.as_bytes(), value)));
        let (header, body) = frame.split_at_mut(HEADER);
        let length = u32::try_from(body.len()).map_err(io::Error::other)?;
        header[..4].copy_from_slice(&length.to_le_bytes());
        header[4..8].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
        let check = crc32fast::hash(&header[..8]);
        header[8..].copy_from_slice(&check.to_le_bytes());
        self.needed = self.end + frame.len() as u64;
        self.grow().map(|()| Frame(frame))
    }

    /// Makes the room that the latest frame needed. It fails for as long as that frame would.
    pub fn grow(&mut self) -> io::Result<()> {
        while self.size < self.needed {
            self.file.write_all_at(&vec![0; STEP as usize], self.size)?;
            self.size += STEP;
        }
        Ok(())
    }

    /// Records that the journal is whole up to here.
    pub fn mark_end(&self) -> io::Result<()> {
        let place = format!("{} {}\n", self.number, self.end);
        replace_file(&self.folder, END, place.as_bytes())
    }

    /// Writes a frame, and returns once it is durable. After an error, the frame may or may not be
    /// on disk.
    pub fn append(&mut self, Frame(frame): Frame) -> io::Result<()> {
        self.file.write_all_at(&frame, self.end)?;
        self.end += frame.len() as u64;
        self.file.sync_data()
    }

    /// Continues the journal in a new file.
    pub fn rotate(&mut self) -> io::Result<()> {
        *self = Self::begin(&self.folder, self.number + 1)?;
        self.mark_end()
    }

    /// The number of the last file that is no longer written.
    pub fn closed(&self) -> u64 {
        self.number - 1
    }

    /// How many bytes have been written since the last rotation.
    pub fn bytes(&self) -> u64 {
        self.replayed_bytes + self.end
    }

    pub fn age(&self) -> Duration {
        self.begun.elapsed().unwrap_or_default()
    }

    fn begin(folder: &Path, number: u64) -> io::Result<Self> {
        let mut options = File::options();
        let file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(file_of(folder, number))?;
        sync_path(folder)?;
        // The age counts from the file's creation, so that a bridge that restarts often still makes
        // checkpoints.
        let begun = file
            .metadata()?
            .created()
            .unwrap_or_else(|_| SystemTime::now());
        Ok(Self {
            folder: folder.to_owned(),
            number,
            file,
            end: 0,
            size: 0,
            needed: 0,
            replayed_bytes: 0,
            begun,
        })
    }
}

pub fn exists(folder: &Path) -> bool {
    numbers(folder).is_ok_and(|numbers| !numbers.is_empty())
}

/// The file `end` holds no data, so a store that has lost it can still be whole.
fn read_end(folder: &Path) -> Option<(u64, u64)> {
    let text = fs::read_to_string(folder.join(END)).ok()?;
    let (number, offset) = text.trim().split_once(' ')?;
    Some((number.parse().ok()?, offset.parse().ok()?))
}

/// Saves what follows the last whole frame, unless it is only zeros. It is about to be cut off.
fn keep_aside(folder: &Path, tail: &[u8]) -> io::Result<()> {
    let Some(last) = tail.iter().rposition(|byte| *byte != 0) else {
        return Ok(());
    };
    let tail = &tail[..=last];
    let name = format!("dropped-{:08x}", crc32fast::hash(tail));
    replace_file(folder, &name, tail)?;
    tracing::warn!(
        bytes = tail.len(),
        kept_in = %folder.join(name).display(),
        "dropped a write that a crash left unfinished"
    );
    Ok(())
}

pub fn remove_through(folder: &Path, last: u64) -> io::Result<()> {
    let mut folded = numbers(folder)?
        .into_iter()
        .filter(|number| *number <= last);
    folded.try_for_each(|number| fs::remove_file(file_of(folder, number)))
}

fn numbers(folder: &Path) -> io::Result<Vec<u64>> {
    let names = fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.file_name()));
    let names = names.collect::<io::Result<Vec<_>>>()?;
    Ok(names
        .iter()
        .filter_map(|name| name.to_str()?.parse().ok())
        .collect())
}

fn file_of(folder: &Path, number: u64) -> PathBuf {
    folder.join(number.to_string())
}

/// Applies a file's frames to `layer`. Returns where the last frame lies, or `None` if the file is
/// damaged.
fn replay(file: &[u8], is_newest: bool, layer: &mut Layer) -> Option<Range<usize>> {
    let (mut start, mut end) = (0, 0);
    while let Some(mut body) = frame_at(&file[end..]) {
        (start, end) = (end, end + HEADER + body.len());
        while !body.is_empty() {
            let (key, value) = rows::take(&mut body)?;
            let key = String::from_utf8(key.to_vec()).ok()?;
            layer.set(key, RowChange::to(value.map(Into::into)));
        }
    }
    // Only the last write can have been cut short, since each is synced before the next begins.
    let is_damaged = if is_newest {
        (end..file.len()).any(|at| frame_at(&file[at..]).is_some())
    } else {
        file[end..].iter().any(|byte| *byte != 0)
    };
    (!is_damaged).then_some(start..end)
}

/// The rows of the frame that `bytes` start with, if it is whole.
fn frame_at(bytes: &[u8]) -> Option<&[u8]> {
    let mut rest = bytes;
    let length = rows::take_number(&mut rest).filter(|length| *length > 0)?;
    let (sum, check) = (rows::take_number(&mut rest)?, rows::take_number(&mut rest)?);
    let body = rest.get(..length as usize)?;
    (crc32fast::hash(&bytes[..8]) == check && crc32fast::hash(body) == sum).then_some(body)
}
