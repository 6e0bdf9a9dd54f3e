//! The store suite on sled, the data folder, backups, and the pinned format.

mod backup;
mod folder;
mod format;

use askbridge_store::SledStore;
use tempfile::TempDir;

async fn setup() -> (TempDir, SledStore) {
    let folder = TempDir::new().unwrap();
    let store = SledStore::open(folder.path()).unwrap();
    (folder, store)
}

askbridge_testkit::store_suite!(setup);
