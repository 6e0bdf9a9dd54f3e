//! Chores: the demo, the end-to-end suites, and the checks that take too long for CI.

mod bench;
mod catch_up;
mod cluster;
mod demo;
mod dist;
mod e2e;
mod fixtures;
mod fuzz;
mod hog;
mod namespace;
mod node;
mod platform;
mod power_cut;
mod python;
mod soak;
mod step;
mod workspace;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::workspace::{Profile, Workspace};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Show the whole job on stand-ins: three cards, one press, all three closing
    Demo,
    /// Build the last commit in each way that it can be installed, and try each
    Dist(dist::Options),
    /// Run the suites that need more than Rust
    E2e {
        /// All of them, if none is named
        #[arg(value_name = "SUITE", value_parser = e2e::names())]
        suites: Vec<String>,
        /// How many run at once. With 1, output is shown as it comes
        #[arg(long, short, default_value = "4")]
        jobs: NonZeroUsize,
    },
    /// Install the suites' Python and Node packages ahead of time
    Fetch,
    /// Keep a data folder, an export and a PostgreSQL dump that a release writes, for the tests
    Fixtures(fixtures::Options),
    /// Kill the bridge again and again under load, then check that nothing was lost
    Soak(soak::Options),
    /// The same on three nodes, which are also paused, while PostgreSQL restarts
    ClusterSoak(soak::cluster::Options),
    /// Answer many Slack cards while the bridge is down, and check that every answer counts
    CatchUp(catch_up::Options),
    /// Cut the power under the embedded store, then check that nothing was lost. Needs root
    PowerCut(power_cut::Options),
    /// Have one agent take all that it can, and check that another is never refused
    Hog(hog::Options),
    /// Run the engine under a virtual clock and seeded faults
    #[command(disable_help_flag = true)]
    Sim {
        #[arg(allow_hyphen_values = true)]
        flags: Vec<String>,
    },
    /// Fuzz everything that reads text from outside. Needs a C++ compiler
    Fuzz(fuzz::Options),
    /// Measure the release binary beside its peers
    Bench(bench::Options),
    /// The half of that which runs inside its namespace
    #[command(hide = true)]
    BenchIsolated(bench::Isolated),
    /// Time the inbox of the release binary with 1,000 open asks. Needs Chromium
    BenchInbox,
    /// One suite's own process
    #[command(hide = true)]
    Suite { name: String },
    /// The half of that suite which runs inside its namespace
    #[command(hide = true)]
    CodingAgents(e2e::coding_agents::Programs),
    /// The same for the suites of the other coding agents
    #[command(hide = true)]
    OtherAgent(e2e::other_agents::Programs),
    /// The same for Matrix
    #[command(hide = true)]
    Matrix(e2e::matrix::Programs),
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Task::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(task: Task) -> Result<()> {
    // The workspace is found only when needed, since there is no cargo inside the namespace.
    let workspace = Workspace::find;
    match task {
        Task::Dist(options) => dist::run(&workspace()?, &options).await,
        Task::CatchUp(options) => {
            catch_up::run(&workspace()?.binary(Profile::Debug)?, &options).await
        }
        Task::Hog(options) => hog::run(&workspace()?.binary(Profile::Debug)?, &options).await,
        Task::Demo => demo::run(&workspace()?.binary(Profile::Debug)?).await,
        Task::E2e { suites, jobs } => e2e::run(&workspace()?, &suites, jobs.get()).await,
        Task::Sim { flags } => {
            let workspace = workspace()?;
            let mut sim = workspace.cargo("build");
            sim.arg("--bin=askbridge-sim");
            let sim = workspace::executable(sim)?;
            step::run("pass the simulation", workspace.command(sim).args(flags))
        }
        Task::Fuzz(options) => fuzz::run(&workspace()?, &options),
        Task::PowerCut(options) => power_cut::run(&options).await,
        Task::Fetch => e2e::fetch(&workspace()?),
        Task::Fixtures(options) => fixtures::write(&options).await,
        Task::Suite { name } => e2e::run_here(&workspace()?, &name).await,
        Task::CodingAgents(programs) => e2e::coding_agents::run_isolated(&programs).await,
        Task::OtherAgent(programs) => e2e::other_agents::run_isolated(&programs).await,
        Task::Matrix(programs) => e2e::matrix::run_isolated(&programs).await,
        Task::ClusterSoak(options) => soak::cluster::run(&workspace()?, &options).await,
        Task::Bench(options) => bench::run(&workspace()?, &options),
        Task::BenchIsolated(run) => bench::run_isolated(&run).await,
        Task::BenchInbox => e2e::browser::bench(&workspace()?),
        Task::Soak(options) => soak::run(&workspace()?, &options).await,
    }
}
