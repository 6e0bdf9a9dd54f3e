//! Exports of sled, and imports into it. The `postgres` end-to-end suite moves between back ends.

use askbridge_core::{EntryKind, EventKind, Status};
use askbridge_store::backup::{self, BackupError, OpenAsks, Reader};
use askbridge_store::{
    Alias, Batch, Content, Gap, JobChange, Lane, Query, Record, SledStore, Store,
};
use askbridge_testkit::store_suite::first_release;
use askbridge_testkit::store_suite::samples::*;
use futures::{Stream, TryStreamExt};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;

use crate::setup;

fn exporting(store: &Arc<SledStore>) -> impl Stream<Item = Result<Vec<u8>, BackupError>> + use<> {
    let store = Arc::clone(store);
    backup::stream(async move |mut out| store.export(&mut out).await.map(|()| out))
}

async fn export(store: &Arc<SledStore>) -> String {
    String::from_utf8(exporting(store).try_concat().await.unwrap()).unwrap()
}

async fn import(folder: &Path, file: &[u8]) -> Result<(), BackupError> {
    import_with(folder, file, Some(OpenAsks::Keep)).await
}

async fn import_with(
    folder: &Path,
    mut file: &[u8],
    open_asks: Option<OpenAsks>,
) -> Result<(), BackupError> {
    SledStore::import(folder, &mut Reader::open(&mut file, open_asks).await?).await
}

/// The lines of an export without its header and trailer, which depend on the time.
fn items(file: &str) -> Vec<&str> {
    let lines: Vec<&str> = file.lines().collect();
    lines[1..lines.len() - 1].to_vec()
}

async fn filled(asks: u32) -> (TempDir, Arc<SledStore>) {
    let (folder, store) = setup().await;
    let commits = (1..=asks).map(|number| store.commit(opening(number)));
    futures::future::try_join_all(commits).await.unwrap();
    (folder, Arc::new(store))
}

fn content(number: u32, bytes: usize) -> Batch {
    let content = Content {
        ask: id(number),
        index: 0,
        base64: "A".repeat(bytes),
    };
    Batch {
        records: vec![(Record::Content(content), None)],
        ..Batch::default()
    }
}

#[tokio::test]
async fn an_import_gives_back_everything_and_keeps_cursors() {
    let (_folder, old) = filled(3).await;
    old.commit(content(1, 50_000)).await.unwrap();
    save(&*old, settled(ask(2), Status::Expired, 5)).await;
    let (file, events) = (export(&old).await, old.events(None, 9).await.unwrap());
    old.commit(opening(4)).await.unwrap();
    let cursor_after_export = old.latest_cursor().await.unwrap();

    let folder = TempDir::new().unwrap();
    import(folder.path(), file.as_bytes()).await.unwrap();
    let new = Arc::new(SledStore::open(folder.path()).unwrap());
    assert_eq!(items(&export(&new).await), items(&file));
    assert_eq!(items(&file).len(), 3 * 5 + 1);
    assert_eq!(new.open_count().await, Ok(2));
    assert_eq!(new.find(&Alias::Code(ask(3).code)).await, Ok(Some(id(3))));
    assert_eq!(
        new.events(Some(&events[0].0), 9).await.unwrap(),
        events[1..]
    );
    let due_jobs = new
        .take_jobs(&Lane::Timers, at(0), Duration::ZERO, 9)
        .await
        .unwrap();
    assert_eq!(
        due_jobs.jobs.iter().filter(|job| job.interrupted).count(),
        3
    );
    new.commit(opening(5)).await.unwrap();
    let news = new.events(Some(&cursor_after_export), 9).await.unwrap();
    assert_eq!(news[0].1, event(5));
    assert_eq!(new.gap(&cursor_after_export).await, Ok(Some(Gap::Unknown)));
    assert_eq!(new.gap(&events[0].0).await, Ok(None));
}

#[tokio::test]
async fn an_export_is_of_one_moment_and_holds_up_no_commit() {
    // With this many asks, the export waits for its reader while several pages remain.
    let (_folder, store) = filled(900).await;
    let before = export(&store).await;
    let mut slow = Box::pin(exporting(&store));
    let mut file = slow.try_next().await.unwrap().unwrap();
    for number in [1, 450, 899] {
        save(&*store, settled(ask(number), Status::Answered, 1)).await;
        let version = load(&*store, id(number + 1)).await.unwrap().version;
        let batch = Batch {
            removed: vec![(id(number + 1), version)],
            ..opening(1000 + number)
        };
        store.commit(batch).await.unwrap();
    }
    store.purge_events(at(1), 800).await.unwrap();
    file.extend(slow.try_concat().await.unwrap());
    assert!(items(std::str::from_utf8(&file).unwrap()) == items(&before));
}

