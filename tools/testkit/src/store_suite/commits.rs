//! Records, versions, aliases and the limit on open asks.

use std::time::Duration;

use askbridge_core::Status;
use askbridge_store::{
    Alias, Batch, ConnectionRecord, InputRecord, Lane, Record, StoreError, Wakeup,
};
use serde_json::json;

use super::samples::*;

fn records(records: impl IntoIterator<Item = Record>) -> Batch {
    Batch {
        records: records.into_iter().map(|record| (record, None)).collect(),
        ..Batch::default()
    }
}

fn aliasing(alias: &Alias, number: u32) -> Batch {
    Batch {
        aliases: vec![(alias.clone(), id(number))],
        ..Batch::default()
    }
}

fn input(id: &str, keep_until: i64) -> Record {
    Record::Input(InputRecord {
        connection: "tg".into(),
        id: id.into(),
        told: None,
        keep_until: at(keep_until),
        taken_as: None,
    })
}

fn idempotency(agent: &str, key: &str) -> Alias {
    Alias::Idempotency {
        agent: agent.into(),
        key: key.into(),
    }
}

fn capped(number: u32, most: u64) -> Batch {
    Batch {
        max_open: Some(("deployer".into(), most)),
        ..opening(number)
    }
}

/// Returns the index of the one commit that succeeded. Every other must have failed with `refusal`.
fn sole_winner(results: &[Result<(), StoreError>], refusal: StoreError) -> u32 {
    let lost = results
        .iter()
        .filter(|result| **result == Err(refusal.clone()));
    assert_eq!(lost.count(), results.len() - 1, "{results:?}");
    results.iter().position(Result::is_ok).unwrap() as u32
}

pub async fn every_kind_of_record_comes_back_as_it_was_written(store: &Shared) {
    let awkward = "a/b\0'%_\\ 界😀~";
    let mut large = ask(1);
    large.request.details = Some(awkward.repeat(5000));
    large.client_id = Some(awkward.into());
    large.request.context = Some(awkward.into());
    large
        .request
        .metadata
        .insert(awkward.into(), json!([u64::MAX, 0.1 + 0.2, 1e300, null]));
    let guard = |agent: &str, context: &str| Record::Guard {
        agent: agent.into(),
        context: context.into(),
    };
    let all = [
        Record::Ask(Box::new(large)),
        guard("a/b", "c"),
        guard("a", "b/c"),
        Record::Connection(ConnectionRecord {
            name: awkward.into(),
            heard_until: Some(at(5)),
            told_of_gap_at: None,
            note: Some(awkward.into()),
            pairings: vec![awkward.into()],
        }),
        input(&awkward.repeat(500), 5),
    ];
    for record in &all {
        assert_eq!(store.load(&record.key()).await, Ok(None));
    }
    store.commit(records(all.clone())).await.unwrap();
    for record in all {
        assert_eq!(
            store.load(&record.key()).await.unwrap().unwrap().value,
            record
        );
    }
    for length in [0, 9000, 8000, 20_000] {
        let mut resized = ask(1);
        resized.request.details = Some("界".repeat(length));
        save(&**store, resized.clone()).await;
        assert_eq!(load(&**store, id(1)).await.unwrap().value, resized);
    }
}

pub async fn a_write_must_name_the_version_that_it_replaces(store: &Shared) {
    save(&**store, ask(1)).await;
    let first = Some(load(&**store, id(1)).await.unwrap().version);
    // Even a write that changes nothing uses the version up: guards depend on it.
    store.commit(writing(ask(1), first)).await.unwrap();
    for stale in [
        writing(ask(1), first),
        writing(ask(1), None),
        writing(ask(2), first),
    ] {
        assert_eq!(store.commit(stale).await, Err(StoreError::Conflict));
    }
}

pub async fn one_of_many_racing_commits_wins(store: &Shared) {
    // The first round races to create the ask, and the second to replace it.
    for round in 1..=2 {
        let version = load(&**store, id(1)).await.map(|found| found.version);
        let results = race(store, 16, |store, number| async move {
            let mine = settled(ask(1), Status::Answered, number.into());
            store
                .commit(Batch {
                    events: vec![event(number)],
                    ..writing(mine, version)
                })
                .await
        });
        let winner = sole_winner(&results.await, StoreError::Conflict);
        let outcome = load(&**store, id(1)).await.unwrap().value.outcome.unwrap();
        assert_eq!(outcome.at, at(winner.into()));
        let events = store.events(None, 99).await.unwrap();
        assert_eq!(
            (events.len(), &events[round - 1].1),
            (round, &event(winner))
        );
    }
}

pub async fn a_refused_batch_leaves_nothing(store: &Shared) {
    let key = idempotency("deployer", "k");
    store
        .commit(Batch {
            aliases: vec![(key.clone(), id(1))],
            ..writing(ask(1), None)
        })
        .await
        .unwrap();
    let (mut stale, mut taken) = (opening(2), opening(2));
    stale.records.extend(writing(ask(1), None).records);
    taken.aliases.push((key.clone(), id(2)));
    for (batch, refusal) in [
        (stale, StoreError::Conflict),
        (taken, StoreError::AliasTaken(key)),
        (capped(2, 1), StoreError::TooManyOpen),
    ] {
        assert_eq!(store.commit(batch).await, Err(refusal));
        assert_eq!(load(&**store, id(2)).await, None);
        assert_eq!(store.find(&Alias::Code(ask(2).code)).await, Ok(None));
        assert_eq!(store.history(&id(2)).await, Ok(vec![]));
        assert_eq!(store.events(None, 9).await, Ok(vec![]));
        assert_eq!(store.lanes().await, Ok(vec![]));
    }
    assert_eq!(store.commit(capped(2, 2)).await, Ok(()));
}

