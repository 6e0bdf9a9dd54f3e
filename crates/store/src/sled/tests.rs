//! What readers see between a write and its sync, where only a test inside the crate can stop.

use futures::FutureExt;

use super::*;
use crate::{Job, JobChange, Task};

#[tokio::test]
async fn only_reads_of_what_is_not_durable_wait_for_the_sync() {
    let folder = tempfile::TempDir::new().unwrap();
    let store = SledStore::open(folder.path()).unwrap();
    let parts = |name: &str| {
        let (agent, key) = (name.to_owned(), String::new());
        let record = Record::Guard {
            agent: agent.clone(),
            context: key.clone(),
        };
        let lane = Lane::Webhook {
            agent: agent.clone(),
        };
        (record, Alias::Idempotency { agent, key }, lane)
    };
    let batch = |name: &str| {
        let ((record, alias, lane), ask) = (parts(name), AskId::from_bits(name.len() as u128));
        let (due, task) = (Timestamp::EPOCH, Task::Alarm { ask: ask.clone() });
        Batch {
            records: vec![(record, None)],
            aliases: vec![(alias, ask)],
            jobs: vec![JobChange::Put(Job { lane, due, task })],
            ..Batch::default()
        }
    };
    // `None` where the read waits.
    let seen = |name: &str| {
        let (record, alias, lane) = parts(name);
        let claim = store.claim(&lane, Timestamp::EPOCH, Duration::ZERO, 1);
        [
            (store.load(&record.key()).now_or_never()).map(|found| found.unwrap().is_some()),
            (store.find(&alias).now_or_never()).map(|found| found.unwrap().is_some()),
            (claim.now_or_never()).map(|claim| claim.unwrap().jobs.len() == 1),
        ]
    };
    store.commit(batch("durable")).await.unwrap();

    let syncing = store.shared.syncing.write().await;
    {
        let mut lock = store.shared.table.write().await;
        let table = lock.as_mut().unwrap();
        table.begin_group();
        write::commit(table, &Prepared::new(batch("new")).unwrap()).unwrap();
        table.write_staged().unwrap();
    }
    assert_eq!(seen("durable"), [Some(true); 3]);
    assert_eq!(seen("new"), [None; 3]);
    assert!(store.lanes().now_or_never().is_none());
    drop(syncing);
    assert_eq!(seen("new"), [Some(true); 3]);
}

#[tokio::test]
async fn the_commits_of_one_group_see_each_other() {
    let folder = tempfile::TempDir::new().unwrap();
    let store = SledStore::open(folder.path()).unwrap();
    let code = askbridge_core::Code::draw(0, 3);
    let record = Record::SpentCode {
        code,
        keep_until: Timestamp::EPOCH,
    };
    let write = |replaces| {
        let records = vec![(record.clone(), replaces)];
        store.commit(Batch {
            records,
            ..Batch::default()
        })
    };
    // The writer gathers its group only once it has this lock.
    let held = store.shared.syncing.write().await;
    let (first, clash, second, purged, ()) = futures::join!(
        write(None),
        write(None),
        write(Some(crate::Version(1))),
        store.purge(Timestamp::from_millis(1), 9),
        async { drop(held) },
    );
    assert_eq!(
        [first, clash, second],
        [Ok(()), Err(StoreError::Conflict), Ok(())]
    );
    assert_eq!((purged, store.load(&record.key()).await), (Ok(1), Ok(None)));
}
