//! Tests of the layers under the store. They are inside the crate, so that they can stop between
//! the layers.

mod faults;

use std::collections::BTreeMap;
use std::fs;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tempfile::TempDir;

use super::checkpoint::Checkpoints;
use super::group::Group;
use super::journal::Journal;
use super::layer::Layer;
use super::*;

type Model = BTreeMap<String, Vec<u8>>;

/// A table with the writer's parts, driven by hand.
struct Harness {
    shared: Arc<Shared>,
    journal: Journal,
    disk: Disk,
}

impl Harness {
    fn open(folder: &Path) -> Result<Self, OpenError> {
        let disk = Disk::lock(folder)?;
        let (table, journal) = disk.open()?;
        let shared = Arc::new(Shared {
            table: RwLock::new(Ok(table)),
            leases: Leases::new(0),
            wakeups: broadcast::channel(1).0,
        });
        Ok(Self {
            shared,
            journal,
            disk,
        })
    }

    fn read<T>(&self, read: impl FnOnce(&Table) -> T) -> T {
        read(self.shared.table.blocking_read().as_ref().unwrap())
    }

    fn stage(&self, rows: &[(String, Option<Vec<u8>>)]) -> Layer {
        self.read(|table| {
            let mut group = Group::new(table).unwrap();
            for some in rows.chunks(3) {
                let mut transaction = group.begin();
                for (key, value) in some.iter().cloned() {
                    match (value, transaction.bytes(&key).unwrap()) {
                        (Some(value), None) => transaction.add(key, &value),
                        (Some(value), Some(_)) => transaction.put_bytes(key, &value),
                        (None, _) => transaction.remove(key),
                    }
                }
                transaction.apply();
            }
            group.finish().unwrap()
        })
    }

    fn write(&mut self, rows: &[(String, Option<Vec<u8>>)]) {
        let changes = self.stage(rows);
        if !changes.is_empty() {
            let frame = self.journal.prepare(&changes).unwrap();
            self.journal.append(frame).unwrap();
            let absorbed = self.shared.with_table(|table| table.absorb(changes));
            absorbed.unwrap().unwrap();
        }
    }

    fn put(&mut self, key: &str, value: &str) {
        self.write(&[(key.to_owned(), Some(value.into()))]);
    }

    fn checkpoint(&mut self) -> Checkpoints {
        let mut checkpoints = Checkpoints::default();
        checkpoints
            .start(&self.shared, &self.disk, &mut self.journal)
            .unwrap();
        checkpoints
    }

    fn all(&self) -> Vec<String> {
        let show = |row: layer::Row| {
            let (key, value) = row.unwrap();
            format!("{key}={}", String::from_utf8_lossy(&value))
        };
        self.read(|table| table.scan("", "", None).map(show).collect())
    }
}

fn any_key(rng: &mut StdRng) -> String {
    let section = ["a", "e", "r"][rng.random_range(0..3)];
    format!("{section}/{:03}", rng.random_range(0..700))
}

fn any_rows(rng: &mut StdRng, model: &Model) -> Vec<(String, Option<Vec<u8>>)> {
    if rng.random_ratio(1, 6) {
        let removed = model.range(any_key(rng)..).take(rng.random_range(0..300));
        return removed.map(|(key, _)| (key.clone(), None)).collect();
    }
    let count = [3, 30, 900][rng.random_range(0..3)];
    let row = |_| {
        let size = [0, 40, 40, 40, 40, 300, 5000][rng.random_range(0..7)];
        let value = vec![rng.random(); size];
        (any_key(rng), rng.random_ratio(4, 5).then_some(value))
    };
    (0..count).map(row).collect()
}

fn assert_agrees(table: &Table, model: &Model, rng: &mut StdRng) {
    let pairs = |rows: &mut dyn Iterator<Item = layer::Row>| -> Vec<(String, Vec<u8>)> {
        let pair = |(key, value): (String, sled::IVec)| (key, value.to_vec());
        rows.map(|row| pair(row.unwrap())).collect()
    };
    let any_spans = [(); 3].map(|()| (any_key(rng), any_key(rng)));
    for (low, high) in any_spans.into_iter().chain([(String::new(), "~".into())]) {
        let within = model.iter().filter(|(key, _)| **key > low && **key < high);
        let mut wanted: Vec<_> = within.map(|(k, v)| (k.clone(), v.clone())).collect();
        assert!(pairs(&mut table.scan("", &low, Some(&high))) == wanted);
        wanted.reverse();
        assert!(pairs(&mut table.scan_back("", &low, Some(&high))) == wanted);
    }
    for key in (0..40).map(|_| any_key(rng)) {
        let found = table.bytes(&key).unwrap().map(|value| value.to_vec());
        assert!(found.as_ref() == model.get(&key), "{key}");
    }
}

#[test]
fn the_table_agrees_with_a_plain_map_through_checkpoints_and_crashes() {
    for seed in 0..3 {
        let (folder, mut rng) = (TempDir::new().unwrap(), StdRng::seed_from_u64(seed));
        let (mut harness, mut model) = (Harness::open(folder.path()).unwrap(), Model::new());
        for _ in 0..50 {
            let event = rng.random_range(0..6);
            let running = (event < 3).then(|| harness.checkpoint());
            if event == 3 && harness.read(|table| table.folding.is_empty()) {
                // This acts as a checkpoint that stops after a batch or two.
                harness.journal.rotate().unwrap();
                harness.shared.with_table(|table| table.freeze()).unwrap();
                let batches = std::cell::Cell::new(rng.random_range(1..3));
                let goes_on = || Ok(batches.replace(batches.get() - 1) > 0);
                harness.read(|table| table.backing.blocks.fold(&table.folding, goes_on).unwrap());
            }
            harness.read(|table| assert_agrees(table, &model, &mut rng));
            let rows = any_rows(&mut rng, &model);
            harness.write(&rows);
            for (key, value) in rows {
                match value {
                    Some(value) => model.insert(key, value),
                    None => model.remove(&key),
                };
            }
            running
                .into_iter()
                .for_each(|mut one| one.finish().unwrap());
            if rng.random_ratio(1, 6) {
                drop(harness);
                harness = Harness::open(folder.path()).unwrap();
            }
        }
        harness.read(|table| assert_agrees(table, &model, &mut rng));
    }
}

