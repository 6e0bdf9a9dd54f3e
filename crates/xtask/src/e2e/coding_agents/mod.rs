//! The real Claude Code and Codex, set up by `askbridge install` and driven by a scripted model.
//!
//! They run only in a network namespace that has nothing but loopback, with an empty environment,
//! a scratch home and dummy keys.

mod claude;
mod codex;
mod model;
mod rig;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use crate::node::Node;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub const PACKAGE: &str = "tests/coding-agents";
const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// What the half of the suite that runs inside the namespace needs.
#[derive(Args)]
pub struct Programs {
    askbridge: PathBuf,
    claude: PathBuf,
    codex: PathBuf,
    node: PathBuf,
    form_server: PathBuf,
}

pub async fn run(workspace: &Workspace) -> Result<()> {
    let agents = Node::new(workspace, PACKAGE)?;
    let modules = agents.folder.join("node_modules");
    let node = step::read(
        "find Node",
        agents.command("node").args(["-p", "process.execPath"]),
    )?;
    let arch = env::consts::ARCH;
    let npm_arch = if arch == "aarch64" { "arm64" } else { "x64" };
    let mut isolated = Command::new("unshare");
    isolated.env_clear().env("PATH", PATH);
    // With a process namespace too, nothing that they start outlives the suite.
    isolated.args(["--map-root-user", "--net", "--pid", "--fork"]);
    isolated.args(["--kill-child", "--mount-proc"]);
    isolated.arg(env::current_exe()?).arg("coding-agents");
    isolated.args([
        workspace.binary(Profile::Debug)?,
        modules.join(format!("@anthropic-ai/claude-code-linux-{npm_arch}/claude")),
        modules.join(format!(
            "@openai/codex-linux-{npm_arch}/vendor/{arch}-unknown-linux-musl/bin/codex"
        )),
        node.trim().into(),
        agents.folder.join("form-server.js"),
    ]);
    step::run("drive the agents in a namespace", &mut isolated)
}

pub async fn run_isolated(programs: &Programs) -> Result<()> {
    // A new namespace's devices are all down.
    let up = step::read(
        "list devices",
        Command::new("ip").args(["link", "show", "up"]),
    )?;
    ensure!(
        up.trim().is_empty(),
        "this is no new network namespace; run `cargo xtask e2e coding-agents`"
    );
    let loopback = ["link", "set", "lo", "up"];
    step::run("bring up loopback", Command::new("ip").args(loopback))?;
    codex::run(programs).await?;
    claude::run(programs).await
}
