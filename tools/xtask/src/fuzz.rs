//! Building the fuzz targets with coverage, and running them side by side.

use std::fs::{self, File};

use anyhow::{Result, ensure};
use askbridge_fuzz::TARGETS;
use clap::Args;

use crate::workspace::Workspace;

#[derive(Args)]
pub struct Options {
    /// All of them, if none is named
    #[arg(value_name = "TARGET", value_parser = TARGETS.map(|target| target.name))]
    targets: Vec<String>,
    /// For how long each runs
    #[arg(long, default_value_t = 600)]
    seconds: u64,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let mut build = workspace.cargo("build");
    build.args([
        "--features=askbridge-fuzz/libfuzzer",
        "--bin=askbridge-fuzz",
    ]);
    build.env(
        "RUSTC_WORKSPACE_WRAPPER",
        workspace.root.join("tools/fuzz/instrument.sh"),
    );
    let fuzzer = crate::workspace::executable(build)?;
    let is_wanted =
        |name: &str| options.targets.is_empty() || options.targets.iter().any(|t| t == name);
    let mut running = Vec::new();
    for target in TARGETS.iter().filter(|target| is_wanted(target.name)) {
        let corpus = workspace.folder(&format!("fuzz/{}/corpus", target.name))?;
        for (number, seed) in target.seeds.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
        let log = corpus.with_file_name("log");
        let mut command = workspace.command(&fuzzer);
        command
            .current_dir(corpus.with_file_name(""))
            .env("FUZZ_TARGET", target.name);
        command.args(["corpus", "-max_len=4096", "-timeout=20"]);
        command.arg(format!("-max_total_time={}", options.seconds));
        running.push((
            target.name,
            command.stderr(File::create(&log)?).spawn()?,
            log,
        ));
    }
    let mut has_failed = false;
    for (name, mut child, log) in running {
        has_failed |= !child.wait()?.success();
        let said = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        let last = said
            .lines()
            .rfind(|line| line.starts_with("Done") || line.contains("written to"));
        println!(
            "{name}: {} ({})",
            last.unwrap_or("no result"),
            log.display()
        );
    }
    ensure!(!has_failed, "a target failed; its input is beside its log");
    Ok(())
}
