//! Removing records, and whole asks.

use askbridge_core::{AskId, Timestamp, limits};

use super::group::Transaction;
use super::keys::{self, Head};
use super::{jobs, write};
use crate::json::decode;
use crate::{Event, Key, StoreError, Version};

/// Removes an ask with its history, its aliases, its jobs and its contents.
pub fn ask(
    change: &mut Transaction<'_, '_>,
    id: &AskId,
    version: Version,
) -> Result<(), StoreError> {
    let name = keys::record(&Key::Ask(id.clone()));
    if change.get::<Head>(&name)?.map(|head| Version(head.version)) != Some(version) {
        return Err(StoreError::Conflict);
    }
    record(change, &name)?;
    for index in 0..limits::ATTACHMENTS {
        let ask = id.clone();
        record(change, &keys::record(&Key::Content { ask, index }))?;
    }
    let history = keys::history(id);
    for (number, _) in change.scan(&history, None, usize::MAX)? {
        change.remove(format!("{history}{number}"));
    }
    let belongings = keys::belonging(id, "");
    for (key, _) in change.scan(&belongings, None, usize::MAX)? {
        change.remove(format!("{belongings}{key}"));
        if key.starts_with(keys::JOBS) {
            jobs::remove(change, &key)?;
        // A message's alias may have passed to a later ask.
        } else if change.get::<AskId>(&key)?.as_ref() == Some(id) {
            change.remove(key);
        }
    }
    Ok(())
}

pub fn lapsed(
    change: &mut Transaction<'_, '_>,
    now: Timestamp,
    limit: usize,
) -> Result<usize, StoreError> {
    let lapsed = change.scan(keys::EXPIRIES, Some(&keys::time(now)), limit)?;
    for (key, _) in &lapsed {
        record(change, key.split_once('/').map_or("", |(_, name)| name))?;
    }
    Ok(lapsed.len())
}

pub fn events(
    change: &mut Transaction<'_, '_>,
    before: Timestamp,
    limit: usize,
) -> Result<usize, StoreError> {
    let mut removed = 0;
    for (number, event) in change.scan(keys::EVENTS, None, limit)? {
        if decode::<Event>(&event)?.at >= before {
            break;
        }
        change.remove(format!("{}{number}", keys::EVENTS));
        removed += 1;
    }
    Ok(removed)
}

fn record(change: &mut Transaction<'_, '_>, name: &str) -> Result<(), StoreError> {
    let head = change.get::<Head>(name)?.unwrap_or_default();
    let chunks = (0..head.chunks).map(|number| keys::chunk(name, number));
    chunks
        .chain(head.indexed)
        .chain([name.to_owned()])
        .for_each(|key| change.remove(key));
    write::count(change, head.counted, -1)
}
