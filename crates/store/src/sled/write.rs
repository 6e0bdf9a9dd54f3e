//! Checking and applying a batch.

use std::sync::Arc;

use askbridge_core::AskId;

use super::group::Transaction;
use super::keys::{self, CHUNK_BYTES, Head};
use super::space::Adds;
use super::table::Table;
use super::{jobs, remove};
use crate::json::encode;
use crate::{Batch, Key, Record, StoreError, Stored, Version, Wakeup};

/// The largest record that is cached, in bytes. Larger ones are seldom read again soon, and would
/// push many small ones out.
const LARGEST_CACHED: usize = 16 * 1024;

/// A batch with its records encoded, so that the writer's thread does not spend time on that.
pub struct Prepared {
    records: Vec<Encoded>,
    rest: Batch,
    pub wakeups: Vec<Wakeup>,
    pub adds: Adds,
}

struct Encoded {
    name: String,
    replaces: Option<Version>,
    json: Vec<u8>,
    index: Vec<(String, String)>,
    counted: Option<String>,
    /// The record itself, for the cache, if it is of a kind that is read often.
    cached: Option<Record>,
}

impl Prepared {
    pub fn new(mut batch: Batch) -> Result<Self, StoreError> {
        let wakeups = batch.wakeups();
        let is_file = |record: &Record| matches!(record, Record::Upload(_) | Record::Content(_));
        let has_file = batch.records.iter().any(|(record, _)| is_file(record));
        let asker = batch.records.iter().find_map(|record| match record {
            (Record::Ask(ask), None) => Some(ask.agent.clone()),
            _ => None,
        });
        let encode_record = |(record, replaces): (Record, Option<Version>)| {
            let json = encode(&record)?.into_bytes();
            let is_cached =
                matches!(record, Record::Ask(_) | Record::Keys(_)) && json.len() <= LARGEST_CACHED;
            Ok(Encoded {
                name: keys::record(&record.key()),
                replaces,
                json,
                index: keys::index(&record),
                counted: match &record {
                    Record::Ask(ask) if ask.is_open() => Some(keys::open_count(&ask.agent)),
                    _ => None,
                },
                cached: is_cached.then_some(record),
            })
        };
        let records = batch.records.drain(..).map(encode_record);
        let records = records.collect::<Result<Vec<_>, StoreError>>()?;
        let bytes = records.iter().map(|r| r.json.len() as u64).sum();
        let adds = match asker {
            _ if has_file => Adds::File { bytes },
            Some(agent) => Adds::Ask { agent, bytes },
            None => Adds::Little,
        };
        Ok(Self {
            records,
            rest: batch,
            wakeups,
            adds,
        })
    }

    /// Brings the table's cache up to date. Call it once the batch is durable, and before
    /// readers can see it.
    pub fn cache_decoded(&mut self, table: &Table) {
        let mut decoded = table.decoded();
        for (id, _) in &self.rest.removed {
            decoded.remove(&keys::record(&Key::Ask(id.clone())));
        }
        for record in self.records.drain(..) {
            let version = Version(record.replaces.map_or(1, |old| old.0 + 1));
            match record.cached {
                Some(value) => {
                    let stored = Arc::new(Stored { version, value });
                    decoded.insert(record.name, stored, record.json.len());
                }
                None => decoded.remove(&record.name),
            }
        }
    }
}

pub fn commit(
    transaction: &mut Transaction<'_, '_>,
    prepared: &Prepared,
) -> Result<(), StoreError> {
    let batch = &prepared.rest;
    for (id, version) in &batch.removed {
        remove::ask(transaction, id, *version)?;
    }
    for (alias, id) in &batch.aliases {
        let key = keys::alias(alias);
        match transaction.get::<AskId>(&key)? {
            Some(holder) if holder == *id => {}
            Some(_) if alias.is_unique() => return Err(StoreError::AliasTaken(alias.clone())),
            _ => put_alias(transaction, key, id)?,
        }
    }
    for record in &prepared.records {
        put_record(transaction, record)?;
    }
    if let Some((agent, most)) = &batch.max_open
        && transaction
            .get::<u64>(&keys::open_count(agent))?
            .unwrap_or(0)
            > *most
    {
        return Err(StoreError::TooManyOpen);
    }
    for (ask, entry) in &batch.history {
        let number = keys::number(transaction.next_number());
        transaction.put(keys::history(ask) + &number, entry)?;
    }
    for event in &batch.events {
        let key = keys::event(transaction.next_number());
        transaction.put(key, event)?;
    }
    for job in &batch.jobs {
        jobs::apply(transaction, job)?;
    }
    Ok(())
}

pub fn put_alias(
    transaction: &mut Transaction<'_, '_>,
    key: String,
    ask: &AskId,
) -> Result<(), StoreError> {
    transaction.put_bytes(keys::owned_by(ask, &key), &[]);
    transaction.put(key, ask)
}

fn put_record(transaction: &mut Transaction<'_, '_>, record: &Encoded) -> Result<(), StoreError> {
    let old = transaction.get::<Head>(&record.name)?;
    if old.as_ref().map(|head| Version(head.version)) != record.replaces {
        return Err(StoreError::Conflict);
    }
    let old = old.unwrap_or_default();
    let chunks = record.json.chunks(CHUNK_BYTES);
    let head = Head {
        version: old.version + 1,
        chunks: chunks.len(),
        indexed: record.index.iter().map(|(key, _)| key.clone()).collect(),
        counted: record.counted.clone(),
    };
    for (number, chunk) in chunks.enumerate() {
        let key = keys::chunk(&record.name, number);
        // The request comes first in an ask and never changes, so most of a large one is skipped.
        if number >= old.chunks || transaction.bytes(&key)?.as_deref() != Some(chunk) {
            transaction.put_bytes(key, chunk);
        }
    }
    for number in head.chunks..old.chunks {
        transaction.remove(keys::chunk(&record.name, number));
    }
    for key in old.indexed.iter().filter(|key| !head.indexed.contains(key)) {
        transaction.remove(key.clone());
    }
    for (key, value) in record
        .index
        .iter()
        .filter(|(key, _)| !old.indexed.contains(key))
    {
        transaction.add(key.clone(), value.as_bytes());
    }
    if old.counted != head.counted {
        count(transaction, old.counted, -1)?;
        count(transaction, head.counted.clone(), 1)?;
    }
    transaction.put(record.name.clone(), &head)
}

pub fn count(
    transaction: &mut Transaction<'_, '_>,
    counter: Option<String>,
    by: i64,
) -> Result<(), StoreError> {
    let Some(counter) = counter else {
        return Ok(());
    };
    let count = transaction.get::<u64>(&counter)?.unwrap_or(0);
    transaction.put(counter, &count.saturating_add_signed(by))
}
