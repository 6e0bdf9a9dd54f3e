//! A client id and a job in the form that the first release stored, for the stores that keep data
//! from one release to the next.

use std::time::Duration;

use askbridge_core::Ask;
use askbridge_store::{Alias, Batch, Lane, Store, StoreError};

use super::samples::*;

/// Stores the same bytes as format 1 did for an ask with the client id `q1`.
pub fn opening_with_client_id() -> Batch {
    let marked = "\u{1}id:q1".to_owned();
    let ask = Ask {
        fingerprint: Some(marked.clone()),
        ..ask(1)
    };
    let alias = Alias::Idempotency {
        agent: "deployer".into(),
        key: marked,
    };
    Batch {
        records: writing(ask, None).records,
        aliases: vec![(alias, id(1))],
        ..opening(1)
    }
}

/// Checks a store that was opened on the data of [`opening_with_client_id`].
pub async fn assert_client_id_and_job_are_read(store: &dyn Store) {
    let alias = client_id("deployer", "q1");
    let expected = Ask {
        client_id: Some("q1".into()),
        ..ask(1)
    };
    assert_eq!(store.find(&alias).await, Ok(Some(id(1))));
    assert_eq!(load(store, id(1)).await.unwrap().value, expected);
    let reuse = Batch {
        aliases: vec![(alias.clone(), id(2))],
        ..opening(2)
    };
    assert_eq!(
        store.commit(reuse).await,
        Err(StoreError::AliasTaken(alias))
    );
    let due_jobs = store.take_jobs(&Lane::Timers, at(0), Duration::ZERO, 9);
    assert_eq!(due_jobs.await.unwrap().jobs[0].job, job(1, 0));
}
