//! Rounds of `kill -9` under load, and then an audit of all that the bridge promised.

mod audit;
mod cards;
mod check;
pub mod cluster;
mod load;
mod plan;
mod talk;
mod tally;
mod watchers;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use askbridge_testkit::{Bridge, Team};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::{sleep, timeout};

use self::audit::{Audit, Excuses};
use self::load::Load;
use self::tally::Tally;
use self::watchers::Watchers;
use crate::workspace::{Profile, Workspace};

#[derive(clap::Args)]
pub struct Options {
    /// How many times to kill the bridge. Each start is a Discord identify, and 400 are allowed
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(10..=350))]
    rounds: u32,
    /// Fixes the asks, the answers and the delay of each kill [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Build and run the release binary
    #[arg(long)]
    release: bool,
    /// Put back an older data folder midway, to show that the audit notices
    #[arg(long, hide = true)]
    lose_data: bool,
}

const WORKERS: usize = 8;
const FAULTS_SHOWN: usize = 20;

pub async fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let binary = workspace.binary(Profile::release_if(options.release))?;
    let seed = options.seed.unwrap_or_else(rand::random);
    println!("{} rounds with --seed {seed}", options.rounds);
    let team = Team::on_all_three().await;
    let mut bridge = Bridge::prepare(binary, &config(&team));

    let watchers = Watchers::start(&bridge.url());
    let load = Load::start(seed, &team, &bridge.url(), WORKERS);
    let early_kills = kill_rounds(&mut bridge, seed, options).await?;
    bridge.spawn().await;
    bridge.ready().await;
    let stories = load.finish().await?;
    println!("auditing {} asks", stories.len());
    let excuses = Excuses {
        interruptions: options.rounds as usize,
        pauses: 0,
    };
    let mut audit = audit::run(&team, &bridge.url(), stories, excuses).await;

    let mut tally = Tally::of(&audit.cases);
    audit
        .faults
        .extend(watchers.finish(&audit.cases, &mut tally).await);
    tally.add("kills during start-up", early_kills);
    tally.add("kills while serving", options.rounds as usize - early_kills);
    if tally.count("requests refused with a 503") > 0 {
        audit
            .faults
            .push("a 503, with nothing wrong in the store".to_owned());
    }
    let secrets = team.secrets();
    let tally = conclude(
        workspace,
        seed,
        &team,
        &secrets,
        &mut [bridge],
        audit,
        tally,
    )
    .await?;
    let thin = tally.too_thin(options.rounds as usize).join(", ");
    ensure!(thin.is_empty(), "too few to mean anything: {thin}");
    println!("no faults");
    Ok(())
}

/// Asks that nobody answers pile up until the end.
fn config(team: &Team) -> String {
    team.config()
        .replace("\nbindings = ", "\nmax_open = 100000\nbindings = ")
}

/// Stops the bridges, checks their logs, prints the counts, and fails if there was any fault.
async fn conclude(
    workspace: &Workspace,
    seed: u64,
    team: &Team,
    secrets: &[String],
    bridges: &mut [Bridge],
    audit: Audit,
    mut tally: Tally,
) -> Result<Tally> {
    let mut faults = audit.faults;
    for bridge in bridges.iter_mut() {
        if bridge.terminate().await != Some(0) {
            faults.push("the last stop was not clean".to_owned());
        }
        let log = bridge.log();
        faults.extend(check::log(&log, secrets));
        tally.add("log lines", log.lines().count());
    }
    for platform in &team.platforms {
        let violations = platform.world().violations().into_iter();
        faults.extend(violations.map(|what| format!("{} refused: {what}", platform.name)));
    }
    tally.add("unrecorded Telegram copies, closed by use", audit.copies);
    print!("{tally}");
    if faults.is_empty() {
        return Ok(tally);
    }
    let folder = workspace.folder("soak")?;
    for (number, bridge) in (1..).zip(bridges) {
        fs::write(folder.join(format!("serve-{number}.log")), bridge.log())?;
    }
    fs::write(folder.join("faults.txt"), faults.join("\n") + "\n")?;
    fs::write(folder.join("asks.txt"), format!("{:#?}", audit.cases))?;
    for fault in faults.iter().take(FAULTS_SHOWN) {
        println!("FAULT {fault}");
    }
    let (count, folder) = (faults.len(), folder.display());
    bail!("{count} faults with --seed {seed}; the evidence is in {folder}");
}

/// Returns how many of the kills came before the bridge was ready.
async fn kill_rounds(bridge: &mut Bridge, seed: u64, options: &Options) -> Result<usize> {
    let mut rng = StdRng::seed_from_u64(seed);
    let rounds = options.rounds;
    // One round in five, and never the first, which measures the start-up.
    let early: BTreeSet<u32> = (0..rounds / 5)
        .map(|block| block * 5 + rng.random_range(1..5))
        .collect();
    let (data, older) = (bridge.home().join("data"), bridge.home().join("older"));
    let (mut start_up, mut early_kills) = (Duration::ZERO, 0);
    for round in 0..rounds {
        let (began, share) = (Instant::now(), rng.random::<f64>());
        let start = async {
            bridge.spawn().await;
            bridge.ready().await;
        };
        if early.contains(&round) {
            // Squared, since the store opens at the very beginning.
            let delay = start_up.mul_f64(share * share);
            early_kills += usize::from(timeout(delay, start).await.is_err());
        } else {
            start.await;
            start_up = began.elapsed();
            sleep(Duration::from_secs(2).mul_f64(share)).await;
        }
        bridge.kill().await;
        if options.lose_data && round == rounds / 3 {
            copy_folder(&data, &older)?;
        } else if options.lose_data && round == rounds * 2 / 3 {
            fs::remove_dir_all(&data)?;
            fs::rename(&older, &data)?;
        }
        if (round + 1) % 10 == 0 {
            let took = start_up.as_millis();
            println!("round {}: a start takes {took} ms", round + 1);
        }
    }
    Ok(early_kills)
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    let mut copy = std::process::Command::new("cp");
    crate::step::run("copy the data folder", copy.arg("-Rp").arg(from).arg(to))
}