#[tokio::test]
async fn a_file_that_is_not_whole_imports_nothing() {
    let file = export(&filled(2).await.1).await;
    let lines: Vec<&str> = file.split_inclusive('\n').collect();
    let cases = [
        (String::new(), "not a file that"),
        ("{}\n".to_owned(), "not a file that"),
        (lines[0].to_owned(), "cut short after line 1"),
        (lines[..lines.len() - 1].concat(), "cut short after line 11"),
        (file[..file.len() / 2].to_owned(), "cut short"),
        (file[..file.len() - 2].to_owned(), "cut short"),
        (file.replace(lines[3], ""), "checksum"),
        (file.replace("deployer", "deplorer"), "checksum"),
        (file.repeat(2), "checksum"),
        (
            file.replace(lines[3], "secret\n"),
            "line 4 of the file is damaged",
        ),
        (file.replace("\"format\":2", "\"format\":3"), "has format 3"),
    ];
    let folder = TempDir::new().unwrap();
    for (bad, reason) in cases {
        let error = import(folder.path(), bad.as_bytes()).await.unwrap_err();
        assert!(error.to_string().contains(reason), "{reason}: {error}");
    }
    let store = SledStore::open(folder.path()).unwrap();
    let all = Query {
        limit: 9,
        ..Query::default()
    };
    assert_eq!(store.list(&all).await, Ok(vec![]));
    assert!(!folder.path().join("importing").exists());
}

#[tokio::test]
async fn a_store_that_is_in_use_or_holds_asks_is_left_alone() {
    let file = export(&filled(2).await.1).await;
    let (folder, store) = filled(1).await;
    let refusal = async || {
        import(folder.path(), file.as_bytes())
            .await
            .unwrap_err()
            .to_string()
    };
    assert!(refusal().await.contains("askbridge stop"));
    drop(store);
    assert!(refusal().await.contains("already holds asks"));
    assert_eq!(
        SledStore::open(folder.path()).unwrap().open_count().await,
        Ok(1)
    );
}

#[tokio::test]
async fn a_client_id_of_the_first_release_is_imported() {
    let (_folder, old) = filled(0).await;
    old.commit(first_release::opening_with_client_id())
        .await
        .unwrap();
    let file = export(&old).await;
    assert!(file.contains(r#""client_id":"q1""#) && !file.contains("id:q1"));
    let folder = TempDir::new().unwrap();
    import(folder.path(), file.as_bytes()).await.unwrap();
    first_release::assert_client_id_and_job_are_read(&SledStore::open(folder.path()).unwrap())
        .await;
}

#[tokio::test]
async fn an_import_keeps_priorities() {
    let (_folder, old) = filled(1).await;
    let batch = Batch {
        jobs: vec![JobChange::Put(high_job(2, 5))],
        ..Batch::default()
    };
    old.commit(batch).await.unwrap();
    let folder = TempDir::new().unwrap();
    import(folder.path(), export(&old).await.as_bytes())
        .await
        .unwrap();
    let new = SledStore::open(folder.path()).unwrap();
    let due_jobs = new.take_jobs(&Lane::Timers, at(5), Duration::ZERO, 9).await;
    let jobs: Vec<_> = due_jobs
        .unwrap()
        .jobs
        .into_iter()
        .map(|taken| taken.job)
        .collect();
    assert_eq!(jobs, [high_job(2, 5), job(1, 0)]);
}

#[tokio::test]
async fn an_import_knows_which_events_were_purged() {
    let (_folder, old) = filled(3).await;
    let events = old.events(None, 9).await.unwrap();
    old.purge_events(at(1), 2).await.unwrap();
    let folder = TempDir::new().unwrap();
    import(folder.path(), export(&old).await.as_bytes())
        .await
        .unwrap();
    let new = SledStore::open(folder.path()).unwrap();
    assert_eq!(new.gap(&events[0].0).await, Ok(Some(Gap::Purged)));
    assert_eq!(new.gap(&events[1].0).await, Ok(None));
}

#[tokio::test]
async fn open_asks_are_imported_only_with_a_choice_and_can_be_cancelled() {
    let (_folder, old) = filled(2).await;
    let answered = settled(ask(2), Status::Answered, 5);
    save(&*old, answered.clone()).await;
    let (file, cursor) = (export(&old).await, old.latest_cursor().await.unwrap());
    let folder = TempDir::new().unwrap();
    let refusal = import_with(folder.path(), file.as_bytes(), None).await;
    assert!(matches!(refusal, Err(BackupError::OpenAsks)));

    import_with(folder.path(), file.as_bytes(), Some(OpenAsks::Cancel))
        .await
        .unwrap();
    let new = Arc::new(SledStore::open(folder.path()).unwrap());
    assert_eq!(new.open_count().await, Ok(0));
    assert_eq!(load(&*new, id(2)).await.unwrap().value, answered);
    let history = new.history(&id(1)).await.unwrap().into_iter();
    let cancelled = EntryKind::Settled(Status::Cancelled);
    assert!(
        history
            .map(|entry| entry.what)
            .eq([entry(0).what, cancelled])
    );
    new.commit(Batch {
        events: vec![event(2)],
        ..Batch::default()
    })
    .await
    .unwrap();
    let events = new.events(Some(&cursor), 9).await.unwrap().into_iter();
    let expected = [(id(1), EventKind::Resolved), (id(2), EventKind::Requested)];
    assert!(
        events
            .map(|(_, event)| (event.ask, event.kind))
            .eq(expected)
    );

    let (settled_only, other) = (export(&new).await, TempDir::new().unwrap());
    import_with(other.path(), settled_only.as_bytes(), None)
        .await
        .unwrap();
}
