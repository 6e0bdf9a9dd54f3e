//! Exporting from one snapshot, and importing in one transaction.

use askbridge_core::AskId;
use futures::TryStreamExt;
use serde_json::{Value, json};
use tokio_postgres::{Client, IsolationLevel, Row, Transaction};

use super::read::{body, unsigned};
use super::{Database, DatabaseError, bigint, jobs, schema, write};
use crate::backup::{BackupError, Item, Reader, Writer};
use crate::json::encode;
use crate::{Batch, JobChange, StoreError};

/// How many bytes of the file go to the database in one statement.
const CHUNK_BYTES: u64 = 1024 * 1024;

type Read = fn(&Row) -> Result<Item, StoreError>;

const TABLES: [(&str, Read); 5] = [
    ("SELECT body FROM records ORDER BY name", |row| {
        body(row).map(Item::Record)
    }),
    ("SELECT name, ask FROM aliases ORDER BY name", |row| {
        let (name, ask) = (row.try_get("name")?, ask(row)?);
        Ok(Item::Alias { name, ask })
    }),
    (
        "SELECT ask, body FROM history ORDER BY ask, number",
        |row| {
            let (ask, entry) = (ask(row)?, body(row)?);
            Ok(Item::History { ask, entry })
        },
    ),
    ("SELECT number, body FROM events ORDER BY number", |row| {
        let (number, event) = (unsigned(row, "number")?, body(row)?);
        Ok(Item::Event { number, event })
    }),
    (
        "SELECT due, body FROM jobs ORDER BY lane, due, number",
        |row| jobs::job(row).map(Item::Job),
    ),
];

impl Database {
    /// Writes the database as it is at this moment. This blocks no node, and needs none to be
    /// running.
    pub async fn export(&self, out: &mut Writer) -> Result<(), BackupError> {
        let mut client = self.connect().await?;
        let snapshot = client.build_transaction().read_only(true);
        let snapshot = snapshot
            .isolation_level(IsolationLevel::RepeatableRead)
            .start()
            .await?;
        let last_purged = match schema::format(&snapshot).await? {
            0 => return Err(BackupError::NoData("the database".to_owned())),
            1 => 0,
            _ => {
                let sql = "SELECT number FROM last_purged_event";
                unsigned(&snapshot.query_one(sql, &[]).await?, "number")?
            }
        };
        let last = snapshot
            .query_one("SELECT number FROM last_event", &[])
            .await?;
        out.begin(unsigned(&last, "number")?, last_purged).await?;
        for (sql, item) in TABLES {
            let mut rows = std::pin::pin!(snapshot.query_raw(sql, [0i64; 0]).await?);
            while let Some(row) = rows.try_next().await? {
                out.write(item(&row)?).await?;
            }
        }
        Ok(())
    }

    /// Replaces whatever the database holds. It refuses if the database holds an ask or a node is
    /// running.
    pub async fn import(&self, file: &mut Reader<'_>) -> Result<(), BackupError> {
        let mut client = self.connect().await?;
        schema::migrate(&mut client).await?;
        let transaction = lock_and_empty(&mut client).await?;
        let (mut chunk, mut sent) = (Chunk::default(), 0);
        while let Some(item) = file.next().await? {
            chunk.add(item)?;
            if file.bytes() > sent + CHUNK_BYTES {
                std::mem::take(&mut chunk).send(&transaction).await?;
                sent = file.bytes();
            }
        }
        chunk.send(&transaction).await?;
        for (sql, number) in [
            ("UPDATE last_event SET number = $1", file.last_event()),
            (
                "UPDATE last_purged_event SET number = $1",
                file.last_purged(),
            ),
        ] {
            transaction.execute(sql, &[&bigint(number)]).await?;
        }
        // The source may have begun any of the jobs, so each is marked as taken by a node that is
        // gone.
        transaction.batch_execute("UPDATE jobs SET ticket = 0; ANALYZE records, places, aliases, history, events, jobs").await?;
        Ok(transaction.commit().await?)
    }
}

async fn lock_and_empty(client: &mut Client) -> Result<Transaction<'_>, BackupError> {
    // This is also checked before locking, because the lock would stall every running node.
    require_unused(client).await?;
    let transaction = client.transaction().await?;
    transaction
        .batch_execute("LOCK TABLE nodes, records")
        .await?;
    require_unused(transaction.client()).await?;
    transaction
        .batch_execute("TRUNCATE records, places, aliases, history, events, jobs, leases")
        .await?;
    Ok(transaction)
}

async fn require_unused(client: &Client) -> Result<(), BackupError> {
    let sql = "SELECT EXISTS (SELECT FROM records WHERE status IS NOT NULL),
                      EXISTS (SELECT FROM nodes WHERE until > millis())";
    let row = client.query_one(sql, &[]).await?;
    match (row.try_get(0)?, row.try_get(1)?) {
        (true, _) => Err(BackupError::NotEmpty("the database".to_owned())),
        (_, true) => Err(BackupError::NodesRunning),
        _ => Ok(()),
    }
}

/// The items that are sent together. Aliases and events stay outside the batch, because they keep
/// their names and numbers.
#[derive(Default)]
struct Chunk {
    batch: Batch,
    aliases: Vec<Value>,
    events: Vec<Value>,
}

impl Chunk {
    fn add(&mut self, item: Item) -> Result<(), StoreError> {
        match item {
            Item::Record(record) => self.batch.records.push((record, None)),
            Item::Alias { name, ask } => self.aliases.push(write::alias(&name, &ask, false)),
            Item::History { ask, entry } => self.batch.history.push((ask, entry)),
            Item::Job(job) => self.batch.jobs.push(JobChange::Put(job)),
            Item::Event { number, event } => {
                let row = json!({"number": number, "at": event.at, "body": encode(&event)?});
                self.events.push(row);
            }
        }
        Ok(())
    }

    async fn send(self, transaction: &Transaction<'_>) -> Result<(), BackupError> {
        let mut argument = write::argument(&self.batch)?;
        argument["aliases"] = self.aliases.into();
        let refusal = transaction
            .query_one(write::COMMIT, &[&encode(&argument)?])
            .await?;
        if refusal.try_get::<_, Option<&str>>(0)?.is_some() {
            return Err(StoreError::Conflict.into());
        }
        let sql = "INSERT INTO events SELECT * FROM jsonb_populate_recordset(NULL::events, $1::text::jsonb)";
        transaction.execute(sql, &[&encode(&self.events)?]).await?;
        Ok(())
    }
}

fn ask(row: &Row) -> Result<AskId, StoreError> {
    let damaged = || StoreError::Unavailable("an ask's id is damaged".to_owned());
    AskId::parse(row.try_get("ask")?).ok_or_else(damaged)
}

impl From<tokio_postgres::Error> for BackupError {
    fn from(error: tokio_postgres::Error) -> Self {
        DatabaseError::from(error).into()
    }
}