#[test]
fn nothing_is_read_before_it_is_durable() {
    let folder = TempDir::new().unwrap();
    let mut harness = Harness::open(folder.path()).unwrap();
    harness.put("a", "durable");
    let staged = harness.stage(&[("a".into(), None), ("b".into(), Some("new".into()))]);
    assert_eq!(staged.iter().count(), 2);
    assert_eq!(harness.all(), ["a=durable"]);
}

/// A folder whose journal holds three frames of 22 bytes, and the journal's file.
fn three_frames() -> (TempDir, std::path::PathBuf) {
    let folder = TempDir::new().unwrap();
    let mut harness = Harness::open(folder.path()).unwrap();
    ["a", "b", "c"].iter().for_each(|key| harness.put(key, "1"));
    let file = harness.disk.journal().join("1");
    (folder, file)
}

#[test]
fn a_write_that_was_cut_short_is_dropped_whole() {
    let (folder, file) = three_frames();
    let whole = fs::read(&file).unwrap();
    let cut = [45, 56, 65].map(|length| whole[..length].to_vec());
    // A disk may keep any of a write's sectors.
    let holed = [44..50, 57..66].map(|hole| {
        let mut bytes = whole.clone();
        bytes[hole].fill(0);
        bytes
    });
    for torn in cut.into_iter().chain(holed) {
        fs::write(&file, torn).unwrap();
        let mut harness = Harness::open(folder.path()).unwrap();
        harness.put("d", "2");
        drop(harness);
        assert_eq!(
            Harness::open(folder.path()).unwrap().all(),
            ["a=1", "b=1", "d=2"]
        );
    }
}

#[test]
fn damage_to_what_was_acknowledged_is_reported_and_left_alone() {
    let (folder, file) = three_frames();
    let whole = fs::read(&file).unwrap();
    for at in [0, 22, 27, 31, 43] {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        fs::write(&file, &damaged).unwrap();
        let error = Harness::open(folder.path()).err().unwrap().to_string();
        assert!(error.contains("journal file 1 is damaged"), "{error}");
        assert!(fs::read(&file).unwrap() == damaged);
    }
    // With a later file, even the last frame had been synced.
    fs::write(&file, [&whole[..65], &[0; 9]].concat()).unwrap();
    fs::write(file.with_file_name("2"), "").unwrap();
    let error = Harness::open(folder.path()).err().unwrap().to_string();
    assert!(error.contains("journal file 1 is damaged"), "{error}");
    fs::remove_file(&file).unwrap();
    let error = Harness::open(folder.path()).err().unwrap().to_string();
    assert!(error.contains("journal file 1 is missing"), "{error}");
}

#[test]
fn the_loss_of_the_newest_journal_file_is_reported() {
    let (folder, file) = three_frames();
    let mut harness = Harness::open(folder.path()).unwrap();
    harness.checkpoint().finish().unwrap();
    drop(harness);
    fs::remove_file(file.with_file_name("2")).unwrap();
    let error = Harness::open(folder.path()).err().unwrap().to_string();
    assert!(error.contains("journal file 2 is missing"), "{error}");
}

#[test]
fn a_journal_file_that_outlives_its_checkpoint_is_not_replayed() {
    let (folder, file) = three_frames();
    let old = fs::read(&file).unwrap();
    let mut harness = Harness::open(folder.path()).unwrap();
    harness.checkpoint().finish().unwrap();
    assert!(!file.exists());
    harness.put("a", "2");
    harness.checkpoint().finish().unwrap();
    drop(harness);
    fs::write(&file, old).unwrap();
    assert_eq!(
        Harness::open(folder.path()).unwrap().all(),
        ["a=2", "b=1", "c=1"]
    );
}

#[tokio::test]
async fn the_commits_of_one_group_see_each_other() {
    let folder = TempDir::new().unwrap();
    let store = SledStore::open(folder.path()).unwrap();
    let code = askbridge_core::Code::draw(0, 3);
    let record = Record::SpentCode {
        code,
        keep_until: Timestamp::EPOCH,
    };
    let write = |replaces| {
        let records = vec![(record.clone(), replaces)];
        store.commit(Batch {
            records,
            ..Batch::default()
        })
    };
    // This lock stalls the writer at its first group, so that at least the later requests share a
    // group.
    let held = store.shared.table.write().await;
    let (_, first, clash, second, purged, ()) = futures::join!(
        store.purge(Timestamp::EPOCH, 9),
        write(None),
        write(None),
        write(Some(crate::Version(1))),
        store.purge(Timestamp::from_millis(1), 9),
        async { drop(held) },
    );
    assert_eq!(
        [first, clash, second],
        [Ok(()), Err(StoreError::Conflict), Ok(())]
    );
    assert_eq!((purged, store.load(&record.key()).await), (Ok(1), Ok(None)));
}
