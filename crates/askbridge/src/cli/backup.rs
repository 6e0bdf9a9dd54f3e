//! `export` and `import`.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use askbridge_store::SledStore;
use askbridge_store::backup::{BackupError, OpenAsks, Reader};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use tokio::io::BufReader;
use tokio_util::io::InspectReader;

use crate::client::Client;
use crate::config::{self, ServerSettings};
use crate::local::{self, Local};
use crate::storage::{self, Storage};
use crate::terminal::say;

type Chunks = BoxStream<'static, Result<Vec<u8>>>;

#[derive(clap::Args)]
pub struct ImportOptions {
    /// What becomes of the file's open asks: keep them in a move, or cancel them in a restore
    #[arg(long, value_name = "ACTION", value_parser = open_asks())]
    open_asks: Option<OpenAsks>,
}

fn open_asks() -> impl TypedValueParser<Value = OpenAsks> {
    PossibleValuesParser::new(["keep", "cancel"]).map(|action| match action.as_str() {
        "keep" => OpenAsks::Keep,
        _ => OpenAsks::Cancel,
    })
}

pub async fn export(config: Option<&Path>) -> Result<()> {
    ensure!(
        !io::stdout().is_terminal(),
        "an export holds every ask and the signing key: run `askbridge export > FILE`"
    );
    let mut out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    make_private(&out).context(
        "an export holds the signing key, and others could read this file: \
         create it with `(umask 077; askbridge export > FILE)`",
    )?;
    let (source, mut chunks) = source(&Local::find(config)?).await?;
    let progress = progress("Exporting", None);
    let cannot_write = "cannot write the export";
    while let Some(chunk) = chunks.try_next().await.context("the export is not whole")? {
        out.write_all(&chunk).context(cannot_write)?;
        progress.inc(chunk.len() as u64);
    }
    if out.metadata()?.is_file() {
        out.sync_all().context(cannot_write)?;
    }
    progress.finish_and_clear();
    say(format!(
        "Exported {} from {source}.",
        HumanBytes(progress.position())
    ));
    Ok(())
}

/// Gives a file the mode 0600. Pipes and devices are left as they are.
fn make_private(out: &File) -> io::Result<()> {
    let metadata = out.metadata()?;
    if metadata.is_file() && metadata.permissions().mode() & 0o777 != 0o600 {
        out.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(())
}

/// Exports from the running bridge if there is one, since the configuration may already name the
/// store that is to replace its own.
async fn source(local: &Local) -> Result<(String, Chunks)> {
    if let Some(bridge) = local.running() {
        let chunks = Client::local(local, local::CONTROL_TOKEN)?.export().await?;
        return Ok((format!("the bridge at {}", bridge.url), chunks.boxed()));
    }
    let server = config::load_storage(local.config.as_deref())?;
    let chunks = match &server.database {
        Some(database) => storage::export_database(database.clone()),
        None if SledStore::exists(&server.data_dir) => Storage::open(&server).await?.export(),
        None => return Err(BackupError::NoData(name(&server)).into()),
    };
    Ok((name(&server), chunks.err_into().boxed()))
}

pub async fn import(config: Option<&Path>, options: &ImportOptions) -> Result<()> {
    ensure!(
        !io::stdin().is_terminal(),
        "an export is read from standard input: run `askbridge import < FILE`"
    );
    let server = config::load_storage(config::locate(config)?.as_deref())?;
    let asks = restore(&server, options.open_asks)
        .await
        .context("nothing was imported")?;
    let noun = if asks == 1 { "ask" } else { "asks" };
    say(format!("Imported {asks} {noun} into {}.", name(&server)));
    Ok(())
}

/// Returns how many asks there were.
async fn restore(server: &ServerSettings, open_asks: Option<OpenAsks>) -> Result<u64> {
    let given = File::from(io::stdin().as_fd().try_clone_to_owned()?).metadata()?;
    let progress = progress("Importing", given.is_file().then_some(given.len()));
    let input = InspectReader::new(tokio::io::stdin(), |read| progress.inc(read.len() as u64));
    let mut input = BufReader::with_capacity(256 * 1024, input);
    let mut file = Reader::open(&mut input, open_asks).await?;
    match &server.database {
        Some(database) => database.import(&mut file).await?,
        None => SledStore::import(&server.data_dir, &mut file).await?,
    }
    Ok(file.asks())
}

fn name(server: &ServerSettings) -> String {
    match server.database {
        Some(_) => "the database".to_owned(),
        None => format!("the data folder {}", server.data_dir.display()),
    }
}

/// Returns a progress bar, which is drawn only if standard error is a terminal.
fn progress(doing: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{msg} {wide_bar} {bytes} of {total_bytes}",
        ),
        None => (ProgressBar::no_length(), "{msg} {bytes} ({bytes_per_sec})"),
    };
    let style = ProgressStyle::with_template(template).expect("a valid template");
    bar.with_style(style)
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}
