//! Importing into a scratch database, which takes the real one's place once the file has proved whole.

use std::fs;
use std::path::Path;

use super::disk::Disk;
use super::group::{Group, Transaction};
use super::write::{self, Prepared};
use super::{OpenError, SledStore, journal, keys, read};
use crate::backup::{BackupError, Item, Reader};
use crate::{Batch, JobChange, Query, StoreError};

/// How many bytes of the file are held in memory at once.
const BYTES_AT_ONCE: u64 = 4 * 1024 * 1024;

impl SledStore {
    /// Replaces whatever the folder's store holds. It refuses if the store holds an ask or a bridge
    /// is running.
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
        // An import that was killed may have left its scratch folder behind.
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

/// Writes the file straight into the blocks. An import that is cut short is thrown away, so it
/// needs no journal.
async fn fill(folder: &Path, file: &mut Reader<'_>) -> Result<(), BackupError> {
    let disk = Disk::lock(folder)?;
    let (table, mut journal) = disk.open()?;
    let mut is_whole = false;
    while !is_whole {
        let (mut group, until) = (Group::new(&table)?, file.bytes() + BYTES_AT_ONCE);
        let mut transaction = group.begin();
        transaction.put(keys::LAST_PURGED.to_owned(), &file.last_purged())?;
        while !is_whole && file.bytes() < until {
            match file.next().await? {
                Some(item) => add(&mut transaction, item)?,
                None => is_whole = true,
            }
        }
        transaction.apply();
        group.skip_to(file.last_event());
        if !table.backing.fold(&group.finish()?)? {
            return Err(StoreError::Full.into());
        }
    }
    // This ends as a checkpoint does, so that a start notices if sled loses the last batches.
    journal.rotate().map_err(StoreError::from)?;
    table.backing.mark_folded(journal.closed())?;
    Ok(journal::remove_through(&disk.journal(), journal.closed()).map_err(StoreError::from)?)
}

fn add(transaction: &mut Transaction<'_, '_>, item: Item) -> Result<(), StoreError> {
    let mut batch = Batch::default();
    match item {
        Item::Record(record) => batch.records.push((record, None)),
        Item::History { ask, entry } => batch.history.push((ask, entry)),
        Item::Job(job) => batch.jobs.push(JobChange::Put(job)),
        Item::Alias { name, ask } => {
            write::put_alias(transaction, format!("{}{name}", keys::ALIASES), &ask)?;
        }
        Item::Event { number, event } => transaction.put(keys::event(number), &event)?,
    }
    write::commit(transaction, &Prepared::new(batch)?)
}
