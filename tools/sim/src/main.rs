//! Many seeds of the simulation, or one seed's trace.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use askbridge_sim::Planted;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask sim")]
struct Options {
    /// How many seeds to run, from 0
    #[arg(long, default_value_t = 10_000)]
    seeds: u64,
    /// Print everything that happens under this seed
    #[arg(long, value_name = "SEED", conflicts_with = "seeds")]
    replay: Option<u64>,
    /// Plant each bug in turn, and count the seeds that catch it
    #[arg(long, conflicts_with = "replay")]
    plant: bool,
}

fn main() -> ExitCode {
    let Options {
        seeds,
        replay,
        plant,
    } = Options::parse();
    let has_passed = if let Some(seed) = replay {
        let run = askbridge_sim::run(seed, None);
        run.trace.iter().for_each(|line| println!("{line}"));
        run.broken.is_empty()
    } else if plant {
        Planted::ALL.into_iter().all(|planted| {
            let caught = count_failures(seeds, Some(planted));
            println!("{planted:?}: caught by {caught} of {seeds} seeds");
            caught > 0
        })
    } else {
        let failed = count_failures(seeds, None);
        println!("{} passed, {failed} failed", seeds - failed);
        failed == 0
    };
    ExitCode::from(u8::from(!has_passed))
}

fn count_failures(seeds: u64, planted: Option<Planted>) -> u64 {
    let (next, failures) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = || {
        while let seed = next.fetch_add(1, Relaxed)
            && seed < seeds
        {
            let broken = askbridge_sim::run(seed, planted).broken;
            failures.fetch_add(u64::from(!broken.is_empty()), Relaxed);
            if let (Some(first), None) = (broken.first(), planted) {
                println!("seed {seed}: {first}");
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    failures.into_inner()
}
