//! Tests of what each format puts on disk. Every later release must read it, so add to the fixtures
//! and never change what they hold. A new field needs a serde default, and then passes as it is.

use std::collections::BTreeMap;
use std::time::Duration;

use askbridge_core::{Ask, Entry, Place, Status};
use askbridge_store::{
    Alias, Batch, Event, Job, Key, Lane, Query, Record, SledStore, Store, StoreError, Version,
};
use askbridge_testkit::store_suite::samples::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;

/// Whether everything in `old` is still in `new`.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old
            .iter()
            .all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old))),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

fn assert_read<T: Serialize + DeserializeOwned>(section: &str) {
    let fixture: Value = serde_json::from_str(include_str!("../format-1.json")).unwrap();
    for old in fixture[section].as_array().unwrap() {
        let read: T = serde_json::from_value(old.clone()).unwrap_or_else(|e| panic!("{e}: {old}"));
        let new = serde_json::to_value(read).unwrap();
        assert!(keeps(&new, old), "{old}\nbecame\n{new}");
    }
}

#[test]
fn every_pinned_value_is_read_whole() {
    assert_read::<Record>("records");
    assert_read::<Entry>("history");
    assert_read::<Event>("events");
    assert_read::<Job>("jobs");
}

fn pinned_rows() -> BTreeMap<String, String> {
    serde_json::from_str(include_str!("../sled-2.json")).unwrap()
}

/// The bytes are spelled out here, so that a change to the store's own writing of them shows.
#[tokio::test]
async fn a_folder_of_format_2_opens_whole() {
    let sized = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let row = |(key, value): (&String, &String)| [sized(key), sized(value)].concat();
    let mut packed = pinned_rows();
    let journalled = packed.split_off("r/");
    let removed = "e/00000000ffffffff";
    packed.insert(removed.to_owned(), "not an event".to_owned());

    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("format"), "2\n").unwrap();
    let db = sled::open(folder.path().join("sled")).unwrap();
    let (blocks, last) = (db.open_tree("blocks").unwrap(), packed.split_off("i/"));
    for (bound, rows) in [(&b"i"[..], packed), (&[0xff], last)] {
        let rows: Vec<u8> = rows.iter().flat_map(row).collect();
        blocks
            .insert(bound, lz4_flex::compress_prepend_size(&rows))
            .unwrap();
    }
    db.open_tree("folded")
        .unwrap()
        .insert("folded", "6")
        .unwrap();
    db.flush().unwrap();
    drop((blocks, db));

    let frame = |rows: Vec<u8>| {
        let header = [rows.len() as u32, crc32fast::hash(&rows)].map(u32::to_le_bytes);
        let check = crc32fast::hash(header.as_flattened()).to_le_bytes();
        [header.as_flattened(), &check, &rows].concat()
    };
    let file = [
        frame(journalled.iter().flat_map(row).collect()),
        frame([sized(removed), vec![0xff; 4]].concat()),
        vec![0; 100],
    ];
    let journal = folder.path().join("sled/journal");
    std::fs::create_dir(&journal).unwrap();
    std::fs::write(journal.join("7"), file.concat()).unwrap();
    drop(SledStore::open(folder.path()).unwrap());
    let format = std::fs::read_to_string(folder.path().join("format"));
    assert_eq!(format.unwrap(), "3\n");
    assert_found_by_every_route(folder).await;
}

async fn assert_found_by_every_route(folder: TempDir) {
    let store = SledStore::open(folder.path()).unwrap();
    let text = |text: &str| text.to_owned();
    let open = load(&store, id(1)).await.unwrap();
    assert_eq!(open.version, Version(2));
    for key in [
        Key::Guard {
            agent: text("deployer"),
            context: text("run"),
        },
        Key::Connection(text("tg")),
        Key::Input {
            connection: text("tg"),
            id: text("9"),
        },
    ] {
        assert_eq!(store.load(&key).await.unwrap().unwrap().value.key(), key);
    }
    for alias in [
        Alias::Code(open.value.code.clone()),
        Alias::Idempotency {
            agent: text("deployer"),
            key: text("k"),
        },
        Alias::Message {
            connection: text("tg"),
            chat: text("-100"),
            id: text("5"),
        },
    ] {
        assert_eq!(store.find(&alias).await, Ok(Some(id(1))));
    }
    let any = || Query {
        limit: 9,
        ..Query::default()
    };
    for query in [
        Query {
            status: Some(Status::Pending),
            ..any()
        },
        Query {
            agent: Some(text("deployer")),
            ..any()
        },
        Query {
            bindings: Some(vec![text("ops")]),
            ..any()
        },
        Query {
            context: Some(text("run")),
            ..any()
        },
    ] {
        assert_eq!(store.list(&query).await, Ok(vec![open.clone()]));
    }
    assert_eq!(
        store.list_at("tg", &Place::chat("-100"), at(0), 9).await,
        Ok(vec![open])
    );
    assert_eq!(store.history(&id(1)).await, Ok(vec![entry(0)]));
    assert_eq!(store.events(None, 9).await.unwrap()[0].1, event(1));
    let chat = Lane::Chat {
        connection: text("tg"),
        chat: text("-100"),
        agent: None,
    };
    for lane in [Lane::Timers, chat] {
        let due_jobs = store
            .take_jobs(&lane, at(5000), Duration::ZERO, 9)
            .await
            .unwrap();
        store.release(&due_jobs.jobs[0], None).await.unwrap();
    }
    assert_eq!(store.lanes().await, Ok(vec![]));
    assert_eq!(store.purge(at(9001), 9).await, Ok(1));
    let capped = Batch {
        max_open: Some((text("deployer"), 1)),
        ..opening(2)
    };
    assert_eq!(store.commit(capped).await, Err(StoreError::TooManyOpen));
}

#[test]
fn a_client_id_is_written_in_its_own_field() {
    let ask = Ask {
        client_id: Some("q1".into()),
        ..ask(1)
    };
    let written = serde_json::to_value(Record::Ask(Box::new(ask))).unwrap();
    assert_eq!(written["ask"]["client_id"], "q1");
    assert_eq!(written["ask"]["fingerprint"], Value::Null);
}
