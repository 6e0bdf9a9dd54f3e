//! Runs suites side by side. Each has a process of its own, and so its own output.

use std::env;
use std::fs::{self, File};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use tokio::process::Command;

use super::{SUITES, Suite};
use crate::workspace::{BUILT, Profile, Workspace};

/// Runs the named suites, or all, `jobs` at a time, and goes on after a failure.
pub async fn run(workspace: &Workspace, names: &[String], jobs: usize) -> Result<()> {
    let is_wanted = |suite: &&Suite| names.is_empty() || names.iter().any(|n| n == suite.name);
    let suites: Vec<&Suite> = SUITES.iter().filter(is_wanted).collect();
    let is_live = jobs == 1 || suites.len() == 1;
    // A link of its own, since a suite that runs cargo may replace the file that cargo made.
    let binary = workspace.folder("bin")?.join("askbridge");
    let built = workspace.binary(Profile::Debug)?;
    drop(fs::remove_file(&binary));
    fs::hard_link(built, &binary)?;
    let logs = workspace.folder("logs")?;

    let run_one = async |suite: &Suite| {
        let heading = format!("--- {}: {}", suite.name, suite.about);
        let mut command = Command::new(env::current_exe()?);
        command.args(["suite", suite.name]).env(BUILT, &binary);
        command.stdin(Stdio::null()).kill_on_drop(true);
        let log = logs.join(format!("{}.log", suite.name));
        if is_live {
            println!("{heading}");
        } else {
            let file = File::create(&log)?;
            command.stdout(file.try_clone()?).stderr(file);
            println!("started {}", suite.name);
        }
        let status = command.status().await?;
        if !is_live {
            print!("\n{heading}\n{}", String::from_utf8_lossy(&fs::read(log)?));
        }
        ensure!(status.success(), "{status}");
        Ok(())
    };
    let judge = async |suite: &&Suite| {
        let started = Instant::now();
        let result: Result<()> = run_one(suite).await;
        let took = started.elapsed().as_secs();
        match &result {
            Ok(()) => println!("ok {} ({took} s)\n", suite.name),
            Err(error) => println!("FAILED {} ({took} s): {error:#}\n", suite.name),
        }
        result.err().map(|_| suite.name)
    };
    let results = stream::iter(&suites).map(judge).buffer_unordered(jobs);
    let failed: Vec<&str> = results.filter_map(async |name| name).collect().await;
    let passed = suites.len() - failed.len();
    println!("{passed} passed, {} failed", failed.len());
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}
