//! The benchmark: the binary and its peers, in one run. `tools/bench` does the measuring.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use askbridge_testkit::Team;
use clap::{Args, ValueEnum};

use crate::cluster::Postgres;
use crate::namespace::{self, User};
use crate::node::Node;
use crate::step;
use crate::workspace::{self, Profile, Workspace};

/// OpenClaw needs it, and both peers get it.
const NODE: &str = "24";

#[derive(Args)]
pub struct Options {
    /// All of them, if none is named. Only then are docs/benchmarks.md and its plot renewed
    #[arg(value_name = "PART")]
    parts: Vec<Part>,
    /// Also measure OpenClaw's start and idle memory
    #[arg(long)]
    openclaw: bool,
    /// Measure this binary, and build none [default: the whole-program build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Short and small, to see that it works. The figures mean little
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Start,
    Idle,
    Presses,
    Cycles,
    Waiters,
    Hook,
    Burst,
    Postgres,
    Scale,
}

/// What the half that runs inside the namespace needs.
#[derive(Args)]
pub struct Isolated {
    bench: PathBuf,
    askbridge: PathBuf,
    node: PathBuf,
    chat_sdk: PathBuf,
    /// Gets the stores, and the file `figures`.
    folder: PathBuf,
    #[arg(long)]
    openclaw: Option<PathBuf>,
    #[arg(long)]
    quick: bool,
    parts: Vec<Part>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    // With the binary's features, so that it shares the dependencies of its build.
    let mut build = workspace.cargo_with(&["build", "--profile=dist", "--bin=askbridge-bench"]);
    build.args(["-p", "askbridge", "-p", "askbridge-bench"]);
    let bench = workspace::executable(build)?;
    let askbridge = match &options.binary {
        Some(binary) => binary.canonicalize().context("--binary names no file")?,
        None => workspace.binary(Profile::Dist)?,
    };
    let node = workspace.conda("nodejs", NODE)?.join("node");
    let chat_sdk = Node::new(workspace, "tools/xtask/assets/chat-sdk")?.folder;
    let _lock = workspace.lock("bench")?;
    // An interrupted run leaves gigabytes.
    fs::remove_dir_all(workspace.folder("bench")?)?;
    let folder = workspace.folder("bench")?;
    File::create(folder.join("figures"))?;

    let mut isolated = namespace::command("bench-isolated", User::Unchanged)?;
    isolated.args([
        &bench,
        &askbridge,
        &node,
        &chat_sdk.join("bridge.js"),
        &folder,
    ]);
    if options.openclaw {
        let modules = Node::new(workspace, "tools/xtask/assets/openclaw")?.folder;
        isolated.arg("--openclaw");
        isolated.arg(modules.join("node_modules/openclaw/openclaw.mjs"));
    }
    isolated.args(options.quick.then_some("--quick"));
    let parts = if options.parts.is_empty() {
        Part::value_variants()
    } else {
        &options.parts
    };
    if parts.iter().any(|part| matches!(part, Part::Postgres)) {
        Postgres::install()?;
    }
    // What was measured before a failure is still shown.
    let measured = step::run("measure", isolated.args(parts.iter().map(|p| p.name())));

    let mut show = Command::new(&bench);
    show.arg("show").arg(folder.join("figures"));
    if measured.is_ok() && options.parts.is_empty() && !options.quick {
        show.arg(workspace.root.join("docs"));
    }
    step::run("show the figures", &mut show)?;
    measured
}

pub async fn run_isolated(run: &Isolated) -> Result<()> {
    namespace::enter("bench")?;
    if let Some(openclaw) = &run.openclaw {
        println!("measuring OpenClaw");
        run.measure(openclaw, &["openclaw"])?;
    }
    for part in &run.parts {
        println!("measuring {}", part.name());
        match part {
            Part::Idle => {
                let team = Team::on_all_three().await;
                run.measure(&run.chat_sdk, &["idle", &team.config()])?;
            }
            Part::Postgres => run.on_postgres().await?,
            _ => run.measure(&run.chat_sdk, &[&part.name()])?,
        }
    }
    Ok(())
}

impl Isolated {
    fn measure(&self, peer: &Path, part: &[&str]) -> Result<()> {
        let mut bench = Command::new(&self.bench);
        bench.arg("measure");
        bench.arg("--askbridge").arg(&self.askbridge);
        bench.arg("--node").arg(&self.node).arg("--peer").arg(peer);
        bench.arg("--scratch").arg(&self.folder);
        bench.args(self.quick.then_some("--quick")).args(part);
        step::run(
            &format!("measure {}", part[0]),
            bench.stdout(self.figures()?),
        )
    }

    async fn on_postgres(&self) -> Result<()> {
        let postgres = Postgres::durable().await?;
        for nodes in ["1", "2"] {
            let url = postgres.database(&format!("nodes_{nodes}"))?;
            self.measure(&self.chat_sdk, &["postgres", &url, nodes])?;
        }
        postgres.run("pgbench", "--initialize --quiet --scale=4")?;
        let seconds = if self.quick { 1 } else { 10 };
        let load = format!("-b simple-update -M prepared -c 32 -n -T {seconds}");
        let printed = postgres.run("pgbench", &load)?;
        let rate = printed
            .split_once("tps = ")
            .and_then(|(_, rest)| rest.split(' ').next());
        let rate = rate.context("pgbench gave no rate")?;
        Ok(writeln!(self.figures()?, "postgres.pgbench {rate}")?)
    }

    fn figures(&self) -> io::Result<File> {
        File::options()
            .append(true)
            .open(self.folder.join("figures"))
    }
}

impl Part {
    fn name(self) -> String {
        let value = self.to_possible_value();
        value.expect("no part is hidden").get_name().to_owned()
    }
}
