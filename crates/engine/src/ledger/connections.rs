//! What is stored about each connection.

use askbridge_store::{Batch, ConnectionRecord, Key, Record, StoreError, Version};

use super::{Ledger, until_committed};

impl Ledger {
    pub async fn connection_record(
        &self,
        name: &str,
    ) -> Result<(ConnectionRecord, Option<Version>), StoreError> {
        let name = name.to_owned();
        let stored = self.store().load(&Key::Connection(name.clone())).await?;
        let version = stored.as_ref().map(|stored| stored.version);
        Ok(match stored.map(|stored| stored.value) {
            Some(Record::Connection(record)) => (record, version),
            _ => (
                ConnectionRecord {
                    name,
                    ..ConnectionRecord::default()
                },
                version,
            ),
        })
    }

    /// Commits a change to the connection's record, together with `beside`.
    pub async fn update_connection(
        &self,
        name: &str,
        change: impl Fn(&mut ConnectionRecord),
        beside: Batch,
    ) -> Result<(), StoreError> {
        until_committed(|| async {
            let (mut record, version) = self.connection_record(name).await?;
            change(&mut record);
            let mut batch = beside.clone();
            batch.records.push((Record::Connection(record), version));
            self.commit(batch).await
        })
        .await
    }
}
