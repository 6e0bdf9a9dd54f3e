//! Exporting from a store that is in use.

use askbridge_core::AskId;

use super::SledStore;
use super::jobs::JobRow;
use super::keys::{self, BriefHead};
use super::snapshot::Snapshot;
use super::table::Table;
use crate::backup::{BackupError, Item, Writer};
use crate::json::decode;
use crate::{Cursor, StoreError};

const SECTIONS: [&str; 5] = [
    keys::RECORDS,
    keys::ALIASES,
    keys::HISTORY,
    keys::EVENTS,
    keys::DUE,
];

impl SledStore {
    /// Writes the store as it is at this moment. However slowly `out` is read, no commit waits.
    pub async fn export(&self, out: &mut Writer) -> Result<(), BackupError> {
        let (snapshot, last_event, last_purged) = {
            let mut table = self.shared.table.write().await;
            let table = table.as_mut().map_err(|error| error.clone())?;
            (
                table.snapshots.take(),
                table.sequence()?,
                table.last_purged()?,
            )
        };
        out.begin(last_event, last_purged).await?;
        for section in SECTIONS {
            let mut next = Some(String::new());
            while let Some(after) = next {
                let page = self
                    .read(|table| Ok(snapshot.page(table, section, &after)))
                    .await??;
                for (key, value) in &page.rows {
                    let found = |table: &Table| Ok(item(&snapshot, table, section, key, value));
                    if let Some(item) = self.read(found).await?? {
                        out.write(item).await?;
                    }
                }
                next = page.next;
            }
        }
        Ok(())
    }
}

/// Turns a row into an item of the export. Returns `None` for a row that is part of another row's
/// item.
fn item(
    snapshot: &Snapshot,
    table: &Table,
    section: &str,
    key: &str,
    value: &[u8],
) -> Result<Option<Item>, BackupError> {
    let damaged = || StoreError::Unavailable("a key is damaged".to_owned());
    let row = |key: &str| Ok::<_, BackupError>(snapshot.bytes(table, key)?.unwrap_or_default());
    Ok(Some(match section {
        keys::RECORDS if key.contains('/') => return Ok(None),
        keys::RECORDS => {
            let mut json = Vec::new();
            for number in 0..decode::<BriefHead>(value)?.chunks {
                json.extend_from_slice(&row(&keys::chunk(&format!("{section}{key}"), number))?);
            }
            Item::Record(decode(&json)?)
        }
        keys::ALIASES => Item::Alias {
            name: key.to_owned(),
            ask: decode(value)?,
        },
        keys::HISTORY => Item::History {
            ask: key
                .split('/')
                .next()
                .and_then(AskId::parse)
                .ok_or_else(damaged)?,
            entry: decode(value)?,
        },
        keys::EVENTS => Item::Event {
            number: Cursor(key.to_owned()).number().ok_or_else(damaged)?,
            event: decode(value)?,
        },
        _ => Item::Job(decode::<JobRow>(&row(&decode::<String>(value)?)?)?.job),
    }))
}
