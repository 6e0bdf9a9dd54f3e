//! The layers under the store: only a test inside the crate can stop between them.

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
struct Rig {
    shared: Arc<Shared>,
    journal: Journal,
    disk: Disk,
}

impl Rig {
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
                let mut change = group.begin();
                for (key, value) in some.iter().cloned() {
                    match (value, change.bytes(&key).unwrap()) {
                        (Some(value), None) => change.add(key, &value),
                        (Some(value), Some(_)) => change.put_bytes(key, &value),
                        (None, _) => change.remove(key),
                    }
                }
                change.apply();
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

fn any_key(dice: &mut StdRng) -> String {
    let section = ["a", "e", "r"][dice.random_range(0..3)];
    format!("{section}/{:03}", dice.random_range(0..700))
}

fn any_rows(dice: &mut StdRng, model: &Model) -> Vec<(String, Option<Vec<u8>>)> {
    if dice.random_ratio(1, 6) {
        let doomed = model.range(any_key(dice)..).take(dice.random_range(0..300));
        return doomed.map(|(key, _)| (key.clone(), None)).collect();
    }
    let count = [3, 30, 900][dice.random_range(0..3)];
    let row = |_| {
        let size = [0, 40, 40, 40, 40, 300, 5000][dice.random_range(0..7)];
        let value = vec![dice.random(); size];
        (any_key(dice), dice.random_ratio(4, 5).then_some(value))
    };
    (0..count).map(row).collect()
}

fn assert_agrees(table: &Table, model: &Model, dice: &mut StdRng) {
    let pairs = |rows: &mut dyn Iterator<Item = layer::Row>| -> Vec<(String, Vec<u8>)> {
        let pair = |(key, value): (String, sled::IVec)| (key, value.to_vec());
        rows.map(|row| pair(row.unwrap())).collect()
    };
    let any_spans = [(); 3].map(|()| (any_key(dice), any_key(dice)));
    for (low, high) in any_spans.into_iter().chain([(String::new(), "~".into())]) {
        let within = model.iter().filter(|(key, _)| **key > low && **key < high);
        let mut wanted: Vec<_> = within.map(|(k, v)| (k.clone(), v.clone())).collect();
        assert!(pairs(&mut table.scan("", &low, Some(&high))) == wanted);
        wanted.reverse();
        assert!(pairs(&mut table.scan_back("", &low, Some(&high))) == wanted);
    }
    for key in (0..40).map(|_| any_key(dice)) {
        let found = table.bytes(&key).unwrap().map(|value| value.to_vec());
        assert!(found.as_ref() == model.get(&key), "{key}");
    }
}

#[test]
fn the_table_agrees_with_a_plain_map_through_checkpoints_and_crashes() {
    for seed in 0..3 {
        let (folder, mut dice) = (TempDir::new().unwrap(), StdRng::seed_from_u64(seed));
        let (mut rig, mut model) = (Rig::open(folder.path()).unwrap(), Model::new());
        for _ in 0..50 {
            let event = dice.random_range(0..6);
            let running = (event < 3).then(|| rig.checkpoint());
            if event == 3 && rig.read(|table| table.folding.is_empty()) {
                // A checkpoint that stops after a batch or two.
                rig.journal.turn().unwrap();
                rig.shared.with_table(|table| table.freeze()).unwrap();
                let batches = std::cell::Cell::new(dice.random_range(1..3));
                let goes_on = || Ok(batches.replace(batches.get() - 1) > 0);
                rig.read(|table| table.backing.blocks.fold(&table.folding, goes_on).unwrap());
            }
            rig.read(|table| assert_agrees(table, &model, &mut dice));
            let rows = any_rows(&mut dice, &model);
            rig.write(&rows);
            for (key, value) in rows {
                match value {
                    Some(value) => model.insert(key, value),
                    None => model.remove(&key),
                };
            }
            running
                .into_iter()
                .for_each(|mut one| one.finish().unwrap());
            if dice.random_ratio(1, 6) {
                drop(rig);
                rig = Rig::open(folder.path()).unwrap();
            }
        }
        rig.read(|table| assert_agrees(table, &model, &mut dice));
    }
}

#[test]
fn nothing_is_read_before_it_is_durable() {
    let folder = TempDir::new().unwrap();
    let mut rig = Rig::open(folder.path()).unwrap();
    rig.put("a", "durable");
    let staged = rig.stage(&[("a".into(), None), ("b".into(), Some("new".into()))]);
    assert_eq!(staged.iter().count(), 2);
    assert_eq!(rig.all(), ["a=durable"]);
}

/// A folder whose journal holds three frames of 22 bytes, and the journal's file.
fn three_frames() -> (TempDir, std::path::PathBuf) {
    let folder = TempDir::new().unwrap();
    let mut rig = Rig::open(folder.path()).unwrap();
    ["a", "b", "c"].iter().for_each(|key| rig.put(key, "1"));
    let file = rig.disk.journal().join("1");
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
        let mut rig = Rig::open(folder.path()).unwrap();
        rig.put("d", "2");
        drop(rig);
        assert_eq!(
            Rig::open(folder.path()).unwrap().all(),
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
        let error = Rig::open(folder.path()).err().unwrap().to_string();
        assert!(error.contains("journal file 1 is damaged"), "{error}");
        assert!(fs::read(&file).unwrap() == damaged);
    }
    // With a later file, even the last frame had been synced.
    fs::write(&file, [&whole[..65], &[0; 9]].concat()).unwrap();
    fs::write(file.with_file_name("2"), "").unwrap();
    let error = Rig::open(folder.path()).err().unwrap().to_string();
    assert!(error.contains("journal file 1 is damaged"), "{error}");
    fs::remove_file(&file).unwrap();
    let error = Rig::open(folder.path()).err().unwrap().to_string();
    assert!(error.contains("journal file 1 is missing"), "{error}");
}

#[test]
fn the_loss_of_the_newest_journal_file_is_reported() {
    let (folder, file) = three_frames();
    let mut rig = Rig::open(folder.path()).unwrap();
    rig.checkpoint().finish().unwrap();
    drop(rig);
    fs::remove_file(file.with_file_name("2")).unwrap();
    let error = Rig::open(folder.path()).err().unwrap().to_string();
    assert!(error.contains("journal file 2 is missing"), "{error}");
}

#[test]
fn a_journal_file_that_outlives_its_checkpoint_is_not_replayed() {
    let (folder, file) = three_frames();
    let old = fs::read(&file).unwrap();
    let mut rig = Rig::open(folder.path()).unwrap();
    rig.checkpoint().finish().unwrap();
    assert!(!file.exists());
    rig.put("a", "2");
    rig.checkpoint().finish().unwrap();
    drop(rig);
    fs::write(&file, old).unwrap();
    assert_eq!(
        Rig::open(folder.path()).unwrap().all(),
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
    // Holds the writer up at its first group, so that at least the later orders share one.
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
