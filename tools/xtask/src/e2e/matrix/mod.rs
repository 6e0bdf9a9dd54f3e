//! The adapter suite and the scenarios against a real Synapse, in a namespace with only loopback.

mod synapse;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use askbridge_testkit::matrix::homeserver::{ADMIN_VARIABLE, URL_VARIABLE};
use clap::Args;
use serde_json::Value;

use self::synapse::Synapse;
use crate::namespace::{self, User};
use crate::python::Venv;
use crate::step;
use crate::workspace::Workspace;

pub const REQUIREMENTS: &str = "tools/xtask/assets/synapse.txt";
/// The test programs whose ignored tests need Synapse.
const TESTS: [&str; 2] = ["synapse", "scenarios"];
/// Synapse runs on one core, so more tests at once would only slow each other.
const AT_ONCE: &str = "--test-threads=4";

#[derive(Args)]
pub struct Programs {
    python: PathBuf,
    tests: Vec<PathBuf>,
}

pub async fn run(workspace: &Workspace) -> Result<()> {
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let mut build = workspace.cargo("test");
    build.args(["--no-run", "--message-format=json-render-diagnostics"]);
    build.args(TESTS.map(|name| format!("--test={name}")));
    let messages = step::read("build the tests", &mut build)?;
    let tests = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["profile"]["test"] == true)
        .filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    let mut isolated = namespace::command("matrix", User::Mapped)?;
    isolated.arg(venv.program("python")).args(tests);
    step::run("pass the tests on Synapse", &mut isolated)
}

pub async fn run_isolated(programs: &Programs) -> Result<()> {
    namespace::enter("e2e matrix")?;
    ensure!(
        programs.tests.len() == TESTS.len(),
        "a test program is missing"
    );
    let synapse = Synapse::start(&programs.python).await?;
    for program in &programs.tests {
        let mut tests = Command::new(program);
        tests.args(["--ignored", AT_ONCE]);
        tests.env(URL_VARIABLE, &synapse.url);
        tests.env(ADMIN_VARIABLE, &synapse.admin_token);
        step::run("pass the tests", &mut tests)?;
    }
    Ok(())
}
