//! Loading and listing records.

use askbridge_core::{Ask, AskId, Entry, Place, Status, Timestamp};

use super::keys::{self, BriefHead, Scope};
use super::layer::Row;
use super::table::Table;
use crate::json::decode;
use crate::{Cursor, Event, Gap, Key, Query, Record, StoreError, Stored, Version};

pub fn load(table: &Table, name: &str) -> Result<Option<Stored<Record>>, StoreError> {
    let cached = table.decoded().find(name, |key, _| key == name);
    if let Some(cached) = cached {
        return Ok(Some(Stored::clone(&cached)));
    }
    let Some(head) = table.get::<BriefHead>(name)? else {
        return Ok(None);
    };
    let mut json = Vec::new();
    for number in 0..head.chunks {
        json.extend_from_slice(&table.bytes(&keys::chunk(name, number))?.unwrap_or_default());
    }
    Ok(Some(Stored {
        version: Version(head.version),
        value: decode(&json)?,
    }))
}

/// Reads a page from each index that the query touches, merges them, and keeps the first page of
/// the result.
pub fn list(table: &Table, query: &Query) -> Result<Vec<Stored<Ask>>, StoreError> {
    let scopes = match (&query.context, &query.agent, &query.bindings) {
        (Some(context), _, _) => vec![Scope::Context(context)],
        (_, Some(agent), _) => vec![Scope::Agent(agent)],
        (_, _, Some(bindings)) => bindings.iter().map(|name| Scope::Binding(name)).collect(),
        _ => vec![Scope::All],
    };
    let agent = query.agent.as_deref().map(|name| keys::digest(&[name]));
    let bindings: Option<Vec<String>> = query
        .bindings
        .as_ref()
        .map(|all| all.iter().map(|b| keys::digest(&[b])).collect());
    let is_wanted = |row: &Row| {
        let Ok((_, owners)) = row else { return true };
        agent
            .as_ref()
            .is_none_or(|agent| owners.starts_with(agent.as_bytes()))
            && bindings
                .as_ref()
                .is_none_or(|all| all.iter().any(|b| owners.ends_with(b.as_bytes())))
    };
    let statuses = query.status.map_or(Status::ALL.to_vec(), |only| vec![only]);
    let after = query.after.as_ref().map(AskId::as_str);
    let mut ids = Vec::new();
    for status in statuses {
        for scope in &scopes {
            let prefix = keys::listing(*scope, status);
            let rows: Box<dyn Iterator<Item = Row>> = if query.oldest_first {
                Box::new(table.scan(&prefix, after.unwrap_or_default(), None))
            } else {
                Box::new(table.scan_back(&prefix, "", after))
            };
            for row in rows.filter(is_wanted).take(query.limit) {
                ids.push(row?.0);
            }
        }
    }
    ids.sort_unstable();
    ids.dedup();
    if !query.oldest_first {
        ids.reverse();
    }
    ids.truncate(query.limit);
    load_asks(table, ids.into_iter().map(Ok))
}

pub fn list_at(
    table: &Table,
    connection: &str,
    place: &Place,
    settled_since: Timestamp,
    limit: usize,
) -> Result<Vec<Stored<Ask>>, StoreError> {
    let prefix = keys::place(connection, place);
    let open = table.scan(&format!("{prefix}o/"), "", None);
    let settled = table.scan_back(&format!("{prefix}s/"), &keys::time(settled_since), None);
    let rows = open.take(limit).chain(settled.take(limit));
    load_asks(table, rows.map(|row| Ok(row?.0)))
}

/// Loads the asks whose ids are the last parts of these keys.
fn load_asks(
    table: &Table,
    keys: impl Iterator<Item = Result<String, StoreError>>,
) -> Result<Vec<Stored<Ask>>, StoreError> {
    let mut asks = Vec::new();
    for key in keys {
        let id = key?.rsplit('/').next().and_then(AskId::parse);
        let found = id
            .map(|id| load(table, &keys::record(&Key::Ask(id))))
            .transpose()?;
        asks.extend(found.flatten().and_then(Stored::into_ask));
    }
    Ok(asks)
}

pub fn history(table: &Table, ask: &AskId) -> Result<Vec<Entry>, StoreError> {
    let rows = table.scan(&keys::history(ask), "", None);
    rows.map(|row| decode(&row?.1)).collect()
}

pub fn open_count(table: &Table) -> Result<u64, StoreError> {
    let by_agent = table.scan(keys::OPEN_COUNTS, "", None);
    by_agent.map(|row| decode::<u64>(&row?.1)).sum()
}

pub fn latest_cursor(table: &Table) -> Result<Cursor, StoreError> {
    let last = table.scan_back(keys::EVENTS, "", None).next().transpose()?;
    match last {
        Some((number, _)) => Ok(Cursor(number)),
        None => table.last_purged().map(Cursor::at),
    }
}

pub fn gap(table: &Table, cursor: &Cursor) -> Result<Option<Gap>, StoreError> {
    let Some(number) = cursor.number() else {
        return Ok(Some(Gap::Unknown));
    };
    let is_kept = table.bytes(&keys::event(number))?.is_some();
    Ok(Gap::at(number, table.last_purged()?, is_kept))
}

pub fn events(
    table: &Table,
    after: Option<&Cursor>,
    limit: usize,
) -> Result<Vec<(Cursor, Event)>, StoreError> {
    let after = keys::number(after.and_then(Cursor::number).unwrap_or(0));
    let rows = table.scan(keys::EVENTS, &after, None).take(limit);
    rows.map(|row| row.and_then(|(number, event)| Ok((Cursor(number), decode(&event)?))))
        .collect()
}
