//! Tool approval in three agent frameworks, with the real packages and scripted models.
//!
//! OpenHands holds `openai` at a version that is too old for these, so they have an environment
//! of their own.

use anyhow::Result;

use super::python_client;
use crate::node::Node;
use crate::python::Venv;
use crate::step;
use crate::workspace::Workspace;

pub const PACKAGE: &str = "docs/examples/ai-sdk";
pub const REQUIREMENTS: &str = "python/tests/approval/requirements.txt";

pub async fn run(workspace: &Workspace) -> Result<()> {
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let example = Node::new(workspace, PACKAGE)?;
    let mut pytest = python_client::pytest(workspace, &venv, ["openai-agents", "pydantic-ai"])?;
    pytest.env("PATH", &example.path);
    pytest.env("AI_SDK_EXAMPLE", &example.folder);
    step::run("pass pytest", pytest.arg("python/tests/approval"))
}

/// `tools` is the package that has `tsc`.
pub fn check_types(workspace: &Workspace, tools: &Node) -> Result<()> {
    let example = Node::new(workspace, PACKAGE)?;
    let mut tsc = tools.command("tsc");
    step::run("pass tsc", tsc.arg("--project").arg(&example.folder))?;
    let mut mypy = Venv::new(workspace, REQUIREMENTS)?.module("mypy");
    mypy.current_dir(workspace.root.join("python"));
    mypy.args(["askbridge/openai_agents.py", "askbridge/pydantic_ai.py"]);
    mypy.arg("--cache-dir");
    step::run("pass mypy", mypy.arg(workspace.folder("mypy-approval")?))
}
