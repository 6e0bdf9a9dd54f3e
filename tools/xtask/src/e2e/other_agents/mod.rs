//! The real Codex, OpenCode and Gemini CLI in terminals, with their prompts answered from chat.
//!
//! Like the other coding agents, they run only in a network namespace that has nothing but loopback,
//! with an empty environment, a scratch home and dummy keys.

mod codex;
mod desk;
mod gemini;
mod model;
mod opencode;

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::coding_agents;
use crate::namespace::{self, User};
use crate::node::Node;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub const PACKAGE: &str = "tools/xtask/assets/other-agents";

#[derive(Clone, Copy, ValueEnum)]
pub enum Agent {
    Codex,
    Opencode,
    Gemini,
}

/// What the half of a suite that runs inside the namespace needs.
#[derive(Args)]
pub struct Programs {
    agent: Agent,
    askbridge: PathBuf,
    /// The agent's program, and the arguments that it always has.
    command: Vec<String>,
}

pub async fn run(workspace: &Workspace, agent: Agent) -> Result<()> {
    let arch = env::consts::ARCH;
    let npm_arch = if arch == "aarch64" { "arm64" } else { "x64" };
    let (name, package, program) = match agent {
        Agent::Codex => (
            "codex",
            coding_agents::PACKAGE,
            format!("@openai/codex-linux-{npm_arch}/vendor/{arch}-unknown-linux-musl/bin/codex"),
        ),
        Agent::Opencode => (
            "opencode",
            PACKAGE,
            format!("opencode-linux-{npm_arch}/bin/opencode"),
        ),
        Agent::Gemini => (
            "gemini",
            PACKAGE,
            "@google/gemini-cli/bundle/gemini.js".to_owned(),
        ),
    };
    let node = Node::new(workspace, package)?;
    let mut isolated = namespace::command("other-agent", User::Mapped)?;
    isolated.arg(name).arg(workspace.binary(Profile::Debug)?);
    if program.ends_with(".js") {
        let mut find = node.command("node");
        isolated.arg(step::read("find Node", find.args(["-p", "process.execPath"]))?.trim());
    }
    isolated.arg(node.folder.join("node_modules").join(program));
    step::run("drive the agent in a namespace", &mut isolated)
}

pub async fn run_isolated(programs: &Programs) -> Result<()> {
    namespace::enter("e2e")?;
    match programs.agent {
        Agent::Codex => codex::run(programs).await,
        Agent::Opencode => opencode::run(programs).await,
        Agent::Gemini => gemini::run(programs).await,
    }
}
