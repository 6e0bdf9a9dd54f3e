//! The store that the configuration names: sled in the data folder, or PostgreSQL.

use std::sync::Arc;

use askbridge_engine::{Clock, system_clock};
use askbridge_store::backup::{self, BackupError};
use askbridge_store::{Database, PostgresStore, SledStore, Store};
use futures::StreamExt;
use futures::stream::BoxStream;

use crate::config::ServerSettings;

pub enum Storage {
    Sled(Arc<SledStore>),
    Postgres(Arc<PostgresStore>, Box<Database>),
}

pub type Export = BoxStream<'static, Result<Vec<u8>, BackupError>>;

impl Storage {
    pub async fn open(server: &ServerSettings) -> anyhow::Result<Self> {
        Ok(match &server.database {
            None => Self::Sled(Arc::new(SledStore::open(&server.data_dir)?)),
            Some(database) => {
                let store = PostgresStore::open(database).await?;
                Self::Postgres(Arc::new(store), database.clone())
            }
        })
    }

    pub fn store(&self) -> Arc<dyn Store> {
        match self {
            Self::Sled(store) => Arc::clone(store) as _,
            Self::Postgres(store, _) => Arc::clone(store) as _,
        }
    }

    pub fn clock(&self) -> Clock {
        match self {
            Self::Sled(_) => system_clock(),
            Self::Postgres(store, _) => {
                let store = Arc::clone(store);
                Arc::new(move || store.now())
            }
        }
    }

    pub fn export(&self) -> Export {
        match self {
            Self::Sled(store) => {
                let store = Arc::clone(store);
                backup::stream(async move |mut out| store.export(&mut out).await.map(|()| out))
                    .boxed()
            }
            Self::Postgres(_, database) => export_database(database.clone()),
        }
    }

    /// Records a clean stop. On PostgreSQL, the other nodes then take over this one's work at once.
    pub async fn leave(&self) {
        match self {
            Self::Sled(store) => store.stop().await,
            Self::Postgres(store, _) => {
                if let Err(error) = store.leave().await {
                    tracing::warn!(%error, "could not hand over; this node's leases will lapse");
                }
            }
        }
    }
}

pub fn export_database(database: Box<Database>) -> Export {
    backup::stream(async move |mut out| database.export(&mut out).await.map(|()| out)).boxed()
}
