//! Keeping the stores that a release writes, and opening its PostgreSQL dump.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use askbridge_testkit::fixtures::{Snapshot, check, config, copy_folder, fill};
use askbridge_testkit::{Bridge, Team};

use crate::cluster::{self, Postgres};

#[derive(clap::Args)]
pub struct Options {
    /// The release's `askbridge`
    binary: PathBuf,
    /// Where the fixtures go. It must hold none yet
    folder: PathBuf,
}

pub async fn write(options: &Options) -> Result<()> {
    let binary = options.binary.canonicalize().context("find the binary")?;
    let folder = &options.folder;
    let is_new = !folder.join("data").exists();
    ensure!(
        is_new,
        "a release's fixtures never change; name a new folder"
    );
    write_data_folder(&binary, folder).await?;
    let postgres = Postgres::new().await?;
    write_dump(&postgres, &binary, folder).await?;
    // A dump that its own release cannot open would prove nothing about later ones.
    check_dump(&postgres, &binary, folder).await
}

pub async fn check_dump(postgres: &Postgres, binary: &Path, folder: &Path) -> Result<()> {
    let url = postgres.database("restored")?;
    // psql may run as another user, who cannot read the repository.
    let dump = postgres.file("dump.sql");
    fs::copy(folder.join("dump.sql"), &dump)?;
    fs::set_permissions(&dump, fs::Permissions::from_mode(0o644))?;
    postgres.run(
        "psql",
        "-Xq -v ON_ERROR_STOP=1 -U bridge -d restored -f dump.sql",
    )?;
    let snapshot = Snapshot::read(&folder.join("dump.json"));
    let team = snapshot.team().await;
    check(
        &mut cluster::node(binary, &url, &config(&team)),
        &team,
        &snapshot,
    )
    .await;
    Ok(())
}

async fn write_data_folder(binary: &Path, folder: &Path) -> Result<()> {
    let team = Team::on_all_three().await;
    let mut bridge = Bridge::start(binary, &config(&team)).await;
    let snapshot = fill(&mut bridge, &team).await;
    // The folder's other files hold only tokens and the address of the process.
    let data = bridge.home().join("data");
    copy_folder(&data.join("sled"), &folder.join("data/sled"));
    fs::copy(data.join("format"), folder.join("data/format"))?;
    fs::write(folder.join("export.jsonl"), bridge.export().await)?;
    save(&snapshot, &folder.join("data.json"))
}

async fn write_dump(postgres: &Postgres, binary: &Path, folder: &Path) -> Result<()> {
    let team = Team::on_all_three().await;
    let mut node = cluster::node(binary, &postgres.database("filled")?, &config(&team));
    cluster::start(&mut node).await;
    let snapshot = fill(&mut node, &team).await;
    let dump = postgres.run("pg_dump", "--no-owner --no-privileges -n askbridge filled")?;
    // Older versions of psql do not know these commands.
    let is_portable =
        |line: &&str| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict");
    let dump: String = dump.split_inclusive('\n').filter(is_portable).collect();
    fs::write(folder.join("dump.sql"), dump)?;
    save(&snapshot, &folder.join("dump.json"))
}

fn save(snapshot: &Snapshot, file: &Path) -> Result<()> {
    Ok(fs::write(file, serde_json::to_string(snapshot)? + "\n")?)
}
