//! What the writer commits, and the check that a store holds exactly that.
//!
//! Commit N opens ask N. Every few commits also store a large attachment and remove an older ask
//! with its attachment, so that sled has space to reuse.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use askbridge_store::{Content, Key, Query, Record, SledStore, Store, Version};
use askbridge_testkit::store_suite::samples::{ask, id, opening};
use rand::distr::{Alphanumeric, SampleString};
use rand::{SeedableRng, rngs::StdRng};

const ATTACH_EVERY: u32 = 5;
/// How many commits an ask with an attachment stays for.
const LIFE: u32 = 3 * ATTACH_EVERY;

/// The lines that the writer prints. It also prints the number of each acknowledged commit.
pub const OPENED: &str = "opened";
pub const ATTACHING: &str = "attaching";

/// Commits until it is killed, from where the folder's store left off.
pub async fn write(folder: &Path) -> Result<()> {
    let store = SledStore::open(folder)?;
    println!("{OPENED}");
    for number in last(&store).await? + 1.. {
        let mut batch = opening(number);
        if let Some(content) = attachment(number) {
            batch.records.push((content, None));
            if number > LIFE {
                batch.removed.push((id(number - LIFE), Version(1)));
            }
            println!("{ATTACHING}");
        }
        store.commit(batch).await?;
        println!("{number}");
    }
    Ok(())
}

/// Checks that the store holds whole commits only, and all that were acknowledged. Returns how many
/// it holds.
pub async fn check(folder: &Path, acknowledged: u32) -> Result<u32> {
    let store = SledStore::open(folder)?;
    let last = last(&store).await?;
    ensure!(
        last >= acknowledged,
        "{acknowledged} commits were acknowledged, and {last} are left"
    );
    for number in 1..=last {
        let is_kept = !number.is_multiple_of(ATTACH_EVERY) || number + LIFE > last;
        let load = async |key| anyhow::Ok(store.load(&key).await?.map(|stored| stored.value));
        let expected = is_kept.then(|| Record::Ask(Box::new(ask(number))));
        ensure!(
            load(Key::Ask(id(number))).await? == expected,
            "ask {number} is wrong"
        );
        let found = load(Key::Content {
            ask: id(number),
            index: 0,
        })
        .await?;
        let expected = is_kept.then(|| attachment(number)).flatten();
        ensure!(found == expected, "attachment {number} is wrong");
    }
    let events = store.events(None, usize::MAX).await?;
    let in_order = events
        .into_iter()
        .map(|(_, event)| event.ask)
        .eq((1..=last).map(id));
    ensure!(in_order, "the events are wrong");
    Ok(last)
}

async fn last(store: &SledStore) -> Result<u32> {
    let newest = Query {
        limit: 1,
        ..Query::default()
    };
    // A sample ask's time is its number.
    let newest = store.list(&newest).await?.pop();
    Ok(newest.map_or(0, |stored| stored.value.created_at.millis() as u32))
}

/// From 1 to 3 MiB of text that no block can compress.
fn attachment(number: u32) -> Option<Record> {
    static NOISE: LazyLock<String> =
        LazyLock::new(|| Alphanumeric.sample_string(&mut StdRng::seed_from_u64(0), 64 * 1024));
    number.is_multiple_of(ATTACH_EVERY).then(|| {
        Record::Content(Content {
            ask: id(number),
            index: 0,
            base64: format!("{number}{}", *NOISE).repeat(16 * (1 + number as usize % 3)),
        })
    })
}
