//! The same load on three nodes, while they are killed and paused and PostgreSQL restarts.

use std::time::Duration;

use anyhow::{Result, ensure};
use askbridge_testkit::{Bridge, Team};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rustix::process::Signal;
use tokio::time::sleep;

use super::audit::{self, Excuses};
use super::load::Load;
use super::tally::Tally;
use super::watchers::Watchers;
use crate::cluster::{self, Balancer, Postgres};
use crate::workspace::{Profile, Workspace};

#[derive(clap::Args)]
pub struct Options {
    /// It goes on until it has made this many, and every kind of fault has struck
    #[arg(long, default_value_t = 5000)]
    pub asks: usize,
    /// Fixes the asks, the answers and the order of the faults [default: random]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Build and run the release binary
    #[arg(long)]
    pub release: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    Kill,
    Pause,
    Restart,
    DatabaseRestart,
    DatabaseCrash,
}

const FAULTS: [(Fault, &str); 5] = [
    (Fault::Kill, "nodes killed"),
    (Fault::Pause, "nodes paused past their lease"),
    (Fault::Restart, "nodes restarted cleanly"),
    (Fault::DatabaseRestart, "restarts of PostgreSQL"),
    (Fault::DatabaseCrash, "crashes of PostgreSQL"),
];
const PAST_A_LEASE: Duration = Duration::from_secs(8);
const WORKERS: usize = 16;

pub async fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let binary = workspace.binary(Profile::release_if(options.release))?;
    let seed = options.seed.unwrap_or_else(rand::random);
    println!("{} asks on three nodes with --seed {seed}", options.asks);
    let mut postgres = Postgres::new().await?;
    let team = Team::on_all_three().await;
    let mut nodes =
        cluster::start_three(&binary, &postgres.database("soak")?, &super::config(&team)).await;
    let balancer = Balancer::before(&nodes).await;

    let watchers = Watchers::start(&balancer.url());
    let load = Load::start(seed, &team, &balancer.url(), WORKERS);
    let (mut rng, mut struck) = (StdRng::seed_from_u64(seed), Vec::new());
    // A long run can afford to let the load recover between faults.
    let calm = if options.asks < 1000 {
        1000..5000
    } else {
        2000..20_000
    };
    while struck.is_empty() || load.begun() < options.asks {
        let mut round = FAULTS;
        round.shuffle(&mut rng);
        for (fault, name) in round {
            sleep(Duration::from_millis(rng.random_range(calm.clone()))).await;
            strike(fault, &mut nodes, &mut postgres, &team, &mut rng).await?;
            struck.push(name);
        }
        println!("{} asks, {} faults", load.begun(), struck.len());
    }
    let stories = load.finish().await?;
    println!("auditing {} asks", stories.len());
    let excuses = Excuses {
        interruptions: struck.len(),
        pauses: struck.len() / FAULTS.len(),
    };
    let mut audit = audit::run(&team, &balancer.url(), stories, excuses).await;

    let mut tally = Tally::of(&audit.cases);
    struck.iter().for_each(|name| tally.add(name, 1));
    audit
        .faults
        .extend(watchers.finish(&audit.cases, &mut tally).await);
    let size = postgres.sql("soak", "SELECT pg_database_size('soak') / 1000")?;
    tally.add("kB in the database", size.parse()?);
    let logs = nodes.iter().map(Bridge::log);
    tally.add(
        "leases taken",
        logs.map(|log| log.matches("took the lease").count()).sum(),
    );
    let mut secrets = team.secrets();
    secrets.push(Postgres::PASSWORD.to_owned());
    let tally = super::conclude(workspace, seed, &team, &secrets, &mut nodes, audit, tally).await?;
    let needed = [
        "requests refused with a 503",
        "won by the API",
        "cards",
        "stream reopenings",
    ];
    let thin: Vec<_> = needed
        .into_iter()
        .filter(|what| tally.count(what) == 0)
        .collect();
    ensure!(
        thin.is_empty(),
        "too few to mean anything: {}",
        thin.join(", ")
    );
    println!("no faults");
    Ok(())
}

async fn strike(
    fault: Fault,
    nodes: &mut [Bridge],
    postgres: &mut Postgres,
    team: &Team,
    rng: &mut StdRng,
) -> Result<()> {
    // Mostly a node that holds a lease, since that is where the harm is.
    let connection = team.platforms.choose(rng).expect("some platforms").name;
    let (any, wants_leader) = (rng.random_range(0..nodes.len()), rng.random_bool(0.75));
    let leader = nodes
        .iter()
        .position(|node| wants_leader && cluster::leads(node, connection));
    let node = &mut nodes[leader.unwrap_or(any)];
    let away = PAST_A_LEASE.mul_f64(rng.random());
    match fault {
        Fault::Kill => node.kill().await,
        Fault::Pause => node.signal(Signal::STOP),
        Fault::Restart => ensure!(node.terminate().await == Some(0), "a stop was not clean"),
        Fault::DatabaseRestart => postgres.stop().await,
        Fault::DatabaseCrash => postgres.crash().await,
    }
    sleep(if fault == Fault::Pause {
        PAST_A_LEASE
    } else {
        away
    })
    .await;
    match fault {
        Fault::Kill | Fault::Restart => node.spawn().await,
        Fault::Pause => node.signal(Signal::CONT),
        Fault::DatabaseRestart | Fault::DatabaseCrash => postgres.start().await?,
    }
    for node in nodes {
        node.ready().await;
    }
    Ok(())
}
