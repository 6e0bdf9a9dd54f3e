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

use anyhow::Result;
use clap::Args;

use crate::namespace::{self, PATH, User};
use crate::node::Node;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub const PACKAGE: &str = "tools/xtask/assets/coding-agents";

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
    let mut isolated = namespace::command("coding-agents", User::Mapped)?;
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
    namespace::enter("e2e coding-agents")?;
    codex::run(programs).await?;
    claude::run(programs).await
}