pub async fn unique_aliases_keep_their_ask_and_message_aliases_move(store: &Shared) {
    save(&**store, ask(1)).await;
    save(&**store, ask(2)).await;
    let message = |chat: &str, id: &str| Alias::Message {
        connection: "tg".into(),
        chat: chat.into(),
        id: id.into(),
    };
    for (alias, moves) in [
        (Alias::Code(ask(1).code), false),
        (idempotency("a", "b/c"), false),
        (idempotency("a/b", "c"), false),
        (client_id("a", "b/c"), false),
        (client_id("b", "b/c"), false),
        (message("1", "23"), true),
        (message("12", "3"), true),
    ] {
        assert_eq!(store.find(&alias).await, Ok(None));
        for _ in 0..2 {
            store.commit(aliasing(&alias, 1)).await.unwrap();
        }
        let refusal = (!moves).then(|| StoreError::AliasTaken(alias.clone()));
        assert_eq!(store.commit(aliasing(&alias, 2)).await.err(), refusal);
        assert_eq!(
            store.find(&alias).await,
            Ok(Some(id(if moves { 2 } else { 1 })))
        );
    }
}

pub async fn one_of_many_racing_for_an_alias_wins(store: &Shared) {
    let key = idempotency("deployer", "k");
    let results = race(store, 16, |store, number| {
        let batch = Batch {
            aliases: vec![(key.clone(), id(number))],
            ..opening(number)
        };
        async move { store.commit(batch).await }
    });
    let winner = sole_winner(&results.await, StoreError::AliasTaken(key.clone()));
    assert_eq!(store.find(&key).await, Ok(Some(id(winner))));
}

pub async fn racing_asks_stop_at_max_open(store: &Shared) {
    let mut others = ask(99);
    others.agent = "other".into();
    save(&**store, others).await;
    let results = race(store, 16, |store, number| async move {
        store.commit(capped(number, 3)).await
    })
    .await;
    let refused = results
        .iter()
        .filter(|r| **r == Err(StoreError::TooManyOpen));
    assert_eq!(refused.count(), 13);
    let winner = results.iter().position(Result::is_ok).unwrap() as u32;

    // Rewriting an open ask takes no more room, and superseding one makes room in the same batch.
    save(&**store, ask(winner)).await;
    let version = load(&**store, id(winner)).await.map(|found| found.version);
    let superseded = settled(ask(winner), Status::Superseded, 1);
    let mut replacing = capped(20, 3);
    replacing
        .records
        .extend(writing(superseded.clone(), version).records);
    store.commit(replacing).await.unwrap();
    save(&**store, superseded).await;
    assert_eq!(
        store.commit(capped(21, 3)).await,
        Err(StoreError::TooManyOpen)
    );
}

/// The caller stops waiting at some point of the write, or never hears that it succeeded.
pub async fn a_retry_after_a_timeout_writes_once(store: &Shared) {
    let waits = [0, 1, 2, 5, 60_000].map(Duration::from_millis);
    for (wait, number) in waits.into_iter().zip(0..) {
        let first = tokio::time::timeout(wait, store.commit(opening(number))).await;
        match store.commit(opening(number)).await {
            Ok(()) => assert!(first.is_err(), "both writes succeeded"),
            Err(error) => assert_eq!(error, StoreError::Conflict),
        }
        assert_eq!(load(&**store, id(number)).await.unwrap().value, ask(number));
        assert_eq!(store.history(&id(number)).await, Ok(vec![entry(0)]));
    }
    assert_eq!(store.events(None, 99).await.unwrap().len(), waits.len());
    let due_jobs = store
        .take_jobs(&Lane::Timers, at(0), waits[4], 99)
        .await
        .unwrap();
    assert_eq!(due_jobs.jobs.len(), waits.len());
}

pub async fn a_commit_sends_wakeups(store: &Shared) {
    let mut wakeups = store.wakeups();
    store.commit(opening(1)).await.unwrap();
    let mut awaited = vec![Wakeup::Progress(id(1)), Wakeup::Timer(at(0))];
    while !awaited.is_empty() {
        let wakeup = tokio::time::timeout(Duration::from_secs(60), wakeups.recv()).await;
        let wakeup = wakeup.unwrap().unwrap();
        awaited.retain(|other| *other != wakeup);
    }
}

pub async fn purging_takes_only_lapsed_records(store: &Shared) {
    let inputs = [
        input("a", 1),
        input("b", 2),
        input("c", 3),
        input("kept", 4),
        input("fresh", 200),
    ];
    store.commit(records(inputs.clone())).await.unwrap();
    save(&**store, settled(ask(1), Status::Expired, 1)).await;
    let version = store
        .load(&inputs[3].key())
        .await
        .unwrap()
        .map(|found| found.version);
    store
        .commit(Batch {
            records: vec![(input("kept", 300), version)],
            ..Batch::default()
        })
        .await
        .unwrap();
    for purged in [2, 1, 0] {
        assert_eq!(store.purge(at(100), 2).await, Ok(purged));
    }
    for (record, is_kept) in inputs.iter().zip([false, false, false, true, true]) {
        assert_eq!(store.load(&record.key()).await.unwrap().is_some(), is_kept);
    }
    assert!(load(&**store, id(1)).await.is_some());
}
