//! Going through the open asks, with only a page of them in memory.

use askbridge_core::{Ask, Status};
use askbridge_store::{Query, StoreError};

use super::Ledger;

const PAGE: usize = 200;

/// The open asks, oldest first.
pub struct OpenAsks<'a> {
    ledger: &'a Ledger,
    /// The query for the next page, or `None` after the last one.
    query: Option<Query>,
}

impl Ledger {
    pub fn open_asks(&self) -> OpenAsks<'_> {
        self.open_asks_of(None)
    }

    /// With `bindings`, only the asks that were made through one of them.
    pub fn open_asks_of(&self, bindings: Option<Vec<String>>) -> OpenAsks<'_> {
        OpenAsks {
            ledger: self,
            query: Some(Query {
                status: Some(Status::Pending),
                bindings,
                oldest_first: true,
                limit: PAGE,
                ..Query::default()
            }),
        }
    }
}

impl OpenAsks<'_> {
    pub async fn next_page(&mut self) -> Result<Option<Vec<Ask>>, StoreError> {
        let Some(query) = self.query.take() else {
            return Ok(None);
        };
        // sled's reads never wait, so a long walk would keep its thread from all other work.
        tokio::task::yield_now().await;
        let page = self.ledger.store.list(&query).await?;
        self.query = page.get(PAGE - 1).map(|last| Query {
            after: Some(last.value.id.clone()),
            ..query
        });
        Ok(Some(page.into_iter().map(|stored| stored.value).collect()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use askbridge_core::Directory;
    use askbridge_store::SledStore;

    use super::*;
    use crate::ledger::Keys;
    use crate::support::{Timekeeper, system_clock};

    #[tokio::test]
    async fn other_tasks_run_before_each_page() {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(SledStore::open(folder.path()).unwrap());
        let keys = Arc::new(Keys::new(store.clone(), system_clock()));
        let time = Arc::new(Timekeeper::new(system_clock()));
        let ledger = Ledger::new(store, time, Directory::default(), keys, Arc::default());
        let other = tokio::spawn(async {});
        ledger.open_asks().next_page().await.unwrap();
        assert!(other.is_finished());
    }
}
