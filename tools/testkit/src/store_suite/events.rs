//! History and the event log.

use askbridge_store::{Batch, Cursor, Event};

use super::samples::*;

pub async fn history_keeps_the_order_of_writing(store: &Shared) {
    store.commit(opening(1)).await.unwrap();
    store.commit(opening(2)).await.unwrap();
    // The clock runs backwards here, and then stands still.
    let times: Vec<i64> = (0..20).rev().chain([0, 0]).collect();
    for some in times.chunks(8) {
        let history = some.iter().map(|time| (id(1), entry(*time))).collect();
        store
            .commit(Batch {
                history,
                ..Batch::default()
            })
            .await
            .unwrap();
    }
    assert_eq!(
        store.history(&id(1)).await,
        Ok([0].into_iter().chain(times).map(entry).collect())
    );
    assert_eq!(store.history(&id(2)).await, Ok(vec![entry(0)]));
}

pub async fn events_resume_after_any_cursor(store: &Shared) {
    let numbers: Vec<u32> = (0..20).rev().collect();
    for some in numbers.chunks(8) {
        let mut batch = Batch::default();
        for number in some {
            batch.records.extend(writing(ask(*number), None).records);
            batch.events.push(event(*number));
        }
        store.commit(batch).await.unwrap();
    }
    let all = store.events(None, 99).await.unwrap();
    assert!(
        all.iter()
            .map(|(_, found)| found.clone())
            .eq(numbers.into_iter().map(event))
    );
    for (index, (cursor, _)) in all.iter().enumerate() {
        let next: Vec<_> = all.iter().skip(index + 1).take(3).cloned().collect();
        assert_eq!(store.events(Some(cursor), 3).await, Ok(next));
    }
}

pub async fn a_reader_misses_no_event_of_racing_writers(store: &Shared) {
    let writers = race(store, 8, |store, writer| async move {
        for number in writer * 5..(writer + 1) * 5 {
            store.commit(opening(number)).await.unwrap();
        }
    });
    let mut seen = Vec::new();
    let mut read_on = async || {
        let after: Option<Cursor> = seen.last().map(|(cursor, _): &(Cursor, _)| cursor.clone());
        for (cursor, event) in store.events(after.as_ref(), 99).await.unwrap() {
            assert!(
                load(&**store, event.ask.clone()).await.is_some(),
                "an event came before its ask"
            );
            seen.push((cursor, event));
        }
    };
    let mut writers = std::pin::pin!(writers);
    while futures::poll!(&mut writers).is_pending() {
        read_on().await;
        tokio::task::yield_now().await;
    }
    read_on().await;
    assert_eq!(seen.len(), 40);
    assert_eq!(store.events(None, 99).await, Ok(seen));
}

/// Clients send cursors back as `Last-Event-ID`, so they can be anything.
pub async fn a_foreign_cursor_is_no_error(store: &Shared) {
    store.commit(opening(1)).await.unwrap();
    for text in [
        "",
        "-1",
        "~",
        "~~",
        "界",
        "../r/",
        "' OR 1=1",
        "\0",
        &"9".repeat(999),
    ] {
        let found = store
            .events(Some(&Cursor(text.to_owned())), 9)
            .await
            .unwrap();
        assert!(
            found.iter().all(|(_, found)| *found == event(1)),
            "{text:?}"
        );
    }
}

pub async fn old_events_are_purged_and_cursors_stay_good(store: &Shared) {
    let happening = |millis: i64| Event {
        at: at(millis),
        ..event(1)
    };
    let batch = Batch {
        events: [1, 2, 3, 9, 4].map(happening).into(),
        ..Batch::default()
    };
    store.commit(batch).await.unwrap();
    let all = store.events(None, 9).await.unwrap();
    for purged in [2, 1, 0] {
        assert_eq!(store.purge_events(at(9), 2).await, Ok(purged));
    }
    assert_eq!(store.events(None, 9).await.unwrap(), all[3..]);
    assert_eq!(store.events(Some(&all[0].0), 9).await.unwrap(), all[3..]);
    assert_eq!(store.purge_events(at(10), 9).await, Ok(2));
    let latest = store.latest_cursor().await.unwrap();
    store.commit(opening(2)).await.unwrap();
    for cursor in [&all[4].0, &latest] {
        assert_eq!(store.events(Some(cursor), 9).await.unwrap()[0].1, event(2));
    }
}
