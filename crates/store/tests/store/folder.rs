//! Opening a data folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use askbridge_store::{Alias, Batch, Lane, OpenError, SledStore, Store, StoreError};
use askbridge_testkit::fixtures::copy_folder;
use askbridge_testkit::store_suite::samples::*;
use askbridge_testkit::store_suite::{first_release, gaps};
use tempfile::TempDir;

use crate::setup;

const LEASE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn everything_but_leases_outlives_a_reopening() {
    let (folder, store) = setup().await;
    store.commit(opening(1)).await.unwrap();
    store
        .take_jobs(&Lane::Timers, at(0), LEASE, 9)
        .await
        .unwrap();
    let (stored, events) = (
        load(&store, id(1)).await,
        store.events(None, 9).await.unwrap(),
    );
    drop(store);

    let store = SledStore::open(folder.path()).unwrap();
    assert_eq!(load(&store, id(1)).await, stored);
    assert_eq!(store.find(&Alias::Code(ask(1).code)).await, Ok(Some(id(1))));
    assert_eq!(store.history(&id(1)).await, Ok(vec![entry(0)]));
    let capped = Batch {
        max_open: Some(("deployer".into(), 1)),
        ..opening(2)
    };
    assert_eq!(store.commit(capped).await, Err(StoreError::TooManyOpen));
    store.commit(opening(2)).await.unwrap();
    let later = store.events(Some(&events[0].0), 9).await.unwrap();
    assert_eq!((later.len(), &later[0].1), (1, &event(2)));
    let due_jobs = store
        .take_jobs(&Lane::Timers, at(0), LEASE, 9)
        .await
        .unwrap();
    let jobs: Vec<_> = due_jobs
        .jobs
        .into_iter()
        .map(|c| (c.job, c.interrupted))
        .collect();
    assert_eq!(jobs, [(job(1, 0), true), (job(2, 0), false)]);
}

#[tokio::test]
async fn a_second_opener_is_refused_and_the_first_goes_on() {
    let (folder, store) = setup().await;
    let error = SledStore::open(folder.path()).err().unwrap();
    assert!(
        matches!(&error, OpenError::InUse(path) if path == folder.path()),
        "{error}"
    );
    assert_eq!(store.commit(opening(1)).await, Ok(()));
}

#[test]
fn an_unknown_format_is_refused_untouched() {
    for (format, advice) in [
        ("1\n", "has format 1"),
        ("4\n", "has format 4"),
        ("", "is damaged"),
        ("one", "is damaged"),
    ] {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("format");
        fs::write(&file, format).unwrap();
        let error = SledStore::open(folder.path()).err().unwrap().to_string();
        assert!(error.contains(advice), "{error}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(file).unwrap(), format);
    }
}

#[test]
fn a_new_folder_is_private_and_names_its_format() {
    let home = TempDir::new().unwrap();
    let folder = home.path().join("new/data");
    drop(SledStore::open(&folder).unwrap());
    assert_eq!(
        fs::metadata(&folder).unwrap().permissions().mode() & 0o777,
        0o700
    );
    assert_eq!(fs::read_to_string(folder.join("format")).unwrap(), "3\n");
}

#[tokio::test]
async fn a_client_id_of_the_first_release_is_read() {
    let (folder, store) = setup().await;
    store
        .commit(first_release::opening_with_client_id())
        .await
        .unwrap();
    drop(store);
    first_release::assert_client_id_and_job_are_read(&SledStore::open(folder.path()).unwrap())
        .await;
}

#[tokio::test]
async fn purged_and_foreign_cursors_are_told_apart() {
    let (_folder, store) = setup().await;
    gaps::purged_and_foreign_cursors_are_told_apart(&store).await;
}

#[tokio::test]
async fn a_restored_copy_knows_no_cursor_from_after_it_was_made() {
    let (folder, store) = setup().await;
    store.commit(opening(1)).await.unwrap();
    let copy = TempDir::new().unwrap();
    copy_folder(folder.path(), copy.path());
    let restore = async || Arc::new(SledStore::open(copy.path()).unwrap()) as Shared;
    gaps::a_cursor_of_another_history_stays_unknown(&store, restore).await;
}
