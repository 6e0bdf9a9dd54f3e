//! The three ways to install, each built from the last commit, outside the checkout, and tried.

mod crates;
mod trial;
mod wheel;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use tempfile::TempDir;

use crate::step;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct Options {
    /// All three, if none is named
    #[arg(value_name = "WAY")]
    ways: Vec<Way>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Way {
    /// `cargo install --git`
    Git,
    /// The files from `cargo package`
    Crates,
    /// The Python wheel, with pip, uvx and pipx
    Wheel,
}

struct Site<'a> {
    workspace: &'a Workspace,
    scratch: TempDir,
    /// Shared by the three, so that dependencies are built once. It is not the checkout's own,
    /// where cargo would take a build of the clone for one of the working files.
    target: PathBuf,
    /// Where the crates, the wheel and its binary are left.
    out: PathBuf,
}

pub async fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let site = Site {
        workspace,
        scratch: TempDir::new()?,
        target: workspace.folder("dist-build")?,
        out: workspace.folder("dist")?,
    };
    let mut clone = workspace.command("git");
    clone.args(["clone", "--quiet", "."]).arg(site.source());
    step::run("clone the repository", &mut clone)?;
    let wanted = |way: &&Way| options.ways.is_empty() || options.ways.contains(way);
    for way in Way::value_variants().iter().filter(wanted) {
        match way {
            Way::Git => trial::run("cargo install --git", &from_git(&site)?).await?,
            Way::Crates => trial::run("the packaged crates", &crates::build(&site)?).await?,
            Way::Wheel => wheel::build_and_try(&site).await?,
        }
    }
    println!("All work. The packages are in {}.", site.out.display());
    Ok(())
}

fn from_git(site: &Site<'_>) -> Result<PathBuf> {
    let (url, root) = (site.source(), site.path("from-git"));
    let mut install = site.cargo(site.scratch.path(), &["install", "--locked", "askbridge"]);
    install.arg(format!("--git=file://{}", url.display()));
    // Cargo would take an earlier commit's build for this one's, and the time is to be from nothing.
    std::fs::remove_dir_all(site.workspace.folder("dist-build/release")?)?;
    let began = Instant::now();
    step::run("install from git", install.arg("--root").arg(&root))?;
    println!("cargo install took {} s", began.elapsed().as_secs());
    Ok(root.join("bin/askbridge"))
}

impl Site<'_> {
    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The clone.
    fn source(&self) -> PathBuf {
        self.path("source")
    }

    fn cargo(&self, folder: &Path, arguments: &[&str]) -> Command {
        let mut cargo = self.workspace.cargo_with(arguments);
        self.build_in(folder, &mut cargo);
        cargo
    }

    fn build_in(&self, folder: &Path, command: &mut Command) {
        crate::workspace::forget_package(command);
        command.current_dir(folder);
        command.env("CARGO_TARGET_DIR", &self.target);
    }
}
