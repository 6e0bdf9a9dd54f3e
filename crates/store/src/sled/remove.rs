//! Removing records, and whole asks.

use askbridge_core::{AskId, Timestamp, limits};

use super::keys::{self, Head};
use super::table::{Table, Transaction};
use super::{jobs, write};
use crate::json::decode;
use crate::{Event, Key, StoreError, Version};

/// Removes an ask with its history, its aliases, its jobs and its contents.
pub fn ask(change: &mut Transaction<'_>, id: &AskId, version: Version) -> Result<(), StoreError> {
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
    for row in change.before().scan(&history, "", None) {
        change.remove(format!("{history}{}", row?.0));
    }
    let belongings = keys::belonging(id, "");
    for row in change.before().scan(&belongings, "", None) {
        let (key, _) = row?;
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

pub fn lapsed(table: &mut Table, now: Timestamp, limit: usize) -> Result<usize, StoreError> {
    table.write_staged()?;
    let lapsed = table.scan(keys::EXPIRIES, "", Some(&keys::time(now)));
    let lapsed: Vec<_> = lapsed.take(limit).collect::<Result<_, _>>()?;
    let mut change = table.begin();
    for (key, _) in &lapsed {
        record(
            &mut change,
            key.split_once('/').map_or("", |(_, name)| name),
        )?;
    }
    change.apply().map(|()| lapsed.len())
}

pub fn events(table: &mut Table, before: Timestamp, limit: usize) -> Result<usize, StoreError> {
    table.write_staged()?;
    let mut change = table.begin();
    let mut removed = 0;
    for row in change.before().scan(keys::EVENTS, "", None).take(limit) {
        let (number, event) = row?;
        if decode::<Event>(&event)?.at >= before {
            break;
        }
        change.remove(format!("{}{number}", keys::EVENTS));
        removed += 1;
    }
    change.apply().map(|()| removed)
}

fn record(change: &mut Transaction<'_>, name: &str) -> Result<(), StoreError> {
    let head = change.get::<Head>(name)?.unwrap_or_default();
    let chunks = (0..head.chunks).map(|number| keys::chunk(name, number));
    (chunks.chain(head.indexed).chain([name.to_owned()])).for_each(|key| change.remove(key));
    write::count(change, head.counted, -1)
}
