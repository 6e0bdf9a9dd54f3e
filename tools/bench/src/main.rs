//! The measuring half of `cargo xtask bench`, which runs it inside a loopback-only namespace.
//!
//! Each part prints its figures, one to a line, as a name and a number.

mod agents;
mod burst;
mod cycles;
mod fill;
mod footprint;
mod hook;
mod null;
mod page;
mod scale;
mod subject;
mod telegram;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::subject::Kind;
use crate::telegram::Telegram;

#[derive(Parser)]
enum Task {
    Measure {
        #[command(flatten)]
        setting: Setting,
        #[command(subcommand)]
        part: Part,
    },
    Show {
        figures: PathBuf,
        docs: Option<PathBuf>,
    },
    /// The null bridge's own process
    Null { port: u16, telegram: String },
}

#[derive(Args)]
struct Setting {
    #[arg(long)]
    askbridge: PathBuf,
    #[arg(long)]
    node: PathBuf,
    /// The peer's script
    #[arg(long)]
    peer: PathBuf,
    /// A folder on the disk to measure
    #[arg(long)]
    scratch: PathBuf,
    /// A tenth of each time and a hundredth of each size
    #[arg(long)]
    quick: bool,
}

#[derive(Subcommand)]
enum Part {
    Cycles,
    Presses,
    Start,
    /// Takes a configuration with three connections
    Idle {
        config: String,
    },
    Waiters,
    Hook,
    Burst,
    Scale,
    Postgres {
        url: String,
        nodes: usize,
    },
    /// With OpenClaw as the peer
    Openclaw,
}

/// One thread, which leaves the other cores to whatever is being measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match Task::parse() {
        Task::Measure { setting, part } => measure(setting, part).await,
        Task::Show { figures, docs } => page::show(&figures, docs.as_deref()),
        Task::Null { port, telegram } => null::serve(port, telegram).await,
    }
}

async fn measure(setting: Setting, part: Part) -> Result<()> {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    setrlimit(Resource::Nofile, files)?;
    match part {
        Part::Cycles => cycles::throughput(&setting).await,
        Part::Presses => cycles::presses(&setting).await,
        Part::Start => footprint::start(&setting).await,
        Part::Idle { config } => footprint::idle(&setting, &config).await,
        Part::Waiters => footprint::waiters(&setting).await,
        Part::Hook => hook::run(&setting),
        Part::Burst => burst::run(&setting).await,
        Part::Scale => scale::run(&setting).await,
        Part::Postgres { url, nodes } => cycles::on_postgres(&setting, &url, nodes).await,
        Part::Openclaw => footprint::openclaw(&setting).await,
    }
}

impl Setting {
    fn time(&self, seconds: u64) -> Duration {
        Duration::from_secs(seconds) / if self.quick { 10 } else { 1 }
    }

    fn size(&self, count: usize) -> usize {
        (count / if self.quick { 100 } else { 1 }).max(count.min(10))
    }

    /// A running bridge, with a stand-in of its own.
    async fn start(&self, kind: Kind) -> Result<(subject::Subject, Telegram)> {
        let telegram = Telegram::start().await?;
        let mut subject = subject::Subject::prepare(self, kind, &telegram)?;
        subject.start(&telegram).await?;
        Ok((subject, telegram))
    }
}

fn report(subject: impl std::fmt::Display, name: &str, figure: f64) {
    println!("{subject}.{name} {figure}");
}

/// The value that this share of the samples do not exceed.
fn quantile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    let rank = (share * samples.len() as f64).ceil() as usize;
    samples.get(rank.max(1) - 1).copied().unwrap_or(f64::NAN)
}

fn median(samples: Vec<f64>) -> f64 {
    quantile(samples, 0.5)
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

#[test]
fn quantiles_are_by_nearest_rank() {
    let samples: Vec<f64> = (1..=200).rev().map(f64::from).collect();
    assert_eq!(quantile(samples.clone(), 0.99), 198.0);
    assert_eq!(median(samples), 100.0);
    assert_eq!(median(vec![9.0, 1.0, 4.0]), 4.0);
    assert!(median(Vec::new()).is_nan());
}
