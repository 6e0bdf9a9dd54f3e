//! The scenarios of MCP's conformance suite that need no fixture tools.

use anyhow::Result;
use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Team};

use super::mcp::PACKAGE;
use crate::node::Node;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub async fn run(workspace: &Workspace) -> Result<()> {
    let mut command = Node::new(workspace, PACKAGE)?.command("node");
    let binary = workspace.binary(Profile::Debug)?;
    let team = Team::on(&Platform::telegram().await);
    let bridge = Bridge::start(binary, &team.config()).await;
    command.arg("conformance.js");
    command.env("ASKBRIDGE_URL", bridge.url());
    command.env("ASKBRIDGE_TOKEN", AGENT_TOKEN);
    step::run("pass the conformance scenarios", &mut command)
}
