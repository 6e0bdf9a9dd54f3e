//! Damage to a data folder that was stopped cleanly.

use std::path::PathBuf;

use askbridge_testkit::fixtures::copy_folder;
use rand::seq::IndexedRandom;

use super::*;

/// A folder with blocks from an earlier run and from the last one, blob files, and a journal.
fn stopped_folder() -> (TempDir, Model) {
    let (folder, mut rng) = (TempDir::new().unwrap(), StdRng::seed_from_u64(1));
    let mut model = Model::new();
    // Each pair is how many rows are written, and whether a checkpoint follows.
    for run in [
        &[(70, true)][..],
        &[(60, true), (40, true), (3, false), (3, false)],
    ] {
        let mut harness = Harness::open(folder.path()).unwrap();
        for (count, folds) in run {
            let mut row = |_| {
                let mut value = vec![0; 4000];
                rng.fill(&mut value[..]);
                (any_key(&mut rng), value)
            };
            let rows: Model = (0..*count).map(&mut row).collect();
            model.extend(rows.clone());
            harness.write(&Vec::from_iter(
                rows.into_iter().map(|(key, value)| (key, Some(value))),
            ));
            if *folds {
                harness.checkpoint().finish().unwrap();
            }
        }
        harness.journal.mark_end().unwrap();
    }
    backing::wait_until_unlocked(&folder.path().join("sled"));
    assert!(!inside(&folder.path().join("sled/blobs")).is_empty());
    (folder, model)
}

fn inside(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    paths
}

fn everything(folder: &Path) -> Result<Model, String> {
    let harness = Harness::open(folder).map_err(|error| error.to_string())?;
    let pair = |row: layer::Row| row.map(|(key, value)| (key, value.to_vec()));
    let rows: Result<Model, _> = harness.read(|table| table.scan("", "", None).map(pair).collect());
    let health = harness.read(|table| table.backing.blocks.health());
    assert_eq!(health.err().as_ref(), rows.as_ref().err());
    rows.map_err(|error| error.to_string())
}

/// Flips a bit, cuts a file short, or deletes a file or a folder. Says which it did.
fn harm(folder: &Path, rng: &mut StdRng) -> String {
    let sled = folder.join("sled");
    let kinds = [
        vec![sled.join("db")],
        vec![sled.join("db")],
        inside(&sled.join("blobs")),
        inside(&sled.join("journal")),
        [inside(&sled), vec![folder.join("format"), sled.clone()]].concat(),
    ];
    let path = kinds.choose(rng).unwrap().choose(rng).unwrap();
    if path.is_dir() {
        fs::remove_dir_all(path).unwrap();
        return format!("removed {path:?}");
    }
    let mut bytes = fs::read(path).unwrap();
    // A file's end may be only padding.
    let used = bytes.iter().rposition(|byte| *byte != 0).unwrap();
    let at = rng.random_range(0..=used);
    match rng.random_range(0..10) {
        0 => {
            fs::remove_file(path).unwrap();
            return format!("removed {path:?}");
        }
        1..4 => bytes.truncate(at),
        _ => bytes[at] ^= 1 << rng.random_range(0..8),
    }
    fs::write(path, &bytes).unwrap();
    format!("changed {path:?} at {at}, leaving {} bytes", bytes.len())
}

#[test]
fn each_of_300_faults_gives_all_the_data_or_a_clear_refusal() {
    let (original, model) = stopped_folder();
    let is_refused = |seed| {
        let folder = TempDir::new().unwrap();
        copy_folder(original.path(), folder.path());
        let fault = harm(folder.path(), &mut StdRng::seed_from_u64(seed));
        // sled changes its files as it recovers, so a refusal must also hold at the next start.
        (0..2).all(|_| match everything(folder.path()) {
            Ok(found) => {
                assert!(
                    found == model,
                    "seed {seed} {fault}, and other data was served"
                );
                false
            }
            Err(refusal) => {
                let is_clear =
                    refusal.contains(damage::HOW_TO_RESTORE) || refusal.contains("has format");
                assert!(is_clear, "seed {seed} {fault}: {refusal}");
                true
            }
        })
    };
    let refused: usize = std::thread::scope(|scope| {
        let count = |part: u64| {
            (part * 75..(part + 1) * 75)
                .filter(|seed| is_refused(*seed))
                .count()
        };
        let parts = [0, 1, 2, 3].map(|part| scope.spawn(move || count(part)));
        parts.map(|part| part.join().unwrap()).iter().sum()
    });
    println!("{refused} refused, {} whole", 300 - refused);
    assert!((1..300).contains(&refused));
}

#[test]
fn a_snapshot_that_sled_never_finished_is_no_damage() {
    let (folder, model) = stopped_folder();
    for unfinished in ["", "part of a snapshot"] {
        let file = folder.path().join("sled/snap.00000000FFFFFFFF.generating");
        fs::write(file, unfinished).unwrap();
        assert!(everything(folder.path()).unwrap() == model);
    }
}

#[test]
fn a_bad_last_frame_is_kept_aside_after_a_crash_and_refused_after_a_stop() {
    let (folder, file) = three_frames();
    let whole = fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[65] ^= 1;
    fs::write(&file, &flipped).unwrap();
    assert_eq!(Harness::open(folder.path()).unwrap().all(), ["a=1", "b=1"]);
    let kept = inside(file.parent().unwrap()).pop().unwrap();
    assert_eq!(fs::read(kept).unwrap(), flipped[44..66]);

    fs::write(&file, &whole).unwrap();
    drop(SledStore::open(folder.path()).unwrap());
    for bad in [&flipped[..], &whole[..44], &[]] {
        fs::write(&file, bad).unwrap();
        let refusal = everything(folder.path()).unwrap_err();
        assert!(
            refusal.contains("journal file 1 is damaged or cut short"),
            "{refusal}"
        );
        assert!(fs::read(&file).unwrap() == bad);
    }
}
