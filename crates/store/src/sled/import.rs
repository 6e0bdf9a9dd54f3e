//! Importing into a scratch database, which takes the real one's place once the file has proved whole.

use std::fs;
use std::path::Path;

use super::disk::Disk;
use super::group::{Group, Transaction};
use super::write::{self, Prepared};
use super::{OpenError, SledStore, keys, read};
use crate::backup::{BackupError, Item, Reader};
use crate::{Batch, JobChange, Query, StoreError};

/// Of the file, held in memory at once.
const STRETCH: u64 = 4 * 1024 * 1024;

impl SledStore {
    /// Replaces whatever the folder's store holds, if that is no ask and no bridge is running.
    pub async fn import(folder: &Path, file: &mut Reader<'_>) -> Result<(), BackupError> {
        let disk = Disk::lock(folder)?;
        let any = Query {
            limit: 1,
            ..Query::default()
        };
        if !read::list(&disk.open()?.0, &any)?.is_empty() {
            return Err(BackupError::NotEmpty(format!(
                "the data folder {}",
                folder.display()
            )));
        }
        let scratch = folder.join("importing");
        // One that is there was left by an import that was killed.
        drop(fs::remove_dir_all(&scratch));
        let result = match fill(&scratch, file).await {
            Ok(()) => disk
                .adopt(&scratch)
                .map_err(|error| OpenError::io(folder, &error).into()),
            failed => failed,
        };
        drop(fs::remove_dir_all(&scratch));
        result
    }
}

/// Straight into the blocks: an import that is cut short is thrown away, so it needs no journal.
async fn fill(folder: &Path, file: &mut Reader<'_>) -> Result<(), BackupError> {
    let disk = Disk::lock(folder)?;
    let (table, _) = disk.open()?;
    let mut is_whole = false;
    while !is_whole {
        let (mut group, until) = (Group::new(&table)?, file.bytes() + STRETCH);
        group.skip_to(file.last_event());
        let mut change = group.begin();
        while !is_whole && file.bytes() < until {
            match file.next().await? {
                Some(item) => add(&mut change, item)?,
                None => is_whole = true,
            }
        }
        change.apply();
        if !table.backing.fold(&group.finish()?)? {
            return Err(StoreError::Full.into());
        }
    }
    Ok(())
}

fn add(change: &mut Transaction<'_, '_>, item: Item) -> Result<(), StoreError> {
    let mut batch = Batch::default();
    match item {
        Item::Record(record) => batch.records.push((record, None)),
        Item::History { ask, entry } => batch.history.push((ask, entry)),
        Item::Job(job) => batch.jobs.push(JobChange::Put(job)),
        Item::Alias { name, ask } => {
            write::put_alias(change, format!("{}{name}", keys::ALIASES), &ask)?;
        }
        Item::Event { number, event } => change.put(keys::event(number), &event)?,
    }
    write::commit(change, &Prepared::new(batch)?)
}
