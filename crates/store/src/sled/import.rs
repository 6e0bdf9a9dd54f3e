//! Importing into a scratch database, which takes the real one's place once the file has proved whole.

use std::fs;
use std::path::Path;

use super::disk::Disk;
use super::table::Table;
use super::write::{self, Prepared};
use super::{OpenError, SledStore, keys, read};
use crate::backup::{BackupError, Item, Reader};
use crate::{Batch, JobChange, Query, StoreError};

/// sled does not survive a full disk gracefully.
const RESERVE: u64 = 4 * 1024 * 1024;

impl SledStore {
    /// Replaces whatever the folder's store holds, if that is no ask and no bridge is running.
    pub async fn import(folder: &Path, file: &mut Reader<'_>) -> Result<(), BackupError> {
        let mut disk = Disk::lock(folder)?;
        let any = Query {
            limit: 1,
            ..Query::default()
        };
        if !read::list(&disk.open()?, &any)?.is_empty() {
            return Err(BackupError::NotEmpty(format!(
                "the data folder {}",
                folder.display()
            )));
        }
        let scratch = folder.join("importing");
        // One that is there was left by an import that was killed.
        drop(fs::remove_dir_all(&scratch));
        let result = match fill(&scratch, file).await {
            Ok(()) => (disk.adopt(&scratch)).map_err(|error| OpenError::io(folder, &error).into()),
            failed => failed,
        };
        drop(fs::remove_dir_all(&scratch));
        result
    }
}

async fn fill(folder: &Path, file: &mut Reader<'_>) -> Result<(), BackupError> {
    let mut disk = Disk::lock(folder)?;
    let mut table = disk.open()?;
    table.skip_to(file.last_event())?;
    let mut read = 0;
    while let Some(item) = file.next().await? {
        let needed = RESERVE + 4 * (file.bytes() - read);
        read = file.bytes();
        if disk.free_bytes().is_some_and(|free| free < needed) {
            return Err(StoreError::Full.into());
        }
        add(&mut table, item)?;
    }
    Ok(disk.sync(&table).map_err(StoreError::from)?)
}

fn add(table: &mut Table, item: Item) -> Result<(), StoreError> {
    let mut batch = Batch::default();
    let mut change = table.begin();
    match item {
        Item::Record(record) => batch.records.push((record, None)),
        Item::History { ask, entry } => batch.history.push((ask, entry)),
        Item::Job(job) => batch.jobs.push(JobChange::Put(job)),
        Item::Alias { name, ask } => {
            write::put_alias(&mut change, format!("{}{name}", keys::ALIASES), &ask)?;
        }
        Item::Event { number, event } => change.put(keys::event(number), &event)?,
    }
    change.apply()?;
    write::commit(table, &Prepared::new(batch)?)
}
