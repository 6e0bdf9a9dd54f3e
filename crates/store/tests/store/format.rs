//! What format 1 put on disk. Every later release must read it, so add to the fixtures and never
//! change what they hold. A new field needs a serde default, and then passes as it is.

use std::collections::BTreeMap;
use std::time::Duration;

use askbridge_core::{Entry, Place, Status};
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
        (Value::Object(new), Value::Object(old)) => {
            (old.iter()).all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old)))
        }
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

/// A data folder that holds the rows of `sled-1.json`.
fn pinned_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("format"), "1\n").unwrap();
    let db = sled::open(folder.path().join("sled")).unwrap();
    let rows: BTreeMap<String, String> =
        serde_json::from_str(include_str!("../sled-1.json")).unwrap();
    for (key, value) in rows {
        db.insert(key, value.as_bytes()).unwrap();
    }
    db.flush().unwrap();
    folder
}

#[tokio::test]
async fn the_pinned_rows_are_found_by_every_route() {
    let folder = pinned_folder();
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
    };
    for lane in [Lane::Timers, chat] {
        let claim = store
            .claim(&lane, at(5000), Duration::ZERO, 9)
            .await
            .unwrap();
        store.release(&claim.jobs[0], None).await.unwrap();
    }
    assert_eq!(store.lanes().await, Ok(vec![]));
    assert_eq!(store.purge(at(9001), 9).await, Ok(1));
    let capped = Batch {
        most_open: Some((text("deployer"), 1)),
        ..opening(2)
    };
    assert_eq!(store.commit(capped).await, Err(StoreError::TooManyOpen));
}
