//! Removing records, and whole asks.

use askbridge_core::{AskId, Timestamp, limits};

use super::group::Transaction;
use super::keys::{self, Head};
use super::{jobs, write};
use crate::json::decode;
use crate::{Cursor, Event, Key, StoreError, Version};

/// Removes an ask with its history, its aliases, its jobs and its contents.
pub fn ask(
    transaction: &mut Transaction<'_, '_>,
    id: &AskId,
    version: Version,
) -> Result<(), StoreError> {
    let name = keys::record(&Key::Ask(id.clone()));
    if transaction
        .get::<Head>(&name)?
        .map(|head| Version(head.version))
        != Some(version)
    {
        return Err(StoreError::Conflict);
    }
    record(transaction, &name)?;
    // Contents that an earlier format stored are not listed among what their ask owns.
    for index in 0..limits::ATTACHMENTS {
        let ask = id.clone();
        record(transaction, &keys::record(&Key::Content { ask, index }))?;
    }
    let history = keys::history(id);
    for (number, _) in transaction.scan(&history, None, usize::MAX)? {
        transaction.remove(format!("{history}{number}"));
    }
    let owned = keys::owned_by(id, "");
    for (key, _) in transaction.scan(&owned, None, usize::MAX)? {
        transaction.remove(format!("{owned}{key}"));
        if key.starts_with(keys::JOBS) {
            jobs::remove(transaction, &key)?;
        } else if key.starts_with(keys::RECORDS) {
            record(transaction, &key)?;
        // A message's alias may have passed to a later ask.
        } else if transaction.get::<AskId>(&key)?.as_ref() == Some(id) {
            transaction.remove(key);
        }
    }
    Ok(())
}

pub fn expired(
    transaction: &mut Transaction<'_, '_>,
    now: Timestamp,
    limit: usize,
) -> Result<usize, StoreError> {
    let expired = transaction.scan(keys::EXPIRIES, Some(&keys::time(now)), limit)?;
    for (key, _) in &expired {
        record(
            transaction,
            key.split_once('/').map_or("", |(_, name)| name),
        )?;
    }
    Ok(expired.len())
}

pub fn events(
    transaction: &mut Transaction<'_, '_>,
    before: Timestamp,
    limit: usize,
) -> Result<usize, StoreError> {
    let mut removed = 0;
    for (number, event) in transaction.scan(keys::EVENTS, None, limit)? {
        if decode::<Event>(&event)?.at >= before {
            break;
        }
        transaction.remove(format!("{}{number}", keys::EVENTS));
        transaction.put(keys::LAST_PURGED.to_owned(), &Cursor(number).number())?;
        removed += 1;
    }
    Ok(removed)
}

fn record(transaction: &mut Transaction<'_, '_>, name: &str) -> Result<(), StoreError> {
    let head = transaction.get::<Head>(name)?.unwrap_or_default();
    let chunks = (0..head.chunks).map(|number| keys::chunk(name, number));
    chunks
        .chain(head.indexed)
        .chain([name.to_owned()])
        .for_each(|key| transaction.remove(key));
    write::count(transaction, head.counted, -1)
}
