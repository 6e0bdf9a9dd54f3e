//! Removing asks, and counting those that are open.

use askbridge_core::Status;
use askbridge_store::{Alias, Batch, Content, Record, StoreError};

use super::samples::*;

async fn removing(store: &Shared, number: u32) -> Batch {
    let version = load(&**store, id(number)).await.unwrap().version;
    Batch {
        removed: vec![(id(number), version)],
        ..Batch::default()
    }
}

pub async fn open_asks_are_counted(store: &Shared) {
    assert_eq!(store.open_count().await, Ok(0));
    let mut others = ask(3);
    others.agent = "other".into();
    for ask in [ask(1), ask(2), ask(2), others] {
        save(&**store, ask).await;
    }
    assert_eq!(store.open_count().await, Ok(3));
    save(&**store, settled(ask(1), Status::Expired, 1)).await;
    store.commit(removing(store, 2).await).await.unwrap();
    assert_eq!(store.open_count().await, Ok(1));
}

pub async fn a_removed_ask_takes_all_that_is_its_own(store: &Shared) {
    let message = Alias::Message {
        connection: "tg".into(),
        chat: "1".into(),
        id: "2".into(),
    };
    let content = |number: u32| {
        Record::Content(Content {
            ask: id(number),
            index: 0,
            base64: "aGk=".into(),
        })
    };
    for number in [1, 2] {
        let mut batch = opening(number);
        batch.records.push((content(number), None));
        batch.aliases.push((message.clone(), id(number)));
        store.commit(batch).await.unwrap();
    }
    let stale = removing(store, 1).await;
    save(&**store, ask(1)).await;
    assert_eq!(store.commit(stale).await, Err(StoreError::Conflict));
    store.commit(removing(store, 1).await).await.unwrap();

    for (number, is_kept) in [(1, false), (2, true)] {
        let code = Alias::Code(ask(number).code);
        let found = [
            load(&**store, id(number)).await.is_some(),
            store.load(&content(number).key()).await.unwrap().is_some(),
            store.find(&code).await.unwrap().is_some(),
            !store.history(&id(number)).await.unwrap().is_empty(),
        ];
        assert_eq!(found, [is_kept; 4]);
    }
    assert_eq!(store.find(&message).await, Ok(Some(id(2))));
    assert_eq!(store.events(None, 9).await.unwrap().len(), 2);
    store.commit(removing(store, 2).await).await.unwrap();
    assert_eq!(store.lanes().await, Ok(vec![]));
}
