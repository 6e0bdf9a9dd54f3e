//! Cursors that a store cannot resume from, for the stores that keep a record of that.

use askbridge_store::{Cursor, Gap, Store};

use super::samples::*;

/// Needs an empty store.
pub async fn purged_and_foreign_cursors_are_told_apart(store: &dyn Store) {
    let start = store.latest_cursor().await.unwrap();
    let mut cursors = vec![start];
    for number in 1..=3 {
        store.commit(opening(number)).await.unwrap();
        cursors.push(store.latest_cursor().await.unwrap());
    }
    for purged in 0..=3 {
        for (index, cursor) in cursors.iter().enumerate() {
            let expected = (index < purged).then_some(Gap::Purged);
            assert_eq!(store.gap(cursor).await, Ok(expected), "{index} of {purged}");
        }
        for foreign in ["7fffffffffffffff", "ffffffffffffffff", "no cursor", ""] {
            let gap = store.gap(&Cursor(foreign.to_owned())).await;
            assert_eq!(gap, Ok(Some(Gap::Unknown)));
        }
        assert_eq!(store.latest_cursor().await.unwrap(), cursors[3]);
        store.purge_events(at(1), 1).await.unwrap();
    }
}

/// `original` holds only ask 1, and `open_restored` opens a copy of it in that state.
pub async fn a_cursor_of_another_history_stays_unknown(
    original: &dyn Store,
    open_restored: impl AsyncFnOnce() -> Shared,
) {
    let shared = original.latest_cursor().await.unwrap();
    original.commit(opening(2)).await.unwrap();
    let lost = original.latest_cursor().await.unwrap();
    let restored = open_restored().await;
    for number in 2..6 {
        assert_eq!(restored.gap(&shared).await, Ok(None));
        assert_eq!(restored.gap(&lost).await, Ok(Some(Gap::Unknown)));
        restored.commit(opening(number)).await.unwrap();
    }
    assert_eq!(restored.events(Some(&lost), 9).await.unwrap().len(), 4);
}
