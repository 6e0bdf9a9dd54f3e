//! Cutting the power under the embedded store, again and again, and checking what is left.

mod history;
mod image;
mod writer;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use askbridge_testkit::fixtures::copy_folder;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rustix::process::geteuid;
use tempfile::TempDir;

use crate::{namespace, step};
use history::{ATTACHING, OPENED};
use image::Image;
use writer::Writer;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value = "100")]
    cuts: u32,
    /// Chooses the delays before the cuts. The writer's own timing still varies
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Set for the half that runs inside the mount namespace
    #[arg(long, hide = true)]
    isolated: bool,
    /// Set for the process whose power is cut
    #[arg(long, hide = true)]
    write_to: Option<PathBuf>,
}

pub async fn run(options: &Options) -> Result<()> {
    if let Some(folder) = &options.write_to {
        return history::write(folder).await;
    }
    ensure!(
        geteuid().is_root(),
        "this mounts a disk image on a loop device, so it must run as root"
    );
    if options.isolated {
        return cut_repeatedly(options).await;
    }
    let mut isolated = Command::new("unshare");
    isolated.env("PATH", namespace::PATH);
    // With a process namespace too, a frozen writer cannot outlive the run and keep the mount.
    isolated.args(["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    isolated
        .arg(env::current_exe()?)
        .args(env::args_os().skip(1));
    step::run("survive the power cuts", isolated.arg("--isolated"))
}

async fn cut_repeatedly(options: &Options) -> Result<()> {
    let (image, mut timing) = (Image::mounted()?, Timing::new(options.seed));
    let folder = image.root().join("data");
    let (mut commits, mut starting, mut folding, mut attaching) = (0, 0, 0, 0);
    for cut in 1..=options.cuts {
        let mut writer = Writer::start(&folder)?;
        timing.wait_for_the_moment(cut, &mut writer)?;
        writer.freeze()?;
        image.capture()?;
        let lines = writer.lines();
        starting += u32::from(lines.is_empty());
        folding += u32::from(writer.is_folding());
        attaching += u32::from(is_attaching(&writer));
        drop(writer);
        image.reboot()?;

        // The check opens a copy, so that the next writer has the recovery still to do.
        let copy = TempDir::new()?;
        if folder.exists() {
            copy_folder(&folder, copy.path());
        }
        let acknowledged = lines.iter().rev().find_map(|line| line.parse().ok());
        let checked = history::check(copy.path(), acknowledged.unwrap_or(commits)).await;
        commits = checked.with_context(|| format!("after cut {cut}"))?;
        if cut.is_multiple_of(10) || cut == options.cuts {
            println!(
                "{cut} cuts lost none of {commits} commits: {starting} during a start, \
                 {folding} during a fold, {attaching} during a large attachment"
            );
        }
    }
    Ok(())
}

/// Aims the cuts at starts, folds and attachments in turn, by how long those last took.
struct Timing {
    rng: StdRng,
    start: Duration,
    fold: Duration,
    attachment: Duration,
}

impl Timing {
    fn new(seed: u64) -> Self {
        let guess = Duration::from_millis(20);
        Self {
            rng: StdRng::seed_from_u64(seed),
            start: guess,
            fold: guess,
            attachment: guess,
        }
    }

    fn wait_for_the_moment(&mut self, cut: u32, writer: &mut Writer) -> Result<()> {
        let has_opened = |writer: &Writer| writer.lines().iter().any(|line| line == OPENED);
        let within = match cut % 5 {
            1 => self.start,
            // A fold is left to finish here, or the journal would only grow.
            2 => {
                self.start = writer.wait_until(has_opened)?;
                writer.wait_until(Writer::is_folding)?;
                self.fold = writer.wait_until(has_folded(writer))?;
                self.attachment
            }
            3 => {
                writer.wait_until(is_attaching)?;
                let printed = writer.lines().len();
                self.attachment = writer.wait_until(|writer| writer.lines().len() > printed)?;
                writer.wait_until(is_attaching)?;
                self.attachment
            }
            _ => {
                writer.wait_until(Writer::is_folding)?;
                self.fold
            }
        };
        thread::sleep(within.mul_f64(self.rng.random()));
        Ok(())
    }
}

/// One fold can follow another at once, so this watches for the end of the present one's thread.
fn has_folded(writer: &Writer) -> impl Fn(&Writer) -> bool + use<> {
    let running = writer.fold();
    move |writer| running.is_none() || writer.fold() != running
}

fn is_attaching(writer: &Writer) -> bool {
    writer.lines().last().is_some_and(|line| line == ATTACHING)
}
